"""Known mistakes in BatchNorm."""

import numpy as np

from interface import Array, eps
from layerlab.authoring import mistake
from solution.cnn import BatchNorm

AXES = (0, 2, 3)


def per_channel(values: Array) -> Array:
    return values.reshape(-1, 1, 1)


class Stepwise(BatchNorm):
    """A right BatchNorm in small steps, so that a mistake can replace one of them."""

    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(AXES, keepdims=True), inputs.var(AXES, keepdims=True)

    def divisor(self, var: Array) -> Array:
        return np.sqrt(var + eps)

    def remember(self, mean: Array, var: Array) -> None:
        self.running_mean = self.momentum * self.running_mean + (1 - self.momentum) * mean
        self.running_var = self.momentum * self.running_var + (1 - self.momentum) * var

    def adjust(self, grad_outputs: Array) -> None:
        """Runs when the parameter gradients have been set."""

    def forward_impl(self, inputs: Array) -> Array:
        mean, var = per_channel(self.running_mean), per_channel(self.running_var)
        if self.is_training:
            mean, var = self.statistics(inputs)
            self.remember(mean.mean(AXES), var.mean(AXES))
        self.deviation = self.divisor(var)
        self.normalized = (inputs - mean) / self.deviation
        return per_channel(self.gamma) * self.normalized + per_channel(self.beta)

    def combine(self, direct: Array, through_mean: Array, through_variance: Array) -> Array:
        return direct - through_mean - through_variance

    def backward_impl(self, grad_outputs: Array) -> Array:
        self.gamma_grad = (grad_outputs * self.normalized).sum(AXES)
        self.beta_grad = grad_outputs.sum(AXES)
        self.adjust(grad_outputs)
        direct = grad_outputs * per_channel(self.gamma) / self.deviation
        through_variance = self.normalized * (direct * self.normalized).mean(AXES, keepdims=True)
        return self.combine(direct, direct.mean(AXES, keepdims=True), through_variance)


@mistake(
    BatchNorm,
    "unbiased-variance",
    "You divide the variance by m - 1, as statistics texts do. This course divides by m.",
    hint="See which variance the handout defines, and what `ddof` means.",
    convention=True,
)
class UnbiasedVariance(Stepwise):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(AXES, keepdims=True), inputs.var(AXES, keepdims=True, ddof=1)


