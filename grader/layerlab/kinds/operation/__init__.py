"""A differentiable operation: a function of arrays that returns its output and a pullback."""
