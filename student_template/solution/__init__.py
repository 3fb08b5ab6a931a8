"""Your work: one module for each assignment."""
