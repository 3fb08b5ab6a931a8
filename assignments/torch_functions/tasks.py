"""The tasks of `torch_functions`, with their oracles."""

import math

import numpy as np
from numpy.random import Generator
from torch.nn import functional

from interface import Array
from layerlab.authoring import (
    Assignment,
    TorchFunctionTask,
    Values,
    case,
    constant,
    custom,
    fixed,
    huge,
    in_float32,
    mixed,
    realistic,
    uniform,
    with_ties,
)
from solution.torch_functions import Conv2dFunction, LinearFunction, MaxPool2dFunction

# As many models start.
zero_bias = fixed(np.zeros(2), "all zero")

linear = TorchFunctionTask(
    LinearFunction,
    oracle=functional.linear,
    forbidden=r"(^|_)linear(_backward|$)",
    cases=[
        case(mixed(1, 3), mixed(2, 3), mixed(2)),
        case(mixed(3, 3), mixed(3, 3), mixed(3)),
        case(mixed(4, 3), mixed(2, 3), mixed(2)),
        case(mixed(4, 1), mixed(1, 1), mixed(1)),
        case(mixed(4, 3), mixed(2, 3), None),
        case(constant(mixed(2, 3)), mixed(4, 3), mixed(4)),
        case(mixed(2, 3), constant(mixed(4, 3)), mixed(4)),
        case(mixed(2, 3), mixed(4, 3), constant(mixed(4))),
        case(mixed(3), mixed(2, 3), mixed(2)),
        case(mixed(2, 5, 3), mixed(4, 3), mixed(4)),
        case(mixed(2, 2, 2, 2), mixed(2, 2), mixed(2)),
        case(in_float32(mixed(2, 3)), in_float32(mixed(4, 3)), in_float32(mixed(4))),
        case(mixed(2, 3), mixed(2, 3), zero_bias),
        *realistic(
            case(mixed(1030, 2), mixed(2, 2), mixed(2)),
            case(mixed(1, 1030), mixed(2, 1030), mixed(2)),
            case(mixed(1, 2), mixed(1030, 2), mixed(1030)),
            case(mixed(2, 70, 2), mixed(2, 2), mixed(2)),
            case(huge(2, 3), huge(2, 3), huge(2)).with_gradients(1e6),
        ),
    ],
    in_model=[case(mixed(4, 3), mixed(2, 3), mixed(2))],
    points={
        "forward": 0.5,
        "input gradient": 0.5,
        "parameter gradients": 1,
        "use in torch": 0.5,
    },
)

# Watching torch's operators is slow, and a right solution may call several for each window.
LARGE = [(260, 1, 2, 2), (1, 130, 2, 2), (1, 1, 70, 2), (1, 1, 2, 70)]
PLAIN = {"stride": (1, 1), "padding": (0, 0)}

convolution = TorchFunctionTask(
    Conv2dFunction,
    oracle=functional.conv2d,
    forbidden=r"conv(?!ert)",
    cases=[
        case(mixed(1, 1, 3, 3), mixed(1, 1, 2, 2), mixed(1), **PLAIN),
        case(mixed(1, 2, 2, 3), mixed(3, 2, 1, 1), None, **PLAIN),
        case(mixed(1, 1, 4, 4), mixed(2, 1, 2, 2), mixed(2), stride=(2, 2), padding=(0, 0)),
        case(mixed(3, 3, 3, 3), mixed(3, 3, 3, 3), mixed(3), stride=(1, 1), padding=(1, 1)),
        case(mixed(2, 3, 5, 7), mixed(4, 3, 3, 2), mixed(4), stride=(2, 1), padding=(1, 0)),
        case(mixed(2, 1, 6, 7), mixed(1, 1, 1, 2), mixed(1), stride=(2, 3), padding=(0, 2)),
        case(mixed(1, 2, 2, 3), mixed(2, 2, 4, 5), mixed(2), stride=(1, 2), padding=(1, 1)),
        case(constant(mixed(2, 1, 3, 4)), mixed(2, 1, 2, 2), mixed(2), **PLAIN),
        case(mixed(2, 1, 3, 4), constant(mixed(2, 1, 2, 2)), mixed(2), **PLAIN),
        case(mixed(2, 1, 3, 4), mixed(2, 1, 2, 2), constant(mixed(2)), **PLAIN),
        case(*map(in_float32, [mixed(2, 2, 3, 4), mixed(3, 2, 2, 2), mixed(3)]), **PLAIN),
        case(mixed(2, 1, 3, 3), mixed(2, 1, 2, 2), zero_bias, **PLAIN),
        *realistic(
            *[case(mixed(*s), mixed(1, s[1], 2, 2), None, **PLAIN) for s in LARGE],
            case(mixed(1, 1, 2, 2), mixed(130, 1, 2, 2), mixed(130), **PLAIN),
            case(mixed(1, 1, 8, 9), mixed(2, 1, 11, 11), mixed(2), stride=(9, 9), padding=(6, 6)),
            case(huge(1, 2, 2, 3), huge(2, 2, 2, 2), huge(2), **PLAIN).with_gradients(1e6),
        ),
    ],
    in_model=[case(mixed(2, 1, 3, 3), mixed(2, 1, 2, 2), mixed(2), stride=(2, 1), padding=(1, 0))],
    points={
        "forward": 1.25,
        "input gradient": 1.25,
        "parameter gradients": 1,
        "use in torch": 0.75,
    },
)


