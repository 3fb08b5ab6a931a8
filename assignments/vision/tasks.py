"""The tasks of `vision`, with their oracles."""

from itertools import permutations
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from layerlab.authoring import (
    Assignment,
    AutoencoderTask,
    FunctionTask,
    LayerTask,
    Recipe,
    SpeedTask,
    Tier,
    Values,
    case,
    column_major,
    fixed,
    huge,
    long_run,
    mixed,
    normal,
    realistic,
    uniform,
    with_ties,
    with_zeros,
)
from solution.vision import (
    AvgPool2D,
    ConvTranspose2D,
    MaxPool2D,
    Reshape,
    StridedConv2D,
    Upsample2D,
    col2im,
    conv_speed,
    im2col,
    train_autoencoder,
)

Pair = tuple[int, int]
Size = int | Pair

# Large along one axis at a time, so that a solution with a loop for every axis has time to finish.
LARGE = [(1030, 1, 2, 2), (1, 520, 2, 2), (1, 1, 260, 3), (1, 1, 3, 260), (1, 1, 34, 36)]

# How windows can lie along one axis: the image's length, and their size, stride and padding.
OVERLAPPING, TILING, WITH_GAPS = (3, 2, 1, 0), (4, 2, 2, 0), (3, 1, 2, 0)
SINGLE, PIXELS = (3, 2, 2, 0), (2, 1, 1, 0)
PADDED_TILING, PADDED_PIXELS = (4, 2, 2, 1), (2, 1, 1, 1)
# A shortcut often asks about one axis only, or forgets the padding or what is left over.
GEOMETRIES = [
    tuple(zip(down, across, strict=True))
    for down, across in [
        *permutations([OVERLAPPING, TILING, WITH_GAPS], 2),
        *[(axis, axis) for axis in (OVERLAPPING, WITH_GAPS, SINGLE, PADDED_TILING, PADDED_PIXELS)],
        (PIXELS, PADDED_PIXELS),
    ]
]


def columns_of(image: Pair, size: Pair, stride: Pair, padding: Pair) -> Values:
    return mixed(*functional.unfold(torch.ones(1, 1, *image), size, 1, padding, stride).shape)


def windows(size_name: str, most_padding: float = 0, **arguments: Any) -> list[Recipe]:
    """A layer's case for each geometry whose padding is at most this share of the window."""
    cases = []
    for image, size, stride, padding in GEOMETRIES:
        window = {size_name: size, "stride": stride} | (
            {"padding": padding} if any(padding) else {}
        )
        if max(np.divide(padding, size)) <= most_padding:
            cases.append(case(mixed(1, 1, *image), **window, **arguments))
    return cases


unfold = FunctionTask(
    im2col,
    oracle=lambda x, size, stride, padding: functional.unfold(x, size, 1, padding, stride),
    cases=[
        case(mixed(1, 1, 2, 3), 2),
        case(mixed(1, 2, 3, 4), 2),
        case(mixed(1, 1, 4, 4), 2, 2),
        case(mixed(2, 3, 2, 4), 1),
        case(mixed(3, 3, 3, 3), 3, 1, 1),
        case(mixed(1, 2, 3, 4), (3, 4)),
        case(mixed(2, 3, 6, 7), (3, 2), (2, 1), (0, 1)),
        case(mixed(2, 1, 5, 8), (1, 2), (2, 3), (2, 0)),
        case(mixed(1, 2, 2, 3), (3, 4), 2, (1, 2)),
        case(column_major(mixed(2, 2, 3, 4)), 2).counts_as("any layout"),
        *realistic(
            *[case(mixed(*shape), 2) for shape in LARGE],
            case(mixed(1, 1, 20, 22), 17, 9, 9),
            *[case(huge(2, 2, 3, 3), 2, 1, 1)] * 2,
            *[case(mixed(1, 1, *image), *window) for image, *window in GEOMETRIES],
        ),
    ],
    points={"result": 0.6, "any layout": 0.15},
)

