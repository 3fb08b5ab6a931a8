"""A build-your-own deep-learning course in NumPy, and its autograder."""

__version__ = "0.1.0"
