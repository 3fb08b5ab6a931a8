"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Pair = tuple[int, int]


def as_pair(name: str, value: int | Pair, least: int) -> Pair:
    """(for the height, for the width), from that pair or from one number for both."""
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2 or not all(isinstance(size, int) and size >= least for size in pair):
        raise ValueError(f"{name} must be one or two integers of at least {least}, not {value}.")
    return pair[0], pair[1]


def output_size(inputs: Tensor, kernel_size: Pair, stride: Pair, padding: Pair) -> Pair:
    """How many windows fit down and across images (n, c, h, w)."""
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
    """A weight of this shape and its bias, uniform in ±1/√fan_in as in torch's own layers."""
    if min(shape) < 1:
        raise ValueError(f"Every size of a weight must be at least 1, not {shape}.")
    bound = 1 / math.sqrt(math.prod(shape[1:]))
    weight = nn.Parameter(torch.empty(shape).uniform_(-bound, bound))
    return weight, nn.Parameter(torch.empty(shape[0]).uniform_(-bound, bound)) if bias else None


class LinearFunction(torch.autograd.Function):
    """An affine map of the last axis: y_o = sum_i x_i · weight_oi + bias_o."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        """Map inputs (..., in) to (..., out), with weight (out, in) and bias (out,) or None."""
        if weight.ndim != 2 or inputs.shape[-1:] != weight.shape[1:]:
            raise ValueError(
                f"Inputs {tuple(inputs.shape)} do not fit a weight {tuple(weight.shape)}."
            )
        check_bias(bias, weight)
        ctx.save_for_backward(inputs, weight)
        ctx.has_b = bias is not None
        out = inputs @ weight.t()
        return out + bias if ctx.has_b else out

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (..., out) to one result for each argument of forward."""
        x, w = ctx.saved_tensors
        need_x, need_w, need_b = ctx.needs_input_grad
        g2 = grad_outputs.reshape(-1, w.size(0))
        x2 = x.reshape(-1, w.size(1))
        gx = gw = gb = None
        if need_x: gx = g2.mm(w).reshape_as(x)
        if need_w: gw = g2.t().mm(x2)
        if need_b: gb = g2.sum(0)
        return gx, gw, gb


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
        """Map images (n, in, h, w) to (n, out, out_height, out_width).

        The weight is (out, in, kh, kw), and the bias (out,) or None.
        """
        if weight.ndim != 4 or inputs.shape[1:2] != weight.shape[1:2]:
            raise ValueError(
                f"Images {tuple(inputs.shape)} do not fit a weight {tuple(weight.shape)}."
            )
        check_bias(bias, weight)
        kernel_size = (weight.shape[2], weight.shape[3])
        out_height, out_width = output_size(inputs, kernel_size, stride, padding)
        ctx.cfg = dict(kernel_size=kernel_size, stride=stride, padding=padding)
        ctx.hw = inputs.shape[-2:]
        cols = F.unfold(inputs, **ctx.cfg)  # B, C*k*k, L
        ctx.save_for_backward(cols, weight)
        out = weight.flatten(1) @ cols  # B, O, L
        if bias is not None:
            out = out + bias.unsqueeze(-1)
        return out.unflatten(2, (out_height, out_width))

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (n, out, out_height, out_width) to a result for each argument."""
        cols, w = ctx.saved_tensors
        g = grad_outputs.flatten(2)
        gw = (
            g.bmm(cols.transpose(1, 2))
            .sum(0)
            .reshape_as(w)
        )
        gcols = w.flatten(1).t() @ g
        gx = F.fold(gcols, ctx.hw, **ctx.cfg)
        gb = g.sum((0, 2)) if ctx.needs_input_grad[2] else None
        return gx, gw, gb, None, None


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
        """Map images (n, c, h, w) to (n, c, out_height, out_width)."""
        if 2 * padding[0] > kernel_size[0] or 2 * padding[1] > kernel_size[1]:
            raise ValueError(f"The padding {padding} is more than half the kernel {kernel_size}.")
        out_height, out_width = output_size(inputs, kernel_size, stride, padding)
        (kh, kw), (sh, sw), (ph, pw) = kernel_size, stride, padding
        xp = F.pad(
            inputs,
            (pw, pw, ph, ph),
            value=float("-inf"),
        )
        wins = xp.unfold(2, kh, sh).unfold(3, kw, sw).flatten(4)
        out, idx = wins.max(-1)
        # index in the window -> index in the flat padded image
        top = torch.arange(out_height).unsqueeze(1) * sh
        left = torch.arange(out_width) * sw
        row = top + idx // kw
        col = left + idx % kw
        ctx.save_for_backward(row * xp.size(3) + col)
        ctx.meta = xp.shape, ph, pw
        return out

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (n, c, out_height, out_width) to a result for each argument."""
        (pos,) = ctx.saved_tensors
        (B, C, H, W), ph, pw = ctx.meta
        gx = grad_outputs.new_zeros(B, C, H * W)
        gx.scatter_add_(2, pos.flatten(2), grad_outputs.flatten(2))
        gx = gx.view(B, C, H, W)[..., ph : H - ph, pw : W - pw]
        return gx, None, None, None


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
