"""Proof that the grader is right: wrong work is caught and named, and right work is accepted."""
