"""Random dropping, judged by its properties, so that any way of drawing the mask is right.

The output is many passes over the same `inputs`, stacked.
"""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.chance import implausible
from layerlab.kinds.common.closeness import close
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed


class Dropping(TypedDict):
    inputs: Array
    repeats: int
    rate: float
    """The chance of dropping."""
    scale: float
    """The factor on what is kept."""


class DroppingGradient(Dropping):
    upstream: Array
    forward: str
    """The output that shows what was dropped."""


def forward(
    actual: Array, check: Check[Dropping] | Check[DroppingGradient], outputs: Outputs
) -> Mismatch | None:
    x, rate = check.options["inputs"], check.options["rate"]
    if mismatch := malformed(actual, (check.options["repeats"], *x.shape)):
        return mismatch
    kept = actual != 0
    if mismatch := _wrong_values(actual, x * kept, check.options["scale"], check.label):
        return mismatch
    # A zero looks the same whether it was kept or not.
    visible = np.broadcast_to(x != 0, kept.shape)
    dropped = visible & ~kept
    if 0 < rate < 1 and kept.any() and dropped.any():
        shared = [
            axis
            for axis in range(kept.ndim)
            if visible.sum(axis).max() > 1 and not (kept.any(axis) & dropped.any(axis)).any()
        ]
        if 0 in shared:
            message = "It drops the same entries on every call."
            return Mismatch("same mask", message, mistake="same-mask-every-call")
        if shared:
            message = "Entries are dropped in groups: along a whole axis, all are kept or none."
            return Mismatch(f"shared {shared}", message, mistake="mask-shared")
    return _wrong_rate(kept[visible], rate) or (_dependence(kept, rate) if x.all() else None)


def backward(actual: Array, check: Check[DroppingGradient], outputs: Outputs) -> Mismatch | None:
    x, upstream, scale = check.options["inputs"], check.options["upstream"], check.options["scale"]
    shape = (check.options["repeats"], *x.shape)
    if mismatch := malformed(actual, shape):
        return mismatch
    result = outputs.get(check.options["forward"])
    if result is None or result.shape != shape:
        return Mismatch("no forward", "Its backward pass cannot be judged until forward works.")
    kept, passed = result != 0, actual != 0
    if passed.any() and np.allclose(actual[passed], actual[passed][0]):
        message = "Where your input gradient is not 0, it does not vary with the upstream gradient."
        return Mismatch("no upstream", message, mistake="upstream-ignored")
    if (kept != passed)[:, x != 0].any():
        if passed.all():
            symptom = f"{np.median(actual / upstream):.4g} and no"
            message = "The gradient also reaches entries that were dropped."
        elif (kept != passed)[:, x != 0].all():
            symptom, message = "inverted", "The gradient reaches only the dropped entries."
        else:
            symptom, message = "other", "Backward blocks other entries than forward dropped."
        return Mismatch(f"{symptom} mask", message, mistake="mask-not-reused")
    if mismatch := _wrong_values(actual, upstream * passed, scale, check.label):
        return mismatch
    # The rate among the zeros says something new only if the forward pass draws its mask rightly.
    odd = implausible(passed[:, x == 0], 1 - check.options["rate"])
    if odd and forward(result, check, outputs) is None:
        message = "An input that is exactly 0 is not treated like the others in backward."
        return Mismatch("zeros", message, mistake="mask-from-values")
    return None


def evaluation(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    """Two passes in evaluation mode, stacked."""
    assert check.expected is not None
    if mismatch := malformed(actual, check.expected.shape):
        return mismatch
    if (actual[0] != actual[1]).any():
        message = "In evaluation mode, two calls on the same input give different outputs."
        return Mismatch("random", message, mistake="random-in-evaluation")
    if actual.any() and ((actual == 0) & (check.expected != 0)).any():
        message = "In evaluation mode entries are still dropped."
        return Mismatch("masked", message, mistake="mask-in-evaluation")
    return close(actual, check, outputs)


def _wrong_values(actual: Array, unscaled: Array, scale: float, label: str) -> Mismatch | None:
    if np.allclose(actual, scale * unscaled, rtol=1e-5, atol=0):
        return None
    factor = np.vdot(actual, unscaled) / np.vdot(unscaled, unscaled)
    if np.allclose(actual, factor * unscaled, rtol=1e-5, atol=0):
        message = f"The entries of your {label} that are kept have the wrong scale."
        return Mismatch(f"scale {factor:.4g}", message, mistake="wrong-scale")
    message = f"Each entry of your {label} should be either dropped to 0 or kept; some are neither."
    return Mismatch("neither", message, mistake="neither-kept-nor-dropped")


def _wrong_rate(kept: Array, rate: float) -> Mismatch | None:
    if not implausible(kept, 1 - rate):
        return None
    if not implausible(kept, rate):
        message = "It keeps entries with the probability with which it should drop them."
        return Mismatch("swapped", message, mistake="keep-and-drop-swapped")
    if kept.all():
        return Mismatch("none", "Nothing is dropped in training mode.", mistake="nothing-dropped")
    amount = "few" if kept.mean() > 1 - rate else "many"
    return Mismatch(amount, f"It drops too {amount} entries.", mistake="wrong-rate")


def _dependence(kept: Array, rate: float) -> Mismatch | None:
    if not 0 < rate < 1:
        return None
    if np.ptp(kept.reshape(len(kept), -1).sum(axis=1)) == 0:
        message = "It drops the same number of entries on every call, so they are not independent."
        return Mismatch("fixed count", message, mistake="fixed-count")
    for axis, length in enumerate(kept.shape):
        firsts = np.arange(0, length - 1, 2)
        agree = kept.take(firsts, axis) == kept.take(firsts + 1, axis)
        if implausible(agree, rate**2 + (1 - rate) ** 2):
            message = "Neighbouring entries are not dropped independently."
            return Mismatch("dependent", message, mistake="not-independent")
    return None
