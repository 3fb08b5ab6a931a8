"""Rules for outputs that have one right value, or a range of them."""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Closeness
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed

# A projection has one weighted sum for each run of this many entries. No two weights are alike, so
# that entries cannot swap places unseen.
_WEIGHTS = 1 + np.arange(32) * 0.6180339887 % 1


class Projection(Closeness):
    shape: tuple[int, ...]
    sums: Array
    """A row of the right sums, and a row of how far from them a right answer's may be."""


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
    if np.count_nonzero(right) == right.size:  # Twice as quick as `all` on a small array.
        return None
    return malformed(actual, expected.shape) or Mismatch("values", wrong=~right)


def project(check: Check) -> None:
    """Keep only a projection of a large answer. All that `close` accepts still passes.

    A single wrong entry is caught once its error is some 50 times the tolerance.
    """
    expected = check.expected
    assert expected is not None
    slack = check.tolerance + 1e-14 * np.abs(expected)
    sums = np.stack([_sums(expected), _sums(slack)])
    check.options = check.options | {"shape": expected.shape, "sums": sums}
    check.expected, check.rule = None, "values.projected"


def projected(actual: Array, check: Check[Projection], outputs: Outputs) -> Mismatch | None:
    shape, (sums, slack) = check.options["shape"], check.options["sums"]
    if actual.shape == shape and (np.abs(_sums(actual) - sums) <= slack).all():
        return None
    return malformed(actual, shape) or Mismatch("values")


def _sums(array: Array) -> Array:
    padded = np.zeros(array.size + -array.size % len(_WEIGHTS))
    padded[: array.size] = array.ravel()
    return padded.reshape(-1, len(_WEIGHTS)) @ _WEIGHTS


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
