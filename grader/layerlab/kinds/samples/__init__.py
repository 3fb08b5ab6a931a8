"""A function that draws a random array of a given shape, such as an initializer."""
