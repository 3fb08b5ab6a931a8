"""The tasks of `autograd`, with their oracles."""

from collections.abc import Callable
from itertools import permutations
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch.nn import functional

from interface import Array
from layerlab.authoring import (
    Assignment,
    DropoutOperationTask,
    Images,
    OperationTask,
    TapeTask,
    TapeTrainingTask,
    Values,
    case,
    constant,
    custom,
    extremes,
    fixed,
    huge,
    in_float32,
    mixed,
    normal,
    realistic,
    rows_apart,
    uniform,
    with_zeros,
)
from solution import autograd


def product(a: Any, b: Any) -> Any:
    """y = a * b"""
    return a * b


def total(a: Any, b: Any) -> Any:
    """y = a + b"""
    return a + b


def dot(a: Any, b: Any, c: Any) -> Any:
    """y = (a + b) @ c, and backward() without a gradient"""
    return (a + b) @ c


def switched_off(a: Any, b: Any, c: Any) -> Any:
    """y = a * b * c"""
    return a * b * c


def doubled(x: Any) -> Any:
    """y = x + x"""
    return x + x


def with_constants(w: Any, c: Any, d: Any) -> Any:
    """y = c * d + c * w, where c and d are constants"""
    return c * d + c * w


def short_path_first(a: Any, b: Any, c: Any, d: Any) -> Any:
    """h = a * b, y = h + h * c * d"""
    h = a * b
    return h + h * c * d


def long_path_first(a: Any, b: Any, c: Any, d: Any) -> Any:
    """h = a * b, y = h * c * d + h"""
    h = a * b
    return h * c * d + h


def shared_gradient(a: Any, b: Any, c: Any) -> Any:
    """u = a * c, v = b * c, y = (u * v + (u + v) + u * v) * c"""
    u, v = a * c, b * c
    return (u * v + (u + v) + u * v) * c


def doubled_last(a: Any, b: Any, c: Any) -> Any:
    """h = a * b, y = h * c + (h + h)"""
    h = a * b
    return h * c + (h + h)


def squared_first(a: Any, b: Any, c: Any) -> Any:
    """h = a * b, y = h * h + h * c * c"""
    h = a * b
    return h * h + h * c * c


def tangle(seed: int) -> Callable[..., Any]:
    """Few enough paths for a solution that follows each, which is to lose only "one visit"."""

    def program(a: Any, b: Any, c: Any) -> Any:
        """a random graph that uses results several times, also as both operands"""
        random = np.random.default_rng(seed)
        nodes, unused = [a * b], {0}
        for _ in range(10):
            first, second = random.integers(len(nodes), size=2)
            operation = random.choice(["add", "double", "times b", "times c"])
            if operation != "add":
                second = first
            u, v = nodes[first], nodes[second]
            unused = unused - {first, second} | {len(nodes)}
            nodes.append(
                u * b if operation == "times b" else c * u if operation == "times c" else u + v
            )
        y, *others = (nodes[index] for index in random.permutation(sorted(unused)))
        for other in others:
            y = y + other if random.integers(2) else other + y
        return y

    return program


def twice(a: Any, b: Any, c: Any) -> Any:
    """y = (a + b) * c, and backward twice"""
    y = (a + b) * c
    return y, y


def two_outputs(a: Any, b: Any, c: Any) -> Any:
    """h = a * b, and backward from h + c, then from h * a, then from h"""
    h = a * b
    return h + c, h * a, h


def leaf_itself(x: Any) -> Any:
    """backward twice on the leaf itself"""
    return x, x


def many_paths(x: Any) -> Any:
    """x = x + x, 10 times"""
    for _ in range(10):
        x = x + x
    return x


def long_chain(x: Any, w: Any) -> Any:
    """x = x + w, 5,000 times"""
    for _ in range(5000):
        x = x + w
    return x


def many_passes(a: Any, b: Any) -> Any:
    """y = a * b, and backward 35 times"""
    return (a * b,) * 35


