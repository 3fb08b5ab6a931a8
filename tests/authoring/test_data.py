import gzip

import numpy as np
import pytest

from layerlab.authoring.freezing import freeze
from layerlab.authoring.template import build
from layerlab.errors import LayerlabError
from layerlab.formats.pack import seal
from layerlab.grading.grader import Grader
from layerlab.kinds.training.datasets import embedded, load_data

IMAGES, LABELS = embedded("mnist")
ARRAYS = {
    "x_train": IMAGES[:600],
    "y_train": LABELS[:600],
    "x_test": IMAGES[600:800],
    "y_test": LABELS[600:800],
}
KEYS = ("train_images", "train_labels", "test_images", "test_labels")


def with_npz(folder, more="", **changes):
    folder.copy("mlp")
    arrays = {name: array for name, array in (ARRAYS | changes).items() if array is not None}
    np.savez(folder.root / "own.npz", **arrays)
    return folder.configured(f"[data.mnist]\nfile = 'own.npz'\n{more}")


def carried(course, seed):
    return freeze(course, "mlp", seed, mistakes=False).tasks[-1].cases[0].inputs["images"]


def test_only_a_hidden_pack_holds_the_test_images(folder):
    course = with_npz(folder, "[mlp.train_mnist_model]\nbar = 0.6")
    build(course, [])
    given = b"".join(p.read_bytes() for p in course.template.rglob("*") if p.is_file())
    hidden = seal(freeze(course, "mlp", 0, mistakes=False))
    for image in ARRAYS["x_test"][::20]:
        assert image.tobytes() in hidden.data and image.tobytes() not in given
    assert np.array_equal(carried(course, None)[0][60:], carried(course, 5)[0][200:])
    assert [len(x) for x in load_data("mnist")[::2]] == [480, 60, 60]
    with Grader(hidden) as grader:
        assert grader.grade(course.submission("mlp"), tasks=["train_mnist_model"]).passed
    assert hidden.limits["memory_mb"] > 1024


def test_idx_files_gzipped_or_not_give_what_an_npz_file_gives(folder):
    expected = carried(with_npz(folder, x_train=ARRAYS["x_train"].reshape(-1, 784)), 1)
    for index, (key, array) in enumerate(zip(KEYS, ARRAYS.values(), strict=True)):
        header = bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes()
        data = header + array.astype(np.uint8).tobytes()
        (folder.root / key).write_bytes(gzip.compress(data) if index < 2 else data)
    settings = "[data.mnist]\n" + "".join(f"{key} = '{key}'\n" for key in KEYS)
    assert all(map(np.array_equal, carried(folder.configured(settings), 1), expected))
    for key, line in (("test_labels", 5), ("train_images", 2)):
        (folder.root / key).write_bytes((folder.root / key).read_bytes()[:-9])
        with pytest.raises(LayerlabError, match=f"course.toml:{line}: data.mnist.{key}: Cannot"):
            folder.course().assignment("mlp")


@pytest.mark.parametrize(
    ("more", "changes", "message"),
    [
        ("", {"y_test": None}, "no array y_test"),
        ("", {"y_test": LABELS[:5]}, "5 labels for 200 images"),
        ("", {"y_train": LABELS[:600] - 0.5}, "expected a label"),
        ("", {"x_test": IMAGES[:600], "y_test": LABELS[:600]}, "are the training images"),
        ("", {"x_test": IMAGES[:200, :9]}, "test images have shape"),
        ("", {"y_train": LABELS[:600] + 1}, "in 11 classes, but the task is written for"),
        ("train_size = 590", {}, ":3: data.mnist.train_size: .* leaves 480"),
        ("test_size = 201", {}, ":3: data.mnist.test_size: There are only 200"),
    ],
)
def test_unfit_data_is_refused(folder, more, changes, message):
    with pytest.raises(LayerlabError, match=message):
        with_npz(folder, more, **changes).assignment("mlp")
