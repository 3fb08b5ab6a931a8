"""A function that puts the nodes of a graph in topological order."""
