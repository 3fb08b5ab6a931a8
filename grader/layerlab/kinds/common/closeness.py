"""Rules for outputs that have one right value, or a range of them."""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Closeness
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed


class Range(Closeness):
    low: Array
    high: Array


class Error(TypedDict):
    error: str


def close(actual: Array, check: Check[Closeness], outputs: Outputs) -> Mismatch | None:
    expected = check.expected
    assert expected is not None
    if actual.shape != expected.shape:
        return Mismatch("shape")
    right = np.abs(np.subtract(actual, expected, dtype=np.float64)) <= check.tolerance
    if check.options.get("exact"):
        right = actual == expected  # float64 cannot tell large integers apart.
    if right.all():
        return None
    return malformed(actual, expected.shape) or Mismatch("values", wrong=~right)


def between(actual: Array, check: Check[Range], outputs: Outputs) -> Mismatch | None:
    """At a kink, any slope between the one-sided ones, `low` and `high`, is right."""
    low, high = check.options["low"], check.options["high"]
    if mismatch := malformed(actual, low.shape):
        return mismatch
    slack = check.tolerance + 1e-5 * (high - low)
    right = (low - slack <= actual) & (actual <= high + slack)
    return None if right.all() else Mismatch("values", wrong=~right)


def untouched(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    """A parameter after an update, which is right unless the layer changed it as well."""
    if close(actual, check, outputs) is None:
        return None
    message = "Your layer changes the values or the shape of a parameter by itself."
    hint = "A layer only sets the gradients. The optimizer takes the step."
    return Mismatch("touched", message, mistake="parameter-modified", hint=hint)


def refused(actual: Array, check: Check[Error], outputs: Outputs) -> Mismatch | None:
    if actual.shape == () and actual == 1:
        return None
    message = f"It accepts arguments that it must refuse with a {check.options['error']}."
    return Mismatch("accepted", message, mistake="bad-input-accepted")
