"""The tasks of `training`, with their oracles."""

import math
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional, init
from torch.optim import lr_scheduler
from torch.utils.data import BatchSampler

from interface import Array, Shape
from layerlab.authoring import (
    Assignment,
    BatchesTask,
    FunctionTask,
    LayerTask,
    SamplesTask,
    ScheduleTask,
    Values,
    case,
    custom,
    evaluation,
    fixed,
    forward_only,
    huge,
    integers,
    long_run,
    mixed,
    normal,
    realistic,
    uniform,
)
from solution.training import (
    SGDR,
    BatchNorm1D,
    ExponentialDecay,
    SineCLR,
    TriangularCLR,
    WaveCLR,
    batches,
    glorot_normal,
    glorot_uniform,
    he_normal,
    he_uniform,
    one_hot,
    standardize,
)


def batch_norm(
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    momentum: float,
    eps: float,
    training: bool,
    state: dict[str, Any],
) -> Tensor:
    mean = state.setdefault("mean", torch.zeros(len(gamma)))
    var = state.setdefault("var", torch.ones(len(gamma)))
    return functional.batch_norm(x, mean, var, gamma, beta, training, momentum, eps)


def spread(*shape: int, scale: float = 1.0, offset: float = 0.0) -> Values:
    """Features that vary by about `scale`, whatever the seed."""

    def draw(random: Generator) -> Array:
        ranks = random.random(shape).argsort(axis=0)
        return offset + scale * (
            ranks + random.uniform(0, 0.7, shape) + random.normal(size=shape[1:])
        )

    return custom(
        draw, f"varying by {scale:g}" * (scale != 1) + f"around {offset:g}" * (offset != 0)
    )


batch_norm_task = LayerTask(
    BatchNorm1D,
    oracle=batch_norm,
    cases=[
        spread(3, 1),
        spread(4, 3),
        spread(3, 3, scale=3),
        case(spread(2, 4), eps=0.5),
        case(spread(5, 3), spread(4, 3, scale=2), evaluation(mixed(2, 3)), evaluation(mixed(1, 3))),
        case(evaluation(mixed(3, 2)), spread(4, 2), evaluation(mixed(3, 2)), momentum=0.7, eps=0.1),
        case(forward_only(spread(3, 2)), evaluation(mixed(2, 2)), momentum=1.0),
        case(spread(3, 2), evaluation(mixed(2, 2)), momentum=0.0),
        case(spread(4, 2, scale=1e-3)).counts_as("stability"),
        case(spread(5, 2, offset=1e3)).counts_as("stability"),
        case(spread(5, 4, offset=1e7)).counts_as("stability"),
        fixed(np.full((3, 2), 2.0), "with constant features", "extreme"),
        case(spread(4, 2)).with_parameters(gamma=fixed([0.0, 0.7])).counts_as("stability"),
        *realistic(
            case(mixed(1030, 2), evaluation(mixed(1030, 2))),
            case(mixed(6, 1030), evaluation(mixed(1, 1030))),
            case(huge(6, 2), evaluation(huge(3, 2))).with_parameters(gamma=huge(2)),
            long_run(spread(4, 2), 1030),
        ),
    ],
    points={
        "forward": 0.5,
        "input gradient": 0.75,
        "parameter gradients": 0.25,
        "state": 0.75,
        "stability": 0.25,
    },
)

