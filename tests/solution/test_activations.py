import numpy as np
import pytest

from interface import Model
from solution import activations
from solution.mlp import SGD, Dense
from solution.objectives import SquaredError

LAYERS = {
    "Sigmoid": (),
    "Tanh": (),
    "LeCunTanh": (),
    "LeakyReLU": (np.float64(0.2),),
    "ELU": (np.float64(2),),
    "Softplus": (np.float64(2),),
    "GELUApprox": (),
    "AxisSoftmax": (1,),
    "LogSoftmax": (0,),
    "Cos": (),
    "ConstAffine": (np.float64(3), np.float64(-1)),
}


def both_passes(name, arguments, inputs, upstream):
    layer = getattr(activations, name)(*arguments, input_shape=inputs.shape[1:])
    layer.build(SGD(0.1))
    return layer.forward(inputs), layer.backward(upstream)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", LAYERS)
def test_extreme_inputs_keep_their_dtype_and_raise_no_warning(name, dtype):
    inputs = np.array([[-1e4, -89, 0], [1e-30, 89, 1e4]], dtype)
    with np.errstate(all="raise", under="ignore"):
        results = both_passes(name, LAYERS[name], inputs, np.ones_like(inputs))
    assert [result.dtype for result in results] == [dtype, dtype]


@pytest.mark.parametrize("name", LAYERS)
def test_inside_a_model_the_input_gradient_is_the_slope_of_the_loss(name):
    np.random.seed(0)
    model = Model(SquaredError(), SGD(0.1))
    model.add(Dense(4, input_shape=(3,)))
    model.add(getattr(activations, name)(*LAYERS[name]))
    model.add(Dense(2))
    x, direction, y = np.random.randn(5, 3), np.random.randn(5, 3), np.random.randn(5, 2)
    above, below = (model.loss.value(y, model.forward(x + h * direction)) for h in (1e-6, -1e-6))
    model.forward(x, training=True)
    assert np.vdot(model.backward(y), direction) == pytest.approx((above - below) / 2e-6, rel=1e-5)


@pytest.mark.parametrize("kind", [activations.AxisSoftmax, activations.LogSoftmax])
@pytest.mark.parametrize("axis", [3, -4, 1.0, None])
def test_an_impossible_axis_is_refused_and_leaves_the_model_as_it_was(kind, axis):
    model = Model(SquaredError(), SGD(0.1))
    with pytest.raises(ValueError, match="axis must be an integer from -3 to 2"):
        model.add(kind(axis, input_shape=(4, 5)))
    assert model.layers == []


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("LeakyReLU", (np.nan,), "negative_slope must be a finite"),
        ("ELU", (np.inf,), "alpha must be a finite"),
        ("Softplus", (0,), "beta must be positive"),
        ("ConstAffine", (1, np.nan), "b must be a finite"),
    ],
)
def test_an_impossible_argument_is_named(name, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(activations, name)(*arguments)