def leaves(names: str, *shape: int) -> dict[str, Values]:
    return dict.fromkeys(names, mixed(*shape))


# Shares of one sign and much the same size can neither cancel nor hide one another.
near_one = uniform(2, low=0.7, high=1.4)
single = in_float32(mixed(3))
zeros = fixed(np.zeros(2), "all zero", "zeros")
# A gradient that is a single number is otherwise always positive.
NEGATIVE = uniform(low=-2.5, high=-0.2)

tensor = TapeTask(
    autograd.Tensor,
    cases=[
        case(product, **leaves("ab", 2)),
        case(dot, **leaves("abc", 3)),
        case(doubled, x=mixed(2, 3)),
        case(with_constants, w=mixed(3), c=constant(mixed(3)), d=constant(mixed(3))),
        case(short_path_first, **leaves("abcd")),
        case(long_path_first, **leaves("abcd", 3)),
        case(shared_gradient, **leaves("abc", 3)),
        case(doubled_last, **leaves("abc", 2)),
        case(squared_first, **leaves("abc", 2)),
        *[case(tangle(seed), a=near_one, b=near_one, c=near_one) for seed in range(3)],
        *[case(tangle(seed), a=near_one, b=near_one, c=constant(near_one)) for seed in range(3, 6)],
        case(twice, **leaves("abc", 3)),
        case(two_outputs, **leaves("abc", 2, 2)),
        case(leaf_itself, x=mixed(3)).counts_as("accumulation"),
        case(product, **leaves("ab", 2)).counts_as("one visit"),
        case(long_path_first, **leaves("abcd", 2)).counts_as("one visit"),
        case(many_paths, x=mixed(2)).counts_as("one visit"),
        case(long_chain, **leaves("xw", 2)).counts_as("depth"),
        case(long_path_first, **leaves("abcd", 8)).within(tolerance=1e-12).counts_as("precision"),
        case(total, **leaves("ab", 2)).counts_as("precision"),
        case(product, a=single, b=single).counts_as("precision"),
        case(product, a=single, b=mixed(3)).counts_as("precision"),
        case(switched_off, **leaves("ab", 2), c=zeros).counts_as("precision"),
        *realistic(
            case(long_path_first, **leaves("abcd", 1030, 1)),
            case(product, **leaves("ab", 1, 1030)),
            case(long_path_first, **dict.fromkeys("abcd", huge(3, size=1e4))).with_gradients(1e6),
            case(many_passes, **leaves("ab", 2)).counts_as("accumulation"),
            case(twice, a=single, b=single, c=mixed(3)).counts_as("precision"),
            case(squared_first, **leaves("abc", 2)),
        ),
    ],
    points={
        "gradients": 1,
        "accumulation": 0.5,
        "one visit": 0.5,
        "depth": 0.25,
        "precision": 0.25,
    },
)

add = OperationTask(
    autograd.add,
    oracle=torch.add,
    operands=2,
    cases=[
        case(mixed(*a), mixed(*b))
        for a, b in [
            ((2,), (2,)),
            ((2, 3), (2, 3)),
            ((2, 3), (3,)),
            ((3, 3), (3,)),
            ((3,), (2, 3)),
            ((2, 3), (2, 1)),
            ((1, 3), (3, 3)),
            ((2, 1), (2, 1)),
            ((2, 3), (1,)),
            ((1, 3), (3,)),
            ((2, 1), (3,)),
            ((3, 1), (1, 3)),
            ((2,), (2, 1)),
            ((), ()),
            ((), (2, 3)),
            ((2, 3, 4), (4,)),
            ((3, 1, 1), (2, 3, 4, 5)),
            ((2, 1, 2), (1, 2, 1)),
        ]
    ]
    + realistic(
        case(mixed(1030, 2), mixed(2)),
        case(mixed(2, 1), mixed(2, 1030)),
        case(huge(2, 3), huge(3)).with_gradients(1e6),
        case(mixed(2, 1, 2, 3), mixed(3)),
        case(mixed(), mixed(2, 1, 2, 2)),
    ),
    points={"forward": 0.1, "gradient": 0.9},
)