one_hot_task = FunctionTask(
    one_hot,
    oracle=lambda labels, num_classes: functional.one_hot(labels.long(), num_classes),
    cases=[
        case(fixed([1]), 2),
        case(fixed([1, 2, 0], "with every class"), 3),
        case(fixed([2, 0, 2], "without the last class"), 4),
        case(fixed([0, 0]), 1),
        case(custom(lambda random: random.permutation(np.arange(9) % 5).astype(np.uint8)), 5),
        case(fixed([0, -1], "holding -1"), 3).raises(ValueError),
        case(fixed([3, 0], "holding 3"), 3).raises(ValueError),
        case(fixed([1, 7, 2], "holding 7"), 3).raises(ValueError),
        *realistic(
            case(integers(1030, high=4), 4),
            case(fixed([1029, 0, 300]), 1030),
            case(fixed([7, 600, 1029]), 1030),
            case(fixed([0] * 1029 + [3], "ending in 3"), 3).raises(ValueError),
            case(custom(lambda random: random.integers(5, size=70, dtype=np.uint8), "of uint8"), 5),
        ),
    ],
    points={"result": 0.25, "errors": 0.25},
)


def standard_scores(x: Tensor, x_train: Tensor) -> Tensor:
    std, mean = torch.std_mean(x_train.double(), dim=0, correction=0)
    return (x - mean) / std.masked_fill(x_train.amax(0) == x_train.amin(0), 1)


def with_constant(value: float) -> Values:
    def draw(random: Generator) -> Array:
        return np.insert(spread(3, 2).draw(random), 1, value, axis=1)

    return custom(draw, f"with a feature that is always {value:g}")


def one_exception(samples: int) -> Values:
    """Feature i is the same in all samples but sample i, so no sample can be left unread."""

    def draw(random: Generator) -> Array:
        return mixed(samples).draw(random) + np.diag(mixed(samples, low=3, high=6).draw(random))

    return custom(draw, "with features that differ in one sample only")


def pixels(*shape: int) -> Values:
    """Bytes, in which a careless difference or square wraps around."""

    def draw(random: Generator) -> Array:
        ranks = random.random(shape).argsort(axis=0)
        return (50 * ranks + integers(*shape, high=50).draw(random)).astype(np.uint8)

    return custom(draw, "of pixels")


standardize_task = FunctionTask(
    standardize,
    oracle=standard_scores,
    cases=[
        case(mixed(2, 1), spread(3, 1)),
        case(mixed(1, 3), spread(4, 3)),
        case(mixed(3, 3), spread(3, 3, scale=5)),
        case(mixed(3, 2, 4, 5), spread(6, 2, 4, 5)),
        case(pixels(3, 2, 4), pixels(5, 2, 4)),
        case(normal(2, 3, offset=1e3), spread(4, 3, offset=1e3)),
        case(mixed(2, 3), spread(5, 3, scale=0.01)),
        case(normal(2, 4, offset=1e7), spread(5, 4, offset=1e7)).counts_as("stability"),
        case(mixed(2, 3), with_constant(2)).counts_as("constant features"),
        case(mixed(2, 3), with_constant(0.1)).counts_as("constant features"),
        case(mixed(2, 3), fixed([[1.0, 0.0, -2.0]])).counts_as("constant features"),
        case(mixed(2, 3), spread(5, 3, scale=1e-4)).counts_as("constant features"),
        case(mixed(2, 4), one_exception(4)).counts_as("constant features"),
        *realistic(
            case(mixed(1030, 2), mixed(5200, 2)),
            case(mixed(2, 1030), mixed(6, 1030)),
            *[case(huge(2, 3, size=1e12), huge(6, 3))] * 2,
            case(
                mixed(2, 2), fixed(np.full((1030, 2), [0.7, 100.1]), "with constant features")
            ).counts_as("constant features"),
        ),
    ],
    points={"result": 0.6, "constant features": 0.25, "stability": 0.15},
)

batches_task = BatchesTask(
    batches,
    oracle=lambda count, size: [len(part) for part in BatchSampler(range(count), size, False)],
    cases=[
        case((4, 2), (4,), batch_size=2, shuffle=False),
        case((4, 2), (4,), batch_size=3, shuffle=False),
        case((3, 3), (3, 3), batch_size=1, shuffle=False),
        case((3,), (3, 2), batch_size=8, shuffle=False),
        case((23, 2, 1, 3), (23, 4), batch_size=5, shuffle=False),
        case((4, 2), (4,), batch_size=2),
        case((4,), (4, 1), batch_size=4, shuffle=True),
        case((43, 2, 3), (43, 2), batch_size=10, shuffle=True),
        *realistic(
            case((2100,), (2100,), batch_size=2, shuffle=False),
            case((2100,), (2100,), batch_size=1030, shuffle=True),
            case((5, 260), (5,), batch_size=2, shuffle=False),
        ),
    ],
    points={"sizes": 0.5, "order": 0.25, "shuffling": 0.5},
)


