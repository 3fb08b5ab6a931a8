"""Known mistakes in the formulas of Adam, AdamW and Nadam."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import count, repeat

import numpy as np

from assignments.optimizers.mistakes.wording import (
    counter_ahead,
    counter_capped,
    counter_shared,
    counter_stuck,
    eps_as_floor,
    eps_inside_root,
    no_bias_correction,
    no_root,
)
from interface import Array, Shape, Updater
from layerlab.authoring import mistake
from solution.optimizers import Adam, AdamW, Nadam


class AdamRules:
    """Adam cut into small rules, so that each mistake can replace one."""

    lr: float
    beta1: float
    beta2: float
    eps: float

    def get_parameter_updater(self, shape: Shape) -> Updater:
        steps = self.steps()
        m, v = np.zeros(shape), np.zeros(shape)

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal m, v
            t = next(steps)
            m, v = self.averages(m, v, gradient, t)
            return self.moved(parameter, self.numerator(m, gradient, t) / self.denominator(v, t))

        return updater

    def steps(self) -> Iterator[int]:
        return count(1)

    def averages(self, m: Array, v: Array, g: Array, t: int) -> tuple[Array, Array]:
        return self.beta1 * m + (1 - self.beta1) * g, self.beta2 * v + (1 - self.beta2) * g**2

    def numerator(self, m: Array, g: Array, t: int) -> Array:
        return m / (1 - self.beta1**t)

    def denominator(self, v: Array, t: int) -> Array:
        return np.sqrt(v / (1 - self.beta2**t)) + self.eps

    def moved(self, parameter: Array, direction: Array) -> Array:
        return parameter - self.lr * direction


class AdamWRules(AdamRules, AdamW):
    def moved(self, parameter: Array, direction: Array) -> Array:
        return parameter - self.lr * (direction + self.weight_decay * parameter)


class NadamRules(AdamRules, Nadam):
    def momentum(self, t: int) -> float:
        return self.beta1 * (1 - 0.5 * 0.96 ** (t * self.momentum_decay))

    def product(self, t: int) -> float:
        products = vars(self).setdefault("products", [1.0])
        while len(products) <= t:
            products.append(products[-1] * self.momentum(len(products)))
        return products[t]

    def numerator(self, m: Array, g: Array, t: int) -> Array:
        ahead = self.momentum(t + 1) * m / (1 - self.product(t + 1))
        return ahead + (1 - self.momentum(t)) * g / (1 - self.product(t))


class Uncorrected(AdamRules):
    def numerator(self, m: Array, g: Array, t: int) -> Array:
        return m

    def denominator(self, v: Array, t: int) -> Array:
        return np.sqrt(v) + self.eps


class CounterStuck(AdamRules):
    def steps(self) -> Iterator[int]:
        return repeat(1)


class CounterAhead(AdamRules):
    def steps(self) -> Iterator[int]:
        return count(2)


class CounterShared(AdamRules):
    @cached_property
    def counter(self) -> Iterator[int]:
        return count(1)

    def steps(self) -> Iterator[int]:
        return self.counter


class CounterCapped(AdamRules):
    def steps(self) -> Iterator[int]:
        return (min(t, 100) for t in count(1))


class EpsAsFloor(AdamRules):
    def denominator(self, v: Array, t: int) -> Array:
        return np.maximum(np.sqrt(v / (1 - self.beta2**t)), self.eps)


class EpsInside(AdamRules):
    def denominator(self, v: Array, t: int) -> Array:
        return np.sqrt(v / (1 - self.beta2**t) + self.eps)


@no_bias_correction(Adam)
class AdamUncorrected(Uncorrected, Adam): ...


@counter_stuck(Adam)
class AdamCounterStuck(CounterStuck, Adam): ...


@counter_ahead(Adam)
class AdamCounterAhead(CounterAhead, Adam): ...


@counter_shared(Adam)
class AdamCounterShared(CounterShared, Adam): ...


@counter_capped(Adam)
class AdamCounterCapped(CounterCapped, Adam): ...


@eps_as_floor(Adam)
class AdamEpsAsFloor(EpsAsFloor, Adam): ...


@eps_inside_root(Adam)
class AdamEpsInside(EpsInside, Adam): ...


@no_root(Adam)
class AdamWithoutRoot(AdamRules, Adam):
    def denominator(self, v: Array, t: int) -> Array:
        return v / (1 - self.beta2**t) + self.eps


@mistake(
    Adam,
    "eps-before-correction",
    "You add eps to the root of the uncorrected v, as Keras does. "
    "This course follows PyTorch, and the two differ for tiny gradients.",
    hint="If you fold the corrections into the rate, what must happen to eps?",
    convention=True,
)
class EpsBeforeCorrection(AdamRules, Adam):
    def denominator(self, v: Array, t: int) -> Array:
        return (np.sqrt(v) + self.eps) / math.sqrt(1 - self.beta2**t)


@mistake(
    Adam,
    "corrected-averages-stored",
    "Your corrections pile up from step to step, as if the corrected averages were kept as the "
    "state.",
    hint="Does the next step's formula start from m, or from m with a hat?",
)
class CorrectionsStored(Uncorrected, Adam):
    def averages(self, m: Array, v: Array, g: Array, t: int) -> tuple[Array, Array]:
        m, v = super().averages(m, v, g, t)
        return m / (1 - self.beta1**t), v / (1 - self.beta2**t)


@no_bias_correction(AdamW)
class AdamWUncorrected(Uncorrected, AdamWRules): ...


@counter_stuck(AdamW)
class AdamWCounterStuck(CounterStuck, AdamWRules): ...


@counter_ahead(AdamW)
class AdamWCounterAhead(CounterAhead, AdamWRules): ...


@counter_shared(AdamW)
class AdamWCounterShared(CounterShared, AdamWRules): ...


@counter_capped(AdamW)
class AdamWCounterCapped(CounterCapped, AdamWRules): ...


@eps_as_floor(AdamW)
class AdamWEpsAsFloor(EpsAsFloor, AdamWRules): ...


@eps_inside_root(AdamW)
class AdamWEpsInside(EpsInside, AdamWRules): ...


@mistake(
    AdamW,
    "decay-added-to-gradient",
    "Your steps are those of Adam with an L2 penalty: the decay goes into the averages.",
    hint="Should m and v know anything about weight_decay?",
)
class CoupledDecay(AdamRules, AdamW):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        adam = super().get_parameter_updater(shape)
        return lambda parameter, gradient: adam(parameter, gradient + self.weight_decay * parameter)


@mistake(
    AdamW,
    "no-decay",
    "Your steps are plain Adam's: weight_decay has no effect.",
    hint="What should happen to a parameter whose gradient is always zero?",
)
class NoDecay(AdamRules, AdamW): ...


@mistake(
    AdamW,
    "decay-without-rate",
    "Your decay is not multiplied by the learning rate. "
    "The AdamW paper writes it so, but this course follows PyTorch.",
    hint="If the rate were zero, should the parameter shrink?",
    convention=True,
)
class DecayWithoutRate(AdamRules, AdamW):
    def moved(self, parameter: Array, direction: Array) -> Array:
        return super().moved(parameter, direction) - self.weight_decay * parameter


@mistake(
    AdamW,
    "decay-after-step",
    "You decay the parameter after Adam's step, so the step is shrunk too.",
    hint="Which value of the parameter does the decay term of the formula read?",
)
class DecayAfterStep(AdamRules, AdamW):
    def moved(self, parameter: Array, direction: Array) -> Array:
        return super().moved(parameter, direction) * (1 - self.lr * self.weight_decay)


@counter_shared(Nadam)
class NadamCounterShared(NadamRules):
    @cached_property
    def counter(self) -> Iterator[int]:
        return count(1)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        m, v, product = np.zeros(shape), np.zeros(shape), 1.0

        def updater(parameter: Array, g: Array) -> Array:
            nonlocal m, v, product
            t = next(self.counter)
            m, v = self.averages(m, v, g, t)
            now, ahead = self.momentum(t), self.momentum(t + 1)
            product *= now
            numerator = ahead * m / (1 - product * ahead) + (1 - now) * g / (1 - product)
            return self.moved(parameter, numerator / self.denominator(v, t))

        return updater


@eps_inside_root(Nadam)
class NadamEpsInside(EpsInside, NadamRules): ...


@mistake(
    Nadam,
    "warm-up-too-fast",
    "Your momentum warms up with 0.96 to the power t, whatever momentum_decay is.",
    hint="At the default settings, the warm-up should take thousands of steps. What slows it?",
)
class FastWarmUp(NadamRules):
    def momentum(self, t: int) -> float:
        return self.beta1 * (1 - 0.5 * 0.96**t)


@mistake(
    Nadam,
    "no-look-ahead",
    "Your steps are plain Adam's.",
    hint="Nadam's corrected average has two terms. What does the second one hold?",
)
class PlainAdam(AdamRules, Nadam): ...


@mistake(
    Nadam,
    "constant-momentum",
    "Your momentum is beta1 at every step, and you correct both terms by 1 − beta1^t. "
    "Many tutorials show this form, but this course follows PyTorch.",
    hint="Where does momentum_decay enter the handout's formulas?",
    convention=True,
)
class TutorialNadam(NadamRules):
    def numerator(self, m: Array, g: Array, t: int) -> Array:
        return (self.beta1 * m + (1 - self.beta1) * g) / (1 - self.beta1**t)


@mistake(
    Nadam,
    "power-in-place-of-product",
    "You correct with the latest momentum to the power t, instead of the product of all of them.",
    hint="A power equals a product only when the factors are equal. Are they?",
)
class PowerOfMomentum(NadamRules):
    def product(self, t: int) -> float:
        return self.momentum(t) ** t


@mistake(
    Nadam,
    "average-uses-warm-up",
    "You update the average m with the warming momentum instead of beta1. "
    "The Nadam paper does, but this course follows PyTorch.",
    hint="Which of the handout's formulas does Nadam take over from Adam unchanged?",
    convention=True,
)
class AverageWarmsUp(NadamRules):
    def averages(self, m: Array, v: Array, g: Array, t: int) -> tuple[Array, Array]:
        momentum = self.momentum(t)
        return momentum * m + (1 - momentum) * g, super().averages(m, v, g, t)[1]


@counter_capped(Nadam)
class NadamCounterCapped(CounterCapped, NadamRules): ...


@eps_as_floor(Nadam)
class NadamEpsAsFloor(EpsAsFloor, NadamRules): ...