matmul = OperationTask(
    autograd.matmul,
    oracle=torch.matmul,
    operands=2,
    cases=[
        case(mixed(*a), mixed(*b))
        for a, b in [
            ((2, 2), (2, 2)),
            ((2, 3), (3, 4)),
            ((1, 3), (3, 1)),
            ((3, 1), (1, 2)),
            ((2,), (2, 2)),
            ((3,), (3, 4)),
            ((3, 3), (3,)),
            ((2, 3), (3,)),
            ((3,), (3,)),
        ]
    ]
    + [case(mixed(2), mixed(2)).with_upstream(NEGATIVE)]
    + [
        case(mixed(*a), mixed(*b)).counts_as("stacks")
        for a, b in [
            ((2, 2, 2), (2, 2, 2)),
            ((5, 2, 3), (3, 4)),
            ((2, 3), (5, 3, 4)),
            ((3,), (2, 3, 4)),
            ((2, 4, 3), (3,)),
            ((2, 1, 2, 3), (4, 3, 1)),
        ]
    ]
    + realistic(
        case(mixed(1030, 2), mixed(2, 2)),
        case(mixed(2, 1030), mixed(1030, 2)),
        case(mixed(2, 2), mixed(2, 1030)),
        case(mixed(260, 2, 2), mixed(2, 2)).counts_as("stacks"),
        case(huge(2, 3), huge(3, 2)).with_gradients(1e6),
        *[case(mixed(*a), mixed(*b)) for a, b in [((1,), (1, 3)), ((2, 1), (1,)), ((1,), (1,))]],
        *[
            case(mixed(*a, 2, 1), mixed(*b, 1, 2)).counts_as("stacks")
            for a, b in permutations([(1,), (3,), (2, 3), (2, 1)], 2)
        ],
    ),
    points={"forward": 0.1, "gradient": 0.65, "stacks": 0.25},
)

ANY_SHAPE = [mixed(4), mixed(2, 3), mixed(3, 3), mixed(), mixed(2, 1, 3, 2)]
LARGE = [mixed(1030, 2), mixed(2, 2100)]
SQUASHED = [
    *ANY_SHAPE,
    with_zeros(2, 3),
    mixed(2, 4, low=3, high=9),
    extremes(2, 3),
    extremes(2, 3, size=100),
    *realistic(*LARGE, case(mixed(2, 3)).with_gradients(1e6)),
]

relu = OperationTask(
    autograd.relu,
    oracle=torch.relu,
    kinks=True,
    cases=[
        *ANY_SHAPE,
        mixed(8, 8),
        with_zeros(3, 4),
        normal(2, 4, scale=1e-9),
        extremes(2, 3),
        *realistic(*LARGE, case(huge(2, 3)).with_gradients(1e6)),
    ],
    points={"forward": 0.2, "gradient": 0.3},
)

sigmoid = OperationTask(
    autograd.sigmoid,
    oracle=torch.sigmoid,
    cases=SQUASHED,
    points={"forward": 0.15, "gradient": 0.25, "stability": 0.1},
)

tanh = OperationTask(
    autograd.tanh,
    oracle=torch.tanh,
    cases=SQUASHED,
    points={"forward": 0.15, "gradient": 0.25, "stability": 0.1},
)

