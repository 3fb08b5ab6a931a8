"""The tasks of `encoders`, with their oracles."""

import torch
from encoder_checks.rules import same_subspace
from solution.encoders import GRUCell, beam_search, contrastive_loss, principal_directions
from torch import Tensor

from layerlab.authoring import Assignment, FunctionTask, MultiLayerTask, case, mixed, normal

gru_cell = MultiLayerTask(
    GRUCell,
    oracle=lambda x, h, W, U: torch.gru_cell(x, h, W.T, U.T),
    cases=[
        case(mixed(1, 2), mixed(1, 3)),
        case(mixed(3, 3), mixed(3, 3)),
        case(normal(70, 5, scale=0.5), normal(70, 4, scale=0.5)),
    ],
    points={"forward": 1, "x gradient": 0.5, "h gradient": 0.5, "parameter gradients": 1},
)


def search(scores: Tensor, start: int, end: int, width: int, steps: int) -> list[object]:
    """A finished beam goes on repeating `end` at no cost, which is cut off afterwards."""
    table, size = scores.log_softmax(1), len(scores)
    table[end] = torch.eye(size)[end].log()
    paths, totals = torch.tensor([[start]]), torch.zeros(1)
    for _ in range(steps):
        options = (totals[:, None] + table[paths[:, -1]]).ravel()
        totals, best = options.topk(min(width, int(options.isfinite().sum())))
        paths = torch.column_stack([paths[best // size], best % size])
    cut = [path[: path.index(end) + 1] if end in path else path for path in paths.tolist()]
    return list(zip(cut, totals.tolist(), strict=True))


# Longer searches reach the same total along two paths, and then either order would be right.
beams = FunctionTask(
    beam_search,
    oracle=search,
    cases=[
        case(normal(3, 3), start=0, end=2, width=1, steps=1),
        case(normal(3, 3), start=0, end=2, width=9, steps=2),
        case(normal(6, 6), start=4, end=1, width=3, steps=2),
        case(normal(40, 40), start=0, end=7, width=1, steps=70),
    ],
    points=2,
)


def info_nce(queries: Tensor, keys: Tensor, temperature: float) -> tuple[Tensor, ...]:
    scores = queries.requires_grad_() @ keys.requires_grad_().T / temperature
    loss = torch.nn.functional.cross_entropy(scores, torch.arange(len(scores)))
    return loss, *torch.autograd.grad(loss, [queries, keys])


contrastive = FunctionTask(
    contrastive_loss,
    oracle=info_nce,
    results=["loss", "query gradient", "key gradient"],
    cases=[
        case(mixed(2, 3), mixed(2, 3), temperature=1.0),
        case(mixed(3, 3), mixed(3, 3), temperature=0.5),
        case(normal(70, 6), normal(70, 6), temperature=0.07),
    ],
    points={"loss": 1, "query gradient": 1, "key gradient": 1},
)

directions = FunctionTask(
    principal_directions,
    oracle=lambda codes, count: torch.linalg.svd(codes - codes.mean(0)).Vh[:count].T,
    checker=same_subspace,
    cases=[case(normal(5, 2), count=1), case(normal(80, 6, offset=3), count=3)],
    points=2,
)

assignment = Assignment([gru_cell, beams, contrastive, directions])
