"""Known mistakes in the formulas of Nesterov, Adagrad and RMSprop."""

from collections.abc import Callable

import numpy as np

from assignments.optimizers.mistakes.wording import eps_as_floor, eps_inside_root, no_root
from interface import Array, Shape, Updater
from layerlab.authoring import mistake
from solution.optimizers import Adagrad, Nesterov, RMSprop


class OneState:
    """An optimizer as two rules: how its one array of state advances, and the step it gives."""

    lr: float
    advance: Callable[..., Array]
    direction: Callable[..., Array]

    def get_parameter_updater(self, shape: Shape) -> Updater:
        state = np.zeros(shape)

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal state
            state = self.advance(state, gradient)
            return parameter - self.lr * self.direction(state, gradient)

        return updater


class NesterovRules(OneState, Nesterov):
    def advance(self, velocity: Array, gradient: Array) -> Array:
        return self.momentum * velocity + gradient

    def direction(self, velocity: Array, gradient: Array) -> Array:
        return gradient + self.momentum * velocity


class AdagradRules(OneState, Adagrad):
    def advance(self, total: Array, gradient: Array) -> Array:
        return total + gradient**2

    def direction(self, total: Array, gradient: Array) -> Array:
        return gradient / (np.sqrt(total) + self.eps)


class RMSpropRules(OneState, RMSprop):
    def advance(self, average: Array, gradient: Array) -> Array:
        return self.alpha * average + (1 - self.alpha) * gradient**2

    def direction(self, average: Array, gradient: Array) -> Array:
        return gradient / (np.sqrt(average) + self.eps)


@mistake(
    Nesterov,
    "no-look-ahead",
    "Your steps are those of ordinary momentum, with no look ahead.",
    hint="Does your step use the velocity from before this gradient, or from after it?",
)
class PlainMomentum(NesterovRules):
    def direction(self, velocity: Array, gradient: Array) -> Array:
        return velocity


@mistake(
    Nesterov,
    "velocity-in-place-of-gradient",
    "You step along (1 + momentum)·v. That is right on the first step only.",
    hint="At first the velocity equals the gradient. Which term of the step should be which?",
)
class VelocityTwice(NesterovRules):
    def direction(self, velocity: Array, gradient: Array) -> Array:
        return (1 + self.momentum) * velocity


@mistake(
    Nesterov,
    "velocity-starts-at-gradient",
    "Your steps are as if the velocity held the first gradient before the first step adds it.",
    hint="What is the velocity before any gradient has been seen?",
)
class RunningStart(Nesterov):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        right = super().get_parameter_updater(shape)
        started = False

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal started
            if not started:
                right(parameter, gradient)
                started = True
            return right(parameter, gradient)

        return updater


@mistake(
    Nesterov,
    "velocity-as-average",
    "Your velocity takes in only (1 − momentum) of each gradient. "
    "Some textbooks define it so, but this course adds the whole gradient.",
    hint="What is the velocity after the first step in the handout's example?",
    convention=True,
)
class DampenedVelocity(NesterovRules):
    def advance(self, velocity: Array, gradient: Array) -> Array:
        return self.momentum * velocity + (1 - self.momentum) * gradient


@mistake(
    Nesterov,
    "rate-inside-velocity",
    "Your velocity includes the learning rate, as in mlp and Keras. "
    "This task follows PyTorch, which differs once the rate changes.",
    hint="If the rate dropped to zero, should the parameter keep moving?",
    convention=True,
)
class RateInsideVelocity(Nesterov):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        velocity = np.zeros(shape)

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal velocity
            velocity = self.momentum * velocity + self.lr * gradient
            return parameter - self.lr * gradient - self.momentum * velocity

        return updater


@eps_inside_root(Adagrad)
class AdagradEpsInside(AdagradRules):
    def direction(self, total: Array, gradient: Array) -> Array:
        return gradient / np.sqrt(total + self.eps)


@eps_as_floor(Adagrad)
class AdagradEpsAsFloor(AdagradRules):
    def direction(self, total: Array, gradient: Array) -> Array:
        return gradient / np.maximum(np.sqrt(total), self.eps)


@no_root(Adagrad)
class AdagradWithoutRoot(AdagradRules):
    def direction(self, total: Array, gradient: Array) -> Array:
        return gradient / (total + self.eps)


@mistake(
    Adagrad,
    "one-sum-for-all-elements",
    "You add the squares of all elements into one number, so they all share one rate.",
    hint="The sum runs over time. What shape should it have?",
)
class AdagradByNorm(AdagradRules):
    def advance(self, total: Array, gradient: Array) -> Array:
        return total + np.sum(gradient**2)


@eps_inside_root(RMSprop)
class RMSpropEpsInside(RMSpropRules):
    def direction(self, average: Array, gradient: Array) -> Array:
        return gradient / np.sqrt(average + self.eps)


@eps_as_floor(RMSprop)
class RMSpropEpsAsFloor(RMSpropRules):
    def direction(self, average: Array, gradient: Array) -> Array:
        return gradient / np.maximum(np.sqrt(average), self.eps)


@no_root(RMSprop)
class RMSpropWithoutRoot(RMSpropRules):
    def direction(self, average: Array, gradient: Array) -> Array:
        return gradient / (average + self.eps)


@mistake(
    RMSprop,
    "average-stays-zero",
    "Your steps are divided by eps alone, as if the average were always zero.",
    hint="You may be computing a new average. Which variable does the step read?",
)
class AverageStaysZero(RMSpropRules):
    def advance(self, average: Array, gradient: Array) -> Array:
        return average


@mistake(
    RMSprop,
    "average-stays-zero-under-root",
    "Your steps are divided by the root of eps alone, as if the average were always zero.",
    hint="Which variable does the step read? And is eps added before the root or after it?",
)
class AverageStaysZeroUnderRoot(AverageStaysZero):
    def direction(self, average: Array, gradient: Array) -> Array:
        return gradient / np.sqrt(average + self.eps)


@mistake(
    RMSprop,
    "alpha-weights-the-new-square",
    "You give the weight alpha to the new square. "
    "Some libraries do, but here alpha is the share of the old average.",
    hint="With alpha = 0.99, should the average change quickly or slowly?",
    convention=True,
)
class WeightsSwapped(RMSpropRules):
    def advance(self, average: Array, gradient: Array) -> Array:
        return (1 - self.alpha) * average + self.alpha * gradient**2


@mistake(
    RMSprop,
    "new-square-not-weighted",
    "You add the whole new square to the decayed average, which makes it a sum.",
    hint="What should the two weights of an average add up to?",
)
class DecayedSum(RMSpropRules):
    def advance(self, average: Array, gradient: Array) -> Array:
        return self.alpha * average + gradient**2


@mistake(
    RMSprop,
    "alpha-ignored",
    "Your average keeps 0.9 of its old value, even when another alpha is asked for.",
    hint="Where does the constructor keep the share that was asked for?",
)
class FixedAlpha(RMSpropRules):
    def advance(self, average: Array, gradient: Array) -> Array:
        return 0.9 * average + 0.1 * gradient**2


@mistake(
    RMSprop,
    "default-alpha-of-keras",
    "Your alpha is 0.9 when none is given, as in Keras. This task keeps PyTorch's default.",
    hint="Compare your constructor with the signature in the handout.",
    convention=True,
)
class DefaultOfKeras(RMSprop):
    def __init__(self, lr: float = 0.01, alpha: float = 0.9, eps: float = 1e-8) -> None:
        super().__init__(lr, alpha, eps)
