"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interface import Array, Shape

Pullback = Callable[[Array], tuple[Array, ...]]
Rule = Callable[..., tuple[Array, Pullback]]


def count_uses(root):
    """How often each tensor behind root is listed as a parent, by id."""
    uses = {id(root): 0}
    todo = [root]
    while todo:
        for parent in todo.pop().parents:
            if id(parent) not in uses:
                uses[id(parent)] = 0
                todo.append(parent)
            uses[id(parent)] += 1
    return uses


def deposit(leaf, amount):
    fresh = np.array(amount, dtype=leaf.data.dtype)
    if leaf.grad is not None:
        fresh = np.array(fresh + leaf.grad)
    leaf.grad = fresh


class Tensor:
    """An array, and the operation that produced it.

    A *leaf* has no parents. The result of an operation has its operands as `parents`, and a
    `pullback` that returns one gradient for each of them, in the same order.
    """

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
        """Add its gradient to `.grad` of every leaf behind this tensor that requires one.

        `grad` is the gradient with respect to this tensor and has its shape. It defaults to 1
        for a tensor of one element. A leaf's `.grad` has the shape and dtype of its `.data`.
        """
        grad = self._starting_gradient(grad)
        waiting = count_uses(self)
        sums = {id(self): grad}
        ready = [self]
        while ready:
            node = ready.pop()
            total = sums.pop(id(node))
            if not node.parents:
                if node.requires_grad:
                    deposit(node, total)
                continue
            for parent, share in zip(node.parents, node.pullback(total)):
                key = id(parent)
                if key in sums:
                    sums[key] = sums[key] + share
                else:
                    sums[key] = share
                waiting[key] -= 1
                if waiting[key] == 0:
                    ready.append(parent)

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
        """Forget the gradient that earlier backward passes have added up."""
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
    """Turn a rule on arrays into a function on tensors. The rule stays at `.__wrapped__`.

    The first `operands` arguments get gradients; an array or a number among them is a constant.
    The other arguments reach the rule as they are.
    """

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


def shrink(grad, shape):
    """Undo broadcasting."""
    while np.ndim(grad) > len(shape):
        grad = grad.sum(axis=0)
    stretched = tuple(axis for axis, size in enumerate(shape) if size == 1)
    return np.sum(grad, axis=stretched, keepdims=True)


def flip(matrices):
    return np.swapaxes(matrices, -1, -2)


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a + b, for any two shapes that broadcast. Each gradient has its operand's shape."""
    return a + b, lambda g: tuple(shrink(g, operand.shape) for operand in (a, b))


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a @ b: (..., n, k) times (..., k, m) gives (..., n, m). Either may be a vector (k,)."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    left = a[None, :] if a.ndim == 1 else a
    right = b[:, None] if b.ndim == 1 else b

    def pullback(g):
        if b.ndim == 1:
            g = np.expand_dims(g, -1)
        if a.ndim == 1:
            g = np.expand_dims(g, -2)
        da = shrink(g @ flip(right), left.shape)
        db = shrink(flip(left) @ g, right.shape)
        return da.reshape(a.shape), db.reshape(b.shape)

    return a @ b, pullback


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    """max(x, 0) for each element, of any shape."""
    return np.maximum(x, 0), lambda g: (np.where(x > 0, g, 0.0),)


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    """1 / (1 + exp(−x)) for each element, of any shape. Inputs may be as large as ±1e3."""
    small = np.exp(-np.abs(x))
    y = np.where(x >= 0, 1, small) / (1 + small)

    def pullback(g):
        return (g * y * (1 - y),)

    return y, pullback


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    """The hyperbolic tangent of each element, of any shape. Inputs may be as large as ±1e3."""
    y = np.tanh(x)
    return y, lambda g: (g * (1 - y * y),)


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    """In training, zero each element with probability p and scale the others by 1 / (1 − p)."""
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    def draw():
        if not training:
            return np.ones_like(x)
        if p == 1:
            return np.zeros_like(x)
        return (np.random.random(x.shape) >= p) / (1 - p)

    factor = draw()

    def pullback(g):
        return (g * factor,)

    return x * factor, pullback


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    """The batch mean of −log softmax(logits)[label]: logits (n, d), integer labels (n,) to ().

    Logits may be as large as ±1e3.
    """
    labels = _checked_labels(labels, logits.shape)
    n = len(labels)
    shifted = logits - logits.max(axis=1, keepdims=True)
    totals = np.exp(shifted).sum(axis=1)
    probs = np.exp(shifted) / totals[:, None]
    losses = [np.log(totals[i]) - shifted[i, c] for i, c in enumerate(labels)]

    def pullback(g):
        delta = probs.copy()
        for i, c in enumerate(labels):
            delta[i, c] -= 1
        return (delta * g / n,)

    return np.mean(losses), pullback


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean |x − target| over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    error = x - target
    weight = rate / x.size
    return weight * np.abs(error).sum(), lambda g: (g * weight * np.sign(error),)


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean (x − target)² over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    error = x - target
    value = rate * np.mean(error**2)

    def pullback(g):
        slope = 2 * error / x.size
        return (g * rate * slope,)

    return value, pullback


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


def train_autograd_model(
    x_train: Array, y_train: Array, x_valid: Array, y_valid: Array
) -> Callable[[Array], Array]:
    """Train a digit classifier with the tensors and operations of this file.

    Inputs are standardized images (n, 784) and targets are one-hot (n, 10). Return a function
    from images (m, 784) to an array of scores (m, 10), highest for the predicted digit.
    """
    rng = np.random.default_rng(0)
    w1, w2 = [
        Tensor(rng.normal(0, (2 / rows) ** 0.5, (rows, cols)), requires_grad=True)
        for rows, cols in ((784, 100), (100, 10))
    ]
    b1, b2 = [Tensor(np.zeros(size), requires_grad=True) for size in (100, 10)]

    def network(x):
        return relu(Tensor(x) @ w1 + b1) @ w2 + b2

    labels = y_train.argmax(axis=1)
    for _ in range(10):
        order = rng.permutation(len(x_train))
        for start in range(0, len(order), 32):
            batch = order[start : start + 32]
            softmax_cross_entropy(network(x_train[batch]), labels[batch]).backward()
            for w in (w1, b1, w2, b2):
                w.data = w.data - 0.05 * w.grad
                w.zero_grad()
    return lambda x: network(x).data
