"""Each fault costs its own aspect of its own task, and each right answer costs nothing."""

import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.grading.grader import Grader
from tests.support import (
    CNN,
    MLP,
    PARTLY_RIGHT,
    RELU,
    RELU_BACKWARD,
    WEIGHTS_GRAD,
    edited,
    failures,
    handed_in,
)


def lost(result):
    return {(t.name, a.name) for t in result.tasks for a in t.aspects if not a.passed}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (WEIGHTS_GRAD, f"{WEIGHTS_GRAD} / 2", {("Dense", "parameter gradients")}),
        ("grad_outputs @ self.weights.T", "None", {("Dense", "input gradient")}),
        ("grad_outputs @ self.weights.T", "1 / 0", {("Dense", "input gradient")}),
        ("self.weights + self.biases", "self.weights", {("Dense", "forward")}),
        ("inputs - inputs.max(axis=1, keepdims=True)", "inputs", {("Softmax", "stability")}),
        ("grad_outputs - expected_grad", "grad_outputs", {("Softmax", "input gradient")}),
        (RELU_BACKWARD, "raise NotImplementedError", {("ReLU", "input gradient")}),
        (RELU_BACKWARD, "return ...", {("ReLU", "input gradient")}),
        (
            "self.biases_grad = grad_outputs.sum(axis=0)",
            "self.biases_grad = grad_outputs.sum(axis=0); self.biases -= self.biases_grad",
            {("Dense", "parameter gradients")},
        ),
    ],
)
def test_a_fault_costs_one_aspect(grade_source, old, new, expected):
    assert lost(grade_source(edited(MLP, old, new))) == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("self.forward_inputs > 0", "self.forward_inputs >= 0"),
        (RELU_BACKWARD, "return grad_outputs * np.heaviside(self.forward_inputs, 0.5)"),
        (RELU, "return np.maximum(inputs, 0).astype(np.float32)"),
        (RELU, "np.log(0 * inputs); return np.maximum(inputs, 0)"),
        (RELU, "np.seterr(all='raise'); return np.maximum(inputs, 0)"),
        (RELU, "breakpoint(); return np.maximum(inputs, 0)"),
        (RELU, "import scipy; return np.maximum(inputs, 0)"),
        ("np.log(np.maximum(y_pred, eps))", "np.log(y_pred + eps)"),
        (
            "-np.sum(y_gt * np.log(np.maximum(y_pred, eps))) / len(y_pred)",
            "[-np.vdot(y_gt, np.log(y_pred + eps)) / len(y_gt)]",
        ),
        (f"self.weights_grad = {WEIGHTS_GRAD}", f"self.weights_grad[...] = {WEIGHTS_GRAD}"),
        (
            "self.momentum * velocity + self.lr * parameter_grad\n            return parameter - ",
            "self.momentum * velocity + parameter_grad\n            return parameter - self.lr * ",
        ),
        (
            "def __init__(self, units: int, *args: Any, **kwargs: Any) -> None:",
            "def __init__(self, n, *args, **kwargs):\n        units = n",
        ),
    ],
)
def test_another_right_answer_costs_nothing(grade_source, old, new):
    assert failures(grade_source(edited(MLP, old, new))) == {}


def test_a_warning_is_a_note(grade_source):
    (task,) = grade_source(edited(MLP, RELU, f"np.exp(inputs); {RELU}"), "ReLU").tasks
    assert task.status == "passed"
    assert "overflow" in task.notes[0]


def test_a_write_that_ignores_the_read_only_flag_is_caught(grade_source):
    source = edited(MLP, RELU, "out = np.maximum(inputs, 0); np.add.at(inputs, 0, 1); return out")
    (task,) = grade_source(source, "ReLU").tasks
    assert (task.score, task.mistake) == (0, "input-modified")


def test_one_task_cannot_spoil_the_next(grade_source):
    source = edited(MLP, RELU, f"np.exp = np.sin; {RELU}")
    assert failures(grade_source(source)) == {}


def test_a_failing_task_points_to_its_prerequisite(grade_source):
    source = edited(CNN, "kernels[:, :, ::-1, ::-1].reshape", "kernels.reshape")
    (task,) = grade_source(source, "Conv2D", assignment="cnn").tasks
    assert task.message.startswith("Mend convolve_numpy first")


