"""Wrong versions of MaxPool2dFunction."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from layerlab.authoring import mistake
from solution.torch_functions import MaxPool2dFunction, Pair


def windows_of(padded: Tensor, kernel_size: Pair, stride: Pair) -> Tensor:
    """A view (n, c, out_height, out_width, kh, kw)."""
    return padded.unfold(2, kernel_size[0], stride[0]).unfold(3, kernel_size[1], stride[1])


def pool(ctx: Any, inputs: Tensor, *geometry: Pair, fill: float = -math.inf) -> Tensor:
    """A right forward pass that keeps its windows."""
    ctx.kernel_size, ctx.stride, (top, left) = geometry
    ctx.margins = (left, left, top, top)
    ctx.padded = F.pad(inputs, ctx.margins, value=fill)
    ctx.windows = windows_of(ctx.padded, ctx.kernel_size, ctx.stride).flatten(4)
    return ctx.windows.amax(dim=4)


def winners(ctx: Any) -> Tensor:
    return F.one_hot(ctx.windows.argmax(dim=4), ctx.windows.shape[4])


def spread(ctx: Any, shares: Tensor, grad_outputs: Tensor, add: bool = True) -> tuple[Any, ...]:
    """Hand each window's gradient to its inputs, by `shares` (n, c, rows, columns, kh·kw)."""
    padded = torch.zeros_like(ctx.padded)
    windows = windows_of(padded, ctx.kernel_size, ctx.stride)
    parts = (shares * grad_outputs[..., None]).unflatten(4, ctx.kernel_size)
    for row in range(windows.shape[2]):
        for column in range(windows.shape[3]):
            window, part = windows[:, :, row, column], parts[:, :, row, column]
            window.copy_(window + part if add else torch.where(part != 0, part, window))
    return F.pad(padded, [-margin for margin in ctx.margins]), None, None, None


class KeepsWindows(MaxPool2dFunction):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, *geometry: Pair) -> Tensor:
        return pool(ctx, inputs, *geometry)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        return spread(ctx, winners(ctx), grad_outputs)


@mistake(
    MaxPool2dFunction,
    "padded-with-zeros",
    "You pad with zeros, so the padding wins a window of negative values.",
    hint="Which value loses against every number?",
)
class PaddedWithZeros(KeepsWindows):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, *geometry: Pair) -> Tensor:
        return pool(ctx, inputs, *geometry, fill=0)


@mistake(
    MaxPool2dFunction,
    "overlap-overwritten",
    "An input that wins several windows keeps only the last one's gradient.",
    hint="If one pixel is copied to two outputs, how much does their sum change with it?",
)
class OverlapOverwritten(KeepsWindows):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        return spread(ctx, winners(ctx), grad_outputs, add=False)


@mistake(
    MaxPool2dFunction,
    "every-tie-gets-all",
    "Every input that ties for a window's maximum gets the window's whole gradient.",
    hint="Raise all the tied inputs by 1. How much does the output rise?",
)
class EveryTieGetsAll(KeepsWindows):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        return spread(ctx, ctx.windows == ctx.windows.amax(dim=4, keepdim=True), grad_outputs)


@mistake(
    MaxPool2dFunction,
    "gradient-spread-evenly",
    "You spread each window's gradient evenly over it, as average pooling does.",
    hint="Does the output change when an input that lost changes a little?",
)
class GradientSpreadEvenly(KeepsWindows):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        return spread(ctx, torch.ones_like(ctx.windows) / ctx.windows.shape[4], grad_outputs)


@mistake(
    MaxPool2dFunction,
    "column-from-window-height",
    "The gradient lands as if the winner's column were found with the window's height, which only "
    "square windows hide.",
    hint="A window is flattened row by row. After how many elements does a new row begin?",
)
class ColumnFromWindowHeight(KeepsWindows):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        (height, width), index = ctx.kernel_size, ctx.windows.argmax(dim=4)
        place = index // width * width + (index % height).clamp(max=width - 1)
        return spread(ctx, F.one_hot(place, height * width), grad_outputs)


@mistake(
    MaxPool2dFunction,
    "column-for-width-two",
    "The gradient lands in the column that the winner would have if every window were two wide.",
    hint="In a 3 × 3 window, which column holds element number 2?",
)
class ColumnForWidthTwo(KeepsWindows):
    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Any, ...]:
        (height, width), index = ctx.kernel_size, ctx.windows.argmax(dim=4)
        place = index // width * width + index % min(2, width)
        return spread(ctx, F.one_hot(place, height * width), grad_outputs)


@mistake(
    MaxPool2dFunction,
    "float32-scratch",
    "Your output is float32 even for float64 inputs, which is too coarse for gradcheck.",
    hint="Which dtype does torch.zeros give when you name none?",
)
class Float32Scratch(KeepsWindows):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, *geometry: Pair) -> Tensor:
        outputs = pool(ctx, inputs, *geometry)
        return torch.zeros(outputs.shape).copy_(outputs)