fold = FunctionTask(
    col2im,
    oracle=lambda columns, image_size, size, stride, padding: functional.fold(
        columns, image_size, size, 1, padding, stride
    ),
    cases=[
        case(mixed(1, 4, 2), (2, 3), 2),
        case(mixed(1, 4, 4), (4, 4), 2, 2),
        case(mixed(1, 8, 6), (3, 4), 2),
        case(mixed(2, 3, 8), (2, 4), 1),
        case(mixed(3, 27, 9), 3, 3, 1, 1),
        case(mixed(2, 18, 16), (6, 7), (3, 2), (2, 1), (0, 1)),
        case(mixed(2, 2, 15), (5, 9), (1, 2), (2, 3), (2, 0)),
        case(mixed(1, 24, 2), (2, 3), (3, 4), 2, (1, 2)),
        case(column_major(mixed(2, 8, 6)), (3, 4), 2).counts_as("any layout"),
        *realistic(
            *[case(mixed(n, 4 * d, (h - 1) * (w - 1)), (h, w), 2) for n, d, h, w in LARGE],
            case(mixed(1, 289, 9), (20, 22), 17, 9, 9),
            *[case(huge(2, 8, 16), 3, 2, 1, 1)] * 2,
            *[case(columns_of(*geometry), *geometry) for geometry in GEOMETRIES],
        ),
    ],
    points={"result": 0.6, "any layout": 0.15},
)


def convolution(
    x: Tensor, kernels: Tensor, stride: Size, padding: Size, **optional: Tensor
) -> Tensor:
    return functional.conv2d(x, kernels, optional.get("biases"), stride, padding)


