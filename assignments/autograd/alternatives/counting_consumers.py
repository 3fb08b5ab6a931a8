"""Kahn's algorithm with gradients kept on every node, einsum, and other choices at the kinks."""

from collections import Counter, deque
from functools import wraps

from interface import *


class Tensor:
    def __init__(self, data, requires_grad=False, parents=(), pullback=None):
        self.data = np.asarray(data)
        self.parents = list(parents)
        self.pullback = pullback
        self.requires_grad = requires_grad or any(p.requires_grad for p in self.parents)
        self.grad = None

    def backward(self, grad=None):
        waiting = Counter()
        todo = [self]
        while todo:
            node = todo.pop()
            if node.parents or node.grad is None:
                node.grad = np.zeros_like(node.data)
            for parent in node.parents:
                if parent.requires_grad:
                    waiting[id(parent)] += 1
                    if waiting[id(parent)] == 1:
                        todo.append(parent)

        self.grad += 1 if grad is None else grad
        ready = deque([self])
        while ready:
            node = ready.popleft()
            if not node.parents:
                continue
            shares = node.pullback(node.grad)
            for i, parent in enumerate(node.parents):
                if parent.requires_grad:
                    parent.grad += shares[i]
                    waiting[id(parent)] -= 1
                    if waiting[id(parent)] == 0:
                        ready.append(parent)

    def zero_grad(self):
        self.grad = None


def operation(operands):
    def decorate(rule):
        @wraps(rule)
        def record(*args, **kwargs):
            parents = [a if isinstance(a, Tensor) else Tensor(a) for a in args[:operands]]
            out, back = rule(*[p.data for p in parents], *args[operands:], **kwargs)
            return Tensor(out, parents=parents, pullback=back)

        return record

    return decorate


def shrink(g, like):
    while np.ndim(g) > like.ndim:
        g = g.sum(0)
    for axis in range(like.ndim):
        if g.shape[axis] != like.shape[axis]:
            g = g.sum(axis, keepdims=True)
    return g


@operation(operands=2)
def add(a, b):
    def back(g):
        return [shrink(g, a), shrink(g, b)]

    return np.add(a, b), back


@operation(operands=2)
def matmul(a, b):
    sa = "k" if a.ndim == 1 else "...nk"
    sb = "k" if b.ndim == 1 else "...km"
    so = "..." + "n" * (a.ndim > 1) + "m" * (b.ndim > 1)

    def back(g):
        ga = np.einsum(f"{so},{sb}->...{sa.lstrip('.')}", g, b)
        gb = np.einsum(f"{so},{sa}->...{sb.lstrip('.')}", g, a)
        return shrink(ga, a), shrink(gb, b)

    return np.einsum(f"{sa},{sb}->{so}", a, b), back


@operation(operands=1)
def relu(x):
    return (x + abs(x)) / 2, lambda g: (g * np.heaviside(x, 0.5),)


@operation(operands=1)
def sigmoid(x):
    t = np.tanh(x / 2)
    return (1 + t) / 2, lambda g: (g * (1 - t * t) / 4,)


@operation(operands=1)
def tanh(x):
    # Overflows on the way to the right value, which costs nothing.
    return 2 / (1 + np.exp(-2 * x)) - 1, lambda g: (g / np.cosh(x) ** 2,)


@operation(operands=1)
def dropout(x, p, training=True):
    if not training or p == 0:
        return x.copy(), lambda g: (g.copy(),)
    if p == 1:
        return np.zeros_like(x), lambda g: (np.zeros_like(g),)
    keep = np.random.default_rng().binomial(1, 1 - p, x.shape) == 1
    return np.where(keep, x / (1 - p), 0), lambda g: (np.where(keep, g / (1 - p), 0),)


@operation(operands=1)
def softmax_cross_entropy(logits, labels):
    n, d = logits.shape
    onehot = np.eye(d)[labels]
    lse = np.logaddexp.reduce(logits, axis=1)
    loss = float(np.sum(lse - (logits * onehot).sum(1)) / n)
    return loss, lambda g: ((np.exp(logits - lse[:, None]) - onehot) * (g / n),)


@operation(operands=1)
def l1_loss(x, target, rate=1.0):
    slope = np.where(x > target, rate, -rate) / x.size
    return np.sum(slope * (x - target)), lambda g: (slope * g,)


@operation(operands=1)
def l2_loss(x, target, rate=1.0):
    d = x - target
    return rate * np.vdot(d, d) / d.size, lambda g: (2 * rate * g / d.size * d,)


def train_autograd_model(x_train, y_train, x_valid, y_valid):
    rng = np.random.default_rng(0)
    shapes = [(784, 96), (96,), (96, 10), (10,)]
    params = [Tensor(rng.normal(0, 0.04, s), True) for s in shapes]
    velocity = [np.zeros(s) for s in shapes]

    def net(x):
        return add(matmul(relu(add(matmul(x, params[0]), params[1])), params[2]), params[3])

    for step in range(900):
        rows = rng.integers(len(x_train), size=64)
        for p in params:
            p.zero_grad()
        loss = softmax_cross_entropy(net(x_train[rows]), np.argmax(y_train[rows], 1))
        add(loss, l2_loss(params[0], 0.0, rate=10.0)).backward()
        for p, v in zip(params, velocity, strict=True):
            v[...] = 0.9 * v + p.grad
            p.data = p.data - (0.03 if step < 700 else 0.005) * v

    return lambda x: net(x).data
