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


def rows(t):
    return t.reshape(-1, t.shape[-1])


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
        ctx.biased = bias is not None
        y = inputs @ weight.T
        return y + bias if ctx.biased else y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (..., out) to one result for each argument of forward."""
        x, w = ctx.saved_tensors
        recipes = (
            lambda: grad_outputs @ w,
            lambda: rows(grad_outputs).T @ rows(x),
            lambda: rows(grad_outputs).sum(0),
        )
        return tuple(make() if need else None for make, need in zip(recipes, ctx.needs_input_grad))


class Linear(nn.Module):
    """Stands in for `nn.Linear`."""

    def __init__(self, in_features: int, out_features: int, bias: bool = True) -> None:
        super().__init__()
        self.weight, self.bias = initial_parameters((out_features, in_features), bias)

    def forward(self, inputs: Tensor) -> Tensor:
        return LinearFunction.apply(inputs, self.weight, self.bias)


def framed(x, padding, fill):
    ph, pw = padding
    return F.pad(x, (pw, pw, ph, ph), value=fill)


def unframed(x, padding):
    ph, pw = padding
    return x[..., ph : x.shape[2] - ph, pw : x.shape[3] - pw]


def patch(u, v, stride, out):
    """The index of all the pixels that entry (u, v) of the window visits."""
    return (..., *(slice(at, at + s * o, s) for at, s, o in zip((u, v), stride, out)))


def entries(kernel_size):
    return [(u, v) for u in range(kernel_size[0]) for v in range(kernel_size[1])]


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
        xp, out = framed(inputs, padding, 0.0), (out_height, out_width)
        y = inputs.new_zeros(len(inputs), len(weight), *out)
        for u, v in entries(kernel_size):
            y += torch.einsum("ncij,oc->noij", xp[patch(u, v, stride, out)], weight[:, :, u, v])
        if bias is not None:
            y += bias.reshape(-1, 1, 1)
        ctx.save_for_backward(xp, weight)
        ctx.meta = stride, padding, bias is not None
        return y

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (n, out, out_height, out_width) to a result for each argument."""
        (xp, w), (stride, padding, biased) = ctx.saved_tensors, ctx.meta
        dxp, dw = torch.zeros_like(xp), torch.zeros_like(w)
        for u, v in entries(w.shape[2:]):
            at = patch(u, v, stride, grad_outputs.shape[2:])
            dw[:, :, u, v] = torch.einsum("noij,ncij->oc", grad_outputs, xp[at])
            dxp[at] += torch.einsum("noij,oc->ncij", grad_outputs, w[:, :, u, v])
        db = grad_outputs.sum((0, 2, 3)) if biased else None
        return unframed(dxp, padding), dw, db, None, None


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
        xp = framed(inputs, padding, -math.inf)
        out = out_height, out_width
        candidates = torch.stack([xp[patch(u, v, stride, out)] for u, v in entries(kernel_size)])
        best, who = candidates.max(dim=0)
        ctx.save_for_backward(who)
        ctx.meta = xp.shape, kernel_size, stride, padding
        return best

    @staticmethod
    def backward(ctx: Any, grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        """Map the gradient (n, c, out_height, out_width) to a result for each argument."""
        (who,), (shape, kernel_size, stride, padding) = ctx.saved_tensors, ctx.meta
        dxp = grad_outputs.new_zeros(shape)
        for u, v in entries(kernel_size):
            number = u * kernel_size[1] + v
            won = who == number
            dxp[patch(u, v, stride, grad_outputs.shape[2:])] += grad_outputs * won
        return unframed(dxp, padding), None, None, None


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
