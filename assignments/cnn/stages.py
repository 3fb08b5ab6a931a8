"""The stages of `cnn`: batch normalization's graph for one channel, forward and backward."""

import torch
from torch import Tensor

from interface import eps
from layerlab.authoring import FunctionTask, case, mixed, normal
from solution.cnn import batch_norm_graph, batch_norm_graph_backward

CHANNELS = [(3, 1.0), (8, 0.1), (200, 30.0)]  # How many values, and their spread.


def graph(x: Tensor) -> tuple[Tensor, ...]:
    mean = x.mean()
    centered = x - mean
    variance = centered.square().mean()
    std = (variance + eps).sqrt()
    return mean, centered, variance, std, centered / std


def graph_backward(x: Tensor, grad_normalized: Tensor) -> tuple[Tensor, ...]:
    x = x.clone().requires_grad_()
    mean, centered, variance, std, normalized = graph(x)
    return torch.autograd.grad(normalized, (std, variance, centered, mean, x), grad_normalized)


stages = [
    FunctionTask(
        batch_norm_graph,
        oracle=graph,
        results=("mean", "centered", "variance", "std", "normalized"),
        cases=[case(normal(m, scale=scale, offset=2)) for m, scale in CHANNELS],
    ),
    FunctionTask(
        batch_norm_graph_backward,
        oracle=graph_backward,
        results=[f"gradient of {name}" for name in ("std", "variance", "centered", "mean", "x")],
        cases=[case(normal(m, scale=scale, offset=2), mixed(m)) for m, scale in CHANNELS],
        needs=["batch_norm_graph"],
    ),
]
