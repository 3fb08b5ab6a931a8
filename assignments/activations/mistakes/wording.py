"""Mistakes that people make in many activations alike, worded once."""

from functools import partial

from layerlab.authoring import mistake

upstream_dropped = partial(
    mistake,
    id="upstream-gradient-dropped",
    explanation="You return the slope of the function, whatever grad_outputs holds.",
    hint="The layer before needs the loss's gradient, not this layer's. What links the two?",
)

slope_at_output = partial(
    mistake,
    id="slope-at-output",
    explanation="You evaluate the derivative at the layer's output instead of at its input.",
    hint="Which saved array is the x in f'(x)?",
)
