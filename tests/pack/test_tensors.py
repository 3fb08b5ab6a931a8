"""Our reader and writer of safetensors, against the library's."""

import json

import numpy as np
import pytest
import safetensors.numpy

from layerlab.formats import tensors

TYPES = ["f8", "f4", "f2", "i8", "i4", "i2", "i1", "u8", "u4", "u2", "u1", "?"]
ARRAYS = {
    f"{dtype} {shape}": np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    for dtype in TYPES
    for shape in [(), (0, 2), (3,), (2, 1, 3)]
}


def test_it_writes_and_reads_what_the_library_does():
    data = safetensors.numpy.save(ARRAYS, {"key": 'a "value"'})
    assert tensors.save(ARRAYS, {"key": 'a "value"'}) == data
    loaded = tensors.load(data)
    assert loaded.keys() == ARRAYS.keys()
    for key, array in ARRAYS.items():
        np.testing.assert_array_equal(loaded[key], array, strict=True)
        assert loaded[key].flags.writeable


def test_byte_order_and_strides_do_not_matter():
    array = np.arange(6, dtype=">f8").reshape(2, 3).T
    np.testing.assert_array_equal(tensors.load(tensors.save({"a": array}))["a"], array)


def stored(header, size=8):
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + bytes(size)


ONE = {"dtype": "F64", "shape": [1], "data_offsets": [0, 8]}


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"\xff" * 20,
        stored([]),
        stored({"a": 1}),
        stored({"a": ONE}, size=7),
        stored({"a": ONE}, size=9),
        stored({"a": ONE, "same bytes": ONE}),
        stored({"a": ONE | {"dtype": "O"}}),
        stored({"a": ONE | {"shape": [-1]}}),
        stored({"a": ONE | {"shape": ["1"]}}),
        stored({"a": ONE | {"shape": [2**40], "data_offsets": [0, 2**43]}}),
        stored({"a": ONE | {"shape": [0, 2**80], "data_offsets": [0, 0]}}, size=0),
    ],
)
def test_malformed_data_is_refused(data):
    with pytest.raises(ValueError):
        tensors.load(data)


def test_a_long_header_is_refused_unread():
    assert tensors.load(stored({"a": ONE}), longest_header=100)
    with pytest.raises(ValueError, match="too long"):
        tensors.load(stored({"a": ONE}), longest_header=10)
