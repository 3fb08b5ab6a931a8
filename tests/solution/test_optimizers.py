from functools import partial

import numpy as np
import pytest
import torch

from interface import Model
from solution import optimizers
from solution.activations import Tanh
from solution.mlp import SGD, Dense, SGDMomentum
from solution.objectives import SoftmaxCrossentropy
from solution.optimizers import Adagrad, Adam, AdamW, Nadam, Nesterov, RMSprop

NAMES = ["Nesterov", "Adagrad", "RMSprop", "Adam", "AdamW", "Nadam"]
TWINS = [
    (SGD, torch.optim.SGD, {"lr": 0.1}),
    (SGDMomentum, torch.optim.SGD, {"lr": 0.05, "momentum": 0.9}),
    (Nesterov, partial(torch.optim.SGD, nesterov=True), {"lr": 0.05, "momentum": 0.9}),
    (Adagrad, torch.optim.Adagrad, {"lr": 0.1}),
    (RMSprop, torch.optim.RMSprop, {}),
    (Adam, torch.optim.Adam, {"lr": 0.02}),
    (AdamW, torch.optim.AdamW, {"lr": 0.02}),
    (Nadam, torch.optim.NAdam, {"lr": 0.02}),
]


@pytest.fixture
def torch_in_float64():
    """NAdam keeps its product of momenta in the default dtype, whatever the parameters have."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(before)


def torch_copy(layer):
    if isinstance(layer, Tanh):
        return torch.nn.Tanh()
    linear = torch.nn.Linear(*layer.weights.shape)
    linear.load_state_dict(
        {"weight": torch.tensor(layer.weights.T), "bias": torch.tensor(layer.biases)}
    )
    return linear


@pytest.mark.usefixtures("torch_in_float64")
@pytest.mark.parametrize(("ours", "theirs", "arguments"), TWINS, ids=["SGD", "SGDMomentum", *NAMES])
def test_fifty_steps_give_the_same_losses_as_torch(ours, theirs, arguments):
    np.random.seed(0)
    model = Model(SoftmaxCrossentropy(), ours(**arguments))
    for layer in [Dense(8, input_shape=(5,)), Tanh(), Dense(8), Tanh(), Dense(3)]:
        model.add(layer)
    network = torch.nn.Sequential(*map(torch_copy, model.layers))
    optimizer = theirs(network.parameters(), **arguments)

    our_losses, their_losses = [], []
    for x in np.random.randn(50, 32, 5):
        labels = x[:, :3].argmax(axis=1)
        our_losses.append(model.fit_batch(x, labels)[0])
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(network(torch.tensor(x)), torch.tensor(labels))
        loss.backward()
        optimizer.step()
        their_losses.append(loss.item())

    np.testing.assert_allclose(our_losses, their_losses, rtol=0, atol=1e-8)
    assert np.mean(our_losses[-5:]) < 0.6 * our_losses[0]


@pytest.mark.parametrize("name", NAMES)
def test_float32_is_kept_and_a_zero_gradient_raises_no_warning(name):
    update = getattr(optimizers, name)(np.float64(0.1)).get_parameter_updater((2,))
    parameter = np.zeros(2, np.float32)
    with np.errstate(all="raise"):
        for _ in range(3):
            parameter = update(parameter, np.array([0, 1], np.float32))
    assert parameter.dtype == np.float32
    assert parameter[0] == 0 > parameter[1]


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        *[(getattr(optimizers, name), {"lr": -0.1}, "lr must be") for name in NAMES],
        (Nesterov, {"lr": np.nan}, "lr must be"),
        (Nesterov, {"momentum": 1}, "momentum must be"),
        (Adagrad, {"eps": 0}, "eps must be"),
        (RMSprop, {"alpha": 1.5}, "alpha must be"),
        (Adam, {"betas": 0.9}, "betas must be a pair"),
        (Adam, {"betas": (0.9, 1)}, "beta2 must be"),
        (AdamW, {"weight_decay": -1}, "weight_decay must be"),
        (Nadam, {"betas": (-0.1, 0.9)}, "beta1 must be"),
        (Nadam, {"momentum_decay": -1}, "momentum_decay must be"),
    ],
)
def test_an_impossible_argument_is_named(kind, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kind(**arguments)
