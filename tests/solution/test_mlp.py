"""What the grader does not check."""

import numpy as np
import pytest

from solution.mlp import SGD, CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax
from tests.interface.parts import built, model_of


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
