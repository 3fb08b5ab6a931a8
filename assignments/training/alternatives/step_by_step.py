"""The chain rule node by node, generators of its own, lists of batches and closed forms."""

import random
from bisect import bisect_right

from interface import *


class BatchNorm1D(Layer):
    def __init__(self, momentum=0.1, eps=1e-5, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.m, self.tiny = momentum, eps

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.beta, self.beta_grad = self.add_parameter("beta", self.input_shape, np.zeros)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape, np.ones)
        self.running_mean = np.zeros(self.input_shape)
        self.running_var = np.ones(self.input_shape)

    def forward_impl(self, x):
        if not self.is_training:
            scale = self.gamma * (self.running_var + self.tiny) ** -0.5
            return (x - self.running_mean) * scale + self.beta
        n = x.shape[0]
        mu = np.sum(x, 0) / n
        squares = np.sum((x - mu) ** 2, 0)
        self.running_mean += self.m * (mu - self.running_mean)
        self.running_var += self.m * (squares / (n - 1) - self.running_var)
        self.cache = x - mu, (squares / n + self.tiny) ** -0.5
        return self.cache[0] * self.cache[1] * self.gamma + self.beta

    def backward_impl(self, dy):
        centred, inv = self.cache
        n = dy.shape[0]
        self.beta_grad[:] = np.einsum("nd->d", dy)
        self.gamma_grad[:] = np.einsum("nd,nd,d->d", dy, centred, inv)
        dxhat = dy * self.gamma
        dvar = np.sum(dxhat * centred, 0) * -0.5 * inv**3
        dmu = -np.sum(dxhat, 0) * inv - 2 * dvar * np.mean(centred, 0)
        return dxhat * inv + dvar * 2 * centred / n + dmu / n


def one_hot(labels, num_classes):
    if any(label not in range(num_classes) for label in labels.tolist()):
        raise ValueError("bad label")
    return np.eye(num_classes, dtype=int)[labels]


def standardize(x, x_train):
    mean = np.mean(x_train, axis=0, keepdims=True)
    std = np.sqrt(np.mean((x_train - mean) ** 2, axis=0, keepdims=True))
    std[std < 1e-10] = 1.0
    return (x - mean) / std


def batches(x, y, batch_size, shuffle=True):
    pairs = list(zip(x, y, strict=True))
    if shuffle:
        random.shuffle(pairs)
    result = []
    while pairs:
        head, pairs = pairs[:batch_size], pairs[batch_size:]
        result.append([np.stack([p[0] for p in head]), np.stack([p[1] for p in head])])
    return result


rng = np.random.default_rng()


def fan_in(shape):
    return shape[0] if len(shape) == 2 else np.prod(shape[1:])


def fan_mean(shape):
    return (shape[0] + shape[1]) * np.prod(shape[2:]) / 2


def he_normal(shape):
    return rng.standard_normal(shape) * (2 / fan_in(shape)) ** 0.5


def he_uniform(shape):
    return (np.random.default_rng().random(shape) - 0.5) * (24 / fan_in(shape)) ** 0.5


def glorot_normal(shape):
    radius = np.sqrt(-2 * np.log(1 - np.random.rand(*shape)))
    return radius * np.cos(2 * np.pi * np.random.rand(*shape)) / np.sqrt(fan_mean(shape))


def glorot_uniform(shape):
    return (2 * rng.random(shape, dtype=np.float32) - 1) * float(np.sqrt(3 / fan_mean(shape)))


class ExponentialDecay:
    def __init__(self, lr, half_life):
        self.start, self.rate = lr, np.log(2) / half_life

    def __call__(self, step):
        return self.start * np.exp(-self.rate * step)


class SGDR:
    def __init__(self, min_lr, max_lr, period, growth=1, decay=1.0, cycles=None, on_restart=None):
        self.low, self.high, self.growth, self.decay = min_lr, max_lr, growth, decay
        self.last = np.inf if cycles is None else cycles - 1
        self.callback = on_restart or (lambda cycle: None)
        self.starts = [0, period]

    def __call__(self, step):
        while self.starts[-1] <= step:
            self.starts.append(self.starts[-1] + (self.starts[-1] - self.starts[-2]) * self.growth)
        k = bisect_right(self.starts, step) - 1
        if k > self.last:
            return self.low
        if step in self.starts[1:]:
            self.callback(np.int64(k))
        done = (step - self.starts[k]) / (self.starts[k + 1] - self.starts[k])
        return self.low + (self.high - self.low) * self.decay**k * np.cos(np.pi * done / 2) ** 2


class TriangularCLR:
    def __init__(self, min_lr, max_lr, half_period):
        self.low, self.high, self.size = min_lr, max_lr, half_period

    def shape(self, step):
        cycle = np.floor(1 + step / (2 * self.size))
        return max(0, 1 - np.abs(step / self.size - 2 * cycle + 1))

    def __call__(self, step):
        share = self.shape(step)
        return (1 - share) * self.low + share * self.high


class SineCLR(TriangularCLR):
    def shape(self, step):
        return abs(np.sin(np.pi * step / (2 * self.size)))


class WaveCLR(TriangularCLR):
    def shape(self, step):
        return np.sin(np.pi * step / (2 * self.size)) ** 2
