"""A data set that the settings substitute or add: IDX files, gzipped or not, or one .npz file."""

import gzip
import math
import zipfile
import zlib
from functools import cached_property
from pathlib import Path

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.toml_tables import Table

IDX_KEYS = ("train_images", "train_labels", "test_images", "test_labels")
NPZ_ARRAYS = ("x_train", "y_train", "x_test", "y_test")
SIZE_KEYS = ("train_size", "validation_size", "test_size")
MOST_CLASSES = 1000
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


class ImageFiles:
    """The files are opened only when a task needs them."""

    def __init__(self, data: Table, name: str, root: Path) -> None:
        self.name, self._data, self._root = name, data, root
        table = self._table = data.table(name)
        table.allow(["file", *IDX_KEYS, *SIZE_KEYS])
        paths = [key for key in ("file", *IDX_KEYS) if table.string(key) is not None]
        if paths not in (["file"], list(IDX_KEYS)):
            raise data.error(name, f"Give either file, or all of {', '.join(IDX_KEYS)}.")
        self._sizes = {key: table.number(key, 1, 1e9, whole=True) for key in SIZE_KEYS}

    def split(self, hidden: bool, most_test_values: float) -> tuple[Array, Array, int, int]:
        """Images and labels (test, then validation, then training), and the first two sizes.

        Only a hidden pack gets the test files. A public one is tested on training images that
        neither pack trains on, so that both train on the same data.
        """
        x_train, y_train, x_test, y_test = self.arrays
        tenth = max(1, len(x_train) // 10)
        validation, wanted = self._sizes["validation_size"] or tenth, self._sizes["test_size"]
        if (wanted or 0) > len(x_test):
            raise self._table.error("test_size", f"There are only {len(x_test)} test images.")
        test = int(max(1, min(wanted or len(x_test), most_test_values)))
        stand_in = min(test, tenth)
        left = len(x_train) - stand_in - validation
        if left < (self._sizes["train_size"] or 1):
            problem = (
                f"Of {len(x_train)} training images, {validation} go to validation and {stand_in} "
                f"to the public test, which leaves {max(left, 0)} to train on."
            )
            keys = [key for key in ("train_size", "validation_size") if key in self._table]
            raise self._table.error(keys[0], problem) if keys else self.error(problem)
        # Unlike a Generator, RandomState gives the same order in every version of NumPy.
        random = np.random.RandomState(0)
        order = random.permutation(len(x_train))
        rest = order[stand_in:][: validation + (self._sizes["train_size"] or left)]
        x, y, first = x_train, y_train, order[:stand_in]
        if hidden:
            x, y, first = x_test, y_test, random.permutation(len(x_test))[:test]
        images = np.concatenate([x[first], x_train[rest]])
        labels = np.concatenate([y[first], y_train[rest]])
        if y_train[rest[validation:]].max() < self.classes - 1:
            raise self.error(f"No image of class {self.classes - 1} is left to train on.")
        return images, labels, len(first), validation

    @property
    def classes(self) -> int:
        return int(max(self.arrays[1].max(), self.arrays[3].max())) + 1

    @cached_property
    def arrays(self) -> tuple[Array, Array, Array, Array]:
        """Training images and labels, then test images and labels."""
        keys = ["file"] * 4 if "file" in self._table else IDX_KEYS
        found = [self._read(key, name) for key, name in zip(keys, NPZ_ARRAYS, strict=True)]
        for images, labels, key in zip(found[::2], found[1::2], keys[1::2], strict=True):
            if len(images) != len(labels):
                raise self._table.error(key, f"{len(labels)} labels for {len(images)} images.")
        x_train, y_train, x_test, y_test = found
        if x_train.shape[1:] != x_test.shape[1:]:
            shapes = f"{x_test.shape[1:]}, but the training images {x_train.shape[1:]}"
            raise self._table.error(keys[2], f"The test images have shape {shapes}.")
        if np.array_equal(x_train, x_test):
            raise self._table.error(keys[2], "The test images are the training images.")
        if x_train.min() == x_train.max():
            raise self._table.error(keys[0], "Every pixel has the same value.")
        return x_train, y_train, x_test, y_test

    def error(self, problem: str) -> Exception:
        return self._data.error(self.name, problem)

    def _read(self, key: str, name: str) -> Array:
        given = self._table.values[key]
        path = self._root / Path(given).expanduser()
        try:
            array = _read_npz(path, name) if key == "file" else _read_idx(path)
            return _as_images(array) if name.startswith("x") else _as_labels(array)
        except (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile) as error:
            reason = getattr(error, "strerror", None) or error
            raise self._table.error(key, f"Cannot use {given}: {reason}.") from None


def _read_npz(path: Path, name: str) -> Array:
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":
            raise ValueError("it is not an .npz file")
        stream.seek(0)
        with np.load(stream) as file:
            if name not in file:
                raise ValueError(f"it has no array {name}; it needs {', '.join(NPZ_ARRAYS)}")
            return file[name]


def _read_idx(path: Path) -> Array:
    data = path.read_bytes()
    if data[:2] == b"\x1f\x8b":
        data = gzip.decompress(data)
    if len(data) < 8 or data[:2] != b"\0\0" or data[2] not in _IDX_TYPES:
        raise ValueError("it is not an IDX file")
    dtype, start = np.dtype(_IDX_TYPES[data[2]]), 4 + 4 * data[3]
    shape = [int.from_bytes(data[at : at + 4]) for at in range(4, start, 4)]
    if len(data) != start + math.prod(shape) * dtype.itemsize:
        raise ValueError(f"its length does not fit the shape {tuple(shape)} that it declares")
    return np.frombuffer(data, dtype, offset=start).reshape(shape)


def _as_images(array: Array) -> Array:
    """As (n, h, w), or (n, channels, h, w), from these or from flat or channels-last images."""
    if array.ndim == 2 and (side := math.isqrt(array.shape[1])) ** 2 == array.shape[1]:
        array = array.reshape(len(array), side, side)
    if array.ndim not in (3, 4) or not array.size or array.dtype.kind not in "biuf":
        raise ValueError(f"expected images, found {array.dtype} of shape {array.shape}")
    if array.dtype.kind == "f" and not np.isfinite(array).all():
        raise ValueError("its images hold NaN or infinity")
    if array.ndim == 4 and array.shape[3] <= 4 < array.shape[1]:
        array = array.transpose(0, 3, 1, 2)
    if array.ndim == 4 and array.shape[1] == 1:
        array = array[:, 0]
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def _as_labels(array: Array) -> Array:
    labels = array[:, 0] if array.shape[1:] == (1,) else array
    usable = labels.ndim == 1 and labels.size and labels.dtype.kind in "biuf"
    if not usable or not np.isin(labels, range(MOST_CLASSES)).all():
        raise ValueError(
            f"expected a label from 0 to {MOST_CLASSES - 1} for each image, "
            f"found {array.dtype} of shape {array.shape}"
        )
    return labels.astype(np.int16)
