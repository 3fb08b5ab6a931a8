"""The tasks of `mlp`, with their oracles."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from interface import Array, eps
from layerlab.authoring import (
    Assignment,
    Images,
    LayerTask,
    LossTask,
    OptimizerTask,
    TrainingTask,
    Values,
    case,
    custom,
    extremes,
    fixed,
    huge,
    long_run,
    mixed,
    normal,
    one_hot,
    probabilities,
    realistic,
    rows_apart,
    with_zeros,
)
from solution.mlp import (
    SGD,
    CategoricalCrossentropy,
    Dense,
    ReLU,
    SGDMomentum,
    Softmax,
    train_mnist_model,
)

# Students wait for these tasks most often, so each has as few realistic cases as will do.
STEPS = 9

warming_up = case(mixed(2), lr=0.1).with_rates(0.0, 0.02).counts_as("schedule")

sgd = OptimizerTask(
    SGD,
    oracle=lambda parameters, lr: torch.optim.SGD(parameters, lr),
    cases=[
        case(mixed(3), lr=0.1),
        case(normal(2, 3, scale=20), mixed(2, 3), mixed(2, 1, 3, 2), lr=0.03),
        case(mixed(2), lr=0.1).with_rates(0.1, 0.02).counts_as("schedule"),
        *realistic(
            case(mixed(1030), lr=0.1).with_reloads(),
            case(huge(2), lr=0.1).after_steps(1030),
            warming_up,
        ),
    ],
    steps=2,
    any_rate_name=True,
    points={"update": 0.45, "schedule": 0.05},
)

sgd_momentum = OptimizerTask(
    SGDMomentum,
    oracle=lambda parameters, lr, momentum: torch.optim.SGD(parameters, lr, momentum),
    cases=[
        case(with_zeros(6), lr=0.1, momentum=0.8),
        case(mixed(2), lr=0.2),
        case(mixed(2), lr=0.1, momentum=0.5).with_zero_steps(2),
        case(mixed(2, 3), normal(2, 3, scale=20), mixed(2, 1, 3, 2), lr=0.03, momentum=0.6),
        # Without momentum, since lr may rightly be applied before the velocity or after it.
        case(mixed(2), lr=0.1).with_rates(0.1, 0.02).counts_as("schedule"),
        *realistic(
            case(mixed(1030), lr=0.1, momentum=0.9).with_reloads(),
            case(huge(2), lr=0.1, momentum=0.99).after_steps(1030),
            warming_up,
        ),
    ],
    any_rate_name=True,
    points={"update": 0.25, "state": 0.7, "schedule": 0.05},
)

relu = LayerTask(
    ReLU,
    oracle=torch.relu,
    subgradients="kinks",
    cases=[
        mixed(1, 4),
        case(mixed(3, 3), mixed(2, 3)),
        with_zeros(3, 4),
        mixed(2, 3, 2, 4),
        custom(mixed(2, 3, low=1e-9, high=1e-8).draw, "of size 1e-08", "extreme"),
        extremes(2, 3, size=1e6),
        *realistic(mixed(1030, 2), mixed(1, 1030), long_run(huge(2, 3), STEPS)),
    ],
    points={"forward": 0.5, "input gradient": 0.5},
)

softmax = LayerTask(
    Softmax,
    oracle=lambda x: torch.softmax(x, dim=1),
    cases=[
        normal(1, 3),
        case(normal(4, 3), normal(2, 3)),
        normal(3, 3),
        normal(2, 4, offset=1e3),
        rows_apart(by=1e3),
        custom(
            lambda random: random.normal(size=(2, 4)) + np.array([1e3, 1e3, 0, -1e3]),
            "with scores 2000 apart in a row",
            "extreme",
        ),
        *realistic(
            mixed(1030, 2),
            mixed(1, 1030),
            long_run(mixed(2, 3), STEPS),
            # Cross-entropy answers a tiny probability with a huge gradient, so a clip shows.
            case(fixed([[0.5, -40, 0]], "giving a probability of 1e-18", "extreme"))
            .with_upstream(fixed([[0.0, -3e17, 0]]))
            .within(floor=1e-9),
        ),
    ],
    points={"forward": 0.5, "input gradient": 0.75, "stability": 0.25},
)

dense = LayerTask(
    Dense,
    oracle=lambda x, weights, biases: torch.nn.functional.linear(x, weights.T, biases),
    either_orientation=["weights"],
    cases=[
        case(mixed(1, 3), units=2),
        case(mixed(2, 3), units=4),
        case(mixed(3, 3), units=3),
        case(mixed(3, 2), units=1),
        case(mixed(5, 4), mixed(3, 4), units=2),
        *realistic(
            case(mixed(1030, 2), units=2),
            case(mixed(1, 1030), units=2),
            case(mixed(1, 2), units=1030),
            long_run(huge(2, 3), STEPS, units=2).with_parameters(
                weights=huge(3, 2), biases=huge(2, size=1e12)
            ),
        ),
    ],
    points={"forward": 0.75, "input gradient": 0.75, "parameter gradients": 0.5},
)


def true_class_at(*chances: float) -> Values:
    """Targets and predictions in which row i gives its true class the probability chances[i]."""

    def draw(random: Generator) -> tuple[Array, Array]:
        targets = one_hot(len(chances), 4).draw(random)
        others = random.uniform(0.1, 1, targets.shape) * (1 - targets)
        chance = np.array(chances)[:, None]
        return targets, chance * targets + (1 - chance) * others / others.sum(1, keepdims=True)

    return custom(draw, f"giving a true class {chances[0]:g}", "extreme")


def cross_entropy(y_gt: Tensor, y_pred: Tensor) -> Tensor:
    # The clamp changes the value but lets the gradient through, as the handout defines it.
    clamped = y_pred + (y_pred.clamp(min=eps) - y_pred).detach()
    return torch.nn.functional.nll_loss(clamped.log(), y_gt.argmax(dim=1))


categorical_crossentropy = LossTask(
    CategoricalCrossentropy,
    oracle=cross_entropy,
    cases=[
        case(one_hot(1, 3), probabilities(1, 3)),
        case(one_hot(3, 3), probabilities(3, 3)),
        case(one_hot(5, 4), probabilities(5, 4)),
        true_class_at(1, 0.5),
        true_class_at(1e-6, 0.3, 1e-4),
        true_class_at(0, 0.4, 0.7),
        *realistic(
            case(one_hot(1030, 2), probabilities(1030, 2)),
            case(custom(lambda random: np.eye(1, 1030, 1029)), probabilities(1, 1030)).after_steps(
                STEPS
            ),
            true_class_at(1e-30, 0.5),
        ),
    ],
    points={"value": 0.5, "gradient": 0.5, "stability": 0.5},
)

training = TrainingTask(
    train_mnist_model,
    data=Images("mnist", flat=True),
    bar=0.90,
    points=2.5,
    needs=["SGD", "SGDMomentum", "ReLU", "Softmax", "Dense", "CategoricalCrossentropy"],
)

assignment = Assignment(
    [sgd, sgd_momentum, relu, softmax, dense, categorical_crossentropy, training], order=1
)
