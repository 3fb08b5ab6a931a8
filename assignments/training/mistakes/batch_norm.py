"""Known mistakes in BatchNorm1D."""

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.training import BatchNorm1D


class _Steps(BatchNorm1D):
    """A right forward pass in small steps, so that each mistake replaces only one."""

    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(axis=0), inputs.var(axis=0)

    def track(self, inputs: Array) -> None:
        self.blend(inputs.mean(axis=0), inputs.var(axis=0, ddof=1), self.momentum)

    def blend(self, mean: Array, var: Array, share: float) -> None:
        self.running_mean = (1 - share) * self.running_mean + share * mean
        self.running_var = (1 - share) * self.running_var + share * var

    def deviation(self, var: Array) -> Array:
        return np.sqrt(var + self.eps)

    def forward_impl(self, inputs: Array) -> Array:
        if self.is_training:
            mean, var = self.statistics(inputs)
            self.track(inputs)
        else:
            mean, var = self.running_mean, self.running_var
        self.std = self.deviation(var)
        self.normalized = (inputs - mean) / self.std
        return self.gamma * self.normalized + self.beta


def _through_normalization(grad: Array, normalized: Array, std: Array) -> Array:
    return (grad - grad.mean(axis=0) - normalized * (grad * normalized).mean(axis=0)) / std


@mistake(
    BatchNorm1D,
    "squared-deviations-summed",
    "You divide by the root of the sum of the squared deviations.",
    hint="Should the outputs shrink when the batch grows?",
)
class SummedDeviations(_Steps):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(axis=0), inputs.var(axis=0) * len(inputs)


@mistake(
    BatchNorm1D,
    "normalized-across-features",
    "You normalize each sample across its own features, which is layer normalization.",
    hint="How many means does a batch of shape (n, d) have here: n or d?",
)
class AcrossFeatures(BatchNorm1D):
    def forward_impl(self, inputs: Array) -> Array:
        self.std = np.sqrt(inputs.var(axis=1, keepdims=True) + self.eps)
        self.normalized = (inputs - inputs.mean(axis=1, keepdims=True)) / self.std
        return self.gamma * self.normalized + self.beta


@mistake(
    BatchNorm1D,
    "normalized-by-unbiased-variance",
    "In training mode you normalize by the unbiased variance, the one that divides by n - 1.",
    hint="The handout uses two variances. Which of them goes where?",
)
class UnbiasedNormalization(_Steps):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(axis=0), inputs.var(axis=0, ddof=1)


@mistake(
    BatchNorm1D,
    "variance-lost-to-rounding",
    "For a feature far from zero, rounding spoils your variance, as it does in E[x²] − E[x]².",
    hint="How many digits are left when two numbers near 1e14 differ by 1? What can go first?",
)
class OnePassVariance(_Steps):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        mean = inputs.mean(axis=0)
        return mean, (inputs**2).mean(axis=0) - mean**2


@mistake(
    BatchNorm1D,
    "eps-outside-root",
    "You add eps to the standard deviation. Some texts do; this layer follows PyTorch.",
    hint="The two differ when a feature barely varies. Where does the formula put eps?",
    convention=True,
)
class EpsOutsideRoot(_Steps):
    def deviation(self, var: Array) -> Array:
        return np.sqrt(var) + self.eps


@mistake(
    BatchNorm1D,
    "momentum-weighs-the-past",
    "Your momentum weighs the old running value, as in Keras and in the cnn assignment.",
    hint="This layer follows PyTorch. What should a momentum of 0 do to the running statistics?",
    convention=True,
)
class MomentumWeighsThePast(_Steps):
    def blend(self, mean: Array, var: Array, share: float) -> None:
        super().blend(mean, var, 1 - share)


@mistake(
    BatchNorm1D,
    "running-variance-biased",
    "Your running variance follows the biased variance, as in the cnn assignment.",
    hint="This layer follows PyTorch. Which variance estimates that of the whole data set?",
    convention=True,
)
class BiasedRunningVariance(_Steps):
    def track(self, inputs: Array) -> None:
        self.blend(inputs.mean(axis=0), inputs.var(axis=0), self.momentum)


@mistake(
    BatchNorm1D,
    "running-statistics-never-updated",
    "In evaluation mode you still normalize with mean 0 and variance 1, whatever training saw.",
    hint="What must a training pass leave behind for evaluation?",
)
class NeverTracked(_Steps):
    def track(self, inputs: Array) -> None:
        pass


