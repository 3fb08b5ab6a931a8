"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from interface import Array, Shape

Pullback = Callable[[Array], tuple[Array, ...]]
Rule = Callable[..., tuple[Array, Pullback]]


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

        # Let V be the set of ancestors of self, and deg(v) the number of edges out of v.
        deg = {self: 0}
        frontier = [self]
        while frontier:
            v = frontier.pop()
            for u in v.parents:
                if u not in deg:
                    deg[u] = 0
                    frontier.append(u)
                deg[u] += 1

        # Invariant: v is in R only if bar[v] = dL/dv is complete.
        bar = {self: grad}
        R = [self]
        while R:
            v = R.pop()
            v_bar = bar.pop(v)
            if v.pullback is None:
                if v.requires_grad:
                    total = v_bar if v.grad is None else v.grad + v_bar
                    v.grad = np.array(total, dtype=v.data.dtype)
                continue
            for u, delta in zip(v.parents, v.pullback(v_bar)):
                if u in bar:
                    bar[u] = bar[u] + delta
                else:
                    bar[u] = delta
                deg[u] -= 1
                if deg[u] == 0:
                    R.append(u)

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


def adjoint_of_broadcast(g, shape):
    """Broadcasting is linear, and its adjoint sums over the fibres."""
    k = np.ndim(g) - len(shape)
    g = np.sum(g, axis=tuple(range(k)))
    J = tuple(j for j, n_j in enumerate(shape) if n_j == 1)
    return np.sum(g, axis=J, keepdims=True)


def tr(M):
    """The transpose of every matrix in a stack."""
    return np.swapaxes(M, -1, -2)


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a + b, for any two shapes that broadcast. Each gradient has its operand's shape."""

    def phi(g):
        a_bar = adjoint_of_broadcast(g, a.shape)
        b_bar = adjoint_of_broadcast(g, b.shape)
        return a_bar, b_bar

    return a + b, phi


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a @ b: (..., n, k) times (..., k, m) gives (..., n, m). Either may be a vector (k,)."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    # WLOG both are matrices: identify R^k with R^(1 x k) on the left, R^(k x 1) on the right.
    A = a[None, :] if a.ndim == 1 else a
    B = b[:, None] if b.ndim == 1 else b
    Y = A @ B

    def phi(g):
        G = np.reshape(g, Y.shape)
        A_bar = adjoint_of_broadcast(G @ tr(B), A.shape)
        B_bar = adjoint_of_broadcast(tr(A) @ G, B.shape)
        return A_bar.reshape(a.shape), B_bar.reshape(b.shape)

    return a @ b, phi


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    """max(x, 0) for each element, of any shape."""
    y = np.maximum(x, 0)
    chi = x > 0  # indicator of (0, oo)
    return y, lambda g: (chi * g,)


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    """1 / (1 + exp(−x)) for each element, of any shape. Inputs may be as large as ±1e3."""
    # With t = exp(-|x|) in (0, 1], nothing overflows.
    t = np.exp(-np.abs(x))
    sigma = np.where(x >= 0, 1, t) / (1 + t)
    return sigma, lambda g: (g * sigma * (1 - sigma),)


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    """The hyperbolic tangent of each element, of any shape. Inputs may be as large as ±1e3."""
    y = np.tanh(x)
    dy_dx = 1 - y**2
    return y, lambda g: (dy_dx * g,)


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    """In training, zero each element with probability p and scale the others by 1 / (1 − p)."""
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    # y = c M x with M ~ Bernoulli(q) i.i.d. and c = 1/q, so that E[y] = x.
    if not training:
        return x, lambda g: (g,)
    q = 1 - p
    M = np.random.random(x.shape) < q
    c = 1 / q if q > 0 else 0.0

    def phi(g):
        return (c * M * g,)

    return c * M * x, phi


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    """The batch mean of −log softmax(logits)[label]: logits (n, d), integer labels (n,) to ().

    Logits may be as large as ±1e3.
    """
    labels = _checked_labels(labels, logits.shape)
    n, d = logits.shape
    z = logits - logits.max(axis=1, keepdims=True)
    Z = np.exp(z).sum(axis=1, keepdims=True)  # partition function
    log_s = z - np.log(Z)
    kronecker = np.eye(d)[labels]
    L = -np.einsum("ij,ij->", kronecker, log_s) / n

    def phi(g):
        s = np.exp(log_s)
        return (g / n * (s - kronecker),)

    return np.asarray(L), phi


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean |x − target| over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    lam, N = rate, x.size
    e = x - target
    L = lam / N * np.abs(e).sum()
    return np.asarray(L), lambda g: (g * lam / N * np.sign(e),)


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean (x − target)² over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    lam, N = rate, x.size
    e = x - target
    L = lam / N * np.sum(e**2)
    nabla_L = 2 * lam / N * e
    return np.asarray(L), lambda g: (g * nabla_L,)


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
    n, m, eta = len(x_train), 100, 0.1
    W1 = Tensor(rng.normal(0, np.sqrt(2 / 784), (784, m)), requires_grad=True)
    b1 = Tensor(np.zeros(m), requires_grad=True)
    W2 = Tensor(rng.normal(0, np.sqrt(1 / m), (m, 10)), requires_grad=True)
    b2 = Tensor(np.zeros(10), requires_grad=True)
    c = y_train.argmax(axis=1)

    def f(X):
        return relu(Tensor(X) @ W1 + b1) @ W2 + b2

    for _ in range(10):
        pi = rng.permutation(n)
        for i in range(0, n, 32):
            I = pi[i : i + 32]
            softmax_cross_entropy(f(x_train[I]), c[I]).backward()
            for theta in (W1, b1, W2, b2):
                theta.data = theta.data - eta * theta.grad
                theta.zero_grad()
    return lambda X: f(X).data
