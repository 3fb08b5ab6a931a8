"""Each guard, with its message."""

from contextlib import contextmanager

import numpy as np
import pytest

from interface import GuardError, Model, Optimizer, SkipConnection
from solution.mlp import SGD, Dense, ReLU
from tests.interface.parts import Custom, Lookup, Squared, built, model_of

X = np.arange(6.0).reshape(2, 3)


@contextmanager
def refused(kind, message):
    with pytest.raises(GuardError) as caught:
        yield
    assert (caught.value.kind, str(caught.value)) == (kind, message)


def double_in_place(array):
    array *= 2
    return array


WROTE = (
    "wrote to a read-only input; others still need it, so make a new array (x = x * 2, not x *= 2)"
)
FAULTS = [
    (double_in_place, "read-only", WROTE),
    (lambda x: None, "missing-return", "expected {}, found None; is a return missing?"),
    (lambda x: ..., "not-started", "not written yet, found ... for {}"),
    (lambda x: x.T, "shape", "expected {} to have shape (2, 3), found (3, 2)"),
    (lambda x: x[:1], "shape", "expected {} to have shape (2, 3), found (1, 3)"),
    (lambda x: x * np.nan, "not-finite", "expected finite values in {}, found NaN or infinity"),
    (lambda x: x - np.inf, "not-finite", "expected finite values in {}, found NaN or infinity"),
    (lambda x: x.tolist(), "type", "expected {} as an array of reals, found list"),
    (lambda x: x * 1j, "type", "expected {} as an array of reals, found complex128"),
]


@pytest.mark.parametrize(("function", "kind", "message"), FAULTS)
class TestResults:
    def test_forward_of_a_nested_layer(self, function, kind, message):
        model = model_of(Custom(), SkipConnection([ReLU(), SkipConnection([Custom(function)])]))
        path = "layers[1] SkipConnection > sublayers[1] SkipConnection > sublayers[0] Custom"
        with refused(kind, f"{path}, forward: {message.format('the outputs')}"):
            model.forward(X)

    def test_backward(self, function, kind, message):
        model = model_of(Custom(backward=function))
        with refused(kind, f"layers[0] Custom, backward: {message.format('the input gradient')}"):
            model.fit_batch(X, X + 1)

    def test_loss_gradient(self, function, kind, message):
        loss = Squared()
        loss.gradient_impl = lambda y_gt, y_pred: function(y_pred)
        with refused(kind, f"Squared, gradient: {message.format('the gradient')}"):
            loss.gradient(X, X)

    def test_update_leaves_every_old_value(self, function, kind, message):
        class Faulty(Optimizer):
            def get_parameter_updater(self, shape):
                return lambda value, gradient: function(value) if value.ndim == 2 else value + 1

        layer = built(Dense(3, input_shape=(2,)), Faulty())
        layer.parameter_names = ("biases", "weights")
        before = layer.weights.copy()
        with (
            refused(kind, f"Dense, update: {message.format('the new value of weights')}"),
        ):
            layer.update_parameters()
        np.testing.assert_array_equal(layer.weights, before)
        assert not layer.biases.any()


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (None, "missing-return", "expected the loss, found None; is a return missing?"),
        (..., "not-started", "not written yet, found ... for the loss"),
        (np.ones(2), "shape", "expected the loss to have shape (), found (2,)"),
        (float("inf"), "not-finite", "expected finite values in the loss, found NaN or infinity"),
    ],
)
def test_loss_value(value, kind, message):
    loss = Squared()
    loss.value_impl = lambda y_gt, y_pred: value
    with refused(kind, f"Squared, value: {message}"):
        loss.value(X, X)


def test_huge_finite_values_pass():
    assert built(Custom()).forward(X * 1e300)[1, 2] == 5e300


def test_bad_data_is_blamed_on_the_data():
    bad, model = X * np.nan, model_of(Custom(np.nan_to_num))
    with refused("data", "Custom, forward: the data it was given already holds NaN or infinity"):
        built(Custom()).forward(bad)
    with refused("data", "Squared, value: the data it was given already holds NaN or infinity"):
        Squared().value(bad, X)
    with refused("data", "Model.forward: the data x holds NaN or infinity"):
        model.forward(bad)
    with refused("data", "Model.fit: the data x_train holds NaN or infinity"):
        model.fit(bad, X, 1, 1)
    with refused("data", "Model.fit: the data y_train holds NaN or infinity"):
        model.fit(X, bad, 1, 1)


def test_arguments_of_the_wrong_shape():
    layer = built(Custom())
    with refused(
        "shape", "Custom, forward: expected the inputs to have shape (3, 3), found (3, 2)"
    ):
        layer.forward(X.T)
    layer.forward(X)
    with refused(
        "shape", "Custom, backward: expected grad_outputs to have shape (2, 3), found (3,)"
    ):
        layer.backward(X[0])
    with refused("shape", "Squared, value: expected y_gt to have shape (2, 1), found (2,)"):
        Squared().value(X[:, 0], X[:, :1])


def test_parameter_gradient_of_the_wrong_shape():
    class Averaging(Dense):
        def backward_impl(self, grad_outputs):
            gradient = super().backward_impl(grad_outputs)
            self.weights_grad = self.weights_grad.mean(axis=0)
            return gradient

    layer = built(Averaging(3, input_shape=(3,)))
    message = "expected weights_grad to have shape (3, 3), found (3,)"
    with refused("shape", f"Averaging, backward: {message}"):
        layer.backward(layer.forward(X))
    with refused("shape", f"Averaging, update: {message}"):
        layer.update_parameters()