@mistake(
    BatchNorm1D,
    "batch-statistics-in-evaluation",
    "In evaluation mode you normalize with the statistics of the batch at hand.",
    hint="Should a prediction depend on which other samples share its batch?",
)
class BatchStatisticsAlways(BatchNorm1D):
    def forward_impl(self, inputs: Array) -> Array:
        if self.is_training:
            return super().forward_impl(inputs)
        self.std = np.sqrt(inputs.var(axis=0) + self.eps)
        self.normalized = (inputs - inputs.mean(axis=0)) / self.std
        return self.gamma * self.normalized + self.beta


@mistake(
    BatchNorm1D,
    "statistics-treated-as-constants",
    "Your input gradient is as if the batch's mean and variance were constants.",
    hint="When one sample moves, which other outputs of the batch move with it?",
)
class ConstantStatistics(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return grad_outputs * self.gamma / self.std


@mistake(
    BatchNorm1D,
    "variance-treated-as-constant",
    "Your input gradient follows the path through the mean, but not the one through the variance.",
    hint="An input reaches the outputs along three paths. Is each one right in your formula?",
)
class ConstantVariance(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return (grad_outputs - grad_outputs.mean(axis=0)) * self.gamma / self.std


@mistake(
    BatchNorm1D,
    "gradient-multiplied-by-deviation",
    "Your input gradient is multiplied by the standard deviation rather than divided by it.",
    hint="If the inputs spread ten times as widely, does a nudge to one matter more or less?",
)
class TimesDeviation(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * self.std**2


@mistake(
    BatchNorm1D,
    "gradient-multiplied-by-own-deviation",
    "Each entry of your input gradient is multiplied by its own distance from the mean, "
    "rather than divided by the feature's standard deviation.",
    hint="How many variances does a batch have, and which side of the fraction is their root on?",
)
class TimesOwnDeviation(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        squares = (self.normalized * self.std) ** 2
        return super().backward_impl(grad_outputs) * self.std * np.sqrt(squares + self.eps)


@mistake(
    BatchNorm1D,
    "gamma-missing-from-input-gradient",
    "Your input gradient is the one that the layer would have if gamma were 1.",
    hint="Which step of the forward pass comes last, and so first on the way back?",
)
class GammaForgotten(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        return _through_normalization(grad_outputs, self.normalized, self.std)


@mistake(
    BatchNorm1D,
    "input-gradient-taken-at-output",
    "Your input gradient takes its mean and variance from the layer's outputs.",
    hint="At which point is the derivative of a function evaluated?",
)
class TakenAtOutput(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        outputs = self.gamma * self.normalized + self.beta
        std = np.sqrt(outputs.var(axis=0) + self.eps)
        normalized = (outputs - outputs.mean(axis=0)) / std
        return _through_normalization(grad_outputs * self.gamma, normalized, std)


@mistake(
    BatchNorm1D,
    "gamma-gradient-from-outputs",
    "Your gamma_grad weighs the upstream gradient by the layer's outputs.",
    hint="What exactly does gamma multiply in the forward pass?",
)
class GammaGradientFromOutputs(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.gamma_grad = (grad_outputs * (self.gamma * self.normalized + self.beta)).sum(axis=0)
        return grad_inputs


@mistake(
    BatchNorm1D,
    "gradients-averaged-over-batch",
    "Your gamma_grad and beta_grad are the right ones divided by the batch size.",
    hint="The loss has already averaged over the batch. What is left for the layer to do?",
)
class AveragedGradients(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        grad_inputs = super().backward_impl(grad_outputs)
        self.gamma_grad = self.gamma_grad / len(grad_outputs)
        self.beta_grad = self.beta_grad / len(grad_outputs)
        return grad_inputs


@mistake(
    BatchNorm1D,
    "gradients-accumulated",
    "Your parameter gradients pile up from pass to pass, as PyTorch's do until they are zeroed.",
    hint="Nothing zeroes them in this library. What should a second backward pass leave?",
    convention=True,
)
class AccumulatedGradients(BatchNorm1D):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gamma_before, beta_before = getattr(self, "totals", (0, 0))
        grad_inputs = super().backward_impl(grad_outputs)
        self.gamma_grad = self.gamma_grad + gamma_before
        self.beta_grad = self.beta_grad + beta_before
        self.totals = self.gamma_grad, self.beta_grad
        return grad_inputs