strided = LayerTask(
    StridedConv2D,
    oracle=convolution,
    cases=[
        case(mixed(1, 1, 4, 4), output_channels=1),
        case(mixed(1, 1, 5, 5), output_channels=2, kernel_size=2, stride=2),
        case(mixed(2, 3, 2, 4), output_channels=2, kernel_size=1, bias=False),
        case(mixed(3, 3, 3, 3), output_channels=3, kernel_size=3, padding=1),
        case(mixed(1, 2, 3, 4), output_channels=3, kernel_size=(3, 4)),
        case(
            *(mixed(2, 3, 6, 7), mixed(3, 3, 6, 7)),
            output_channels=4, kernel_size=(3, 2), stride=(2, 1), padding=(0, 1),
        ),
        case(
            mixed(2, 2, 5, 9),
            output_channels=1, kernel_size=(1, 2), stride=(2, 3), padding=(2, 0), bias=False,
        ),
        # Enough columns that a solution which works in chunks must take more than one.
        case(mixed(3, 1, 17, 18), output_channels=1, kernel_size=15, padding=7),
        *realistic(
            *[case(mixed(*shape), output_channels=2, kernel_size=2) for shape in LARGE],
            case(mixed(1, 1, 2, 2), output_channels=520, kernel_size=2),
            case(mixed(1, 1, 20, 22), output_channels=2, kernel_size=11, stride=9, padding=5),
            long_run(huge(1, 1, 2, 2), output_channels=2, kernel_size=2)
            .with_parameters(kernels=huge(2, 1, 2, 2)),
            *windows("kernel_size", 1, output_channels=1),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.5, "parameter gradients": 0.5},
    needs=["im2col", "col2im"],
)  # fmt: skip


def transposed_convolution(
    x: Tensor, kernels: Tensor, stride: Size, padding: Size, output_padding: Size, **rest: Tensor
) -> Tensor:
    biases = rest.get("biases")
    return functional.conv_transpose2d(x, kernels, biases, stride, padding, output_padding)


transposed = LayerTask(
    ConvTranspose2D,
    oracle=transposed_convolution,
    cases=[
        case(mixed(1, 1, 2, 2), output_channels=1),
        case(mixed(1, 2, 1, 1), output_channels=3, kernel_size=(2, 3), bias=False),
        case(mixed(1, 1, 2, 3), output_channels=2, kernel_size=2, stride=2),
        case(mixed(3, 3, 3, 3), output_channels=3, kernel_size=3, padding=1),
        case(mixed(2, 1, 2, 2), output_channels=2, stride=2, padding=1, output_padding=1),
        case(
            *(mixed(2, 3, 4, 5), mixed(3, 3, 4, 5)),
            output_channels=4, kernel_size=(3, 2), stride=(2, 1), padding=(0, 1),
            output_padding=(1, 0),
        ),
        case(
            mixed(2, 2, 3, 2),
            output_channels=1, kernel_size=(1, 4), stride=(2, 3), padding=(1, 1),
            output_padding=(0, 2), bias=False,
        ),
        *realistic(
            *[case(mixed(*shape), output_channels=2, kernel_size=2) for shape in LARGE],
            case(mixed(1, 1, 2, 2), output_channels=520, kernel_size=2),
            case(mixed(1, 1, 2, 3), output_channels=2, kernel_size=11, stride=9, padding=5),
            long_run(huge(1, 1, 2, 2), output_channels=2, kernel_size=2)
            .with_parameters(kernels=huge(1, 2, 2, 2)),
            *windows("kernel_size", 0.5, output_channels=1),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.25, "parameter gradients": 0.5},
    needs=["im2col", "col2im"],
)  # fmt: skip

max_pool = LayerTask(
    MaxPool2D,
    oracle=lambda x, pool_size, stride, padding: functional.max_pool2d(
        x, pool_size, stride, padding
    ),
    subgradients="ties",
    cases=[
        mixed(1, 1, 4, 4),
        case(fixed([[[[1.0, 2, 6, 8, 7, 3], [4, 5, 0, 1, 2, 9]]]]), pool_size=(2, 3)),
        case(fixed([[[[1.0, 9, 2, 0], [3, 4, 5, 6]]]]), pool_size=2, stride=1),
        case(mixed(2, 2, 2, 2), pool_size=1),
        case(uniform(1, 2, 4, 3, low=-3, high=-1), pool_size=2),
        case(uniform(1, 2, 3, 4, low=-3, high=-1), pool_size=2, stride=2, padding=1),
        case(mixed(3, 3, 3, 3), pool_size=3, stride=1, padding=1),
        case(mixed(2, 3, 6, 7), mixed(1, 3, 6, 7), pool_size=(3, 2), stride=(2, 1), padding=(0, 1)),
        case(mixed(2, 1, 7, 9), pool_size=(2, 3), stride=(3, 4), padding=(1, 0)),
        case(normal(1, 2, 4, 4, scale=1e-9), pool_size=2),
        case(uniform(1, 1, 3, 3, low=-2e30, high=-1e30), pool_size=2, stride=2, padding=1),
        case(with_ties(2, 2, 4, 6), pool_size=2),
        case(with_ties(1, 2, 4, 5), pool_size=(2, 3), stride=1, padding=1),
        case(fixed(np.zeros((1, 1, 3, 4)), "all zero", "ties"), pool_size=3, stride=2, padding=1),
        *realistic(
            *[case(mixed(*shape), pool_size=2) for shape in LARGE],
            case(mixed(1, 2, 20, 22), pool_size=17, stride=9, padding=8),
            long_run(huge(1, 2, 2, 3), pool_size=2, stride=1),
            *windows("pool_size", 0.5),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.75},
    needs=["im2col", "col2im"],
)

average_pool = LayerTask(
    AvgPool2D,
    oracle=lambda x, pool_size, stride, padding: functional.avg_pool2d(
        x, pool_size, stride, padding
    ),
    cases=[
        mixed(1, 1, 4, 4),
        case(mixed(1, 1, 3, 4), pool_size=2, stride=1),
        case(mixed(2, 2, 2, 2), pool_size=1),
        case(mixed(1, 2, 5, 7), pool_size=(2, 3)),
        case(mixed(3, 3, 3, 3), pool_size=3, stride=1, padding=1),
        case(mixed(2, 3, 6, 7), mixed(1, 3, 6, 7), pool_size=(3, 2), stride=(2, 1), padding=(0, 1)),
        case(with_zeros(2, 1, 7, 9), pool_size=(2, 3), stride=(3, 4), padding=(1, 0)),
        *realistic(
            *[case(mixed(*shape), pool_size=2) for shape in LARGE],
            case(mixed(1, 2, 20, 22), pool_size=17, stride=9, padding=8),
            long_run(huge(1, 2, 2, 3), pool_size=2, stride=1),
            *windows("pool_size", 0.5),
        ),
    ],
    points={"forward": 0.35, "input gradient": 0.4},
    needs=["im2col", "col2im"],
)


def upsample(x: Tensor, size: Size, stride: Size | None) -> Tensor:
    channels = x.shape[1]
    ones = torch.ones(channels, 1, *np.broadcast_to(size, 2))
    return functional.conv_transpose2d(x, ones, stride=stride or size, groups=channels)


upsampling = LayerTask(
    Upsample2D,
    oracle=upsample,
    cases=[
        mixed(1, 1, 2, 2),
        case(mixed(1, 2, 1, 1), size=3),
        case(mixed(1, 2, 3, 2), size=(2, 3)),
        case(mixed(3, 3, 3, 3), size=3, stride=2),
        case(mixed(2, 3, 4, 5), mixed(1, 3, 4, 5), size=(3, 2), stride=(2, 1)),
        case(with_zeros(2, 1, 3, 4), size=(1, 2), stride=(2, 3)),
        *realistic(
            *[mixed(*shape) for shape in [(1030, 1, 1, 1), (1, 520, 1, 1), *LARGE[2:]]],
            case(mixed(1, 1, 2, 3), size=17, stride=9),
            long_run(huge(1, 2, 2, 2)),
            *windows("size"),
        ),
    ],
    points={"forward": 0.35, "input gradient": 0.4},
    needs=["im2col", "col2im"],
)

reshape = LayerTask(
    Reshape,
    oracle=lambda x, shape: x.reshape(len(x), *shape),
    cases=[
        case(mixed(1, 6), shape=(2, 3)),
        case(mixed(2, 2, 3), shape=(3, 2)),
        case(mixed(2, 2, 2, 2), shape=(-1,)),
        case(mixed(2, 12), mixed(3, 12), shape=(1, 3, 4)),
        case(mixed(5, 2, 3, 4), shape=(4, -1)),
        *realistic(
            case(mixed(1030, 2), shape=(2, 1)),
            case(mixed(2, 4620), shape=(1, 70, 66)),
            case(mixed(1, 2, 520), shape=(-1,)),
            long_run(huge(2, 4), shape=(2, 2)),
        ),
    ],
    points={"forward": 0.25, "input gradient": 0.25},
)

autoencoder = AutoencoderTask(
    train_autoencoder,
    images="mnist",
    code_size=16,
    bar=0.62,
    convolutional=True,
    points=1,
    needs=["StridedConv2D", "ConvTranspose2D", "Reshape"],
)

# Each limit lies in a wide gap. With many channels, whatever uses a matrix product takes 1 to 2.2
# times the yardstick and whatever does not, 6 or more. With large kernels, Fourier transforms
# take under 2 and direct methods 9 or more.
speed = SpeedTask(
    conv_speed,
    oracle=functional.conv2d,
    cases=[
        case(mixed(1, 1, 2, 3), mixed(1, 1, 2, 2)),
        case(mixed(3, 3, 3, 3), mixed(3, 3, 3, 3)),
        case(mixed(2, 3, 5, 6), mixed(4, 3, 3, 2)),
        case(mixed(2, 3, 4, 5), mixed(1, 3, 1, 1)),
        case(mixed(2, 3, 14, 17), mixed(1, 3, 11, 12)),
        *realistic(
            case(mixed(1030, 1, 2, 3), mixed(1, 1, 2, 2)),
            *[case(huge(2, 2, 3, 3), huge(2, 2, 2, 2))] * 2,
            # Large enough for any solution's Fourier path, and of odd sizes.
            case(mixed(1, 2, 37, 41), mixed(2, 2, 33, 35)),
        ),
    ],
    tiers=[
        Tier(
            "many channels",
            shapes=[(8, 128, 24, 24), (192, 128, 3, 3)],
            products=[(192, 1152, 484)] * 8,
            limit=4,
        ),
        Tier(
            "large kernels",
            shapes=[(2, 4, 96, 96), (4, 4, 33, 33)],
            transforms=[(8, 96, 96)] * 5,
            calls=6,
            limit=4,
        ),
    ],
    points={"result": 0.25, "many channels": 0.9, "large kernels": 0.35},
)

assignment = Assignment(
    [
        *(unfold, fold, strided, transposed, max_pool, average_pool, upsampling, reshape),
        *(autoencoder, speed),
    ],
    order=7,
)
