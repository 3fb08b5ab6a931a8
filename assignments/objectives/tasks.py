"""The tasks of `objectives`, with their oracles."""

from collections.abc import Callable

import numpy as np
import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from interface import Array
from layerlab.authoring import (
    Assignment,
    DropoutTask,
    LayerTask,
    LossTask,
    Recipe,
    Values,
    case,
    custom,
    evaluation,
    huge,
    long_run,
    mixed,
    normal,
    realistic,
    rows_apart,
    uniform,
    with_zeros,
)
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

SHAPES = [(1, 2), (4,), (4, 1), (3, 3), (5, 2), (2, 3, 1, 4)]
LARGE_SHAPES = [(1030, 2), (5, 2100)]


def off_by(errors: Values, note: str = "") -> Values:
    """Targets, and predictions that miss them by `errors`."""

    def draw(random: Generator) -> tuple[Array, Array]:
        error = errors.draw(random)
        targets = random.normal(size=error.shape)
        return targets, targets + error

    return custom(draw, note, *errors.conditions)


REGRESSION_CASES = [
    *[off_by(mixed(*shape)) for shape in SHAPES],
    off_by(with_zeros(2, 3), "equal to the targets in places"),
    off_by(mixed(2, 3, low=1e-5, high=1e-4), "very close to the targets"),
    off_by(mixed(2, 3, low=1e3, high=1e4), "far from the targets"),
    *realistic(
        *[case(mixed(*shape), mixed(*shape)) for shape in LARGE_SHAPES],
        case(huge(2, 3), huge(2, 3)).after_steps(130),
    ),
]

squared_error = LossTask(
    SquaredError,
    oracle=lambda y_gt, y_pred: F.mse_loss(y_pred, y_gt),
    cases=REGRESSION_CASES,
    points={"value": 0.4, "gradient": 0.6},
)


def large_and_close(random: Generator) -> tuple[Array, Array]:
    targets = random.normal(1e3, 1, (2, 3))
    return targets, targets + mixed(2, 3, low=3e-3, high=8e-3).draw(random)


absolute_error = LossTask(
    AbsoluteError,
    oracle=lambda y_gt, y_pred: F.l1_loss(y_pred, y_gt),
    subgradients="kinks",
    cases=[*REGRESSION_CASES, *realistic(custom(large_and_close, "close to targets near 1000"))],
    points={"value": 0.4, "gradient": 0.6},
)


def cycle(*shape: int, of: int) -> Callable[[Generator], Array]:
    """Whole numbers below `of`, shuffled. The highest always occurs, and all do if they fit."""
    return lambda random: random.permutation(of - 1 - np.arange(np.prod(shape)) % of).reshape(shape)


def chances(*shape: int) -> Values:
    return custom(uniform(*shape, low=0.05, high=0.95).draw)


def answers(*shape: int) -> Values:
    return custom(lambda random: 1.0 * cycle(*shape, of=2)(random), "of zeros and ones")


def among_ordinary(*pairs: tuple[float, float], note: str) -> Values:
    """Targets and predictions (2, 3) that hold the given (target, prediction) pairs somewhere."""

    def draw(random: Generator) -> tuple[Array, Array]:
        targets, predictions = answers(2, 3).draw(random), chances(2, 3).draw(random)
        places = random.permutation(targets.size)[: len(pairs)]
        targets.flat[places], predictions.flat[places] = np.transpose(pairs)
        return targets, predictions

    return custom(draw, note, "extreme")


binary_crossentropy = LossTask(
    BinaryCrossentropy,
    oracle=lambda y_gt, y_pred: F.binary_cross_entropy(y_pred, y_gt),
    cases=[
        *[case(answers(*shape), chances(*shape)) for shape in SHAPES],
        case(uniform(2, 3, low=0.1, high=0.9), chances(2, 3)),
        among_ordinary((1, 1), (0, 0), note="exactly right in places"),
        among_ordinary((1, 1e-9), (0, 1 - 1e-8), note="close to 0 and 1"),
        among_ordinary((1, 1e-30), note="as small as 1e-30"),
        among_ordinary((1, 1e-45), (1, 1e-200), note="as small as 1e-200"),
        among_ordinary((1, 0), (0, 1), note="exactly wrong in places"),
        *realistic(
            *[case(chances(*shape), chances(*shape)) for shape in LARGE_SHAPES],
            case(answers(2, 3), chances(2, 3)).after_steps(130),
            among_ordinary((0.5, 0), (0.3, 1), note="exactly 0 and 1, for targets in between"),
        ),
    ],
    points={"value": 0.5, "gradient": 0.6, "stability": 0.4},
)

negative_log = LossTask(
    NegativeLog,
    oracle=lambda y_gt, y_pred: F.binary_cross_entropy(y_pred, torch.ones_like(y_pred)),
    gradient=lambda y_gt, y_pred: -(y_pred.numel() * y_pred.clamp(min=1e-12)).reciprocal(),
    cases=[
        *[case(answers(*shape), chances(*shape)) for shape in SHAPES],
        among_ordinary((1, 1), note="with an exact 1"),
        among_ordinary((1, 1e-9), note="as small as 1e-9"),
        among_ordinary((1, 1e-30), note="as small as 1e-30"),
        among_ordinary((1, 1e-45), (1, 1e-200), note="as small as 1e-200"),
        among_ordinary((1, 0), note="with an exact 0"),
        *realistic(
            *[case(chances(*shape), chances(*shape)) for shape in LARGE_SHAPES],
            case(answers(2, 3), chances(2, 3)).after_steps(130),
        ),
    ],
    points={"value": 0.35, "gradient": 0.4, "stability": 0.25},
)


