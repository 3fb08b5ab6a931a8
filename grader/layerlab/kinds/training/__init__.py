"""A function that trains a model, which is then scored on data it has not seen."""
