"""An operation is graded by its rule alone, and a tensor class by its backward pass alone."""

from pathlib import Path

import numpy as np
import pytest

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import freeze
from layerlab.catalog import load_interface
from layerlab.formats.pack import seal
from layerlab.grading.grader import Grader
from layerlab.kinds.common.trial import Setting, run_cases
from solution.autograd import Tensor
from tests.kinds.symptoms import symptoms

COURSE = Course(Path(__file__).parents[2])


@pytest.fixture(scope="module")
def pack():
    return seal(freeze(COURSE, "autograd", seed=7, mistakes=False))


@pytest.mark.parametrize(
    ("right", "wrong", "task"),
    [
        ("arriving = {self: grad}", "arriving = {self: 2 * grad}", "Tensor"),
        ("arriving = {self: grad}", "arriving = {self: grad", "Tensor"),
        ("grad * (x > 0)", "grad", "relu"),
        ("_sum_to_shape(grad, a.shape)", "grad", "add"),
        ("return a + b,", "return a - b,", "add"),
    ],
)
def test_one_fault_costs_one_task(pack, right, wrong, task):
    source = COURSE.source("autograd")
    assert source.count(right) == 1
    with Grader(pack, quick=True) as grader:
        result = grader.grade(COURSE.submission("autograd", source.replace(right, wrong)))
    assert [item.name for item in result.tasks if item.failed] == [task]


def test_a_bare_gradient_is_refused_and_forward_keeps_its_points(pack):
    def relu(x):
        return np.maximum(x, 0), lambda grad: grad * (x > 0)

    assert symptoms(pack.task("relu"), relu) == {"gradient": "gradients"}


def test_an_output_without_a_pullback_is_refused(pack):
    assert set(symptoms(pack.task("tanh"), lambda x: np.tanh(x)).values()) == {"pair"}


def test_a_mask_that_is_shared_between_calls_is_caught(pack):
    saved = {}

    def relu(x):
        saved["mask"] = x > 0
        return np.maximum(x, 0), lambda grad: (grad * saved["mask"],)

    def dropout(x, p, training=True):
        scale = 1 / (1 - p) if p < 1 else 0
        saved["mask"] = scale * (np.random.random(x.shape) >= p) if training else 1
        return x * saved["mask"], lambda grad: (grad * saved["mask"],)

    assert symptoms(pack.task("relu"), relu) == {"gradient": "values"}
    assert symptoms(pack.task("dropout"), dropout) == {"input gradient": "other mask"}


def test_a_backward_pass_that_does_nothing_earns_nothing(pack):
    class Idle(Tensor):
        def backward(self, grad=None):
            pass

    assert symptoms(pack.task("Tensor"), Idle).keys() == pack.task("Tensor").points.keys()


def test_a_gradient_that_was_rounded_to_float32_costs_precision_alone(pack):
    class Rounding(Tensor):
        def backward(self, grad=None):
            super().backward(self._starting_gradient(grad).astype(np.float32))

    assert symptoms(pack.task("Tensor"), Rounding) == {"precision": "values"}


@pytest.mark.parametrize(("passes", "faults"), [(0, ["no-backward"]), (2, [])])
def test_training_must_call_the_submissions_backward(pack, passes, faults):
    def train():
        for _ in range(passes):
            Tensor(1.0, requires_grad=True).backward()
        return lambda images: images

    task, backward = pack.task("train_autograd_model"), Tensor.backward
    case = {"inputs": {"arguments": [], "x_test": np.ones((4, 3))}, "seed": 0}
    request = {"driver": task.driver, "options": task.options, "cases": [case]}
    (reply,) = run_cases(train, request, Setting(load_interface(), {"Tensor": Tensor}.get))
    assert [fault["kind"] for fault in reply["faults"].values()] == faults
    assert ("predictions" in reply["outputs"]) == (not faults)
    assert Tensor.backward is backward