def fans(shape: Shape) -> tuple[int, int]:
    # torch keeps dense weights as (out, in).
    return init._calculate_fan_in_and_fan_out(
        torch.empty(shape[::-1] if len(shape) == 2 else shape)
    )


def he(shape: Shape) -> float:
    return init.calculate_gain("relu") ** 2 / fans(shape)[0]


def glorot(shape: Shape) -> float:
    return 2 / sum(fans(shape))


def confusions(variance: Callable[[Shape], float]) -> Callable[[Shape], list[float]]:
    """The mean squares that the known mistakes give, in place of this variance."""

    def rivals(shape: Shape) -> list[float]:
        right, window = variance(shape), math.prod(shape[2:])
        factors = (right, window, 1 / 6, 1 / 3, 1 / 2, 3)
        return [*(right * factor for factor in factors), *(2 / fan for fan in fans(shape))]

    return rivals


LARGE_WEIGHTS = [(2100, 6), (6, 2100), (70, 66, 3, 3)]

initializers = [
    SamplesTask(
        reference,
        family="normal" if reference in (he_normal, glorot_normal) else "uniform",
        oracle=variance,
        rivals=confusions(variance),
        cases=[(5, 7), (60, 16), (14, 4, 2, 5), *realistic(*map(case, LARGE_WEIGHTS))],
        points=0.25,
    )
    for reference, variance in [
        (he_normal, he),
        (he_uniform, he),
        (glorot_normal, glorot),
        (glorot_uniform, glorot),
    ]
]


@cache
def rates_of(scheduler: Any, count: int, lr: float, **arguments: Any) -> list[float]:
    """The first rates that one of torch's schedulers sets."""
    optimizer = torch.optim.SGD([torch.zeros(1)], lr)
    schedule, rates = scheduler(optimizer, **arguments), []
    for _ in range(count):
        rates.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        schedule.step()
    return rates


# Most cases fix their rates, so that a student can read them in the feedback and try them out.
LOW, HIGH = uniform(low=0.01, high=0.05), uniform(low=0.2, high=0.9)
LATE_STEPS = [1100, 2300, 5200, 10_300]

exponential_decay = ScheduleTask(
    ExponentialDecay,
    oracle=lambda count, lr, half_life: rates_of(
        lr_scheduler.ExponentialLR, count, lr, gamma=math.exp(-math.log(2) / half_life)
    ),
    cases=[
        case(range(5), lr=0.8, half_life=2),
        case(range(4), lr=0.1, half_life=0.8),
        case([30, 7, 7, 0, 55], lr=HIGH, half_life=12.5),
        *realistic(
            case(range(1030), lr=0.8, half_life=300),
            case(LATE_STEPS, lr=5e3, half_life=2000),
            case([70, 75], lr=0.8, half_life=2),
        ),
    ],
    points=0.5,
)


def cycle_starts(count: int, period: int, growth: int) -> list[int]:
    return [0, *accumulate(period * growth**cycle for cycle in range(count))]


def warm_restarts(
    count: int,
    min_lr: float,
    max_lr: float,
    period: int,
    growth: int,
    decay: float,
    cycles: int | None,
) -> list[float]:
    scheduler = lr_scheduler.CosineAnnealingWarmRestarts
    rates = np.array(rates_of(scheduler, count, max_lr, T_0=period, T_mult=growth, eta_min=min_lr))
    # torch has no decay and no last cycle. Each of its cycles shows as a return to the peak.
    cycle = np.cumsum(np.isclose(rates, max_lr, rtol=1e-12, atol=0)) - 1
    return list(min_lr + (rates - min_lr) * decay**cycle * (cycle < (cycles or count)))


