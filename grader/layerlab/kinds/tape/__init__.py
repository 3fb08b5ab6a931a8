"""A tensor class with reverse-mode autograd."""
