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
        # step 1: how many times is each tensor used?
        numUses = {id(self): 0}
        toVisit = [self]
        while len(toVisit) > 0:
            curr = toVisit.pop()
            for par in curr.parents:
                if id(par) not in numUses:
                    numUses[id(par)] = 0
                    toVisit.append(par)
                numUses[id(par)] += 1

        # step 2: send the gradients back
        gradSums = {id(self): grad}
        readyList = [self]
        while len(readyList) > 0:
            curr = readyList.pop()
            currGrad = gradSums.pop(id(curr))
            if curr.pullback is None:
                if curr.requires_grad:
                    newGrad = np.array(currGrad, dtype=curr.data.dtype)
                    if curr.grad is not None:
                        newGrad += curr.grad
                    curr.grad = newGrad
                continue
            shares = curr.pullback(currGrad)
            for par, share in zip(curr.parents, shares):
                if id(par) in gradSums:
                    gradSums[id(par)] = gradSums[id(par)] + share
                else:
                    gradSums[id(par)] = share
                numUses[id(par)] -= 1
                if numUses[id(par)] == 0:
                    readyList.append(par)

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


def undoBroadcast(bigGrad, wantedShape):
    result = bigGrad
    # first the extra axes at the front
    while result.ndim > len(wantedShape):
        result = result.sum(axis=0)
    # then the axes that got stretched
    for axisNum in range(len(wantedShape)):
        if wantedShape[axisNum] == 1:
            result = result.sum(axis=axisNum, keepdims=True)
    return result


@operation(operands=2)
def add(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a + b, for any two shapes that broadcast. Each gradient has its operand's shape."""
    def pullback(grad):
        gradA = undoBroadcast(grad, a.shape)
        gradB = undoBroadcast(grad, b.shape)
        return gradA, gradB

    return a + b, pullback


@operation(operands=2)
def matmul(a: Array, b: Array) -> tuple[Array, Pullback]:
    """a @ b: (..., n, k) times (..., k, m) gives (..., n, m). Either may be a vector (k,)."""
    if a.ndim == 0 or b.ndim == 0 or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul cannot multiply shapes {a.shape} and {b.shape}.")
    aIsVector = a.ndim == 1
    bIsVector = b.ndim == 1
    matA = a
    matB = b
    if aIsVector:
        matA = a[np.newaxis, :]
    if bIsVector:
        matB = b[:, np.newaxis]

    def pullback(grad):
        matG = np.asarray(grad)
        if bIsVector:
            matG = np.expand_dims(matG, -1)
        if aIsVector:
            matG = np.expand_dims(matG, -2)
        gradA = matG @ np.swapaxes(matB, -1, -2)
        gradB = np.swapaxes(matA, -1, -2) @ matG
        gradA = undoBroadcast(gradA, matA.shape)
        gradB = undoBroadcast(gradB, matB.shape)
        return gradA.reshape(a.shape), gradB.reshape(b.shape)

    return a @ b, pullback


@operation(operands=1)
def relu(x: Array) -> tuple[Array, Pullback]:
    """max(x, 0) for each element, of any shape."""
    isPositive = x > 0
    output = np.where(isPositive, x, 0.0)

    def pullback(grad):
        gradX = np.where(isPositive, grad, 0.0)
        return (gradX,)

    return output, pullback


@operation(operands=1)
def sigmoid(x: Array) -> tuple[Array, Pullback]:
    """1 / (1 + exp(−x)) for each element, of any shape. Inputs may be as large as ±1e3."""
    # exp of a negative number can't overflow
    smallExp = np.exp(-np.abs(x))
    posCase = 1 / (1 + smallExp)
    negCase = smallExp / (1 + smallExp)
    output = np.where(x >= 0, posCase, negCase)

    def pullback(grad):
        slope = output * (1 - output)
        return (grad * slope,)

    return output, pullback


@operation(operands=1)
def tanh(x: Array) -> tuple[Array, Pullback]:
    """The hyperbolic tangent of each element, of any shape. Inputs may be as large as ±1e3."""
    output = np.tanh(x)
    slope = 1 - output**2

    def pullback(grad):
        gradX = grad * slope
        return (gradX,)

    return output, pullback


@operation(operands=1)
def dropout(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    """In training, zero each element with probability p and scale the others by 1 / (1 − p)."""
    if not 0 <= p <= 1:
        raise ValueError(f"The drop rate p must be between 0 and 1, not {p}.")
    if not training:
        keepMask = np.ones(x.shape)
        scale = 1.0
    elif p == 1:
        keepMask = np.zeros(x.shape)
        scale = 0.0
    else:
        keepMask = np.random.random(x.shape) >= p
        scale = 1 / (1 - p)
    output = x * keepMask * scale

    def pullback(grad):
        return (grad * keepMask * scale,)

    return output, pullback


@operation(operands=1)
def softmax_cross_entropy(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    """The batch mean of −log softmax(logits)[label]: logits (n, d), integer labels (n,) to ().

    Logits may be as large as ±1e3.
    """
    labels = _checked_labels(labels, logits.shape)
    batchSize = logits.shape[0]
    rowNums = np.arange(batchSize)
    rowMax = np.max(logits, axis=1, keepdims=True)
    shifted = logits - rowMax
    logSums = np.log(np.sum(np.exp(shifted), axis=1))
    losses = logSums - shifted[rowNums, labels]
    probs = np.exp(shifted - logSums[:, np.newaxis])

    def pullback(grad):
        gradLogits = probs.copy()
        gradLogits[rowNums, labels] -= 1
        return (gradLogits * grad / batchSize,)

    return np.mean(losses), pullback


@operation(operands=1)
def l1_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean |x − target| over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    error = x - target
    numElements = x.size
    loss = rate * np.sum(np.abs(error)) / numElements

    def pullback(grad):
        gradX = grad * rate * np.sign(error) / numElements
        return (gradX,)

    return loss, pullback


@operation(operands=1)
def l2_loss(x: Array, target: Array | float, rate: float = 1.0) -> tuple[Array, Pullback]:
    """rate · mean (x − target)² over all elements, of shape (). `target` is like x, or a number."""
    target = _checked_target(target, x)
    error = x - target
    loss = rate * np.mean(error**2)

    def pullback(grad):
        gradX = 2 * rate * error / x.size
        return (grad * gradX,)

    return loss, pullback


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
    w1 = Tensor(rng.normal(0, 0.03, (784, 100)), requires_grad=True)
    b1 = Tensor(np.zeros(100), requires_grad=True)
    w2 = Tensor(rng.normal(0, 0.1, (100, 10)), requires_grad=True)
    b2 = Tensor(np.zeros(10), requires_grad=True)
    labels = np.argmax(y_train, axis=1)

    def network(images):
        return relu(Tensor(images) @ w1 + b1) @ w2 + b2

    for epoch in range(10):
        order = rng.permutation(len(x_train))
        for start in range(0, len(order), 32):
            batch = order[start : start + 32]
            softmax_cross_entropy(network(x_train[batch]), labels[batch]).backward()
            for param in [w1, b1, w2, b2]:
                param.data = param.data - 0.05 * param.grad
                param.zero_grad()

    return lambda images: network(images).data
