"""A model made from a graph of layers, with its parameters and gradients in two flat buffers."""
