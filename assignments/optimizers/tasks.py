"""The tasks of `optimizers`. Every oracle is PyTorch's own optimizer."""

from dataclasses import replace
from typing import Any

import torch

from layerlab.authoring import (
    Assignment,
    OptimizerTask,
    Recipe,
    Values,
    case,
    custom,
    huge,
    mixed,
    realistic,
    with_zeros,
)
from solution.optimizers import Adagrad, Adam, AdamW, Nadam, Nesterov, RMSprop

STEPS = 4
# A right Adagrad or Nadam may go through its whole history at every step, so they get fewer.
LONG, SHORTER = 5200, 2100


def gradients(*shape: int) -> Values:
    """So far from 0 that the place of eps, which has cases of its own, makes no difference."""
    return mixed(*shape, low=0.7, high=3)


def of_size(size: float) -> Values:
    return custom(mixed(4, low=size / 2, high=size * 2).draw, f"of size {size:g}", "extreme")


def common_cases(**arguments: Any) -> list[Recipe]:
    """The first case uses the optimizer's defaults, and the others `arguments`."""
    unlike = gradients(3), gradients(3, 3), gradients(2, 1, 3, 2)
    return [
        case(gradients(3)),
        case(gradients(3), lr=0.1, **arguments),
        case(gradients(2, 3), gradients(2, 3), lr=0.3, **arguments),
        case(with_zeros(6), lr=0.1, **arguments),
        case(gradients(2), lr=0.1, **arguments).with_zero_steps(1, 3),
        case(gradients(2), lr=0.1, **arguments).with_reloads(),
        # Shared state crashes here in many ways, which would keep "state" from naming it.
        case(*unlike, lr=0.05, **arguments).counts_as("shapes"),
        case(gradients(3), lr=0.1, **arguments).with_rates(0.1, 0.02, 0.3).counts_as("schedule"),
    ]


def adaptive_cases(**arguments: Any) -> list[Recipe]:
    """The common cases, and those in which eps matters or a square is huge."""
    delicate = [
        case(gradients(3), lr=0.1, **arguments, eps=0.3),
        # Above every root, where max(root, eps) cannot be taken for a root without eps.
        case(gradients(2), lr=0.1, **arguments, eps=8.0),
        case(of_size(1e-8), lr=0.1),
        case(of_size(1e6), lr=0.1),
    ]
    return common_cases(**arguments) + [recipe.counts_as("stability") for recipe in delicate]


def adam_cases(**arguments: Any) -> list[Recipe]:
    """The adaptive cases, and one late in training, when the default beta2 still needs t."""
    late = case(gradients(2), lr=0.1).after_steps(300).counts_as("stability")
    return [*adaptive_cases(betas=(0.7, 0.85), **arguments), late]


def in_use(steps: int, aspect: str = "stability", **arguments: Any) -> list[Recipe]:
    """Large parameters; huge gradients and steps; and the end of a long training run."""
    large = case(gradients(1030, 2), gradients(2, 1030), lr=0.1, **arguments)
    return realistic(
        large.with_reloads().counts_as("shapes"),
        case(huge(3), lr=1e4, **arguments).counts_as(aspect),
        case(gradients(2), lr=0.5, **arguments).after_steps(steps).counts_as(aspect),
        # A warm-up starts from 0, and such a step still counts.
        case(gradients(2), lr=0.1, **arguments).with_rates(0.0, 0.1).counts_as("schedule"),
    )


def switched_off(*settings: dict[str, Any]) -> list[Recipe]:
    """A setting of 0 must not be taken for a missing one, nor divided by."""
    return realistic(*(case(gradients(2), lr=0.1, **arguments) for arguments in settings))


NO_AVERAGES = {"betas": (0.0, 0.85)}, {"betas": (0.7, 0.0)}


def without_decay(recipe: Recipe) -> Recipe:
    return replace(recipe, arguments=recipe.arguments | {"weight_decay": 0.0})


nesterov = OptimizerTask(
    Nesterov,
    oracle=lambda leaves, lr, momentum: torch.optim.SGD(
        leaves, lr, momentum, nesterov=momentum > 0
    ),
    cases=[
        *common_cases(momentum=0.7),
        *in_use(LONG, "state", momentum=0.9),
        *switched_off({"momentum": 0.0}),
    ],
    steps=STEPS,
    points={"update": 0.5, "state": 0.7, "shapes": 0.1, "schedule": 0.2},
)

adagrad = OptimizerTask(
    Adagrad,
    oracle=torch.optim.Adagrad,
    cases=[*adaptive_cases(), *in_use(SHORTER)],
    steps=STEPS,
    points={"update": 0.4, "state": 0.6, "shapes": 0.1, "stability": 0.25, "schedule": 0.15},
)

rmsprop = OptimizerTask(
    RMSprop,
    oracle=torch.optim.RMSprop,
    cases=[*adaptive_cases(alpha=0.8), *in_use(LONG), *switched_off({"alpha": 0.0})],
    steps=STEPS,
    points={"update": 0.4, "state": 0.6, "shapes": 0.1, "stability": 0.25, "schedule": 0.15},
)

adam = OptimizerTask(
    Adam,
    oracle=torch.optim.Adam,
    cases=[*adam_cases(), *in_use(LONG), *switched_off(*NO_AVERAGES)],
    steps=STEPS,
    points={"update": 0.6, "state": 0.9, "shapes": 0.1, "stability": 0.25, "schedule": 0.15},
)

adamw = OptimizerTask(
    AdamW,
    oracle=torch.optim.AdamW,
    cases=[
        *map(without_decay, adam_cases()),
        *[recipe.counts_as("decay") for recipe in common_cases(weight_decay=0.4)],
        *[recipe.counts_as("decay") for recipe in in_use(LONG, weight_decay=0.01)],
        *map(without_decay, switched_off(*NO_AVERAGES)),
    ],
    steps=STEPS,
    points={
        "update": 0.15,
        "state": 0.2,
        "shapes": 0.05,
        "stability": 0.1,
        "schedule": 0.05,
        "decay": 0.95,
    },
    needs=["Adam"],
)

nadam = OptimizerTask(
    Nadam,
    oracle=torch.optim.NAdam,
    cases=[
        *adam_cases(momentum_decay=5.0),
        *in_use(SHORTER),
        *switched_off(*NO_AVERAGES, {"momentum_decay": 0.0}),
    ],
    steps=STEPS,
    points={"update": 0.6, "state": 0.9, "shapes": 0.1, "stability": 0.25, "schedule": 0.15},
)

assignment = Assignment([nesterov, adagrad, rmsprop, adam, adamw, nadam], order=5)
