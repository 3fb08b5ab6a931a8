"""What the grader does not check."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from solution import cnn
from solution.cnn import BatchNorm, Conv2D, Dropout, Flatten, Pooling2D, convolve, convolve_numpy
from solution.mlp import CategoricalCrossentropy, Dense, Softmax
from tests.interface.parts import built, model_of

LAYERS = {
    "Conv2D": lambda: Conv2D(3),
    "max": lambda: Pooling2D(2, "max"),
    "avg": lambda: Pooling2D(2, "avg"),
    "BatchNorm": BatchNorm,
    "Flatten": Flatten,
    "Dropout": lambda: Dropout(0.3),
}


def image(rows):
    return np.array(rows, float)[None, None]


def test_the_environment_chooses_the_fast_convolution(monkeypatch):
    random = np.random.default_rng(0)
    inputs, kernels = random.normal(size=(2, 3, 4, 5)), random.normal(size=(4, 3, 2, 3))
    monkeypatch.delenv("USE_FAST_CONVOLVE", raising=False)
    monkeypatch.setattr(cnn, "convolve_numpy", lambda *arguments: "numpy")
    assert convolve(inputs, kernels, 1) == "numpy"
    monkeypatch.setenv("USE_FAST_CONVOLVE", "1")
    assert_allclose(convolve(inputs, kernels, 1), convolve_numpy(inputs, kernels, 1))


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: convolve_numpy(np.ones((1, 2, 3, 3)), np.ones((1, 3, 1, 1)), 0), "the same d"),
        (lambda: convolve_numpy(image([[1]]), image([[1]]), -1), "padding must not be negative"),
        (lambda: convolve_numpy(image([[1]]), image([[1, 1]]), 0), "larger than an image"),
        (lambda: Conv2D(0), "at least one output channel"),
        (lambda: Conv2D(1, 2), "positive and odd, found 2"),
        (lambda: built(Conv2D(1, input_shape=(784,))), "needs images"),
        (lambda: Pooling2D(0), "at least 1"),
        (lambda: Pooling2D(2, "mean"), "found 'mean'"),
        (lambda: built(Pooling2D(input_shape=(4, 4))), "needs images"),
        (lambda: built(Pooling2D(input_shape=(1, 4, 7))), "2 does not divide 4 x 7"),
        (lambda: BatchNorm(1.1), "between 0 and 1"),
        (lambda: built(BatchNorm(input_shape=(4,))), "needs images"),
        (lambda: Dropout(-0.1), "between 0 and 1"),
    ],
)
def test_bad_arguments(create, message):
    with pytest.raises(ValueError, match=message):
        create()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("name", LAYERS)
def test_float32_is_kept(name, training):
    layer = LAYERS[name]()
    layer.input_shape = (2, 4, 6)
    model = model_of(layer, dtype=np.float32)
    outputs = model.forward(np.ones((3, 2, 4, 6)), training)
    arrays = [outputs, model.backward_from(outputs)]
    arrays += [getattr(layer, f"{name}_grad") for name in layer.parameter_names]
    assert {array.dtype for array in arrays} == {np.dtype(np.float32)}


@pytest.mark.parametrize("name", ["BatchNorm", "Dropout"])
def test_backward_in_evaluation_is_the_slope_of_forward(name):
    x, upstream, direction = np.random.default_rng(0).normal(size=(3, 2, 2, 4, 6))
    model = model_of(Pooling2D(1, input_shape=(2, 4, 6)), LAYERS[name]())
    model.forward(3 * x, training=True)
    change = model.forward(x + direction) - model.forward(x)
    assert np.vdot(model.backward_from(upstream), direction) == pytest.approx(
        np.vdot(change, upstream)
    )


def test_a_model_of_every_layer_tells_rows_from_columns():
    np.random.seed(0)
    lines = np.eye(4)[:, :, None] * np.ones(4)
    x, y = np.concatenate([lines, lines.swapaxes(1, 2)])[:, None], np.eye(2).repeat(4, axis=0)
    layers = Conv2D(4, input_shape=(1, 4, 4)), BatchNorm(), Pooling2D(), Flatten(), Dropout(0.1)
    model = model_of(*layers, Dense(2), Softmax(), loss=CategoricalCrossentropy())
    model.fit(x, y, 8, 60, verbose=False)
    assert model.evaluate(x, y, 3)[1] == 1
