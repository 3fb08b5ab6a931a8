"""NumPy inside each Function, a loop over the windows, and the last of tied maxima winning."""

import numpy as np
import torch


def arr(t):
    return t.detach().numpy()


def pad(x, p, value=0.0):
    return np.pad(x, [(0, 0), (0, 0), (p[0], p[0]), (p[1], p[1])], constant_values=value)


def crop(x, p):
    return torch.tensor(x[:, :, p[0] : x.shape[2] - p[0], p[1] : x.shape[3] - p[1]])


def starts(x, k, s):
    return range(0, x.shape[2] - k[0] + 1, s[0]), range(0, x.shape[3] - k[1] + 1, s[1])


class LinearFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, inputs, weight, bias):
        ctx.x, ctx.w, ctx.has_bias = arr(inputs), arr(weight), bias is not None
        return torch.tensor(np.inner(ctx.x, ctx.w) + (arr(bias) if ctx.has_bias else 0))

    @staticmethod
    def backward(ctx, grad_outputs):
        g = arr(grad_outputs)
        batch = tuple(range(g.ndim - 1))
        gw = np.tensordot(g, ctx.x, (batch, batch))
        gb = torch.tensor(g.sum(batch)) if ctx.has_bias else None
        return torch.tensor(g @ ctx.w), torch.tensor(gw), gb


class Conv2dFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, inputs, weight, bias, stride, padding):
        x, w = pad(arr(inputs), padding), arr(weight)
        kh, kw = w.shape[2:]
        rows, cols = starts(x, (kh, kw), stride)
        y = np.zeros((len(x), len(w), len(rows), len(cols)), x.dtype)
        for n, o, i, j in np.ndindex(y.shape):
            y[n, o, i, j] = np.sum(x[n, :, rows[i] : rows[i] + kh, cols[j] : cols[j] + kw] * w[o])
            if bias is not None:
                y[n, o, i, j] += bias[o].item()
        ctx.cache = x, w, rows, cols, padding, bias is not None
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx, grad_outputs):
        x, w, rows, cols, padding, has_bias = ctx.cache
        g, gx, gw = arr(grad_outputs), np.zeros_like(x), np.zeros_like(w)
        kh, kw = w.shape[2:]
        for n, o, i, j in np.ndindex(g.shape):
            window = np.s_[n, :, rows[i] : rows[i] + kh, cols[j] : cols[j] + kw]
            gx[window] += g[n, o, i, j] * w[o]
            gw[o] += g[n, o, i, j] * x[window]
        gb = torch.tensor(g.sum((0, 2, 3))) if has_bias else None
        return crop(gx, padding), torch.tensor(gw), gb, None, None


class MaxPool2dFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, inputs, kernel_size, stride, padding):
        x = pad(arr(inputs), padding, -np.inf)
        kh, kw = kernel_size
        rows, cols = starts(x, kernel_size, stride)
        y = np.zeros((*x.shape[:2], len(rows), len(cols)), x.dtype)
        ctx.source, ctx.padded_shape, ctx.padding = {}, x.shape, padding
        for n, c, i, j in np.ndindex(y.shape):
            window = x[n, c, rows[i] : rows[i] + kh, cols[j] : cols[j] + kw]
            y[n, c, i, j] = window.max()
            down, across = np.argwhere(window == window.max())[-1]
            ctx.source[n, c, i, j] = n, c, rows[i] + down, cols[j] + across
        return torch.from_numpy(y)

    @staticmethod
    def backward(ctx, grad_outputs):
        g = arr(grad_outputs)
        gx = np.zeros(ctx.padded_shape, g.dtype)
        for place, source in ctx.source.items():
            gx[source] += g[place]
        return crop(gx, ctx.padding), None, None, None
