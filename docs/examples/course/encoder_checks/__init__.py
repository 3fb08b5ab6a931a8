"""The checkers of the example course."""
