"""The tasks of `cnn`, with their oracles."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional

from interface import Array, eps
from layerlab.authoring import (
    Assignment,
    DropoutTask,
    FunctionTask,
    Images,
    LayerTask,
    Recipe,
    TrainingTask,
    case,
    custom,
    evaluation,
    fixed,
    forward_only,
    huge,
    long_run,
    mixed,
    normal,
    realistic,
    uniform,
    with_ties,
    with_zeros,
)
from solution.cnn import (
    BatchNorm,
    Conv2D,
    Dropout,
    Flatten,
    Pooling2D,
    convolve_numpy,
    train_fashion_model,
)


def true_convolution(inputs: Tensor, kernels: Tensor, padding: int) -> Tensor:
    return functional.conv2d(inputs, kernels.flip(2, 3), padding=padding)


convolve = FunctionTask(
    convolve_numpy,
    oracle=true_convolution,
    cases=[
        case(mixed(1, 1, 3, 3), mixed(1, 1, 2, 2), padding=0),
        case(mixed(1, 1, 4, 4), mixed(1, 1, 3, 3), padding=1),
        case(mixed(1, 2, 3, 4), mixed(3, 2, 1, 1), padding=0),
        case(mixed(3, 3, 3, 3), mixed(3, 3, 3, 3), padding=1),
        case(mixed(2, 3, 5, 6), mixed(4, 3, 3, 2), padding=0),
        case(mixed(2, 3, 6, 4), mixed(1, 3, 2, 5), padding=2),
        case(mixed(2, 1, 2, 3), mixed(2, 1, 2, 2), padding=3),
        case(mixed(1, 2, 4, 5), mixed(2, 2, 4, 5), padding=0),
        *realistic(
            case(mixed(1030, 1, 2, 3), mixed(1, 1, 2, 2), padding=0),
            case(mixed(1, 520, 2, 2), mixed(2, 520, 2, 2), padding=0),
            case(mixed(1, 1, 2, 3), mixed(520, 1, 2, 2), padding=0),
            case(mixed(2, 2, 34, 36), mixed(2, 2, 3, 3), padding=1),
            case(mixed(1, 1, 260, 3), mixed(1, 1, 3, 3), padding=1),
            case(mixed(1, 1, 3, 260), mixed(1, 1, 3, 3), padding=1),
            case(mixed(1, 1, 6, 7), mixed(1, 1, 17, 18), padding=9),
            *[case(huge(2, 2, 3, 3), huge(2, 2, 2, 2), padding=1)] * 2,
            case(mixed(1, 2, 2, 4), mixed(1, 2, 1, 3), padding=0),
            case(mixed(1, 1, 4, 1), mixed(2, 1, 3, 1), padding=0),
            case(mixed(2, 1, 1, 1), mixed(1, 1, 1, 1), padding=1),
            case(mixed(1, 1, 3, 3), huge(1, 1, 2, 2, size=1e-9), padding=1),
        ),
    ],
    points={"result": 1.5},
)

conv2d = LayerTask(
    Conv2D,
    oracle=lambda x, kernels, biases, kernel_size: (
        true_convolution(x, kernels, kernel_size // 2) + biases[:, None, None]
    ),
    cases=[
        case(mixed(1, 1, 4, 4), output_channels=1),
        case(mixed(2, 3, 2, 4), output_channels=2, kernel_size=1),
        case(mixed(3, 3, 3, 3), output_channels=3, kernel_size=3),
        case(mixed(2, 3, 5, 6), mixed(3, 3, 5, 6), output_channels=4),
        case(mixed(2, 1, 6, 4), output_channels=2, kernel_size=5),
        *realistic(
            case(mixed(1030, 1, 1, 2), output_channels=2),
            case(mixed(1, 520, 1, 2), output_channels=2),
            case(mixed(1, 1, 2, 1), output_channels=520),
            case(mixed(1, 1, 34, 36), output_channels=2),
            case(mixed(1, 1, 260, 2), output_channels=2),
            case(mixed(1, 1, 2, 260), output_channels=2),
            case(mixed(1, 1, 6, 7), output_channels=2, kernel_size=11),
            long_run(huge(1, 1, 2, 2), output_channels=2).with_parameters(kernels=huge(2, 1, 3, 3)),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.75, "parameter gradients": 0.75},
    needs=["convolve_numpy"],
)


def pool(x: Tensor, pool_size: int, pool_mode: str) -> Tensor:
    return (functional.max_pool2d if pool_mode == "max" else functional.avg_pool2d)(x, pool_size)


def pooling_in_use(pool_mode: str) -> list[Recipe]:
    shapes = [(1030, 1, 2, 2), (1, 520, 2, 2), (1, 1, 260, 4), (1, 1, 4, 260)]
    return realistic(
        *[case(mixed(*shape), pool_mode=pool_mode) for shape in shapes],
        case(mixed(2, 2, 34, 51), pool_size=17, pool_mode=pool_mode),
        long_run(huge(1, 2, 2, 4), pool_mode=pool_mode),
    )


pooling = LayerTask(
    Pooling2D,
    oracle=pool,
    subgradients="ties",
    cases=[
        mixed(1, 1, 4, 4),
        case(mixed(1, 1, 4, 4), pool_size=2, pool_mode="avg"),
        case(mixed(2, 2, 2, 2), pool_size=1),
        case(uniform(1, 2, 4, 2, low=-3, high=-1), pool_size=2, pool_mode="max"),
        case(mixed(2, 3, 4, 6), mixed(1, 3, 4, 6), pool_size=2, pool_mode="max"),
        case(mixed(2, 2, 6, 9), pool_size=3, pool_mode="max"),
        case(mixed(2, 2, 9, 6), mixed(3, 2, 9, 6), pool_size=3, pool_mode="avg"),
        case(normal(1, 2, 4, 4, scale=1e-9), pool_size=2, pool_mode="max"),
        case(normal(1, 1, 2, 4, scale=100, offset=-1e4), pool_size=2, pool_mode="max"),
        case(with_ties(2, 2, 4, 6), pool_size=2, pool_mode="max"),
        case(fixed(np.zeros((1, 1, 3, 6)), "all zero", "ties"), pool_size=3, pool_mode="max"),
        case(with_ties(1, 1, 4, 4), pool_size=2, pool_mode="avg"),
        *pooling_in_use("max"),
        *pooling_in_use("avg"),
        *realistic(uniform(1, 1, 2, 4, low=-2e30, high=-1e30)),
    ],
    points={"forward": 0.75, "input gradient": 0.75},
)


def batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, momentum: float, training: bool, state: dict[str, Any]
) -> Tensor:
    mean = state.setdefault("mean", torch.zeros(len(gamma)))
    var = state.setdefault("var", torch.ones(len(gamma)))
    if not training:
        return functional.batch_norm(x, mean, var, gamma, beta, training=False, eps=eps)
    # torch's own running variance is the unbiased one, so the averages are kept here.
    batch_var, batch_mean = torch.var_mean(x.detach(), dim=(0, 2, 3), correction=0)
    state.update(mean=batch_mean.lerp(mean, momentum), var=batch_var.lerp(var, momentum))
    return functional.batch_norm(x, None, None, gamma, beta, training=True, eps=eps)


def constant_channels(random: Generator) -> Array:
    """As a dead kernel gives: its bias. The mean of squares may leave a variance below 0."""
    return np.ones((3, 1, 1, 3)) * random.uniform(3, 9, (12, 1, 1))


batch_norm_task = LayerTask(
    BatchNorm,
    oracle=batch_norm,
    cases=[
        normal(3, 1, 1, 2, scale=2, offset=1),
        normal(1, 2, 2, 3, scale=2, offset=1),
        normal(3, 3, 3, 3, scale=0.5, offset=-1),
        case(
            normal(2, 3, 4, 5, scale=2, offset=1),
            normal(4, 3, 4, 5, scale=3, offset=-2),
            evaluation(normal(3, 3, 4, 5)),
            evaluation(normal(1, 3, 4, 5)),
        ),
        case(evaluation(normal(2, 2, 2, 3)), normal(3, 2, 2, 3, scale=2), momentum=0.7),
        case(normal(3, 2, 2, 2, scale=2, offset=1), evaluation(normal(2, 2, 2, 2)), momentum=0.7),
        case(
            forward_only(normal(2, 2, 2, 3, offset=2)), evaluation(normal(3, 2, 2, 3)), momentum=0.0
        ),
        normal(2, 2, 2, 3, scale=2e-8),
        case(normal(3, 2, 1, 2)).with_parameters(gamma=fixed([0.0, 0.7])).counts_as("stability"),
        # running += (1 - momentum) * (batch - running) is right too, but from 1 it reaches a batch
        # variance only to within 1e-16. So evaluation follows a variance well above that, or 0.
        case(
            mixed(2, 2, 2, 3, low=3e-5, high=9e-5),
            evaluation(normal(3, 2, 2, 3, scale=5e-5)),
            momentum=0.0,
        ).counts_as("stability"),
        case(
            fixed(np.zeros((2, 2, 2, 2)), "all zero", "extreme"),
            evaluation(normal(3, 2, 2, 2, scale=2e-8)),
            momentum=0.0,
        ).counts_as("stability"),
        *realistic(
            case(mixed(1030, 2, 1, 1), evaluation(mixed(1030, 2, 1, 1))),
            case(mixed(2, 520, 1, 3), evaluation(mixed(1, 520, 1, 3))),
            case(mixed(1, 2, 260, 2), evaluation(mixed(1, 2, 260, 2))),
            case(mixed(1, 2, 5, 260), evaluation(mixed(1, 2, 5, 260))),
            case(huge(2, 2, 2, 2), evaluation(huge(2, 2, 2, 2))).with_parameters(gamma=huge(2)),
            long_run(mixed(2, 2, 1, 3), 1030),
            case(
                forward_only(custom(constant_channels, "with constant channels", "extreme"))
            ).within(floor=1e-4),
        ),
    ],
    points={
        "forward": 0.5,
        "input gradient": 0.5,
        "parameter gradients": 0.25,
        "state": 0.5,
        "stability": 0.25,
    },
)

flatten = LayerTask(
    Flatten,
    oracle=lambda x: x.flatten(1),
    cases=[
        mixed(1, 2, 1, 3),
        mixed(2, 2, 2, 2),
        case(mixed(2, 3, 4, 5), mixed(3, 3, 4, 5)),
        *realistic(
            mixed(1030, 1, 1, 2),
            mixed(1, 520, 1, 2),
            mixed(2, 1, 70, 66),
            long_run(huge(2, 2, 1, 2)),
        ),
    ],
    points={"forward": 0.25, "input gradient": 0.25},
)

dropout = DropoutTask(
    Dropout,
    rate="p",
    inverted=False,
    cases=[
        case(mixed(12, 20), p=0.25),
        case(mixed(4, 3, 5, 6), p=0.7),
        case(mixed(1, 10, 30), p=0.4),
        case(with_zeros(15, 30), p=0.3),
        case(mixed(3, 4), p=0.0),
        *realistic(
            case(huge(1030, 8), p=0.45).with_gradients(1e6),
            case(mixed(2, 1030), p=0.03),
            case(mixed(10, 10), p=0.97),
            case(mixed(2, 520), p=0.008),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.25, "evaluation": 0.25},
)

training = TrainingTask(
    train_fashion_model,
    data=Images("fashion_mnist"),
    bar=0.80,
    convolutional=True,
    points=1.5,
    needs=["convolve_numpy", "Conv2D", "Pooling2D", "BatchNorm", "Flatten", "Dropout"],
)

assignment = Assignment(
    [convolve, conv2d, pooling, batch_norm_task, flatten, dropout, training],
    order=2,
    switches=["USE_FAST_CONVOLVE"],
)