class OnlyWeights(Dense):
    def backward_impl(self, grad_outputs):
        self.weights_grad[...] = self.forward_inputs.T @ grad_outputs
        return grad_outputs @ self.weights.T


def test_parameter_gradient_never_set():
    layer = built(OnlyWeights(3, input_shape=(3,)))
    for _ in range(2):
        layer.forward(X)
        with refused("gradient-not-set", "OnlyWeights, backward: biases_grad was never set"):
            layer.backward(X)
        assert not layer.biases_grad.any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_zero_gradient_counts_as_set(dtype):
    class InPlace(OnlyWeights):
        def backward_impl(self, grad_outputs):
            self.biases_grad[0] = 0
            return super().backward_impl(grad_outputs)

    for layer in InPlace(3, input_shape=(3,)), Dense(3, input_shape=(3,)):
        model = model_of(layer, dtype=dtype)
        model.forward(0 * X)
        model.backward_from(np.array([[1, 1, 1], [-1, -1, -1]], dtype))
        assert not layer.weights_grad.any() and not layer.biases_grad.any()


def test_calls_out_of_order():
    with refused("order", "Custom, forward: the layer is not built; add it to a Model"):
        Custom().forward(X)
    with refused("order", "Custom, build: call super().build before add_parameter"):
        Custom().add_parameter("scale", (3,), np.ones)
    layer = built(Custom())
    for _ in range(2):
        with refused("order", "Custom, backward: each backward needs a forward first"):
            layer.backward(X)
        layer.backward(layer.forward(X))
    with refused("order", "Model.backward: run forward first"):
        model_of(Custom()).backward(X)
    with refused("order", "Model.forward: the model has no layers"):
        model_of().forward(X)


def test_one_instance_added_twice():
    layer, advice = Custom(), "one layer instance was added twice; make one for each place"
    model = model_of(layer)
    for again in layer, SkipConnection([layer]):
        with refused("duplicate", f"layers[0] Custom: {advice}"):
            model.add(again)
    assert model.layers == [layer]
    with refused("duplicate", f"Custom: {advice}"):
        built(SkipConnection([Custom()] * 2))


def test_unpaired_or_empty_data():
    model = model_of(Custom())
    with refused("data", "Model.fit: found 2 samples but 1 targets"):
        model.fit(X, X[:1], 1, 1)
    with refused("data", "Model.fit, validation: found 1 samples but 2 targets"):
        model.fit(X, X, 1, 1, x_valid=X[:1], y_valid=X)
    with refused("data", "Model.evaluate: the data is empty"):
        model.evaluate(X[:0], X[:0], 1)
    with refused("data", "layers[0] Custom, forward: no samples in the inputs, of shape (0, 3)"):
        model.forward(X[:0])
    assert model.loss_train_history == []


def test_indices_must_be_integers():
    with refused("data", "Lookup, forward: expected integers in the inputs, found float64"):
        built(Lookup((3,))).forward(X)


def test_impossible_layers():
    with refused("shape", "layers[0] ReLU, build: the first layer needs an input_shape"):
        model_of(ReLU())
    for shape in (3, 0), (2.5,), (None, 3):
        with refused("shape", f"ReLU, build: a shape holds positive whole numbers, found {shape}"):
            built(ReLU(shape))
    message = "SkipConnection, build: its layers must keep the shape (3,), but give (4,)"
    with refused("shape", message):
        built(SkipConnection([Dense(4)], (3,)))
    message = "Custom, build: expected the initial value of scale to have shape (3,), found (1,)"
    with refused("shape", message):
        built(Custom()).add_parameter("scale", (3,), lambda shape: np.ones(1))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: Model(Squared, SGD(1)), "expected a Loss instance"),
        (lambda model: Model(Squared(), SGD), "is no Optimizer instance"),
        (lambda model: Model(Squared(), SGD(1), dtype=int), "expected a float dtype"),
        (lambda model: model.add(ReLU), "expected a Layer instance"),
        (lambda model: model.fit(X, X, 0, 1), "batch_size must be at least 1, found 0"),
        (lambda model: model.fit(X, X, 1, -1), "epochs must not be negative"),
        (lambda model: model.fit(X, X, 1, 1, x_valid=X), "give both x_valid and y_valid"),
        (lambda model: model.fit(X, X, 1, 1, schedule_by="step"), '"epoch" or "batch"'),
    ],
)
def test_misuse_of_model(call, message):
    with pytest.raises(GuardError, match=message):
        call(model_of(Custom()))


@pytest.mark.parametrize("result", [None, ..., "text"])
def test_without_guards_any_result_is_passed_back(result):
    layer, loss = built(Custom(lambda x: result, lambda g: result)), Squared()
    loss.value_impl = loss.gradient_impl = lambda y_gt, y_pred: result
    layer.guarded = loss.guarded = False
    assert layer.forward(X) is layer.backward(X) is result
    assert loss.value(X, X) is loss.gradient(X, X) is result


def test_guards_off_reaches_nested_layers_and_keeps_arrays_read_only():
    model = model_of(SkipConnection([Custom(lambda x: x * np.nan)]), guarded=False)
    assert np.isnan(model.fit_batch(X, X)[0])
    with pytest.raises(ValueError, match="output array is read-only"):
        model_of(Custom(double_in_place), guarded=False).forward(X)
