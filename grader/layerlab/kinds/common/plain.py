"""Results of any plain shape: numbers, text, bytes, arrays, and containers of these.

A worker sends one as an array of bytes, in a form where nothing depends on the container's class
or on a dict's order: a sequence is a list, and the rest are a dict of one key that names the type.
"""

import ast
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import islice
from typing import Any

import numpy as np

from layerlab.formats import codec
from layerlab.formats.codec import Array

MOST_ITEMS = 100_000
LONGEST_TEXT = 4 << 20
DEEPEST = 40


class NotPlain(Exception):
    """The message names what it is instead."""


def flatten(value: Any, depth: int = 0) -> Any:
    """The form in which two values are compared."""
    if depth > DEEPEST:
        raise NotPlain("something that is nested too deeply, or holds itself")
    if hasattr(value, "detach"):
        value = value.detach().numpy()
    if isinstance(value, np.ndarray | np.generic):
        if value.ndim and value.dtype.kind in "biuf":
            return np.array(value, np.float64 if value.itemsize > 8 else None)
        value = value.tolist()
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes | bytearray):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        return {"dict": {f":{_key(k)!r}": flatten(item, depth + 1) for k, item in value.items()}}
    if isinstance(value, Set):
        return {"set": sorted(repr(_key(item)) for item in value)}
    if isinstance(value, Sequence | Iterator):
        # An endless generator is cut off once it has certainly given too many.
        return [flatten(item, depth + 1) for item in islice(value, MOST_ITEMS + 1)]
    raise NotPlain(f"an object of type {type(value).__name__}")


def restore(flat: Any) -> Any:
    """Undo `flatten`, as far as that can be done: a tuple comes back as a list."""
    match flat:
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"dict": dict(items)}:
            return {ast.literal_eval(key[1:]): restore(item) for key, item in items.items()}
        case {"set": list(items)}:
            return set(map(ast.literal_eval, items))
        case list():
            return [restore(item) for item in flat]
    return flat


def to_array(value: Any) -> Array:
    return np.frombuffer(codec.dumps(flatten(value)), np.uint8)


def from_array(array: Array) -> Any:
    """What a worker sent, still flattened. Raises NotPlain if it is anything else."""
    try:
        return _checked(codec.loads(array.tobytes(), LONGEST_TEXT), 0)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise NotPlain("something far too large, or garbled") from None


def _checked(flat: Any, depth: int) -> Any:
    if depth > DEEPEST:
        raise ValueError("too deep")
    match flat:
        case {"bytes": str(digits)} if len(flat) == 1:
            bytes.fromhex(digits)
        case {"set": list(items)} if len(flat) == 1 and all(type(i) is str for i in items):
            pass
        case {"dict": dict(items)} if len(flat) == 1:
            _checked(list(items.values()), depth)
        case list():
            for item in flat:
                _checked(item, depth + 1)
        case np.ndarray() if flat.ndim and flat.dtype.kind in "biuf":
            pass
        case None | int() | float() | str():
            pass
        case _:
            raise ValueError("not flattened")
    return flat


def _key(value: Any) -> Any:
    """A key as Python compares it: 1, 1.0, True and NumPy's 1 are the same."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return tuple(map(_key, value))
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    if value is None or isinstance(value, float | str | bytes):
        return value
    raise NotPlain(f"a key of type {type(value).__name__}")
