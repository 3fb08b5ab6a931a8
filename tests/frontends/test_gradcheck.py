import numpy as np
import pytest

import layerlab
from interface import Layer, Loss
from solution.cnn import BatchNorm, Dropout
from solution.mlp import Dense, ReLU


class Scale(Layer):
    """y = gain * sin(x), with a fault to order."""

    def __init__(self, fault=None):
        super().__init__()
        self.fault = fault

    def build(self, *args):
        super().build(*args)
        self.gain, self.gain_grad = self.add_parameter("gain", self.input_shape, np.ones)

    def forward_impl(self, inputs):
        return self.gain * np.sin(inputs)

    def backward_impl(self, grad_outputs):
        terms = grad_outputs * np.sin(self.forward_inputs)
        self.gain_grad = terms.mean(0) if self.fault == "mean" else terms.sum(0)
        slope = np.cos(self.forward_inputs) * (1 if self.fault == "gain" else self.gain)
        return {"upstream": slope, "return": None}.get(self.fault, grad_outputs * slope)


class Halved(Loss):
    def value_impl(self, y_gt, y_pred):
        return np.mean((y_pred - y_gt) ** 2)

    def gradient_impl(self, y_gt, y_pred):
        return (y_pred - y_gt) / y_pred.size


@pytest.mark.parametrize(
    ("layer", "inputs"),
    [
        (Scale(), (4, 3)),
        (Dense(2), (3, 5)),
        (BatchNorm(), (3, 2, 2, 2)),
        (Dropout(0.5), (4, 3)),
        (ReLU(), np.array([[0.0, 1.0, -1.0]])),
    ],
)
def test_right_layers_pass(layer, inputs):
    assert layerlab.gradcheck(layer, inputs)


@pytest.mark.parametrize(
    ("fault", "mistake"),
    [
        ("mean", "divided-by-batch-size"),
        ("upstream", "upstream-ignored"),
        ("return", "missing-return"),
        ("gain", None),
    ],
)
def test_faults_are_diagnosed(fault, mistake, capsys):
    outcome = layerlab.gradcheck(Scale(fault), (5, 3))
    assert (outcome.passed, outcome.mistake) == (False, mistake)
    assert capsys.readouterr().out.startswith("Scale: ")


def test_a_loss():
    assert layerlab.gradcheck(Halved(), (5, 3), (5, 3)).mistake == "divided-by-2"


def test_nothing_is_disturbed():
    layer = Scale()
    np.random.seed(5)
    layerlab.gradcheck(layer, (2, 2), verbose=False)
    assert np.random.random() == np.random.RandomState(5).random()
    assert not hasattr(layer, "gain")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [((Scale, (2, 2)), "instance"), ((Scale(),), "gradcheck"), ((ReLU(), (500, 500)), "at most")],
)
def test_bad_arguments(arguments, words):
    with pytest.raises((TypeError, ValueError), match=words):
        layerlab.gradcheck(*arguments)
