"""The first difference between two plain results, with the path that leads to it."""

import math
from typing import Any, NamedTuple

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Closeness
from layerlab.text import one_line, printable


class Difference(NamedTuple):
    path: str
    """As in Python: ['merges'][3]. It and `shown` may hold hidden values; `what` never does."""
    what: str
    shown: str


def first_difference(yours: Any, right: Any, slack: Closeness, path: str = "") -> Difference | None:
    """Both are flattened. Floats may differ by rounding, and nothing else may differ at all."""
    if _kind(yours) != _kind(right):
        return _differ(path, f"{_kind(yours)} where {_kind(right)} belongs", yours, right)
    if isinstance(right, np.ndarray) and isinstance(yours, np.ndarray):
        return _in_arrays(yours, right, slack, path)
    if isinstance(right, list | np.ndarray):
        return _in_lists(yours, right, slack, path)
    if isinstance(right, dict) and "dict" in right:
        return _in_dicts(yours["dict"], right["dict"], slack, path)
    if isinstance(right, float):
        return None if _is_close(yours, right, slack) else _differ(path, _VALUE, yours, right)
    if yours == right:
        return None
    if isinstance(right, str):
        same = (a == b for a, b in zip(yours, right, strict=False))
        start = next((i for i, equal in enumerate(same) if not equal), min(len(yours), len(right)))
        if start > 30:  # Or the difference would be cut off when it is shown.
            return _differ(f"{path}[{start}:]", _VALUE, yours[start:], right[start:])
    return _differ(path, _VALUE, yours, right)


_VALUE = "a wrong value"


def _in_arrays(yours: Array, right: Array, slack: Closeness, path: str) -> Difference | None:
    if yours.shape != right.shape:
        shown = f"expected shape {right.shape}, yours {yours.shape}"
        return Difference(path, "an array of the wrong shape", shown)
    same = yours == right
    if right.dtype.kind == "f":
        finite = np.where(np.isfinite(right), right, 0)
        same |= np.abs(yours - right) <= Check("", "", "", finite, options=slack).tolerance
    if same.all():
        return None
    index = tuple(int(i) for i in np.argwhere(~same)[0])
    return _differ(f"{path}{list(index)}", _VALUE, yours[index].item(), right[index].item())


def _in_lists(yours: Any, right: Any, slack: Closeness, path: str) -> Difference | None:
    for index, pair in enumerate(zip(yours, right, strict=False)):
        own, wanted = (item.item() if isinstance(item, np.generic) else item for item in pair)
        if difference := first_difference(own, wanted, slack, f"{path}[{index}]"):
            return difference
    if len(yours) == len(right):
        return None
    what = f"a list that is too {'long' if len(yours) > len(right) else 'short'}"
    return Difference(path, what, f"expected length {len(right)}, yours {len(yours)}")


def _in_dicts(
    yours: dict[str, Any], right: dict[str, Any], slack: Closeness, path: str
) -> Difference | None:
    for key, wanted in right.items():
        where = f"{path}[{key[1:]}]"
        if key not in yours:
            return Difference(where, "a dict that lacks a key", "yours has no such key")
        if difference := first_difference(yours[key], wanted, slack, where):
            return difference
    for key in (key for key in yours if key not in right):
        where = f"{path}[{one_line(key[1:], 60)}]"
        return Difference(where, "a dict with a spare key", "no such key is expected")
    return None


def _is_close(yours: float, right: float, slack: Closeness) -> bool:
    if not math.isfinite(right):
        return yours == right
    tolerance = float(Check("", "", "", np.array(right), options=slack).tolerance)
    return right - tolerance <= yours <= right + tolerance


def _kind(flat: Any) -> str:
    if isinstance(flat, dict):
        return {"bytes": "bytes", "dict": "a dict", "set": "a set"}[next(iter(flat))]
    if isinstance(flat, list | np.ndarray):
        return "a list or an array"
    if isinstance(flat, str):
        return "a string"
    return "None" if flat is None else "a number"


def _differ(path: str, what: str, yours: Any, right: Any) -> Difference:
    return Difference(path, what, f"expected {_shown(right)}, yours {_shown(yours)}")


def _shown(flat: Any) -> str:
    match flat:
        case {"bytes": digits}:
            text = repr(bytes.fromhex(digits[:200]))
        case {"set": items}:
            text = f"{{{', '.join(items[:20])}}}"
        case {"dict": items}:
            text = f"a dict of length {len(items)}"
        case np.ndarray():
            text = f"an array of shape {flat.shape}"
        case list():
            text = f"[{', '.join(map(_shown, flat[:8]))}{', ...' if len(flat) > 8 else ''}]"
        case float():
            text = f"{flat:.7g}"
        case _:
            text = repr(flat)
    return printable(text if len(text) <= 80 else f"{text[:77]}...")
