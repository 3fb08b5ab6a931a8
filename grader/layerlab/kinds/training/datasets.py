"""The course's images, split and scaled as training tasks receive them."""

from typing import NamedTuple, TypedDict

import numpy as np

from layerlab.catalog import PACKAGE, public_packs
from layerlab.errors import unknown
from layerlab.formats.codec import Array

# An embedded set is stored shuffled: test images first, then validation, then training.
TEST_SIZE = 1000
VALIDATION_SIZE = 500


class Data(NamedTuple):
    x_train: Array
    y_train: Array
    x_valid: Array
    y_valid: Array
    x_test: Array
    y_test: Array


class Preparation(TypedDict, total=False):
    """The options of `prepare`."""

    flat: bool
    targets: str
    scaling: str
    test_size: int
    validation_size: int


# A pack names an embedded data set, or carries substituted images, or ready arrays.
Source = TypedDict(
    "Source",
    {
        "name": str,
        "data set": str,
        "images": tuple[Array, Array],
        "preparation": Preparation,
        "arrays": list[Array],
    },
    total=False,
)


def embedded_names() -> list[str]:
    return sorted(path.stem for path in (PACKAGE / "data").glob("*.npz"))


def embedded(name: str) -> tuple[Array, Array]:
    """The images (n, 28, 28) and labels (n,) of an embedded data set."""
    if name not in embedded_names():
        raise unknown("data set", name, embedded_names())
    with np.load(PACKAGE / "data" / f"{name}.npz") as file:
        return file["images"], file["labels"]


def prepare(
    images: Array,
    labels: Array,
    *,
    flat: bool = False,
    targets: str = "one-hot",
    scaling: str = "standard",
    test_size: int = TEST_SIZE,
    validation_size: int = VALIDATION_SIZE,
) -> Data:
    """Split images that are stored test set first. The options are those of `load_data`."""
    start = test_size + validation_size
    x = images.astype(np.float64)
    if scaling == "standard":
        x = (x - x[start:].mean()) / x[start:].std()
    elif scaling == "unit":
        x /= x[start:].max()
    else:
        raise unknown("scaling", scaling, ["standard", "unit"])
    x = x.reshape(len(x), -1) if flat else x.reshape(len(x), -1, *x.shape[-2:])
    if targets == "one-hot":
        y = np.eye(int(labels.max()) + 1)[labels]
    elif targets == "labels":
        y = labels.astype(np.int64)
    elif targets == "inputs":
        y = x.copy()
    else:
        raise unknown("kind of targets", targets, ["one-hot", "labels", "inputs"])
    valid = slice(test_size, start)
    return Data(x[start:], y[start:], x[valid], y[valid], x[:test_size], y[:test_size])


def load_data(
    name: str, *, flat: bool = False, targets: str = "one-hot", scaling: str = "standard"
) -> Data:
    """Load "mnist" or "fashion_mnist", or a data set of your course's, as `check` splits it.

    Images are (n, 1, 28, 28), or (n, 784) if `flat`. `targets` is "one-hot", "labels" (integers)
    or "inputs" (the images again). `scaling` is "standard" (the training set has mean 0 and
    variance 1) or "unit" (pixels from 0 to 1).
    """
    options = Preparation(flat=flat, targets=targets, scaling=scaling)
    carried = {
        case.inputs["data set"]: case.inputs
        for pack in reversed(public_packs())
        for task in pack.tasks
        for case in task.cases
        if task.slow and "data set" in case.inputs
    }
    if name in carried:
        return prepare(*carried[name]["images"], **carried[name]["preparation"] | options)
    if name not in embedded_names():
        raise unknown("data set", name, [*embedded_names(), *carried])
    return prepare(*embedded(name), **options)
