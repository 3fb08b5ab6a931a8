"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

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
        ctx.save_for_backward(inputs, weight)
        ctx.has_bias = bias is not None
        y = inputs @ weight.t()
        if ctx.has_bias:
            y = y + bias
        return y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        x, w = ctx.saved_tensors
        g2 = grad_outputs.reshape(-1, w.shape[0])
        x2 = x.reshape(-1, w.shape[1])
        gw = g2.t() @ x2
        gb = g2.sum(0) if ctx.has_bias else None
        return grad_outputs @ w, gw, gb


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
        geometry = dict(kernel_size=kernel_size, stride=stride, padding=padding)
        patches = F.unfold(inputs, **geometry)
        y = torch.einsum("ok,nkl->nol", weight.flatten(1), patches)
        y = y.reshape(len(inputs), len(weight), out_height, out_width)
        if bias is not None:
            y = y + bias.view(1, -1, 1, 1)
        ctx.save_for_backward(patches, weight)
        ctx.extra = (geometry, tuple(inputs.shape[2:]), bias is not None)
        return y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        patches, w = ctx.saved_tensors
        geometry, hw, with_bias = ctx.extra
        g = grad_outputs.flatten(2)
        gw = torch.einsum("nol,nkl->ok", g, patches).reshape(w.shape)
        gpatches = torch.einsum("ok,nol->nkl", w.flatten(1), g)
        gx = F.fold(gpatches, hw, **geometry)
        gb = g.sum(dim=(0, 2)) if with_bias else None
        return gx, gw, gb, None, None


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
        (kh, kw), (sh, sw), (ph, pw) = kernel_size, stride, padding
        xp = F.pad(inputs, (pw, pw, ph, ph), value=-math.inf)
        wins = xp.unfold(2, kh, sh).unfold(3, kw, sw).flatten(4)
        best, where = wins.max(dim=4)
        row = where // kw + sh * torch.arange(out_height)[:, None]
        col = where % kw + sw * torch.arange(out_width)
        ctx.save_for_backward(row * xp.shape[3] + col)
        ctx.dims = [*xp.shape, ph, pw]
        return best

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (spot,) = ctx.saved_tensors
        n, c, H, W, ph, pw = ctx.dims
        gx = grad_outputs.new_zeros(n, c, H * W)
        gx.scatter_add_(2, spot.flatten(2), grad_outputs.flatten(2))
        gx = gx.reshape(n, c, H, W)
        return gx[:, :, ph:H - ph, pw:W - pw], None, None, None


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