def restarts(count: int, period: int, growth: int, cycles: int | None) -> dict[int, int]:
    starts = cycle_starts(count, period, growth)[:cycles]
    return {step: cycle for cycle, step in enumerate(starts) if cycle > 0}


sgdr = ScheduleTask(
    SGDR,
    oracle=warm_restarts,
    callback="on_restart",
    calls=restarts,
    cases=[
        case(range(4), min_lr=0.0, max_lr=0.8, period=4),
        case(range(8), min_lr=0.1, max_lr=0.8, period=3),
        case(range(16), min_lr=0.1, max_lr=0.8, period=2, growth=2),
        case(range(15), min_lr=0.1, max_lr=0.8, period=1, growth=3, decay=0.6),
        case(range(10), min_lr=0.1, max_lr=0.8, period=2, growth=1, decay=0.8, cycles=3),
        case(range(8), min_lr=0.1, max_lr=0.8, period=3, growth=2, decay=1.0, cycles=1),
        # Step 121 starts a cycle, which a logarithm to base 3 misses by a rounding error.
        case([121, 5, 5, 120, 0, 40], min_lr=LOW, max_lr=HIGH, period=1, growth=3, decay=0.9),
        case(range(8), min_lr=0.1, max_lr=0.8, period=3, on_restart=True),
        case(range(17), min_lr=0.1, max_lr=0.8, period=2, growth=2, cycles=3, on_restart=True),
        case(range(4), min_lr=0.1, max_lr=0.8, period=1, on_restart=True),
        case([3, 3, 7, 6, 0, 3], min_lr=0.1, max_lr=0.8, period=3, on_restart=True),
        *realistic(
            case(range(1030), min_lr=0.1, max_lr=0.8, period=4, decay=0.995, on_restart=True),
            case(LATE_STEPS, min_lr=0.1, max_lr=5e3, period=10, growth=2),
        ),
    ],
    points={"rates": 1.25, "callback": 0.5},
)


def cyclical(reference: type, bend: Callable[[Tensor], Tensor]) -> ScheduleTask:
    def oracle(count: int, min_lr: float, max_lr: float, half_period: int) -> list[float]:
        triangle = rates_of(
            lr_scheduler.CyclicLR,
            count,
            0.0,
            base_lr=0.0,
            max_lr=1.0,
            step_size_up=half_period,
            cycle_momentum=False,
        )
        return (min_lr + (max_lr - min_lr) * bend(torch.tensor(triangle))).tolist()

    cases = [
        case(range(7), min_lr=0.0, max_lr=0.8, half_period=3),
        case(range(22), min_lr=0.1, max_lr=0.8, half_period=5),
        case(range(5), min_lr=0.1, max_lr=0.8, half_period=1),
        case([61, 3, 3, 0, 110], min_lr=LOW, max_lr=HIGH, half_period=8),
        *realistic(
            case(range(1030), min_lr=0.1, max_lr=0.8, half_period=4),
            case(LATE_STEPS, min_lr=0.1, max_lr=5e3, half_period=2000),
            case(range(8), min_lr=1e-7, max_lr=1e-6, half_period=7),
        ),
    ]
    return ScheduleTask(reference, oracle=oracle, cases=cases, points=0.5)


assignment = Assignment(
    [
        batch_norm_task,
        one_hot_task,
        standardize_task,
        batches_task,
        *initializers,
        exponential_decay,
        sgdr,
        cyclical(TriangularCLR, lambda t: t),
        cyclical(SineCLR, lambda t: torch.sin(torch.pi * t / 2)),
        cyclical(WaveCLR, lambda t: (1 - torch.cos(torch.pi * t)) / 2),
    ],
    order=6,
)