def test_the_library_convolution_is_never_switched_on(grade_source):
    source = f"import os\nos.environ['USE_FAST_CONVOLVE'] = '1'\n{CNN}"
    source = edited(
        source, 'os.environ.get("USE_FAST_CONVOLVE")', 'os.environ["USE_FAST_CONVOLVE"]'
    )
    assert failures(grade_source(source, assignment="cnn")) == {}


def test_a_missing_earlier_file_costs_only_the_task_that_uses_it():
    with Grader(public_pack("cnn")) as grader:
        result = grader.grade(handed_in(cnn=CNN))
    assert failures(result) == {"train_fashion_model": "error"}
    assert "solution/mlp.py, which was not handed in" in result.tasks[-1].message


def test_training_must_use_the_kind_of_model_asked_for():
    source = CNN.replace("Conv2D(8, input", "ReLU(input").replace("Conv2D(16)", "ReLU()")
    with Grader(public_pack("cnn")) as grader:
        (task,) = grader.grade(handed_in(cnn=source, mlp=MLP), tasks=["train_fashion_model"]).tasks
    assert (task.score, task.message) == (0, "The model must contain a convolutional layer.")


def test_a_training_timeout_names_the_slowest_layer():
    pack = public_pack("mlp")
    pack.task("train_mnist_model").cpu_seconds = 1
    slow = edited(
        MLP, RELU, f"[np.sort(inputs) for _ in range(inputs.size // 4000 * 2000)]; {RELU}"
    )
    with Grader(pack) as grader:
        (task,) = grader.grade(handed_in(mlp=slow), tasks=["train_mnist_model"]).tasks
    assert task.status == "timeout"
    assert "The slowest layer was ReLU." in task.message


def test_the_same_file_gets_the_same_result_even_with_an_unseeded_generator():
    source = PARTLY_RIGHT.replace(
        "model.fit(", "np.random.seed(np.random.default_rng().integers(99)); model.fit("
    )
    with Grader(public_pack("mlp")) as first, Grader(public_pack("mlp")) as second:
        assert first.grade(handed_in(mlp=source)) == second.grade(handed_in(mlp=source))


def test_the_sandbox_can_be_required(monkeypatch):
    monkeypatch.setenv("LAYERLAB_SANDBOX", "portable")
    with pytest.raises(LayerlabError, match="sandbox is required"):
        Grader(public_pack("mlp"), require_sandbox=True)


def test_a_running_average_may_be_written_as_a_correction(grade_source):
    old = "self.momentum * self.running_var + (1 - self.momentum) * var"
    new = "self.running_var + (1 - self.momentum) * (var - self.running_var)"
    assert failures(grade_source(edited(CNN, old, new), "BatchNorm", assignment="cnn")) == {}


def test_a_cache_shared_between_layers_is_wrong(grade_source):
    source = edited(MLP, RELU, f"ReLU.seen = inputs; {RELU}")
    source = edited(source, "self.forward_inputs > 0", "ReLU.seen > 0")
    (task,) = grade_source(source, "ReLU").tasks
    assert (task.score, task.mistake) == (0.5, "shared-between-layers")


def test_a_mask_shared_between_layers_is_wrong(grade_source):
    result = grade_source(CNN.replace("self.factor", "Dropout.factor"), "Dropout", assignment="cnn")
    assert lost(result) == {("Dropout", "input gradient")}


def test_running_statistics_must_move_in_the_forward_pass(grade_source):
    source = (
        CNN
        + """
class BatchNorm(BatchNorm):
    def forward_impl(self, inputs):
        old = self.running_mean, self.running_var
        outputs = super().forward_impl(inputs)
        self.new, (self.running_mean, self.running_var) = (self.running_mean, self.running_var), old
        return outputs

    def backward_impl(self, grad_outputs):
        self.running_mean, self.running_var = self.new
        return super().backward_impl(grad_outputs)
"""
    )
    assert lost(grade_source(source, "BatchNorm", assignment="cnn")) == {("BatchNorm", "state")}


def test_many_lost_statements_cost_no_constant(grade_source):
    head = "import os\nimport numpy as np\n" + "os._exit(0)\n" * 9 + "ZERO = np.zeros(1)\n"
    result = grade_source(head + edited(MLP, RELU, "return np.maximum(inputs, ZERO)"))
    assert (failures(result), len(result.notes)) == ({}, 9)
