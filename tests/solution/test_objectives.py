import numpy as np
import pytest

from interface import Model
from solution.mlp import SGD, Dense
from solution.objectives import (
    L1L2,
    AbsoluteError,
    ActivityRegularizer,
    BinaryCrossentropy,
    InvertedDropout,
    NegativeLog,
    SoftmaxCrossentropy,
    SquaredError,
)


def built(layer):
    layer.build(SGD(0.1))
    return layer


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("loss", "y_gt", "y_pred", "value", "gradient"),
    [
        (SquaredError, [[0, 1], [2, 3]], [[1, 1], [0, 6]], 3.5, [[0.5, 0], [-1, 1.5]]),
        (AbsoluteError, [[0, 1], [2, 3]], [[1, 2], [0, 6]], 1.75, [[0.25, 0.25], [-0.25, 0.25]]),
        (BinaryCrossentropy, [[1, 0]], [[0.8, 0.5]], 0.4581, [[-0.625, 1]]),
        (BinaryCrossentropy, [[1, 1]], [[1, 0]], 50, [[0, -5e11]]),
        (NegativeLog, [[7], [0]], [[0.5], [0.25]], 1.0397, [[-1], [-2]]),
        (NegativeLog, [[1], [1]], [[0], [1]], 50, [[-5e11], [-0.5]]),
        (SoftmaxCrossentropy, [0, 1], [[0, 0], [0, -1000]], 500.3466, [[-0.25, 0.25], [0.5, -0.5]]),
    ],
)
def test_losses_keep_the_dtype_and_raise_no_warning(loss, y_gt, y_pred, value, gradient, dtype):
    arrays = np.array(y_gt), np.array(y_pred, dtype)
    with np.errstate(all="raise", under="ignore"):
        assert loss().value(*arrays) == pytest.approx(value, abs=5e-5)
        found = loss().gradient(*arrays)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, gradient, rtol=1e-6)


def test_penalties_keep_float32():
    array = np.array([[1, -2], [3, -4]], np.float32)
    rates = np.float64(0.1), np.float64(0.01)
    assert L1L2(*rates).value(array) == pytest.approx(1.3)
    layer = built(ActivityRegularizer(*rates, input_shape=(2,)))
    layer.forward(array)
    gradients = L1L2(*rates).gradient(array), layer.backward(np.float32([[1, 0], [0, 2]]))
    assert [gradient.dtype for gradient in gradients] == [np.float32, np.float32]
    np.testing.assert_allclose(gradients[0], [[0.12, -0.14], [0.16, -0.18]], rtol=1e-6)
    np.testing.assert_allclose(gradients[1], [[1.06, -0.07], [0.08, 1.91]], rtol=1e-6)


@pytest.mark.parametrize(("p", "values"), [(0, {4}), (0.2, {0, 5}), (1, {0})])
def test_dropout_keeps_float32_and_raises_no_warning(p, values):
    np.random.seed(0)
    layer, inputs = built(InvertedDropout(p, input_shape=(50,))), np.full((2, 50), 4, np.float32)
    with np.errstate(all="raise"):
        outputs, gradient = layer.forward(inputs), layer.backward(inputs)
    assert outputs.dtype == gradient.dtype == np.float32
    assert set(outputs.flat) == values
    np.testing.assert_array_equal(gradient, outputs)


def test_a_models_gradient_is_the_slope_of_its_loss_with_both_penalties():
    np.random.seed(0)
    model, first = Model(SquaredError(), SGD(0.1)), Dense(4, input_shape=(3,))
    model.add(first, weight_penalty=L1L2(0.3, 0.2))
    model.add(ActivityRegularizer(0.5, 0.1))
    model.add(Dense(2))
    x, y, direction = np.random.randn(5, 3), np.random.randn(5, 2), np.random.randn(3, 4)
    start = first.weights.copy()

    def loss_at(step):
        first.weights = start + step * direction
        return model.get_metrics(y, model.forward(x, training=True))[0]

    slope = (loss_at(1e-6) - loss_at(-1e-6)) / 2e-6
    assert loss_at(0) > SquaredError().value(y, model.forward(x, training=True))
    model.backward(y)
    assert np.vdot(first.weights_grad, direction) == pytest.approx(slope, rel=1e-6)
    assert model.layers[1].penalty_value() == 0


@pytest.mark.parametrize("method", ["value", "gradient"])
@pytest.mark.parametrize(
    ("loss", "y_gt", "y_pred", "cause"),
    [
        (SquaredError, [0, 1], [[0], [1]], r"shape \(2, 1\), found \(2,\)"),
        (BinaryCrossentropy, [[1]], [[1.5]], r"predictions must be in \[0, 1\]"),
        (BinaryCrossentropy, [[-1]], [[0.5]], r"targets must be in \[0, 1\]"),
        (NegativeLog, [[1]], [[-0.1]], r"predictions must be in \[0, 1\]"),
        (SoftmaxCrossentropy, [2], [[0, 0]], "label 2 is out of range for 2 classes"),
        (SoftmaxCrossentropy, [-1], [[0, 0]], "label -1 is out of range"),
        (SoftmaxCrossentropy, [[0, 1]], [[0, 0]], r"expected labels \(n,\)"),
        (SoftmaxCrossentropy, [0.5], [[0, 0]], "expected integers"),
    ],
)
def test_impossible_data_is_named(loss, y_gt, y_pred, cause, method):
    with pytest.raises(ValueError, match=cause):
        getattr(loss(), method)(np.array(y_gt), np.array(y_pred))


def test_a_label_out_of_range_leaves_the_model_as_it_was():
    model, layer = Model(SoftmaxCrossentropy(), SGD(0.1)), Dense(3, input_shape=(2,))
    model.add(layer)
    before = layer.weights.copy()
    with pytest.raises(ValueError, match="label 3 is out of range"):
        model.fit_batch(np.ones((2, 2)), np.array([0, 3]))
    np.testing.assert_array_equal(layer.weights, before)


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        (L1L2, {"l1": -1}, "l1 must be"),
        (ActivityRegularizer, {"l2": np.inf}, "l2 must be"),
        *[(InvertedDropout, {"p": p}, "probability of dropping") for p in (-0.1, 1.1, np.nan)],
    ],
)
def test_an_impossible_argument_is_named(kind, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kind(**arguments)
