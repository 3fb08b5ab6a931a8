"""A synthetic right solution to autograd, written from the handout alone."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interface import Array, Shape

Pullback = Callable[[Array], tuple[Array, ...]]
Rule = Callable[..., tuple[Array, Pullback]]


class Tensor:
    # Makes NumPy leave `array + tensor` and `array @ tensor` to the methods below.
    __array_ufunc__ = None

    def __init__(
        self,
        data: Any,
        requires_grad: bool = False,
        parents: Sequence["Tensor"] = (),
        pullback: Pullback | None = None,
    ) -> None:
        data = np.asarray(data)
        if data.dtype.kind not in "biuf":
            raise ValueError(f"A tensor holds real numbers, not values of type {data.dtype}.")
        self.data: Array = data if data.dtype.kind == "f" else data.astype(np.float64)
        self.requires_grad: bool = requires_grad or any(parent.requires_grad for parent in parents)
        self.parents = tuple(parents)
        self.pullback = pullback
        self.grad: Array | None = None

    def backward(self, grad: Array | None = None) -> None:
        grad = self._starting_gradient(grad)
        # how many edges still have to report to each tensor
        pending = {self: 0}
        frontier = [self]
        while frontier:
            for up in frontier.pop().parents:
                if up not in pending:
                    pending[up] = 0
                    frontier.append(up)
                pending[up] += 1

        bar = {self: grad}
        ready = [self]
        while ready:
            t = ready.pop()
            if not t.parents:
                t._deposit(bar[t])
                continue
            for up, piece in zip(t.parents, t.pullback(bar[t])):
                bar[up] = bar[up] + piece if up in bar else piece
                pending[up] -= 1
                if pending[up] == 0:
                    ready.append(up)

    def _deposit(self, amount):
        if not self.requires_grad:
            return
        if self.grad is None:
            self.grad = np.zeros_like(self.data)
        self.grad = np.asarray(self.grad + amount).astype(self.data.dtype)

    def _starting_gradient(self, grad: Array | None) -> Array:
        if not self.requires_grad:
            raise ValueError("This tensor depends on no leaf with requires_grad=True.")
        if grad is None:
            if self.data.size != 1:
                raise ValueError(f"backward needs a gradient for a tensor of shape {self.shape}.")
            return np.ones_like(self.data)
        if np.shape(grad) != self.shape:
            raise ValueError(f"The gradient has shape {np.shape(grad)}, the tensor {self.shape}.")
        return np.asarray(grad, dtype=self.data.dtype)

    def zero_grad(self) -> None:
        self.grad = None

    @property
    def shape(self) -> Shape:
        return self.data.shape

    def __add__(self, other: Any) -> "Tensor":
        return add(self, other)

    def __radd__(self, other: Any) -> "Tensor":
        return add(other, self)

    def __matmul__(self, other: Any) -> "Tensor":
        return matmul(self, other)

    def __rmatmul__(self, other: Any) -> "Tensor":
        return matmul(other, self)

    def __repr__(self) -> str:
        return f"Tensor({self.data!r}, requires_grad={self.requires_grad})"


def operation(operands: int) -> Callable[[Rule], Callable[..., "Tensor"]]:
    def decorate(rule: Rule) -> Callable[..., "Tensor"]:
        @functools.wraps(rule)
        def record(*args: Any, **options: Any) -> "Tensor":
            inputs, rest = args[:operands], args[operands:]
            if len(inputs) < operands or any(
                isinstance(value, Tensor) for value in (*rest, *options.values())
            ):
                raise ValueError(
                    f"{rule.__name__} takes {operands} tensor(s), first and by position. "
                    "Its other arguments are plain arrays or numbers."
                )
            # A plain number takes the precision of the tensors, so float32 + 1.0 stays float32.
            arrays = [value.data for value in inputs if isinstance(value, Tensor)]
            numbers = [
                np.asarray(value, np.result_type(*arrays, 1.0)) if np.isscalar(value) else value
                for value in inputs
            ]
            parents = [value if isinstance(value, Tensor) else Tensor(value) for value in numbers]
            output, pullback = rule(*(parent.data for parent in parents), *rest, **options)
            return Tensor(output, parents=parents, pullback=pullback)

        return record

    return decorate


def sum_to(arr, like):
    extra = np.ndim(arr) - like.ndim
    stretched = [extra + k for k in range(like.ndim) if like.shape[k] == 1]
    return np.sum(arr, axis=(*range(extra), *stretched)).reshape(like.shape)


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    return a + b, lambda g: (sum_to(g, a), sum_to(g, b))


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    def vjp(g):
        if a.ndim == 1 and b.ndim == 1:
            return g * b, g * a
        if b.ndim == 1:
            ga = g[..., None] * b
            gb = g[..., None] * a
        elif a.ndim == 1:
            ga = np.einsum("...m,...km->...k", g, b)
            gb = a[:, None] * g[..., None, :]
        else:
            ga = np.einsum("...nm,...km->...nk", g, b)
            gb = np.einsum("...nk,...nm->...km", a, g)
        return sum_to(ga, a), sum_to(gb, b)

    return np.matmul(a, b), vjp


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    on = x > 0
    return x * on, lambda g: (np.where(on, g, 0.0),)


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    num = np.exp(np.minimum(x, 0))
    den = 1 + np.exp(-abs(x))
    s = num / den
    slope = s * (1 - s)
    return s, lambda g: (slope * g,)


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    out = np.tanh(x)

    def vjp(g):
        dx = g - g * out * out
        return (dx,)

    return out, vjp


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    if not training:
        return x, lambda g: (g,)
    stay = np.random.rand(*x.shape) < 1 - p
    gain = 0.0 if p == 1 else 1 / (1 - p)

    def vjp(g):
        return (g * stay * gain,)

    return x * stay * gain, vjp


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    labels = _checked_labels(labels, logits.shape)
    count, width = logits.shape
    truth = labels[:, None] == np.arange(width)
    peak = logits.max(1, keepdims=True)
    e = np.exp(logits - peak)
    Z = e.sum(1, keepdims=True)
    value = (np.sum(np.log(Z) + peak) - np.sum(logits[truth])) / count
    delta = (e / Z - truth) / count
    return value, lambda g: (delta * g,)


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    target = _checked_target(target, x)
    weight = rate / x.size
    signs = np.sign(x - target)
    return weight * np.sum(abs(x - target)), lambda g: (g * weight * signs,)


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    target = _checked_target(target, x)
    err = np.subtract(x, target)
    mse = np.vdot(err, err) / err.size

    def vjp(g):
        coefficient = 2 * rate * g / err.size
        return (coefficient * err,)

    return rate * mse, vjp


def _checked_labels(labels: Array, logits_shape: Shape) -> Array:
    labels = np.asarray(labels)
    if len(logits_shape) != 2 or 0 in logits_shape:
        raise ValueError(f"Logits must have a shape (n, d) that is not empty, not {logits_shape}.")
    samples, classes = logits_shape
    if labels.shape != (samples,) or labels.dtype.kind not in "iu":
        raise ValueError(
            f"Labels must be integers of shape ({samples},), not {labels.dtype} {labels.shape}."
        )
    outside = labels[(labels < 0) | (labels >= classes)]
    if outside.size:
        raise ValueError(f"Label {outside[0]} is out of range for {classes} classes.")
    return labels


def _checked_target(target: Array | float, x: Array) -> Array:
    if x.size == 0:
        raise ValueError("An empty array has no mean loss.")
    if np.shape(target) not in (x.shape, ()):
        raise ValueError(f"The target must be a number or shaped {x.shape}: {np.shape(target)}.")
    return np.asarray(target, dtype=x.dtype)
