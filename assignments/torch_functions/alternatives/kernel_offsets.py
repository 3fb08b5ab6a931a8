"""One strided slice for each kernel offset, `setup_context`, and ties shared evenly."""

from itertools import product

import torch
from torch.autograd import Function
from torch.autograd.function import once_differentiable


def surround(x, padding, value):
    n, c, h, w = x.shape
    big = x.new_full((n, c, h + 2 * padding[0], w + 2 * padding[1]), value)
    middle(big, padding)[...] = x
    return big


def middle(big, padding):
    h, w = big.shape[2:]
    return big[:, :, padding[0] : h - padding[0], padding[1] : w - padding[1]]


def offsets(big, kernel, stride):
    """For each place (i, j) in the kernel, a view of what it sees in every window."""
    h, w = big.shape[2:]
    return {
        (i, j): big[
            :, :, i : h - kernel[0] + i + 1 : stride[0], j : w - kernel[1] + j + 1 : stride[1]
        ]
        for i, j in product(range(kernel[0]), range(kernel[1]))
    }


class LinearFunction(Function):
    @staticmethod
    def forward(x, w, b):
        y = torch.addmm(w.new_zeros(len(w)) if b is None else b, x.reshape(-1, w.shape[1]), w.t())
        return y.view(*x.shape[:-1], -1)

    @staticmethod
    def setup_context(ctx, inputs, output):
        ctx.save_for_backward(*inputs)

    @staticmethod
    def backward(ctx, g):
        x, w, b = ctx.saved_tensors
        gb = None if b is None else torch.einsum("...o->o", g)
        return torch.einsum("...o,oi->...i", g, w), torch.einsum("...o,...i->oi", g, x), gb


class Conv2dFunction(Function):
    @staticmethod
    def forward(ctx, x, w, b, stride, padding):
        ctx.stuff = x, w, b, stride, padding
        seen = offsets(surround(x, padding, 0), w.shape[2:], stride)
        y = sum(torch.einsum("nchw,oc->nohw", v, w[:, :, i, j]) for (i, j), v in seen.items())
        if b is not None:
            y += b.view(1, -1, 1, 1)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx, g):
        x, w, b, stride, padding = ctx.stuff
        big = surround(x, padding, 0)
        gbig, gw = torch.zeros_like(big), torch.zeros_like(w)
        targets = offsets(gbig, w.shape[2:], stride)
        for (i, j), v in offsets(big, w.shape[2:], stride).items():
            gw[:, :, i, j] = torch.einsum("nohw,nchw->oc", g, v)
            targets[i, j] += torch.einsum("nohw,oc->nchw", g, w[:, :, i, j])
        return middle(gbig, padding), gw, None if b is None else g.sum((0, 2, 3)), None, None


class MaxPool2dFunction(Function):
    @staticmethod
    def forward(ctx, x, kernel_size, stride, padding):
        big = surround(x, padding, torch.finfo(x.dtype).min)
        stack = torch.stack(list(offsets(big, kernel_size, stride).values()))
        y = stack.amax(0)
        tied = (stack == y).to(x.dtype)
        ctx.stuff = tied / tied.sum(0), big.shape, kernel_size, stride, padding
        return y

    @staticmethod
    def backward(ctx, g):
        shares, shape, kernel_size, stride, padding = ctx.stuff
        gbig = g.new_zeros(shape)
        for share, view in zip(shares, offsets(gbig, kernel_size, stride).values(), strict=True):
            view.add_(share * g)
        return middle(gbig, padding), None, None, None
