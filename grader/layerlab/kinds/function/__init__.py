"""A function of plain values, with a result of any plain shape."""
