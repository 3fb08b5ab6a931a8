"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interface import Array, Shape

Pullback = Callable[[Array], tuple[Array, ...]]
Rule = Callable[..., tuple[Array, Pullback]]


def consumer_counts(root):
    """Tensor -> how many times it is an operand, behind root."""
    counts, frontier = {root: 0}, [root]
    while frontier:
        for parent in frontier.pop().parents:
            frontier += [] if parent in counts else [parent]
            counts[parent] = counts.get(parent, 0) + 1
    return counts


def plus(maybe, value):
    """Addition, with None as its identity."""
    return value if maybe is None else maybe + value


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
        pending = consumer_counts(self)
        cotangents, ready = {self: grad}, [self]
        while ready:
            node = ready.pop()
            total = cotangents.pop(node)
            if node.parents:
                for parent, share in zip(node.parents, node.pullback(total)):
                    cotangents[parent] = plus(cotangents.get(parent), share)
                    pending[parent] -= 1
                    ready += [parent] if pending[parent] == 0 else []
            elif node.requires_grad:
                node.grad = np.array(plus(node.grad, total), dtype=node.data.dtype)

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


def unbroadcast(shape):
    """Curried: the adjoint of broadcasting from shape."""
    leading = lambda g: np.sum(g, axis=tuple(range(np.ndim(g) - len(shape))))
    units = tuple(axis for axis, size in enumerate(shape) if size == 1)
    stretched = lambda g: np.sum(g, axis=units, keepdims=True)
    return lambda g: stretched(leading(g))


def pointwise(slope):
    """The pullback of an elementwise map with this slope."""
    return lambda g: (g * slope,)


def identity(value):
    return value


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a + b, for any two shapes that broadcast. Each gradient has its operand's shape."""
    return a + b, lambda g: tuple(unbroadcast(operand.shape)(g) for operand in (a, b))


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a @ b: (..., n, k) times (..., k, m) gives (..., n, m). Either may be a vector (k,)."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    flip = lambda m: np.swapaxes(m, -1, -2)
    as_row = (lambda v: np.expand_dims(v, -2)) if a.ndim == 1 else identity
    as_column = (lambda v: np.expand_dims(v, -1)) if b.ndim == 1 else identity
    left, right = as_row(a), as_column(b)

    def pullback(g):
        lifted = as_row(as_column(g))
        wrt_left = unbroadcast(left.shape)(lifted @ flip(right))
        wrt_right = unbroadcast(right.shape)(flip(left) @ lifted)
        return wrt_left.reshape(a.shape), wrt_right.reshape(b.shape)

    return a @ b, pullback


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    """max(x, 0) for each element, of any shape."""
    y = np.maximum(x, 0)
    return y, pointwise(x > 0)


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    """1 / (1 + exp(−x)) for each element, of any shape. Inputs may be as large as ±1e3."""
    decay = np.exp(-np.abs(x))
    y = np.where(x >= 0, 1, decay) / (1 + decay)
    return y, pointwise(y * (1 - y))


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    """The hyperbolic tangent of each element, of any shape. Inputs may be as large as ±1e3."""
    y = np.tanh(x)
    slope = 1 - np.square(y)
    return y, pointwise(slope)


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    """In training, zero each element with probability p and scale the others by 1 / (1 − p)."""
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    if not training:
        return x, pointwise(1.0)
    survives = lambda: np.random.random(x.shape) >= p
    gain = 1 / (1 - p) if p < 1 else 0.0
    factor = survives() * gain
    return x * factor, pointwise(factor)


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    """The batch mean of −log softmax(logits)[label]: logits (n, d), integer labels (n,) to ().

    Logits may be as large as ±1e3.
    """
    labels = _checked_labels(labels, logits.shape)
    rowwise = lambda fold: functools.partial(fold, axis=1, keepdims=True)
    n, d = logits.shape
    shifted = logits - rowwise(np.max)(logits)
    log_probs = shifted - np.log(rowwise(np.sum)(np.exp(shifted)))
    one_hot = np.eye(d)[labels]
    loss = -np.sum(one_hot * log_probs) / n
    slope = (np.exp(log_probs) - one_hot) / n
    return np.asarray(loss), pointwise(slope)


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean |x − target| over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    residual = x - target
    loss = rate * np.mean(np.abs(residual))
    return np.asarray(loss), pointwise(rate * np.sign(residual) / x.size)


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean (x − target)² over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    residual = x - target
    loss = rate * np.mean(np.square(residual))
    slope = 2 * rate * residual / x.size
    return np.asarray(loss), pointwise(slope)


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
    leaf = functools.partial(Tensor, requires_grad=True)
    dense = lambda m, n: (leaf(rng.normal(0, np.sqrt(1 / m), (m, n))), leaf(np.zeros(n)))
    w1, b1, w2, b2 = params = (*dense(784, 100), *dense(100, 10))
    network = lambda x: relu(x @ w1 + b1) @ w2 + b2
    labels = y_train.argmax(axis=1)
    epoch = lambda: np.array_split(rng.permutation(len(labels)), max(1, len(labels) // 32))
    for batch in (batch for _ in range(10) for batch in epoch()):
        softmax_cross_entropy(network(x_train[batch]), labels[batch]).backward()
        for param in params:
            param.data = param.data - 0.05 * param.grad
            param.zero_grad()
    return lambda images: network(images).data
