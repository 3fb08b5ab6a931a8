"""Plain data with arrays in it, as bytes: JSON for the tree and safetensors for the arrays.

Packs and the worker's messages both use this. Decoding never runs code.
"""

import json
from typing import Any, TypeAlias

import numpy as np
import safetensors.numpy

Array: TypeAlias = np.ndarray


def split(tree: Any, share: bool = False) -> tuple[bytes, dict[str, Array]]:
    """Take the arrays out of a tree. With `share`, equal arrays are stored once."""
    arrays: dict[str, Array] = {}
    keys: dict[object, str] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, dict) and all(type(key) is str and key[:1] != "$" for key in value):
            return {key: plain(item) for key, item in value.items()}
        if isinstance(value, list):
            return [plain(item) for item in value]
        if isinstance(value, np.ndarray):
            identity = (value.dtype.str, value.shape, value.tobytes()) if share else len(keys)
            key = keys.setdefault(identity, str(len(keys)))
            arrays[key] = np.asarray(value, order="C")
            return {"$array": key}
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
    text, arrays = split(tree)
    return len(text).to_bytes(4) + text + (safetensors.numpy.save(arrays) if arrays else b"")


def loads(data: bytes, longest_text: int | None = None) -> Any:
    """Undo `dumps`. JSON swells when parsed, so a stranger's is held to `longest_text` bytes."""
    end = 4 + int.from_bytes(data[:4])
    if longest_text is not None and end > longest_text:
        raise ValueError("the message is too long")
    arrays = safetensors.numpy.load(data[end:]) if len(data) > end else {}
    return join(data[4:end], arrays, trusted=longest_text is None)
