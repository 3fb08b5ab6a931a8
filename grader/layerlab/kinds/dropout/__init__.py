"""A layer that drops entries at random."""
