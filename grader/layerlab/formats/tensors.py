"""Named arrays in the safetensors format: a length, a JSON header, and the arrays' bytes.

The library of that name is compiled, and has no build for the Python that runs in a browser.
"""

import json
import math
from collections.abc import Mapping

import numpy as np

# Widest first, which is the order of storage: it keeps every array aligned.
_TYPES = {
    "U64": "<u8",
    "I64": "<i8",
    "F64": "<f8",
    "C64": "<c8",
    "F32": "<f4",
    "U32": "<u4",
    "I32": "<i4",
    "F16": "<f2",
    "U16": "<u2",
    "I16": "<i2",
    "I8": "|i1",
    "U8": "|u1",
    "BOOL": "|b1",
}
_NAMES = {code: name for name, code in _TYPES.items()}
_RANKS = {name: rank for rank, name in enumerate(_TYPES)}
_MOST_AXES = 64


def save(arrays: Mapping[str, np.ndarray], metadata: dict[str, str] | None = None) -> bytes:
    types = {key: _type_name(array) for key, array in arrays.items()}
    header: dict[str, object] = {"__metadata__": metadata} if metadata else {}
    contents, start = [], 0
    for key in sorted(arrays, key=lambda key: (_RANKS[types[key]], key)):
        array = arrays[key].astype(_TYPES[types[key]], copy=False)
        end = start + array.nbytes
        header[key] = {"dtype": types[key], "shape": array.shape, "data_offsets": [start, end]}
        contents.append(array.tobytes())
        start = end
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    return b"".join([len(text).to_bytes(8, "little"), text, *contents])


def load(data: bytes | memoryview, longest_header: int | None = None) -> dict[str, np.ndarray]:
    """Undo `save`, or raise ValueError. The arrays are never larger, together, than `data`."""
    length = int.from_bytes(data[:8], "little")
    if longest_header is not None and length > longest_header:
        raise ValueError("the header is too long")
    arrays, position = {}, 0
    body = memoryview(data)[8 + length :]
    try:
        header = json.loads(bytes(data[8 : 8 + length]))
        header.pop("__metadata__", None)
        for key, entry in sorted(header.items(), key=lambda item: item[1]["data_offsets"]):
            dtype, shape = np.dtype(_TYPES[entry["dtype"]]), entry["shape"]
            if len(shape) > _MOST_AXES or not all(type(n) is int and n >= 0 for n in shape):
                raise ValueError("a shape is impossible")
            end = position + math.prod(shape) * dtype.itemsize
            if entry["data_offsets"] != [position, end]:
                raise ValueError("the arrays overlap, or leave a gap")
            arrays[key] = np.frombuffer(body[position:end], dtype).reshape(shape).copy()
            position = end
    except (KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError("the header is malformed") from error
    if position != len(body):
        raise ValueError("the arrays do not fill the data")
    return arrays


def _type_name(array: np.ndarray) -> str:
    if name := _NAMES.get(array.dtype.newbyteorder("<").str):
        return name
    raise ValueError(f"an array of {array.dtype} cannot be stored")
