"""The tasks of `activations`, with their oracles."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator

from interface import Array
from layerlab.authoring import (
    Assignment,
    LayerTask,
    Recipe,
    Values,
    case,
    custom,
    evaluation,
    extremes,
    long_run,
    mixed,
    normal,
    realistic,
    with_ties,
    with_zeros,
)
from solution.activations import (
    ELU,
    AxisSoftmax,
    ConstAffine,
    Cos,
    GELUApprox,
    LeakyReLU,
    LeCunTanh,
    LogSoftmax,
    Sigmoid,
    Softplus,
    Tanh,
)


def every_size(random: Generator) -> Array:
    """Both signs of each size, which exposes clipping and shortcuts that start too early."""
    return np.outer([1, -1], [0.02, 1, 3, 6, 12, 25, 80]) * random.uniform(0.8, 1.2, (2, 7))


def elementwise_cases(**arguments: float) -> list[Recipe]:
    """The first case uses the layer's defaults, and the others `arguments`."""
    return [
        case(mixed(1, 4)),
        case(mixed(3, 3), mixed(2, 3), evaluation(mixed(4, 3)), **arguments),
        case(with_zeros(3, 4), **arguments),
        case(custom(every_size, "of sizes from 0.02 to 100"), **arguments),
        case(mixed(2, 3, 1, 4), **arguments),
        case(extremes(2, 3), **arguments),
    ]


def in_use(**arguments: Any) -> list[Recipe]:
    return realistic(
        case(mixed(1030, 2), **arguments),
        case(mixed(5, 2100), **arguments),
        case(extremes(2, 6, size=1e5), **arguments),
        long_run(mixed(2, 3), **arguments),
    )


def offset_along(axis: int, *shape: int, note: str) -> Values:
    """Ordinary scores, plus an offset that runs from −1000 to 1000 along `axis`."""
    others = tuple(other for other in range(len(shape)) if other != axis)
    offsets = np.expand_dims(np.linspace(-1e3, 1e3, shape[axis]), others)
    return custom(lambda random: random.normal(size=shape) + offsets, note, "extreme")


SOFTMAX_CASES = [
    case(mixed(1, 3)),
    case(mixed(2, 1), axis=0),
    case(mixed(4, 3), mixed(2, 3), evaluation(mixed(3, 3)), axis=0),
    case(mixed(3, 3, 3), axis=1),
    case(mixed(2, 3, 4)),
    case(mixed(2, 4, 3, 2), axis=-2),
    case(normal(2, 4, offset=1e3)),
    case(offset_along(0, 3, 4, note="with rows up to 2000 apart")),
    case(offset_along(2, 2, 4, 3, note="with lines up to 2000 apart"), axis=1),
    case(offset_along(0, 3, 2, note="with scores 2000 apart in a line"), axis=0),
    case(extremes(2, 6, size=50)),
    *realistic(
        mixed(1030, 2),
        mixed(2, 1030),
        case(mixed(2, 130, 3), axis=1),
        long_run(mixed(2, 3)),
        with_ties(3, 4),
        case(with_ties(4, 1, 2), axis=0),
        case(mixed(2, 3, 1)).within(floor=1e-6),
    ),
]

sigmoid = LayerTask(
    Sigmoid,
    oracle=torch.sigmoid,
    cases=[*elementwise_cases(), *in_use()],
    points={"forward": 0.3, "input gradient": 0.4, "stability": 0.2},
)

tanh = LayerTask(
    Tanh,
    oracle=torch.tanh,
    cases=[*elementwise_cases(), *in_use()],
    points={"forward": 0.2, "input gradient": 0.4, "stability": 0.1},
)

lecun_tanh = LayerTask(
    LeCunTanh,
    oracle=lambda x: 1.7159 * torch.tanh(2 * x / 3),
    cases=[*elementwise_cases(), *in_use()],
    points={"forward": 0.2, "input gradient": 0.4, "stability": 0.1},
)

leaky_relu = LayerTask(
    LeakyReLU,
    oracle=lambda x, negative_slope: F.leaky_relu(x, negative_slope),
    subgradients="kinks",
    cases=[
        *elementwise_cases(negative_slope=0.2),
        case(mixed(2, 3, low=1e-9, high=1e-8), negative_slope=0.3),
        *[case(mixed(2, 3), negative_slope=slope) for slope in (0.0, 1.5, -0.4)],
        *in_use(negative_slope=0.2),
    ],
    points={"forward": 0.4, "input gradient": 0.4},
)

elu = LayerTask(
    ELU,
    oracle=lambda x, alpha: F.elu(x, alpha),
    subgradients="kinks",
    cases=[
        *elementwise_cases(alpha=1.7),
        case(mixed(2, 3), alpha=0.4),
        case(mixed(2, 3, low=1e-6, high=1e-5), alpha=0.4),
        *in_use(alpha=1.7),
        *realistic(case(mixed(2, 3), alpha=0.0)),
    ],
    points={"forward": 0.35, "input gradient": 0.45, "stability": 0.2},
)

softplus = LayerTask(
    Softplus,
    oracle=lambda x, beta: F.softplus(x, beta, threshold=40),
    cases=[
        *elementwise_cases(beta=2.5),
        case(custom(every_size, "of sizes from 0.02 to 100"), beta=0.1),
        extremes(2, 3),
        *in_use(beta=2.5),
        *realistic(case(custom(every_size, "of sizes from 0.02 to 100", "extreme"), beta=50.0)),
    ],
    points={"forward": 0.3, "input gradient": 0.4, "stability": 0.4},
)

gelu = LayerTask(
    GELUApprox,
    oracle=lambda x: F.silu(1.702 * x) / 1.702,
    cases=[*elementwise_cases(), *in_use()],
    points={"forward": 0.3, "input gradient": 0.6, "stability": 0.2},
)

axis_softmax = LayerTask(
    AxisSoftmax,
    oracle=lambda x, axis: torch.softmax(x, axis),
    cases=SOFTMAX_CASES,
    points={"forward": 0.5, "input gradient": 0.6, "stability": 0.3},
)

log_softmax = LayerTask(
    LogSoftmax,
    oracle=lambda x, axis: torch.log_softmax(x, axis),
    cases=SOFTMAX_CASES,
    points={"forward": 0.4, "input gradient": 0.5, "stability": 0.4},
)

cos = LayerTask(
    Cos,
    oracle=torch.cos,
    cases=[*elementwise_cases(), *in_use()],
    points={"forward": 0.2, "input gradient": 0.3},
)

const_affine = LayerTask(
    ConstAffine,
    oracle=lambda x, a, b: torch.add(torch.tensor(b), x, alpha=a),
    cases=[
        *elementwise_cases(a=2.5, b=-0.7),
        case(mixed(2, 3), a=-0.4, b=3.0),
        case(mixed(2, 3), a=0.0, b=1.5),
        *in_use(a=2.5, b=-0.7),
    ],
    points={"forward": 0.2, "input gradient": 0.3},
)

assignment = Assignment(
    [
        sigmoid,
        tanh,
        lecun_tanh,
        leaky_relu,
        elu,
        softplus,
        gelu,
        axis_softmax,
        log_softmax,
        cos,
        const_affine,
    ],
    order=3,
)
