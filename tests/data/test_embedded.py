"""The embedded data sets have the layout that the grader's split counts on."""

from importlib.resources import files

import numpy as np
import pytest


@pytest.mark.parametrize(("name", "count"), [("mnist", 5000), ("fashion_mnist", 6000)])
def test_parts_are_balanced_shuffled_and_share_no_image(name, count):
    with (files("layerlab") / "data" / f"{name}.npz").open("rb") as stream:
        stored = dict(np.load(stream))
    images, labels = stored["images"], stored["labels"]
    assert images.shape == (count, 28, 28) and images.dtype == labels.dtype == np.uint8
    assert len({image.tobytes() for image in images}) == count
    for part in np.split(labels, [1000, 1500]):
        assert np.bincount(part).tolist() == [len(part) // 10] * 10
        assert len(set(part[:100])) == 10
