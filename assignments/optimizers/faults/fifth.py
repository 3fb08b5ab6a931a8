"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import numpy as np

from interface import Array, Optimizer, Shape, Updater


class MathUtils:
    """Static utility methods."""

    @staticmethod
    def divideByRoot(numerator, radicand, epsilon):
        """
        @param epsilon guards against division by zero
        @return the element-wise quotient
        """
        denominator = np.sqrt(radicand) + epsilon
        return numerator / denominator


class ArrayHolder:
    """Mutable container for one array."""

    def __init__(self, shape):
        self.value = np.zeros(shape)

    def getValue(self):
        return self.value

    def setValue(self, newValue):
        self.value = newValue


class MovingAverage(ArrayHolder):
    """Exponential moving average."""

    def __init__(self, shape, decayRate):
        super().__init__(shape)
        self.decayRate = decayRate

    def addSample(self, sample):
        keptPart = self.decayRate * self.getValue()
        addedPart = (1.0 - self.decayRate) * sample
        self.setValue(keptPart + addedPart)

    def getCorrectedValue(self, stepCount):
        correction = 1.0 - pow(self.decayRate, stepCount)
        return self.getValue() / correction


class AdamState:
    """State of one parameter for the Adam family."""

    def __init__(self, shape, beta1, beta2):
        self.stepCount = 0
        self.firstMoment = MovingAverage(shape, beta1)
        self.secondMoment = MovingAverage(shape, beta2)

    def advance(self, gradient):
        self.stepCount += 1
        self.firstMoment.addSample(gradient)
        self.secondMoment.addSample(gradient * gradient)


class Nesterov(Optimizer):
    """Momentum that looks ahead: it steps along the velocity that it expects to have next."""

    def __init__(self, lr: float = 0.001, momentum: float = 0.9) -> None:
        self.lr = _non_negative("lr", lr)
        self.momentum = _decay_rate("momentum", momentum)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        velocityHolder = ArrayHolder(shape)

        def update(parameter, gradient):
            oldVelocity = velocityHolder.getValue()
            newVelocity = self.momentum * oldVelocity + gradient
            velocityHolder.setValue(newVelocity)
            lookAhead = gradient + self.momentum * newVelocity
            newParameter = parameter - self.lr * lookAhead
            return newParameter

        return update


class Adagrad(Optimizer):
    """Divide each element's step by the root of the sum of all its squared gradients."""

    def __init__(self, lr: float = 0.01, eps: float = 1e-10) -> None:
        self.lr = _non_negative("lr", lr)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        sumHolder = ArrayHolder(shape)

        def update(parameter, gradient):
            squaredGradient = np.power(gradient, 2)
            sumHolder.setValue(sumHolder.getValue() + squaredGradient)
            direction = MathUtils.divideByRoot(gradient, sumHolder.getValue(), self.eps)
            newParameter = parameter - self.lr * direction
            return newParameter

        return update


class RMSprop(Optimizer):
    """Divide each element's step by the root of a running average of its squared gradients."""

    def __init__(self, lr: float = 0.01, alpha: float = 0.99, eps: float = 1e-8) -> None:
        self.lr = _non_negative("lr", lr)
        self.alpha = _decay_rate("alpha", alpha)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        meanSquare = MovingAverage(shape, self.alpha)

        def update(parameter, gradient):
            squaredGradient = np.power(gradient, 2)
            meanSquare.addSample(squaredGradient)
            direction = MathUtils.divideByRoot(gradient, meanSquare.getValue(), self.eps)
            newParameter = parameter - self.lr * direction
            return newParameter

        return update


class Adam(Optimizer):
    """Momentum and RMSprop together, with both averages corrected for having started at zero."""

    def __init__(
        self, lr: float = 0.001, betas: tuple[float, float] = (0.9, 0.999), eps: float = 1e-8
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        state = AdamState(shape, self.beta1, self.beta2)

        def update(parameter, gradient):
            state.advance(gradient)
            firstCorrected = state.firstMoment.getCorrectedValue(state.stepCount)
            secondCorrected = state.secondMoment.getCorrectedValue(state.stepCount)
            direction = MathUtils.divideByRoot(firstCorrected, secondCorrected, self.eps)
            newParameter = parameter - self.lr * direction
            return newParameter

        return update


class AdamW(Optimizer):
    """Adam with weight decay that shrinks the parameter directly, outside the averages."""

    def __init__(
        self,
        lr: float = 0.001,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.01,
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)
        self.weight_decay = _non_negative("weight_decay", weight_decay)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        state = AdamState(shape, self.beta1, self.beta2)

        def update(parameter, gradient):
            state.advance(gradient)
            firstCorrected = state.firstMoment.getCorrectedValue(state.stepCount)
            secondCorrected = state.secondMoment.getCorrectedValue(state.stepCount)
            direction = MathUtils.divideByRoot(firstCorrected, secondCorrected, self.eps)
            decayAmount = self.lr * self.weight_decay * parameter
            newParameter = parameter - decayAmount
            newParameter -= self.lr * direction
            return newParameter

        return update


class Nadam(Optimizer):
    """Adam with Nesterov's look-ahead, and a momentum that warms up from beta1 / 2 to beta1."""

    def __init__(
        self,
        lr: float = 0.002,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        momentum_decay: float = 0.004,
    ) -> None:
        self.lr = _non_negative("lr", lr)
        self.beta1, self.beta2 = _betas(betas)
        self.eps = _positive("eps", eps)
        self.momentum_decay = _non_negative("momentum_decay", momentum_decay)

    def get_parameter_updater(self, shape: Shape) -> Updater:
        """Return the updater of one parameter of this shape, with a state of its own."""
        state = AdamState(shape, self.beta1, self.beta2)
        momentumProduct = 1.0

        def computeMomentum(stepNumber):
            exponent = stepNumber * self.momentum_decay
            return self.beta1 * (1.0 - 0.5 * pow(0.96, exponent))

        def update(parameter, gradient):
            nonlocal momentumProduct
            state.advance(gradient)
            currentMomentum = computeMomentum(state.stepCount)
            nextMomentum = computeMomentum(state.stepCount + 1)
            momentumProduct = momentumProduct * currentMomentum
            nextProduct = momentumProduct * nextMomentum
            firstMoment = state.firstMoment.getValue()
            blended = (
                nextMomentum * firstMoment / (1.0 - nextProduct)
                + (1.0 - currentMomentum) * gradient / (1.0 - momentumProduct)
            )
            secondCorrected = state.secondMoment.getCorrectedValue(state.stepCount)
            direction = MathUtils.divideByRoot(blended, secondCorrected, self.eps)
            newParameter = parameter - self.lr * direction
            return newParameter

        return update


def _non_negative(name: str, value: float) -> float:
    if not 0 <= value < np.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {value}")
    return float(value)


def _positive(name: str, value: float) -> float:
    if not 0 < value < np.inf:
        raise ValueError(f"{name} must be finite and above 0, got {value}")
    return float(value)


def _decay_rate(name: str, value: float) -> float:
    if not 0 <= value < 1:
        raise ValueError(f"{name} must be at least 0 and below 1, got {value}")
    return float(value)


def _betas(betas: tuple[float, float]) -> tuple[float, float]:
    if np.shape(betas) != (2,):
        raise ValueError(f"betas must be a pair (beta1, beta2), got {betas}")
    return _decay_rate("beta1", betas[0]), _decay_rate("beta2", betas[1])
