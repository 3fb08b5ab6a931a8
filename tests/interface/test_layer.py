"""Layer, Loss and the helpers, as a student's file uses them."""

import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import interface
from interface import SkipConnection, all_layers, convolve_pytorch, he_initializer, read_only
from solution.mlp import SGD, Dense
from tests.interface.parts import Custom, Squared, built, images, model_of, residual_model

OLDER_FILE = """
from interface import *

class Descent(Optimizer):
    def __init__(self, lr):
        self.lr = lr

    def get_parameter_updater(self, parameter_shape):
        def updater(parameter, parameter_grad):
            updater.inertia = 0.5 * updater.inertia + self.lr * parameter_grad
            return parameter - updater.inertia
        updater.inertia = np.zeros(parameter_shape)
        return updater

class Linear(Layer):
    def __init__(self, units, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.output_shape = [units]
        self.weights, self.weights_grad = None, None
        self.name = self.path = self.state = self._optimizer = self._updaters = os.name

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        (features,), (units,) = self.input_shape, self.output_shape
        self.weights, self.weights_grad = self.add_parameter(
            name="weights", shape=(units, features), initializer=he_initializer(features))

    def forward_impl(self, x):
        self.weights[...] = self.weights
        return x @ self.weights.T

    def backward_impl(self, g):
        self.weights_grad[...] = g.T @ self.forward_inputs
        return g @ self.weights

class Square(Loss):
    def __init__(self):
        self.floor = eps

    def value_impl(self, y_gt, y_pred):
        return np.array([np.mean((y_pred - y_gt) ** 2)])

    def gradient_impl(self, y_gt, y_pred):
        return 2 * (y_pred - y_gt) / y_gt.size

model = Model(loss=Square(), optimizer=Descent(lr=0.3))
model.add(Linear(1, input_shape=(2,)))
model.fit(np.eye(2), np.array([[3], [-2]]), 2, 80, True, False)
"""


def test_a_file_in_the_older_style_runs_unchanged():
    names = {}
    exec(OLDER_FILE, names)
    np.testing.assert_allclose(names["model"].layers[0].weights, [[3, -2]], atol=1e-6)