@mistake(
    BatchNorm,
    "unbiased-running-variance",
    "Your running variance is the unbiased one, as in PyTorch. This course uses the biased one "
    "throughout.",
    hint="The running average takes the same variance that normalizes the batch.",
    convention=True,
)
class UnbiasedRunningVariance(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        count = self.forward_inputs.size / len(mean)
        super().remember(mean, var * count / (count - 1))


@mistake(
    BatchNorm,
    "variance-not-averaged",
    "Your variance is the sum of the squared deviations, not their mean.",
    hint="Should the spread of a channel grow with the size of the batch?",
)
class VarianceNotAveraged(Stepwise):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        mean, var = super().statistics(inputs)
        return mean, var * inputs.size / var.size


@mistake(
    BatchNorm,
    "statistics-for-each-pixel",
    "You take statistics over the batch alone, separately for each pixel.",
    hint="A channel has one mean. Which axes hold its values?",
)
class StatisticsForEachPixel(Stepwise):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(0, keepdims=True), inputs.var(0, keepdims=True)


@mistake(
    BatchNorm,
    "statistics-for-each-sample",
    "You normalize each sample by itself, which is instance normalization.",
    hint="A channel has one mean for the whole batch. Which axes hold its values?",
)
class StatisticsForEachSample(Stepwise):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean((2, 3), keepdims=True), inputs.var((2, 3), keepdims=True)


@mistake(
    BatchNorm,
    "statistics-over-all-channels",
    "You take one mean and one variance for all the channels together.",
    hint="Each channel is treated on its own. Which axis must the mean leave in place?",
)
class StatisticsOverAllChannels(Stepwise):
    def statistics(self, inputs: Array) -> tuple[Array, Array]:
        return inputs.mean(keepdims=True), inputs.var(keepdims=True)


@mistake(
    BatchNorm,
    "divides-by-variance",
    "You divide by the variance, not by the standard deviation.",
    hint="If the inputs are doubled, the outputs should stay the same. Do yours?",
)
class DividesByVariance(Stepwise):
    def divisor(self, var: Array) -> Array:
        return var + eps


@mistake(
    BatchNorm,
    "epsilon-outside-root",
    "You add ε after taking the root, which shows when the variance is tiny.",
    hint="Look at where ε stands in the handout's formula.",
)
class EpsilonOutsideRoot(Stepwise):
    def divisor(self, var: Array) -> Array:
        return np.sqrt(var) + eps


@mistake(
    BatchNorm,
    "no-epsilon",
    "Your output is as if you divided by the bare standard deviation, which can be 0.",
    hint="What happens to a channel whose values are all the same?",
)
class NoEpsilon(Stepwise):
    def divisor(self, var: Array) -> Array:
        return np.sqrt(var)


@mistake(
    BatchNorm,
    "epsilon-of-pytorch",
    "Your ε is 1e-5, as in PyTorch. This course uses a far smaller one.",
    hint="The interface gives you the constant to use.",
    convention=True,
)
class EpsilonOfPytorch(Stepwise):
    def divisor(self, var: Array) -> Array:
        return np.sqrt(var + 1e-5)


@mistake(
    BatchNorm,
    "epsilon-1e-8",
    "Your ε is 1e-8, which swamps a tiny variance.",
    hint="The interface gives you the constant to use.",
)
class Epsilon1E8(Stepwise):
    def divisor(self, var: Array) -> Array:
        return np.sqrt(var + 1e-8)


@mistake(
    BatchNorm,
    "no-epsilon-in-evaluation",
    "In evaluation you leave out ε, and the running variance can be tiny or 0.",
    hint="The two modes differ only in where their statistics come from.",
)
class NoEpsilonInEvaluation(Stepwise):
    def divisor(self, var: Array) -> Array:
        return np.sqrt(var + eps * self.is_training)


@mistake(
    BatchNorm,
    "no-scale-or-shift",
    "Your outputs are the normalized values, on which gamma and beta have no effect.",
    hint="They start at 1 and 0, which hides this at first. Where do they enter the output?",
)
class NoScaleOrShift(Stepwise):
    def forward_impl(self, inputs: Array) -> Array:
        super().forward_impl(inputs)
        return self.normalized


@mistake(
    BatchNorm,
    "no-scale-or-shift-in-evaluation",
    "In evaluation gamma and beta have no effect.",
    hint="The two modes differ only in where their statistics come from.",
)
class NoScaleOrShiftInEvaluation(Stepwise):
    def forward_impl(self, inputs: Array) -> Array:
        outputs = super().forward_impl(inputs)
        return outputs if self.is_training else self.normalized


@mistake(
    BatchNorm,
    "momentum-weighs-the-batch",
    "Your momentum weighs the new batch, as PyTorch's does. In this course it weighs the old "
    "value.",
    hint="With a momentum of 0.9, should the running statistics move much or little?",
    convention=True,
)
class MomentumWeighsTheBatch(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        self.running_mean = (1 - self.momentum) * self.running_mean + self.momentum * mean
        self.running_var = (1 - self.momentum) * self.running_var + self.momentum * var


@mistake(
    BatchNorm,
    "running-statistics-never-move",
    "In evaluation you still use a mean of 0 and a variance of 1.",
    hint="What should each training pass leave behind on the layer?",
)
class RunningStatisticsNeverMove(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        pass


@mistake(
    BatchNorm,
    "running-statistics-replaced",
    "In evaluation your statistics are simply those of the last training batch.",
    hint="Where does the momentum enter?",
)
class RunningStatisticsReplaced(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        self.running_mean, self.running_var = mean, var


@mistake(
    BatchNorm,
    "running-statistics-move-twice",
    "Your running statistics move as far in one training batch as they should in two.",
    hint="Does something other than the forward pass update them, or run that pass again?",
)
class RunningStatisticsMoveTwice(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        super().remember(mean, var)
        super().remember(mean, var)


@mistake(
    BatchNorm,
    "running-deviation",
    "In evaluation your variance is a running average of the standard deviation.",
    hint="Evaluation takes a root of what you store. Has one been taken already?",
)
class RunningDeviation(Stepwise):
    def remember(self, mean: Array, var: Array) -> None:
        super().remember(mean, np.sqrt(var + eps))


@mistake(
    BatchNorm,
    "batch-statistics-in-evaluation",
    "In evaluation you still normalize with the statistics of the batch.",
    hint="Should a prediction depend on which other samples share its batch? Look at "
    "`is_training`.",
)
class BatchStatisticsInEvaluation(Stepwise):
    def forward_impl(self, inputs: Array) -> Array:
        self.is_training = True
        return super().forward_impl(inputs)


@mistake(
    BatchNorm,
    "evaluation-moves-statistics",
    "Your running statistics keep moving during evaluation.",
    hint="Evaluating the same batch twice should give the same result. When do you update them?",
)
class EvaluationMovesStatistics(Stepwise):
    def forward_impl(self, inputs: Array) -> Array:
        if not self.is_training:
            self.remember(inputs.mean(AXES), inputs.var(AXES))
        return super().forward_impl(inputs)


@mistake(
    BatchNorm,
    "statistics-held-constant",
    "Your input gradient is as if the batch's mean and variance were constants.",
    hint="Changing one input moves both, and so moves every output of its channel.",
)
class StatisticsHeldConstant(Stepwise):
    def combine(self, direct: Array, through_mean: Array, through_variance: Array) -> Array:
        return direct


@mistake(
    BatchNorm,
    "variance-held-constant",
    "Your input gradient lacks the path through the variance.",
    hint="An input reaches the loss in three ways. Count the terms in your code.",
)
class VarianceHeldConstant(Stepwise):
    def combine(self, direct: Array, through_mean: Array, through_variance: Array) -> Array:
        return direct - through_mean


@mistake(
    BatchNorm,
    "mean-held-constant",
    "Your input gradient lacks the path through the mean.",
    hint="Adding a constant to a channel changes nothing, so its gradient must add up to 0. Does "
    "yours?",
)
class MeanHeldConstant(Stepwise):
    def combine(self, direct: Array, through_mean: Array, through_variance: Array) -> Array:
        return direct - through_variance


@mistake(
    BatchNorm,
    "count-is-batch-size",
    "In your input gradient, the sums are divided by the batch size alone.",
    hint="How many values went into a channel's mean?",
)
class CountIsBatchSize(Stepwise):
    def combine(self, direct: Array, through_mean: Array, through_variance: Array) -> Array:
        return direct - (through_mean + through_variance) * direct[0, 0].size


@mistake(
    BatchNorm,
    "input-gradient-without-gamma",
    "Your input gradient is the right one divided by gamma.",
    hint="It starts at 1, which hides this at first. What lies between the normalized values and "
    "the output?",
)
class InputGradientWithoutGamma(Stepwise):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) / per_channel(self.gamma)


@mistake(
    BatchNorm,
    "input-gradient-times-deviation",
    "Your input gradient is multiplied by the standard deviation, not divided by it.",
    hint="In a widely spread channel, does a small change to an input matter more or less?",
)
class InputGradientTimesDeviation(Stepwise):
    def backward_impl(self, grad_outputs: Array) -> Array:
        return super().backward_impl(grad_outputs) * self.deviation**2


@mistake(
    BatchNorm,
    "input-gradient-from-outputs",
    "Your input gradient uses the layer's outputs where the normalized values belong.",
    hint="The two are equal only while gamma is 1 and beta is 0.",
)
class InputGradientFromOutputs(Stepwise):
    def backward_impl(self, grad_outputs: Array) -> Array:
        super().backward_impl(grad_outputs)
        direct, y = grad_outputs * per_channel(self.gamma) / self.deviation, self.forward_outputs
        return (
            direct - direct.mean(AXES, keepdims=True) - y * (direct * y).mean(AXES, keepdims=True)
        )


@mistake(
    BatchNorm,
    "gamma-gradient-from-outputs",
    "Your gamma_grad uses the layer's outputs.",
    hint="What exactly does gamma multiply? It equals the output only while gamma is 1 and beta is "
    "0.",
)
class GammaGradientFromOutputs(Stepwise):
    def adjust(self, grad_outputs: Array) -> None:
        self.gamma_grad = (grad_outputs * self.forward_outputs).sum(AXES)


@mistake(
    BatchNorm,
    "gamma-gradient-from-inputs",
    "Your gamma_grad uses the raw inputs.",
    hint="What exactly does gamma multiply?",
)
class GammaGradientFromInputs(Stepwise):
    def adjust(self, grad_outputs: Array) -> None:
        self.gamma_grad = (grad_outputs * self.forward_inputs).sum(AXES)


@mistake(
    BatchNorm,
    "gradients-averaged",
    "Your parameter gradients are means over the channel's values.",
    hint="One gamma and one beta serve every value of a channel. How do the effects of their uses "
    "combine?",
)
class GradientsAveraged(Stepwise):
    def adjust(self, grad_outputs: Array) -> None:
        self.gamma_grad = (grad_outputs * self.normalized).mean(AXES)
        self.beta_grad = grad_outputs.mean(AXES)


@mistake(
    BatchNorm,
    "gradients-keep-their-axes",
    "Your parameter gradients have the shape (1, d, 1, 1), which breaks the next update.",
    hint="A gradient has exactly the shape of its parameter.",
)
class GradientsKeepTheirAxes(Stepwise):
    def adjust(self, grad_outputs: Array) -> None:
        self.gamma_grad = per_channel(self.gamma_grad)[None]
        self.beta_grad = per_channel(self.beta_grad)[None]


@mistake(
    BatchNorm,
    "gradients-accumulate",
    "You add each pass's parameter gradients to the previous ones, as PyTorch does. Here each "
    "backward pass overwrites them.",
    hint="Nothing sets the gradients to zero between steps. What do they hold after the second "
    "pass?",
    convention=True,
)
class GradientsAccumulate(BatchNorm):
    def backward_impl(self, grad_outputs: Array) -> Array:
        gamma_grad, beta_grad = self.gamma_grad, self.beta_grad
        grad_inputs = super().backward_impl(grad_outputs)
        self.gamma_grad += gamma_grad
        self.beta_grad += beta_grad
        return grad_inputs
