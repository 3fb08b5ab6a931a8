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
    """An affine map of the last axis: y_o = sum_i x_i · weight_oi + bias_o."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        if weight.ndim != 2 or inputs.shape[-1:] != weight.shape[1:]:
            raise ValueError(
                f"Inputs {tuple(inputs.shape)} do not fit a weight {tuple(weight.shape)}."
            )
        check_bias(bias, weight)
        ctx.save_for_backward(inputs, weight)
        ctx.has_bias = bias is not None
        out = inputs @ weight.t()
        if bias is not None:
            out = out + bias
        return out

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        inputs, weight = ctx.saved_tensors
        g2 = grad_outputs.reshape(-1, weight.shape[0])
        x2 = inputs.reshape(-1, weight.shape[1])
        grad_x = grad_outputs @ weight
        grad_w = g2.t() @ x2
        grad_b = g2.sum(0) if ctx.has_bias else None
        return grad_x, grad_w, grad_b


class Linear(nn.Module):
    """Stands in for `nn.Linear`."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.weight, self.bias = initial_parameters((out_features, in_features), bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return LinearFunction.apply(inputs, self.weight, self.bias)


class Conv2dFunction(torch.autograd.Function):
    """Cross-correlation of zero-padded images with a bank of kernels, which are not flipped."""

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
        cols = F.unfold(inputs, kernel_size, padding=padding, stride=stride)
        w_mat = weight.reshape(weight.shape[0], -1)
        out = torch.matmul(w_mat, cols)
        out = out.reshape(inputs.shape[0], -1, out_height, out_width)
        if bias is not None:
            out = out + bias.reshape(1, -1, 1, 1)
        ctx.save_for_backward(cols, weight)
        ctx.info = (inputs.shape[2:], kernel_size, stride, padding, bias is not None)
        return out

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        cols, weight = ctx.saved_tensors
        size, kernel_size, stride, padding, has_bias = ctx.info
        g = grad_outputs.flatten(2)
        w_mat = weight.reshape(weight.shape[0], -1)
        grad_w = torch.bmm(g, cols.transpose(1, 2)).sum(dim=0)
        grad_w = grad_w.reshape(weight.shape)
        grad_cols = torch.matmul(w_mat.t(), g)
        grad_x = F.fold(grad_cols, size, kernel_size, padding=padding, stride=stride)
        grad_b = None
        if has_bias:
            grad_b = g.sum(dim=(0, 2))
        return grad_x, grad_w, grad_b, None, None


class Conv2d(nn.Module):
    """Stands in for `nn.Conv2d`, without dilation and groups."""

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
    """The largest value in each window of each channel. The padding never wins."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, kernel_size: Pair, stride: Pair, padding: Pair) -> Tensor:
        if 2 * padding[0] > kernel_size[0] or 2 * padding[1] > kernel_size[1]:
            raise ValueError(f"The padding {padding} is more than half the kernel {kernel_size}.")
        out_height, out_width = output_size(inputs, kernel_size, stride, padding)
        n, c, h, w = inputs.shape
        ph, pw = padding
        padded = F.pad(inputs, (pw, pw, ph, ph), value=-math.inf)
        cols = F.unfold(padded, kernel_size, stride=stride)
        cols = cols.reshape(n, c, kernel_size[0] * kernel_size[1], -1)
        values, where = cols.max(dim=2, keepdim=True)
        ctx.save_for_backward(where)
        ctx.info = (h, w, kernel_size, stride, padding)
        return values.reshape(n, c, out_height, out_width)

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        (where,) = ctx.saved_tensors
        h, w, kernel_size, stride, padding = ctx.info
        n, c = grad_outputs.shape[:2]
        area = kernel_size[0] * kernel_size[1]
        g = grad_outputs.reshape(n, c, 1, -1)
        cols = g.new_zeros(n, c, area, g.shape[-1])
        cols.scatter_(2, where, g)
        cols = cols.reshape(n, c * area, -1)
        grad_x = F.fold(cols, (h, w), kernel_size, padding=padding, stride=stride)
        return grad_x, None, None, None


class MaxPool2d(nn.Module):
    """Stands in for `nn.MaxPool2d`, without dilation. The stride defaults to the kernel size."""

    def __init__(
        self, kernel_size: int | Pair, stride: int | Pair | None = None, padding: int | Pair = 0
    ) -> None:
        super().__init__()
        self.kernel_size = as_pair("kernel_size", kernel_size, least=1)
        self.stride = self.kernel_size if stride is None else as_pair("stride", stride, least=1)
        self.padding = as_pair("padding", padding, least=0)

    def forward(self, inputs: Tensor) -> Tensor:
        return MaxPool2dFunction.apply(inputs, self.kernel_size, self.stride, self.padding)
