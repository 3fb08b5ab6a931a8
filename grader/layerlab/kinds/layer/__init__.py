"""A `Layer`: outputs, the input gradient and parameter gradients, over one pass or several."""
