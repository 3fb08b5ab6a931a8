"""A function that draws at random, judged by the distribution of what it draws."""
