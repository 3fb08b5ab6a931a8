"""How often a model runs each of its layers."""

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed


def once(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    """`actual` counts, for each layer, the calls of the method that is the check's label."""
    assert check.expected is not None
    if mismatch := malformed(actual, check.expected.shape):
        return mismatch
    if (actual > 1).any():
        message = f"It runs a layer's {check.label} more than once in one pass."
        return Mismatch("repeated", message, mistake="layer-run-twice")
    if (actual < 1).any():
        message = f"In one pass, it does not run some layer's {check.label}."
        return Mismatch("skipped", message, mistake="layer-not-run")
    return None
