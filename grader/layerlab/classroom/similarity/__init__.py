"""Finding work that may be copied. It is evidence for a person, and never changes a grade."""
