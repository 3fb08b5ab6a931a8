"""When and with what a schedule calls its callback."""

from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed


class Callback(TypedDict):
    name: str
    told: Array
    """The number that it must be given at each step."""


def callback(actual: Array, check: Check[Callback], outputs: Outputs) -> Mismatch | None:
    """`actual` counts the calls at each step. The output `told` has the first call's argument."""
    expected, name = check.expected, check.options["name"]
    assert expected is not None
    if mismatch := malformed(actual, expected.shape):
        return mismatch
    if not np.array_equal(actual, expected):
        if (actual >= expected).all():
            return Mismatch("values", f"It calls {name} more often than it should.")
        if (actual <= expected).all():
            return Mismatch("values", f"It does not call {name} at every step at which it should.")
        return Mismatch("values", f"It calls {name} at the wrong steps.")
    told, wanted = outputs.get("told"), check.options["told"]
    if told is not None and told.shape == expected.shape:
        offsets = set((told - wanted)[expected > 0].tolist())
        if offsets <= {0}:
            return None
        if len(offsets) == 1:
            message = f"It calls {name} at the right steps, but with the wrong number."
            return Mismatch(f"off by {offsets.pop():g}", message, mistake="callback-argument")
    message = f"It calls {name} at the right steps, but not with the one number that it should."
    return Mismatch("argument", message, mistake="callback-argument")