def distinct(*shape: int) -> Values:
    """Values of both signs, too far apart for gradcheck or float32 to change a winner."""
    levels = np.linspace(-2, 2, math.prod(shape))
    return custom(lambda random: random.permutation(levels).reshape(shape) + random.uniform(0, 0.1))


def each_place_wins(height: int, width: int) -> Values:
    """One window in each channel, and another winner in each."""

    def draw(random: Generator) -> Array:
        size = height * width
        values = random.uniform(-1, 1, (size, size)) + 3 * random.permutation(np.eye(size))
        return values.reshape(1, size, height, width)

    return custom(draw)


def peak_in_the_middle(random: Generator) -> Array:
    values = random.uniform(-1, 1, (1, 1, 3, 3))
    values[..., 1, 1] += 3
    return values


def peak_at_the_end(random: Generator) -> Array:
    values = random.uniform(-1, 1, (1, 1, 17, 17))
    values[..., -1, -1] += 3
    return values


HALVING = {"kernel_size": (2, 2), "stride": (2, 2), "padding": (0, 0)}
OVERLAPPING = {"kernel_size": (3, 3), "stride": (2, 2), "padding": (1, 1)}

pooling = TorchFunctionTask(
    MaxPool2dFunction,
    oracle=functional.max_pool2d,
    forbidden=r"max_(un)?pool",
    ties=True,
    cases=[
        case(distinct(1, 1, 4, 4), **HALVING),
        case(custom(peak_in_the_middle), kernel_size=(2, 2), **PLAIN),
        case(each_place_wins(2, 3), kernel_size=(2, 3), **PLAIN),
        case(each_place_wins(3, 3), kernel_size=(3, 3), **PLAIN),
        case(uniform(1, 2, 3, 4, low=-3, high=-1), **OVERLAPPING),
        case(uniform(1, 1, 3, 3, low=-3e12, high=-1e12), **OVERLAPPING),
        case(distinct(2, 2, 2, 2), kernel_size=(1, 1), **PLAIN),
        case(distinct(2, 3, 5, 7), kernel_size=(3, 2), stride=(2, 1), padding=(1, 0)),
        case(distinct(3, 2, 6, 7), kernel_size=(1, 4), stride=(2, 3), padding=(0, 2)),
        case(distinct(1, 2, 5, 7), **HALVING),
        case(uniform(1, 1, 4, 4, low=-1e-9, high=1e-9), **HALVING),
        case(with_ties(1, 2, 4, 4), **HALVING),
        case(with_ties(2, 1, 4, 5), **OVERLAPPING),
        case(fixed(np.zeros((1, 1, 2, 4)), "all zero", "ties"), **HALVING),
        case(fixed(np.zeros((1, 1, 3, 3)), "all zero", "ties"), **OVERLAPPING),
        case(in_float32(distinct(2, 1, 3, 4)), **OVERLAPPING),
        *realistic(
            *[case(mixed(*shape), kernel_size=(2, 2), **PLAIN) for shape in LARGE],
            case(mixed(1, 1, 18, 20), kernel_size=(17, 17), stride=(9, 9), padding=(4, 4)),
            case(huge(1, 2, 3, 3), **OVERLAPPING).with_gradients(1e6),
            case(custom(peak_at_the_end), kernel_size=(17, 17), **PLAIN),
            case(uniform(1, 1, 3, 3, low=-3e39, high=-1e39), **OVERLAPPING),
        ),
    ],
    in_model=[case(distinct(2, 2, 3, 3), kernel_size=(2, 2), stride=(2, 1), padding=(1, 0))],
    points={"forward": 1, "input gradient": 1.5, "use in torch": 0.75},
)

assignment = Assignment([linear, convolution, pooling], order=10, packages=["torch"])
