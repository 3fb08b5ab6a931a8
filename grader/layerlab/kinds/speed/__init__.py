"""A function that earns points for being right, and then for being fast."""
