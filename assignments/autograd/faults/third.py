"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interface import Array, Shape

Pullback = Callable[[Array], tuple[Array, ...]]
Rule = Callable[..., tuple[Array, Pullback]]


def shrink(g, shape):
    while g.ndim > len(shape):
        g = g.sum(axis=0)
    for ax, size in enumerate(shape):
        if size == 1:
            g = g.sum(axis=ax, keepdims=True)
    return g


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
        # depth-first, with my own stack
        post, seen, todo = [], set(), [(self, False)]
        while todo:
            t, finished = todo.pop()
            if finished:
                post.append(t)
            elif id(t) not in seen:
                seen.add(id(t))
                todo.append((t, True))
                todo.extend((p, False) for p in t.parents if p.requires_grad)
        bar = {id(self): grad}
        for t in post[::-1]:
            g = bar.pop(id(t))
            if not t.parents:
                before = 0 if t.grad is None else t.grad
                t.grad = np.array(before + g, dtype=t.data.dtype)
                continue
            for p, share in zip(t.parents, t.pullback(g)):
                if id(p) in bar:
                    bar[id(p)] = bar[id(p)] + share
                else:
                    bar[id(p)] = share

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


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    return a + b, lambda g: (shrink(g, a.shape), shrink(g, b.shape))


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    A = a[None, :] if a.ndim == 1 else a
    B = b[:, None] if b.ndim == 1 else b

    def back(g):
        G = np.asarray(g)
        if b.ndim == 1:
            G = G[..., None]
        if a.ndim == 1:
            G = G[..., None, :]
        dA = shrink(G @ B.swapaxes(-1, -2), A.shape)
        dB = shrink(A.swapaxes(-1, -2) @ G, B.shape)
        return dA.reshape(a.shape), dB.reshape(b.shape)

    return a @ b, back


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    return np.maximum(x, 0), lambda g: (g * (x > 0),)


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    y = 0.5 * (1 + np.tanh(x / 2))
    return y, lambda g: (g * y * (1 - y),)


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    y = np.tanh(x)
    return y, lambda g: (g * (1 - y * y),)


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    if not training:
        m = np.ones(x.shape)
    elif p == 1:
        m = np.zeros(x.shape)
    else:
        m = np.random.binomial(1, 1 - p, x.shape) / (1 - p)
    return x * m, lambda g: (g * m,)


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    labels = _checked_labels(labels, logits.shape)
    n = len(labels)
    z = logits - logits.max(1, keepdims=True)
    logp = z - np.log(np.exp(z).sum(1, keepdims=True))
    soft = np.exp(logp)

    def back(g):
        dz = soft.copy()
        dz[range(n), labels] -= 1
        return (dz * g / n,)

    return -logp[range(n), labels].mean(), back


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    target = _checked_target(target, x)
    d = x - target
    k = rate / d.size
    return k * np.abs(d).sum(), lambda g: (g * k * np.sign(d),)


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    target = _checked_target(target, x)
    d = x - target
    return rate * np.mean(d**2), lambda g: (2 * g * rate * d / d.size,)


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