def test_importing_is_light_and_leaves_numpy_alone():
    script = """
import sys, numpy as np
state = lambda: (np.geterr(), np.get_printoptions(), np.random.get_state()[1].tolist())
before = state()
import interface
assert state() == before and not {"torch", "h5py", "tqdm"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=Path(interface.__file__).parent, check=True)


def test_read_only_is_a_view_and_spares_the_original():
    array = np.zeros(2)
    view = read_only(array)
    array[0] = 1
    assert view[0] == 1 and not view.flags.writeable


@pytest.mark.parametrize("guarded", [True, False])
def test_arrays_are_contiguous_and_read_only_on_both_sides(guarded):
    seen = []

    def note(array):
        seen.append(array)
        return np.asfortranarray(array)

    layer = built(Custom(note, note))
    layer.guarded = guarded
    x = np.ones((3, 2)).T
    seen += [layer.forward(x), layer.forward_inputs, layer.forward_outputs, layer.backward(x)]
    assert [(a.flags.c_contiguous, a.flags.writeable) for a in seen] == [(True, False)] * 6
    assert layer.forward_inputs is None and layer.forward_outputs is None


@pytest.mark.parametrize("shape", [[3], np.array([3]), 3, (3.0,)])
def test_build_normalizes_shapes(shape):
    layer = Custom(input_shape=shape)
    assert layer.input_shape is shape
    assert repr(built(layer).input_shape) == repr(layer.output_shape) == "(3,)"


def test_the_previous_layer_overrides_a_given_shape():
    layer = built(Custom())
    layer.build(SGD(1), SimpleNamespace(output_shape=[5, 2]))
    assert layer.input_shape == layer.output_shape == (5, 2)


def test_a_parameter_keeps_its_values_and_starts_with_a_zero_gradient():
    values = np.arange(4).reshape(1, 1, 2, 2)
    value, gradient = built(Custom()).add_parameter("kernel", values.shape, lambda shape: values)
    np.testing.assert_array_equal(value, values.astype(float), strict=True)
    np.testing.assert_array_equal(gradient, np.zeros(values.shape), strict=True)


def test_a_scalar_parameter_is_updated():
    layer = built(Custom())
    layer.scale, _ = layer.add_parameter("scale", (), np.ones)
    layer.scale_grad = np.float64(5)
    layer.update_parameters()
    assert layer.scale.shape == () and layer.scale == 0.5


@pytest.mark.parametrize(("given", "kept"), [(int, "f8"), (bool, "f8"), ("f4", "f4"), ("f8", "f8")])
def test_integers_become_float64_and_floats_stay(given, kept):
    layer, x = built(Custom()), np.ones((2, 3), given)
    assert layer.forward(x).dtype == layer.backward(x).dtype == kept
    assert Squared().gradient(np.ones((2, 3), int), x).dtype == kept


@pytest.mark.parametrize("value", [2, 2.0, np.float32(2), np.array(2.0), np.array([[2.0]])])
def test_a_loss_may_return_any_single_number(value):
    loss = Squared()
    loss.value_impl = lambda y_gt, y_pred: value
    assert repr(loss.value(np.ones((2, 3)), np.ones((2, 3)))) == "2.0"


def test_he_initializer_uses_the_global_generator():
    np.random.seed(0)
    first = he_initializer(8)((200, 200))
    np.random.seed(0)
    np.testing.assert_array_equal(he_initializer(8)((200, 200)), first)
    assert first.var() == pytest.approx(0.25, rel=0.03) and abs(first.mean()) < 0.01


def test_convolve_pytorch_flips_the_kernel():
    x, kernel = read_only(np.array([[[[1, 0]]]], "f4")), np.array([[[[1, 2]]]], "f4")
    np.testing.assert_array_equal(
        convolve_pytorch(x, kernel, 0), np.float32([[[[2]]]]), strict=True
    )


def test_convolve_pytorch_without_torch(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match="convolve_pytorch needs torch: pip install torch"):
        convolve_pytorch(np.ones((1, 1, 1, 1)), np.ones((1, 1, 1, 1)), 0)


def test_nested_skip_connections_match_torch():
    model, (x, y) = residual_model(), images()
    places = [(part, name) for part in all_layers(model.layers) for name in part.parameter_names]
    for part, name in places:
        getattr(part, name)[...] = np.random.normal(0, 0.3, getattr(part, name).shape)
    leaves = [torch.tensor(a, requires_grad=True) for a in [x, *(getattr(*p) for p in places)]]
    inputs, k1, b1, gamma, beta, k2, b2, weights, biases = leaves
    hidden = F.conv2d(inputs, k1.flip(2, 3), b1, padding=1)
    normalized = F.batch_norm(hidden, None, None, gamma, beta, training=True, eps=interface.eps)
    hidden = hidden + F.conv2d(normalized.relu(), k2.flip(2, 3), b2, padding=1)
    loss = F.cross_entropy((inputs + hidden.relu()).flatten(1) @ weights + biases, torch.tensor(y))
    loss.backward()

    assert model.get_metrics(y, model.forward(x, training=True))[0] == pytest.approx(loss.item())
    ours = [model.backward(y), *(getattr(part, f"{name}_grad") for part, name in places)]
    for gradient, leaf in zip(ours, leaves, strict=True):
        np.testing.assert_allclose(gradient, leaf.grad, atol=1e-12)
    model.update_parameters()
    for place, leaf in zip(places, leaves[1:], strict=True):
        np.testing.assert_allclose(getattr(*place), (leaf - 0.1 * leaf.grad).detach(), atol=1e-12)


def test_the_mode_reaches_nested_layers():
    model, (x, _) = residual_model(), images()
    for training in False, True:
        model.forward(x, training)
        assert {layer.is_training for layer in all_layers(model.layers)} == {training}


def test_a_skip_connection_takes_the_shape_of_its_first_layer():
    assert model_of(SkipConnection([Dense(3, input_shape=(3,))])).num_parameters() == 12


def test_a_layer_may_reuse_the_interfaces_names_for_its_caches():
    class Reusing(interface.Layer):
        def forward_impl(self, inputs):
            self.input_shape = self.output_shape = inputs.shape
            self.forward_inputs = np.pad(inputs, 1)
            return 2 * inputs

        def backward_impl(self, grad_outputs):
            return 2 * grad_outputs.reshape(self.input_shape)

    layer = Reusing((3,))
    layer.build(None)
    for size in (2, 4):
        layer.forward(np.ones((size, 3)))
        assert layer.backward(np.ones((size, 3))).tolist() == [[2, 2, 2]] * size
