"""State lives in objects and is changed in place; Adam's corrections are folded into the rate."""

import itertools
import math

from interface import *


class Slot:
    def __init__(self, optimizer, shape):
        self.optimizer = optimizer
        self.first = np.zeros(shape)
        self.second = np.zeros(shape)
        self.clock = itertools.count(1)

    def __call__(self, parameter, gradient):
        return parameter + self.optimizer.delta(self, next(self.clock), parameter, gradient)


class Slotted(Optimizer):
    def get_parameter_updater(self, shape):
        return Slot(self, shape)


class Nesterov(Slotted):
    def __init__(self, lr=0.001, momentum=0.9):
        self.lr, self.mu = lr, momentum

    def delta(self, slot, t, w, g):
        before = slot.first.copy()
        slot.first *= self.mu
        slot.first -= g
        return self.lr * ((1 + self.mu) * slot.first - self.mu * before)


class Adagrad(Slotted):
    def __init__(self, lr=0.01, eps=1e-10):
        self.lr, self.eps = lr, eps

    def delta(self, slot, t, w, g):
        slot.second = np.hypot(slot.second, g)
        return -self.lr / (self.eps + slot.second) * g


class RMSprop(Slotted):
    def __init__(self, lr=0.01, alpha=0.99, eps=1e-8):
        self.lr, self.alpha, self.eps = lr, alpha, eps

    def delta(self, slot, t, w, g):
        slot.second += (1 - self.alpha) * (g * g - slot.second)
        return -self.lr * g / (slot.second**0.5 + self.eps)


class Adam(Slotted):
    def __init__(self, lr=0.001, betas=(0.9, 0.999), eps=1e-8):
        self.lr, self.betas, self.eps = lr, betas, eps

    def observe(self, slot, g):
        slot.first += (1 - self.betas[0]) * (g - slot.first)
        slot.second += (1 - self.betas[1]) * (g * g - slot.second)

    def delta(self, slot, t, w, g):
        self.observe(slot, g)
        root = math.sqrt(1 - self.betas[1] ** t)
        rate = self.lr * root / (1 - self.betas[0] ** t)
        return -rate * slot.first / (np.sqrt(slot.second) + self.eps * root)


class AdamW(Adam):
    def __init__(self, lr=0.001, betas=(0.9, 0.999), eps=1e-8, weight_decay=0.01):
        super().__init__(lr, betas, eps)
        self.weight_decay = weight_decay

    def delta(self, slot, t, w, g):
        return super().delta(slot, t, w, g) - self.lr * self.weight_decay * w


class Nadam(Adam):
    def __init__(self, lr=0.002, betas=(0.9, 0.999), eps=1e-8, momentum_decay=0.004):
        super().__init__(lr, betas, eps)
        self.psi = momentum_decay

    def delta(self, slot, t, w, g):
        self.observe(slot, g)
        mu = self.betas[0] * (1 - 0.96 ** (self.psi * np.arange(1, t + 2)) / 2)
        products = np.cumprod(mu)
        blend = mu[-1] / (1 - products[-1]) * slot.first + (1 - mu[-2]) / (1 - products[-2]) * g
        return -self.lr * blend / (np.sqrt(slot.second / (1 - self.betas[1] ** t)) + self.eps)