def labels(samples: int, classes: int) -> Values:
    return custom(cycle(samples, of=classes), "of labels")


def true_class_behind(gap: float) -> Values:
    """Labels, and logits whose true class is `gap` below, `gap` above, and among the rest."""

    def draw(random: Generator) -> tuple[Array, Array]:
        chosen = labels(3, 4).draw(random)
        offsets = (np.eye(4)[chosen] - 0.5) * np.array([[-gap], [gap], [0]])
        return chosen, random.normal(size=(3, 4)) + offsets

    return custom(draw, f"with a true class {gap:g} behind", "extreme")


softmax_crossentropy = LossTask(
    SoftmaxCrossentropy,
    oracle=lambda y_gt, y_pred: F.cross_entropy(y_pred, y_gt.long()),
    cases=[
        *[case(labels(n, d), mixed(n, d)) for n, d in [(1, 3), (3, 3), (5, 3), (2, 4)]],
        # The largest label does not tell how many classes there are.
        case(labels(3, 2), mixed(3, 4)),
        case(labels(2, 4), normal(2, 4, offset=1e3)),
        case(labels(3, 4), rows_apart(3, 4, by=1e3)),
        true_class_behind(100),
        true_class_behind(2000),
        *realistic(
            case(labels(1030, 3), mixed(1030, 3)),
            case(labels(3, 1030), mixed(3, 1030)),
            case(true_class_behind(1e5)).after_steps(130),
            case(custom(lambda r: cycle(70, of=5)(r).astype(np.uint8), "of uint8"), mixed(70, 5)),
        ),
    ],
    points={"value": 0.6, "gradient": 0.8, "stability": 0.6},
)


def penalty(x: Tensor, l1: float, l2: float) -> Tensor:
    return l1 * torch.linalg.vector_norm(x, 1) + l2 * torch.dot(x.ravel(), x.ravel())


def identity_with_cost(x: Tensor, l1: float, l2: float) -> Tensor:
    """x itself. A hook adds the gradient that autograd finds for the cost."""
    (pull,) = torch.autograd.grad(penalty(x, l1, l2) / len(x), x)
    outputs = x.clone()
    outputs.register_hook(lambda upstream: upstream + pull)
    return outputs


PENALTY_CASES: list[Recipe] = [
    case(mixed(1, 2), l1=0.3),
    case(mixed(2, 3), l1=0.0, l2=0.4),
    case(mixed(3, 3), l1=0.3, l2=0.2),
    case(mixed(2, 2)),
    case(with_zeros(3, 4), l1=0.7, l2=0.1),
    case(mixed(2, 3, low=1e-9, high=1e-8), l1=0.3, l2=0.2),
    case(mixed(4, 3, 1, 2, low=10, high=100), l1=1.5, l2=0.02),
]

l1l2 = LossTask(
    L1L2,
    oracle=penalty,
    subgradients="kinks",
    cases=[
        *PENALTY_CASES,
        case(mixed(4), l1=0.1, l2=0.6),
        *realistic(
            *[case(mixed(*shape), l1=0.3, l2=0.2) for shape in LARGE_SHAPES],
            case(huge(2, 3), l1=0.3, l2=0.2).after_steps(130),
        ),
    ],
    points={"value": 0.5, "gradient": 0.5},
)

activity_regularizer = LayerTask(
    ActivityRegularizer,
    oracle=identity_with_cost,
    backward_is_slope=False,
    subgradients="kinks",
    cases=[
        *PENALTY_CASES,
        case(mixed(4, 3), mixed(2, 3), evaluation(mixed(3, 3)), l1=0.1, l2=0.6),
        *realistic(
            # Strong enough to show beside the upstream gradient, once divided by the batch size.
            *[case(mixed(*shape), l1=30.0, l2=20.0) for shape in LARGE_SHAPES],
            long_run(huge(2, 3), l1=0.3, l2=0.2),
        ),
    ],
    points={"forward": 0.1, "input gradient": 0.9},
)

inverted_dropout = DropoutTask(
    InvertedDropout,
    rate="p",
    inverted=True,
    cases=[
        case(mixed(12, 20), p=0.25),
        case(mixed(4, 3, 5, 6), p=0.7),
        case(mixed(1, 10, 30), p=0.4),
        case(with_zeros(15, 30), p=0.3),
        case(mixed(3, 4), p=0.0),
        case(mixed(3, 4), p=1.0).counts_as("stability"),
        *realistic(
            case(huge(1030, 8), p=0.45).with_gradients(1e6),
            case(mixed(2, 1030), p=0.03),
            case(mixed(10, 10), p=0.97),
            case(mixed(2, 520), p=0.008),
        ),
    ],
    points={"forward": 0.6, "input gradient": 0.45, "evaluation": 0.3, "stability": 0.15},
)

assignment = Assignment(
    [
        squared_error,
        absolute_error,
        binary_crossentropy,
        negative_log,
        softmax_crossentropy,
        l1l2,
        activity_regularizer,
        inverted_dropout,
    ],
    order=4,
)
