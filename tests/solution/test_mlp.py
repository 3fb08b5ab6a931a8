"""The handout's worked examples, and what the grader does not check."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from solution.mlp import SGD, CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax
from tests.interface.parts import built, model_of


def test_optimizer_examples():
    step = SGD(0.1).get_parameter_updater((2,))
    assert_allclose(step(np.array([1, 2]), np.array([0.5, -1])), [0.95, 2.1])
    step, parameter = SGDMomentum(0.1, 0.9).get_parameter_updater((1,)), np.zeros(1)
    for expected in -0.1, -0.29, -0.561:
        parameter = step(parameter, np.ones(1))
        assert_allclose(parameter, expected)


def test_activation_examples():
    relu, softmax = built(ReLU((3,))), built(Softmax((2,)))
    assert_allclose(relu.forward([[-2, 0.5, 3]]), [[0, 0.5, 3]])
    assert_allclose(relu.backward([[4, 5, 6]]), [[0, 5, 6]])
    for shift in 0, 1000:
        assert_allclose(softmax.forward([[shift, shift + np.log(3)]]), [[0.25, 0.75]])
        assert_allclose(softmax.backward([[1, 0]]), [[0.1875, -0.1875]])


def test_dense_example():
    layer = built(Dense(3, input_shape=(2,)))
    layer.weights[...], layer.biases[...] = [[1, 0, -1], [2, 1, 0]], [0, 1, 2]
    assert_allclose(layer.forward([[1, 2], [3, 4]]), [[5, 3, 1], [11, 5, -1]])
    assert_allclose(layer.backward([[1, 0, 2], [0, 1, 1]]), [[-1, 2], [-1, 1]])
    assert_allclose(layer.weights_grad, [[1, 3, 5], [2, 4, 8]])
    assert_allclose(layer.biases_grad, [1, 1, 3])


def test_crossentropy_example():
    y_gt, y_pred = [[1, 0, 0], [0, 0, 1]], [[0.5, 0.25, 0.25], [0.25, 0.5, 0.25]]
    assert round(CategoricalCrossentropy().value(y_gt, y_pred), 4) == 1.0397
    assert_allclose(CategoricalCrossentropy().gradient(y_gt, y_pred), [[-1, 0, 0], [0, 0, -2]])


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda: SGD(-1), "learning rate must not be negative"),
        (lambda: SGDMomentum(float("nan")), "learning rate must not be negative"),
        (lambda: SGDMomentum(0.1, 1.5), "momentum must be between 0 and 1"),
        (lambda: Dense(0), "at least one unit"),
        (lambda: built(Dense(2, input_shape=(3, 3))), r"flat inputs, found the shape \(3, 3\)"),
    ],
)
def test_bad_arguments(create, message):
    with pytest.raises(ValueError, match=message):
        create()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_model_learns_xor_and_survives_huge_scores(dtype):
    np.random.seed(0)
    layers = Dense(16, input_shape=(2,)), ReLU(), Dense(2), Softmax()
    loss, optimizer = CategoricalCrossentropy(), SGDMomentum(0.1, 0.9)
    model = model_of(*layers, loss=loss, optimizer=optimizer, dtype=dtype)
    x, y = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]]), np.eye(2)[[0, 1, 1, 0]]
    model.fit(x, y, 4, 40, verbose=False)
    assert model.evaluate(x, y, 4)[1] == 1
    predictions = model.forward(1e4 * x)
    assert loss.value(1 - y, predictions) == pytest.approx(36.0437, abs=1e-4)
    assert predictions.dtype == model.backward(1 - y).dtype == dtype
