"""Plain data with arrays in it, as bytes: JSON for the tree, and the arrays beside it.

Packs and the worker's messages both use this. Decoding never runs code.
"""

import json
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray

_SCALARS = frozenset({str, int, float, bool, type(None)})
_TYPES = {np.dtype(code).char: np.dtype(code) for code in "?bBhHiIlLqQefdFD"}
_ALIGNMENT = 16


def split(tree: Any, share: bool = False) -> tuple[bytes, dict[str, Array]]:
    """Take the arrays out of a tree. With `share`, equal arrays are stored once."""
    arrays: dict[str, Array] = {}
    keys: dict[object, str] = {}

    def plain(value: Any) -> Any:
        if type(value) in _SCALARS:
            return value
        if isinstance(value, np.ndarray):
            identity = (value.dtype.str, value.shape, value.tobytes()) if share else len(keys)
            key = keys.setdefault(identity, str(len(keys)))
            arrays[key] = np.asarray(value, order="C")
            return {"$array": key}
        if isinstance(value, dict) and all(type(key) is str and key[:1] != "$" for key in value):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, tuple):
            return {"$tuple": [plain(item) for item in value]}
        if isinstance(value, bytes):
            return {"$bytes": value.hex()}
        if isinstance(value, dict):
            return {"$pairs": [[plain(key), plain(item)] for key, item in value.items()]}
        if isinstance(value, set | frozenset):
            return {"$set": [plain(item) for item in sorted(value, key=repr)]}
        return value.item() if isinstance(value, np.generic) else value

    return json.dumps(plain(tree), separators=(",", ":")).encode(), arrays


def join(text: bytes, arrays: dict[str, Array], trusted: bool = True) -> Any:
    """Undo `split`."""

    def restore(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return arrays[value["$array"]]
        if "$bytes" in value:
            return bytes.fromhex(value["$bytes"])
        # Numbers chosen for their hashes could make these two take minutes.
        if "$pairs" in value and trusted:
            return dict(value["$pairs"])
        if "$set" in value and trusted:
            return set(value["$set"])
        return tuple(value["$tuple"]) if "$tuple" in value else value

    return json.loads(text, object_hook=restore)


def dumps(tree: Any) -> bytes:
    """A message, never stored: the tree, a table of types and shapes, and the arrays' bytes."""
    text, arrays = split(tree)
    table = json.dumps([(array.dtype.char, array.shape) for array in arrays.values()]).encode()
    parts: list[Any] = [len(text).to_bytes(4), len(table).to_bytes(4), text, table]
    size = 8 + len(text) + len(table)
    for array in arrays.values():
        if gap := -size % _ALIGNMENT:
            parts.append(bytes(gap))
        parts.append(array if array.dtype.isnative else array.astype(array.dtype.char))
        size += gap + array.nbytes
    return b"".join(parts)


def loads(data: bytes | bytearray, longest_text: int | None = None) -> Any:
    """Undo `dumps`. JSON swells when parsed, so a stranger's is held to `longest_text` bytes.

    The arrays are views of `data`, if that is a bytearray.
    """
    middle = 8 + int.from_bytes(data[:4])
    end = offset = middle + int.from_bytes(data[4:8])
    if longest_text is not None and end > longest_text:
        raise ValueError("the message is too long")
    buffer = data if isinstance(data, bytearray) else bytearray(data)
    arrays: dict[str, Array] = {}
    for number, (code, shape) in enumerate(json.loads(data[middle:end])):
        offset += -offset % _ALIGNMENT
        array = arrays[str(number)] = np.ndarray(shape, _TYPES[code], buffer, offset)
        offset += array.nbytes
    return join(bytes(data[8:middle]), arrays, trusted=longest_text is None)
