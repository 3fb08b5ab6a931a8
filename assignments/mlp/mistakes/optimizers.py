"""Known mistakes in SGD and SGDMomentum."""

import numpy as np

from interface import Array, Shape, Updater
from layerlab.authoring import mistake
from solution.mlp import SGD, SGDMomentum


@mistake(
    SGD,
    "uphill",
    "Your step has the right size, but it goes up the slope.",
    hint="Does the gradient point towards a larger loss or a smaller one?",
)
class Uphill(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: parameter + self.lr * gradient


@mistake(
    SGD,
    "no-learning-rate",
    "You step by the whole gradient, whatever the learning rate.",
    hint="Which of the optimizer's attributes sets the size of a step?",
)
class NoLearningRate(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: parameter - gradient


@mistake(
    SGD,
    "returns-the-step",
    "You return the change to the parameter, not its new value.",
    hint="The layer stores what the updater returns. What should a gradient of 0 give?",
)
class ReturnsTheStep(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: -self.lr * gradient


@mistake(
    SGD,
    "returns-the-scaled-gradient",
    "What you return is the scaled gradient, with nothing of the old parameter in it.",
    hint="The layer stores what the updater returns. What should a gradient of 0 give?",
)
class ReturnsTheScaledGradient(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: self.lr * gradient


@mistake(
    SGD,
    "rate-scales-the-parameter",
    "The learning rate multiplies the parameter as well as the gradient.",
    hint="With a tiny learning rate, where should the parameter end up? Look at your brackets.",
)
class RateScalesTheParameter(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: self.lr * (parameter - gradient)


@mistake(
    SGD,
    "parameter-unchanged",
    "The value that you return is the old parameter.",
    hint="If you compute a new array, is it the one that you return?",
)
class ParameterUnchanged(SGD):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        return lambda parameter, gradient: parameter.copy()


class Stepping(SGDMomentum):
    """Keeps a velocity for each parameter, so that a mistake need only state its step."""

    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        """The next parameter and the next velocity."""
        raise NotImplementedError

    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        velocity = np.zeros(parameter_shape)

        def updater(parameter: Array, gradient: Array) -> Array:
            parameter, velocity[...] = self.step(parameter, gradient, velocity)
            return parameter

        return updater


@mistake(
    SGDMomentum,
    "velocity-forgotten",
    "Your steps are those of plain SGD, as if no velocity survived from one call to the next.",
    hint="Where is the velocity set to zero, and where is its new value kept?",
)
class VelocityForgotten(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        return parameter - self.lr * gradient, velocity


@mistake(
    SGDMomentum,
    "momentum-times-parameter",
    "Your parameter is multiplied by the momentum, so it shrinks even with no gradient.",
    hint="Which quantity should fade a little at every step?",
)
class MomentumTimesParameter(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        return self.momentum * parameter - self.lr * gradient, velocity


@mistake(
    SGDMomentum,
    "velocity-from-parameter",
    "Your velocity is built from the parameter, where the previous velocity belongs.",
    hint="Should the size of a step depend on where the parameter is?",
)
class VelocityFromParameter(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        return parameter - (self.momentum * parameter + self.lr * gradient), velocity


@mistake(
    SGDMomentum,
    "parameter-decays-too",
    "You keep a velocity, but you also multiply the parameter by the momentum.",
    hint="With no gradient and no velocity, should the parameter move?",
)
class ParameterDecaysToo(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + self.lr * gradient
        return self.momentum * parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "uphill",
    "Your steps have the right size, but they go up the slope.",
    hint="Follow the sign of the gradient through the velocity and into the parameter.",
)
class SGDMomentumUphill(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + self.lr * gradient
        return parameter + velocity, velocity


@mistake(
    SGDMomentum,
    "velocity-opposes",
    "The earlier steps count against the present one, instead of adding to it.",
    hint="With a constant gradient the steps should grow. Do you store the velocity with the sign "
    "that you later assume?",
)
class VelocityOpposes(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.lr * gradient - self.momentum * velocity
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "steps-with-old-velocity",
    "You move by the velocity from before this gradient, so each step comes one call late.",
    hint="Should the very first call move the parameter? Look at the order of your lines.",
)
class StepsWithOldVelocity(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        return parameter - velocity, self.momentum * velocity + self.lr * gradient


@mistake(
    SGDMomentum,
    "rate-applied-twice",
    "Your steps are the right ones multiplied by the learning rate once more.",
    hint="The first step should equal that of plain SGD. Does yours?",
)
class RateAppliedTwice(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + self.lr * gradient
        return parameter - self.lr * velocity, velocity


@mistake(
    SGDMomentum,
    "no-learning-rate",
    "The learning rate plays no part in your steps.",
    hint="The first step should equal that of plain SGD. Does yours?",
)
class SGDMomentumNoLearningRate(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + gradient
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "remembers-one-step",
    "Only the previous gradient still counts in a step, so the third step is the first wrong one.",
    hint="The velocity should hold a trace of every earlier gradient. What do you store?",
)
class RemembersOneStep(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        return parameter - self.momentum * velocity - self.lr * gradient, self.lr * gradient


@mistake(
    SGDMomentum,
    "zero-gradient-skipped",
    "When a whole gradient is zero, you leave the parameter and the velocity as they are.",
    hint="Does a rolling ball stop as soon as the ground is flat?",
)
class ZeroStepSkipped(SGDMomentum):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        right = super().get_parameter_updater(parameter_shape)
        return lambda old, gradient: right(old, gradient) if gradient.any() else old


@mistake(
    SGDMomentum,
    "momentum-scales-gradient",
    "The momentum multiplies the new gradient as well as the old velocity.",
    hint="With a momentum of 0 this should be plain SGD. Look at your brackets.",
)
class MomentumScalesGradient(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * (velocity + self.lr * gradient)
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "velocity-never-fades",
    "Your velocity adds up all the steps, as if the momentum were 1.",
    hint="What should happen to the velocity once the gradients become 0?",
)
class VelocityNeverFades(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = velocity + self.lr * gradient
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "moving-average",
    "You weigh the gradient by 1 - momentum, as texts that define the velocity as a moving average "
    "do. This course does not.",
    hint="Here the first step equals that of plain SGD, whatever the momentum.",
    convention=True,
)
class MovingAverage(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + (1 - self.momentum) * self.lr * gradient
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "nesterov",
    "You look one step ahead, which is Nesterov's momentum. This task asks for the classical form.",
    hint="Here the first step equals that of plain SGD, whatever the momentum.",
    convention=True,
)
class Nesterov(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = self.momentum * velocity + self.lr * gradient
        return parameter - self.momentum * velocity - self.lr * gradient, velocity


@mistake(
    SGDMomentum,
    "velocity-starts-as-gradient",
    "Your velocity starts from the raw gradient, so the first step can even go uphill.",
    hint="How fast is a parameter moving before the first step?",
)
class VelocityStartsAsGradient(Stepping):
    def step(self, parameter: Array, gradient: Array, velocity: Array) -> tuple[Array, Array]:
        velocity = velocity if velocity.any() else -gradient
        velocity = self.momentum * velocity + self.lr * gradient
        return parameter - velocity, velocity


@mistake(
    SGDMomentum,
    "velocity-shared-by-shape",
    "Parameters of the same shape share one velocity.",
    hint="One optimizer serves every parameter. Which object exists once for each of them?",
)
class VelocitySharedByShape(SGDMomentum):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        updaters = vars(self).setdefault("updaters", {})
        return updaters.setdefault(parameter_shape, super().get_parameter_updater(parameter_shape))


@mistake(
    SGDMomentum,
    "velocity-shared",
    "All the parameters share one velocity.",
    hint="One optimizer serves every parameter. Which object exists once for each of them?",
)
class VelocityShared(SGDMomentum):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        self.updater = super().get_parameter_updater(parameter_shape)
        return lambda parameter, gradient: self.updater(parameter, gradient)


@mistake(
    SGDMomentum,
    "velocity-shared",
    "All the parameters share one velocity.",
    hint="One optimizer serves every parameter. Which object exists once for each of them?",
)
class VelocityOnTheOptimizer(SGDMomentum):
    def get_parameter_updater(self, parameter_shape: Shape) -> Updater:
        self.velocity: Array = np.zeros(parameter_shape)

        def updater(parameter: Array, gradient: Array) -> Array:
            self.velocity = self.momentum * self.velocity + self.lr * gradient
            return parameter - self.velocity

        return updater
