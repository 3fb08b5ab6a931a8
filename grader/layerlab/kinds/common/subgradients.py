"""Finding, from the oracle alone, where a gradient has more than one right value."""

from collections.abc import Callable

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.closeness import Range
from layerlab.kinds.common.ties import Ties


def allow_kinks(check: Check, gradient_at: Callable[[Array], Array], point: Array) -> None:
    """For a function of each entry by itself: accept any slope between the one-sided ones."""
    nudge = 1e-13 * np.maximum(1, np.abs(point))
    sides = np.stack([gradient_at(point - nudge), gradient_at(point + nudge)])
    if (np.ptp(sides, axis=0) > check.tolerance).any():
        check.rule = "values.between"
        check.options |= Range(low=sides.min(axis=0), high=sides.max(axis=0))


def allow_ties(
    check: Check, forward: Callable[[Array], Array], point: Array, upstream: Array
) -> None:
    """For maxima over windows: accept any split of a window's gradient among its tied entries."""
    values = np.unique(point)
    if len(values) == point.size:
        return
    # An entry wins a window if raising it a little raises that window's output by as much.
    nudge = np.diff(values).min(initial=1.0) / 4
    outputs, winners = forward(point).ravel(), []
    for entry in range(point.size):
        raised = point.copy()
        raised.flat[entry] += nudge
        rise = (forward(raised).ravel() - outputs) / nudge
        winners += [(window, entry) for window in np.flatnonzero(rise > 0.99)]
    if len(winners) > len(outputs):
        check.rule = "ties.split"
        check.options |= Ties(winners=np.array(winners), amounts=upstream.ravel())
