"""A plain function of arrays and numbers."""
