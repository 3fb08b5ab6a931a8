"""A `MultiLayer`: a layer with several inputs, several outputs, or both."""
