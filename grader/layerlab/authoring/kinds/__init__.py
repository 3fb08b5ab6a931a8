"""Kinds of task. Each turns recipes into cases for one driver, with the oracle's answers."""
