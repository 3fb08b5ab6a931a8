"""What the general patterns should know of a case: its conditions, and factors to look for."""

from typing import Any

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Traits


def shape_traits(inputs: Array, arguments: dict[str, Any], *conditions: str) -> Traits:
    """What the diagnosis should know of a batch and of the arguments that go with it."""
    shape = inputs.shape or (1,)
    found = [*conditions, "one sample" if shape[0] == 1 else "several samples"]
    factors: dict[str, float] = {"the batch size": shape[0]}
    if len(shape) == 4:
        if shape[1] > 1:
            found.append("several channels")
        factors |= {"the number of channels": shape[1], "the image's area": shape[2] * shape[3]}
        factors["the number of values in a channel"] = inputs.size // shape[1]
    elif len(shape) > 1:
        factors["the number of features"] = shape[-1]
    factors["the number of entries"] = inputs.size
    pairs = [shape[-2:], *(v for v in arguments.values() if isinstance(v, tuple) and len(v) == 2)]
    if any(len(set(pair)) > 1 for pair in pairs):
        found.append("non-square")
    plain = {k: v for k, v in arguments.items() if isinstance(v, int | float | str)}
    for name, value in arguments.items():
        if name.endswith("_size") and isinstance(value, int | tuple):
            factors["the window's area"] = int(np.prod(np.broadcast_to(value, 2)))
    numbers = {k: v for k, v in plain.items() if not isinstance(v, str | bool) and v != 0}
    return {"conditions": found, "factors": factors | numbers, "arguments": plain, "inputs": inputs}


def later_if(is_later: bool) -> list[str]:
    """The condition of a call that comes after another on the same object."""
    return ["later"] if is_later else []
