"""A synthetic right solution to torch_functions, written from the handout alone."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Pair = tuple[int, int]


def as_pair(name: str, value: int | Pair, least: int) -> Pair:
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2 or not all(isinstance(size, int) and size >= least for size in pair):
        raise ValueError(f"{name} must be one or two integers of at least {least}, not {value}.")
    return pair[0], pair[1]


def output_size(inputs: Tensor, kernel_size: Pair, stride: Pair, padding: Pair) -> Pair:
    if inputs.ndim != 4:
        raise ValueError(f"Images must have shape (n, c, h, w), not {tuple(inputs.shape)}.")
    height, width = inputs.shape[2] + 2 * padding[0], inputs.shape[3] + 2 * padding[1]
    if kernel_size[0] > height or kernel_size[1] > width:
        raise ValueError(
            f"The kernel {kernel_size} is larger than the padded image {(height, width)}."
        )
    return (height - kernel_size[0]) // stride[0] + 1, (width - kernel_size[1]) // stride[1] + 1


def check_bias(bias: Tensor | None, weight: Tensor) -> None:
    if bias is not None and bias.shape != weight.shape[:1]:
        raise ValueError(f"The bias must have shape ({len(weight)},), not {tuple(bias.shape)}.")


def initial_parameters(shape: tuple[int, ...], bias: bool) -> tuple[Tensor, Tensor | None]:
    if min(shape) < 1:
        raise ValueError(f"Every size of a weight must be at least 1, not {shape}.")
    bound = 1 / math.sqrt(math.prod(shape[1:]))
    weight = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
    return weight, nn.Parameter(torch.empty(shape[0]).uniform_(-bound, bound)) if bias else None


class LinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if weight.ndim != 2 or inputs.shape[-1:] != weight.shape[1:]:
            raise ValueError(
                f"Inputs {tuple(inputs.shape)} do not fit a weight {tuple(weight.shape)}."
            )
        check_bias(bias, weight)
        ctx.save_for_backward(inputs, weight, bias)
        y = torch.einsum("...i,oi->...o", inputs, weight)
        return y if bias is None else y + bias

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        x, W, b = ctx.saved_tensors
        dx = dW = db = None
        if ctx.needs_input_grad[0]:
            dx = torch.einsum("...o,oi->...i", grad_outputs, W)
        if ctx.needs_input_grad[1]:
            dW = torch.einsum("...o,...i->oi", grad_outputs, x)
        if b is not None:
            db = grad_outputs.reshape(-1, len(b)).sum(dim=0)
        return dx, dW, db


class Linear(nn.Module):
    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.weight, self.bias = initial_parameters((out_features, in_features), bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return LinearFunction.apply(inputs, self.weight, self.bias)


class Conv2dFunction(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None, stride: Pair, padding: Pair
    ) -> Tensor:
        if weight.ndim != 4 or inputs.shape[1:2] != weight.shape[1:2]:
            raise ValueError(
                f"Images {tuple(inputs.shape)} do not fit a weight {tuple(weight.shape)}."
            )
        check_bias(bias, weight)
        kernel_size = (weight.shape[2], weight.shape[3])
        out_height, out_width = output_size(inputs, kernel_size, stride, padding)
        ctx.stride, ctx.padding = stride, padding
        xp = F.pad(inputs, [padding[1]] * 2 + [padding[0]] * 2)
        tiles = xp.unfold(2, kernel_size[0], stride[0]).unfold(3, kernel_size[1], stride[1])
        ctx.save_for_backward(tiles, weight)
        ctx.big = xp.shape
        y = torch.einsum("ncijuv,ocuv->noij", tiles, weight)
        if bias is not None:
            y = y + bias[:, None, None]
        return y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        tiles, weight = ctx.saved_tensors
        (sy, sx), (py, px) = ctx.stride, ctx.padding
        rows, cols = grad_outputs.shape[-2:]
        d_weight = torch.einsum("noij,ncijuv->ocuv", grad_outputs, tiles)
        d_bias = grad_outputs.sum((0, 2, 3)) if ctx.needs_input_grad[2] else None
        d_big = grad_outputs.new_zeros(ctx.big)
        for u in range(weight.shape[2]):
            for v in range(weight.shape[3]):
                bit = torch.einsum("noij,oc->ncij", grad_outputs, weight[:, :, u, v])
                d_big[:, :, u:u + rows * sy:sy, v:v + cols * sx:sx] += bit
        d_x = d_big[:, :, py:ctx.big[2] - py, px:ctx.big[3] - px]
        return d_x, d_weight, d_bias, None, None


class Conv2d(nn.Module):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: int | Pair,
        stride: int | Pair = 1,
        padding: int | Pair = 0,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        self.stride = as_pair("stride", stride, least=1)
        self.padding = as_pair("padding", padding, least=0)
        shape = (out_channels, in_channels, *as_pair("kernel_size", kernel_size, least=1))
        self.weight, self.bias = initial_parameters(shape, bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return Conv2dFunction.apply(inputs, self.weight, self.bias, self.stride, self.padding)


class MaxPool2dFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, kernel_size: Pair, stride: Pair, padding: Pair) -> Tensor:
        if 2 * padding[0] > kernel_size[0] or 2 * padding[1] > kernel_size[1]:
            raise ValueError(f"The padding {padding} is more than half the kernel {kernel_size}.")
        out_height, out_width = output_size(inputs, kernel_size, stride, padding)
        n, c, h, w = inputs.shape
        y = inputs.new_empty(n, c, out_height, out_width)
        source = torch.zeros(y.shape, dtype=torch.long)
        for i in range(out_height):
            for j in range(out_width):
                # clip the window to the image instead of padding
                r0 = i * stride[0] - padding[0]
                c0 = j * stride[1] - padding[1]
                r1, c1 = min(r0 + kernel_size[0], h), min(c0 + kernel_size[1], w)
                r0, c0 = max(r0, 0), max(c0, 0)
                best, k = inputs[:, :, r0:r1, c0:c1].flatten(2).max(-1)
                y[:, :, i, j] = best
                source[:, :, i, j] = (r0 + k // (c1 - c0)) * w + c0 + k % (c1 - c0)
        ctx.source, ctx.size = source, inputs.shape
        return y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        n, c, h, w = ctx.size
        flat = grad_outputs.new_zeros((n, c, h * w))
        flat = flat.scatter_add(2, ctx.source.flatten(2), grad_outputs.flatten(2))
        return flat.view(n, c, h, w), None, None, None


class MaxPool2d(nn.Module):
    def __init__(
        self, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
    ) -> None:
        super().__init__()
        self.kernel_size = as_pair("kernel_size", kernel_size, least=1)
        self.stride = self.kernel_size if stride is None else as_pair("stride", stride, least=1)
        self.padding = as_pair("padding", padding, least=0)

    def forward(self, inputs: Tensor) -> Tensor:
        return MaxPool2dFunction.apply(inputs, self.kernel_size, self.stride, self.padding)