dropout = DropoutOperationTask(
    autograd.dropout,
    rate="p",
    inverted=True,
    cases=[
        case(mixed(12, 20), p=0.25),
        case(mixed(4, 3, 5, 6), p=0.7),
        case(mixed(300), p=0.4),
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
    points={"forward": 0.25, "input gradient": 0.25, "evaluation": 0.15, "stability": 0.1},
)


def labels(samples: int, classes: int) -> Values:
    """As many different classes as the samples allow, the last among them."""
    return custom(lambda random: random.permutation(classes - 1 - np.arange(samples) % classes))


def confidently_wrong(gap: float) -> Values:
    def draw(random: Generator) -> tuple[Array, Array]:
        truth = random.permutation(3)[:2]
        return random.normal(size=(2, 3)) - gap * np.eye(3)[truth], truth

    return custom(draw, f"whose logits are {gap:g} below the others", "extreme")


def opposed(random: Generator) -> tuple[Array, Array]:
    truth = random.permutation(3)[:2]
    return random.normal(size=(2, 3)) + 990 * (1 - 2 * np.eye(3)[truth]), truth


cross_entropy = OperationTask(
    autograd.softmax_cross_entropy,
    oracle=lambda logits, labels: functional.cross_entropy(logits, labels),
    cases=[
        case(mixed(1, 3), labels(1, 3)),
        case(mixed(2, 4), labels(2, 4)),
        case(mixed(3, 3), labels(3, 3)),
        case(mixed(5, 2), labels(5, 2)),
        case(mixed(2, 3), labels(2, 3)).with_upstream(NEGATIVE),
        case(fixed(np.zeros((2, 3)), "all zero", "ties"), labels(2, 3)),
        case(normal(2, 3, offset=990), labels(2, 3)),
        case(rows_apart(3, 4, by=990), labels(3, 4)),
        confidently_wrong(100),
        confidently_wrong(990),
        *realistic(
            case(mixed(1030, 3), labels(1030, 3)),
            case(mixed(2, 1030), labels(2, 1030)),
            case(mixed(2, 3), labels(2, 3)).with_gradients(1e6),
            custom(opposed, "whose logits are 1980 below the others", "extreme"),
            case(mixed(2, 3), labels(2, 3)).with_gradients(0),
        ),
    ],
    points={"forward": 0.35, "gradient": 0.5, "stability": 0.4},
)


def partly_on_target(random: Generator) -> tuple[Array, Array]:
    target = mixed(2, 3).draw(random)
    return target + with_zeros(2, 3).draw(random), target


DISTANCES = [
    case(mixed(3), mixed(3)),
    case(mixed(1, 2), mixed(1, 2)),
    case(mixed(3, 1), mixed(3, 1), rate=2.5),
    case(mixed(3, 3), mixed(3, 3), rate=0.3),
    case(mixed(2, 3, 4), 0.0, rate=0.01),
    case(mixed(2, 3), -0.7),
    case(mixed(3), mixed(3)).with_upstream(NEGATIVE),
    case(custom(partly_on_target, "partly equal to x", "zeros"), rate=0.5),
    *realistic(
        *[case(family, family) for family in LARGE],
        case(huge(2, 3), huge(2, 3)).with_gradients(1e6),
        case(mixed(), 0.5),
        case(mixed(3), mixed(3), rate=0.0),
    ),
]

l1_loss = OperationTask(
    autograd.l1_loss,
    oracle=lambda x, target, rate: rate * functional.l1_loss(x, target + torch.zeros_like(x)),
    kinks=True,
    cases=DISTANCES,
    points={"forward": 0.2, "gradient": 0.3},
)

l2_loss = OperationTask(
    autograd.l2_loss,
    oracle=lambda x, target, rate: rate * functional.mse_loss(x, target + torch.zeros_like(x)),
    cases=DISTANCES,
    points={"forward": 0.2, "gradient": 0.3},
)

training = TapeTrainingTask(
    autograd.train_autograd_model,
    data=Images("mnist", flat=True),
    bar=0.90,
    tensor="Tensor",
    points=1,
    needs=["Tensor", "add", "matmul", "relu", "dropout", "softmax_cross_entropy"],
)

assignment = Assignment(
    [tensor, add, matmul, relu, sigmoid, tanh, dropout, cross_entropy, l1_loss, l2_loss, training],
    order=9,
)
