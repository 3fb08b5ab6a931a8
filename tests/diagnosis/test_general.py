"""What is said with the catalogue of known mistakes switched off."""

import pytest

from tests.support import CNN, MLP, RELU, RELU_BACKWARD, WEIGHTS_GRAD, edited, line_of

CONVOLVED = "(rows @ columns).reshape(n, -1, height, width)"


@pytest.mark.parametrize(
    ("task", "old", "new", "mistake"),
    [
        ("Dense", WEIGHTS_GRAD, f"{WEIGHTS_GRAD} / len(grad_outputs)", "divided-by-batch-size"),
        ("Dense", WEIGHTS_GRAD, f"{WEIGHTS_GRAD} * self.output_units", "multiplied-by-units"),
        ("Dense", WEIGHTS_GRAD, f"2 * {WEIGHTS_GRAD}", "multiplied-by-2"),
        ("Dense", WEIGHTS_GRAD, f"1.00005 * {WEIGHTS_GRAD}", "nearly-right"),
        ("Dense", WEIGHTS_GRAD, f"-{WEIGHTS_GRAD}", "opposite-sign"),
        ("Dense", WEIGHTS_GRAD, f"0.37 * {WEIGHTS_GRAD}", "constant-factor"),
        ("Dense", WEIGHTS_GRAD, f"({WEIGHTS_GRAD}).T", "transposed"),
        ("Dense", WEIGHTS_GRAD, f"self.weights_grad + {WEIGHTS_GRAD}", "accumulated"),
        ("Dense", f"self.weights_grad = {WEIGHTS_GRAD}", "pass", "all-zero"),
        ("CategoricalCrossentropy", "np.log(", "np.log2(", "divided-by-ln-2"),
        ("ReLU", RELU_BACKWARD, "return 1.0 * (self.forward_inputs > 0)", "upstream-ignored"),
        (
            "ReLU",
            RELU,
            "return np.abs(inputs) ** 1.5 * (inputs < 0) + inputs",
            "only-negative-inputs",
        ),
        (
            "ReLU",
            RELU,
            "return np.maximum(inputs, 0) ** (1 + (len(inputs) == 1))",
            "only-batch-of-one",
        ),
        ("ReLU", RELU, "return np.clip(inputs, 0, 1e4)", "only-extreme-values"),
        (
            "ReLU",
            RELU,
            "self.n = getattr(self, 'n', 0) + 1; return np.maximum(inputs, 0) ** self.n",
            "only-on-later-calls",
        ),
        ("ReLU", RELU, "inputs[inputs < 0] = 0; return inputs", "input-modified"),
        ("ReLU", RELU, "np.maximum(inputs, 0)", "missing-return"),
        ("Softmax", "inputs - inputs.max(axis=1, keepdims=True)", "inputs", "only-extreme-values"),
        ("Dense", "inputs @ self.weights +", "self.weights @ inputs +", "shapes-not-aligned"),
    ],
)
def test_mlp(grade_source, task, old, new, mistake):
    (result,) = grade_source(edited(MLP, old, new), task, catalogue=False).tasks
    assert result.mistake == mistake, result.message


@pytest.mark.parametrize(
    ("task", "old", "new", "mistake"),
    [
        ("convolve_numpy", CONVOLVED, f"{CONVOLVED}[:, :, ::-1, ::-1]", "flipped"),
        ("convolve_numpy", "(padding, padding)])", "(padding, padding)], 'edge')", "only-borders"),
        (
            "Pooling2D",
            "grad_outputs / self.pool_size**2",
            "grad_outputs",
            "multiplied-by-window-area",
        ),
        (
            "BatchNorm",
            "var = self.running_var\n",
            "var = self.running_var + 1\n",
            "only-in-evaluation",
        ),
    ],
)
def test_cnn(grade_source, task, old, new, mistake):
    (result,) = grade_source(edited(CNN, old, new), task, assignment="cnn", catalogue=False).tasks
    assert result.mistake == mistake, result.message


def test_a_wrong_image_gets_a_map(grade_source):
    source = edited(CNN, "(padding, padding)])", "(padding, padding)], 'edge')")
    (task,) = grade_source(source, "convolve_numpy", assignment="cnn").tasks
    assert "x x x x\n  x . . x\n" in task.feedback()


def test_finite_differences_say_which_pass_to_mend(grade_source):
    backward_only = edited(MLP, RELU_BACKWARD, f"{RELU_BACKWARD} * 3")
    consistent = edited(backward_only, RELU, f"{RELU} * 3")
    neither = edited(backward_only, RELU, f"{RELU} * 5")
    for source, words in [
        (backward_only, "Look at the backward, and at what is kept for it"),
        (consistent, "agrees with your forward, so mend the forward"),
        (neither, "check both"),
    ]:
        assert words in grade_source(source, "ReLU").tasks[0].feedback()


def test_an_exception_shows_only_the_students_frames_and_the_shapes(grade_source):
    source = edited(MLP, "inputs @ self.weights +", "self.weights @ inputs +")
    (task,) = grade_source(source, "Dense", catalogue=False).tasks
    assert (task.file, task.line) == ("solution/mlp.py", line_of(source, "self.weights @ inputs"))
    assert "self.weights (3, 2), inputs (1, 3)" in task.feedback()
    assert "interface.py" not in task.feedback() and "layerlab" not in task.feedback()


def test_a_known_mistake_is_named_only_if_it_explains_every_case(grade_source):
    almost = f"{WEIGHTS_GRAD} / min(len(grad_outputs), 4)"
    (task,) = grade_source(edited(MLP, WEIGHTS_GRAD, almost), "Dense").tasks
    assert task.mistake == "only-batch-of-several"


def test_a_known_mistake_is_recognised_in_other_code(grade_source):
    other = "np.mean([np.outer(x, g) for x, g in zip(self.forward_inputs, grad_outputs)], axis=0)"
    (task,) = grade_source(edited(MLP, WEIGHTS_GRAD, other), "Dense").tasks
    assert task.mistake.endswith("gradient-averaged-over-batch")


def test_another_textbooks_convention_is_called_one(grade_source):
    source = edited(CNN, "kernels[:, :, ::-1, ::-1].reshape", "kernels.reshape")
    (task,) = grade_source(source, "convolve_numpy", assignment="cnn").tasks
    assert (task.mistake, task.convention) == ("cross-correlation", True)


def test_a_wrong_default_is_called_one(grade_source):
    source = edited(MLP, "momentum: float = 0.0", "momentum: float = 0.9")
    (task,) = grade_source(source, "SGDMomentum").tasks
    assert "only when momentum is left at its default" in task.message


def test_a_layer_that_updates_itself_is_told_so(grade_source):
    step = "self.biases_grad = grad_outputs.sum(axis=0)"
    (task,) = grade_source(edited(MLP, step, f"{step}; self.biases -= 1"), "Dense").tasks
    assert task.mistake == "parameter-modified"
