"""Known mistakes in the initializers."""

import math

import numpy as np

from interface import Array, Shape
from layerlab.authoring import mistake
from solution.training import fans, glorot_normal, glorot_uniform, he_normal, he_uniform

VARIANCE_AS_SCALE = "The standard deviation of your weights is what their variance should be."
WHICH_SCALE = "Does NumPy's generator take a variance or a standard deviation?"
FAN_OUT = "You scale by fan_out, as PyTorch does with mode='fan_out'."
WHICH_FAN = "Here the forward signal must keep its size. How many terms does one unit add up?"
HALF_VARIANCE = "Your weights have half the variance that they should."
NO_WINDOW = "For kernels, you count the channels but not the positions in the window."
HOW_MANY_INPUTS = "How many numbers does a 3 x 3 kernel over 8 channels read for one output?"
DEVIATION_AS_LIMIT = "Your interval ends at what should be the standard deviation."
WHICH_LIMIT = "What is the variance of a uniform distribution between -a and a?"
ONLY_POSITIVE = "Your weights are uniform between 0 and the limit, so none is negative."
WHICH_INTERVAL = "From which interval does your generator draw before you scale it?"
HE_FOR_GLOROT = "Your variance is 2 / fan_in, which is He's."
BOTH_FANS = "Which fan governs the size of the gradient on the way back?"
SAME_EVERY_CALL = "Every call gives the same weights."
SEEDED = "Two layers of one shape would start as twins. Do you set a seed inside the function?"


def _window(shape: Shape) -> int:
    return math.prod(shape[2:])


@mistake(he_normal, "variance-used-as-deviation", VARIANCE_AS_SCALE, hint=WHICH_SCALE)
def he_variance_as_scale(shape: Shape) -> Array:
    return np.random.normal(0, 2 / fans(shape)[0], shape)


@mistake(he_normal, "scaled-by-fan-out", FAN_OUT, hint=WHICH_FAN, convention=True)
def he_normal_fan_out(shape: Shape) -> Array:
    return np.random.normal(0, math.sqrt(2 / fans(shape)[1]), shape)


@mistake(
    he_normal,
    "no-gain-for-relu",
    "Your variance is 1 / fan_in, which is LeCun's choice for tanh networks.",
    hint="What share of the signal's mean square survives a ReLU?",
    convention=True,
)
def lecun_normal(shape: Shape) -> Array:
    return he_normal(shape) / math.sqrt(2)


@mistake(he_normal, "window-not-counted", NO_WINDOW, hint=HOW_MANY_INPUTS)
def he_normal_no_window(shape: Shape) -> Array:
    return he_normal(shape) * math.sqrt(_window(shape))


@mistake(
    he_normal,
    "uniform-for-normal",
    "Your weights are uniform between 0 and what should be the standard deviation.",
    hint="NumPy has two functions whose names differ by one letter. Which one do you call?",
)
def rand_for_randn(shape: Shape) -> Array:
    return np.random.rand(*shape) * math.sqrt(2 / fans(shape)[0])


@mistake(he_normal, "same-weights-every-call", SAME_EVERY_CALL, hint=SEEDED)
def he_normal_seeded(shape: Shape) -> Array:
    return np.random.default_rng(0).normal(0, math.sqrt(2 / fans(shape)[0]), shape)


@mistake(he_uniform, "deviation-used-as-limit", DEVIATION_AS_LIMIT, hint=WHICH_LIMIT)
def he_deviation_as_limit(shape: Shape) -> Array:
    return he_uniform(shape) / math.sqrt(3)


@mistake(he_uniform, "only-positive", ONLY_POSITIVE, hint=WHICH_INTERVAL)
def he_only_positive(shape: Shape) -> Array:
    return np.abs(he_uniform(shape))


@mistake(he_uniform, "scaled-by-fan-out", FAN_OUT, hint=WHICH_FAN, convention=True)
def he_uniform_fan_out(shape: Shape) -> Array:
    fan_in, fan_out = fans(shape)
    return he_uniform(shape) * math.sqrt(fan_in / fan_out)


@mistake(
    he_uniform,
    "limit-of-torch-linear",
    "Your limit is 1 / sqrt(fan_in), as in PyTorch's Linear layer.",
    hint="That is a sixth of He's variance. Which limit does the handout's formula give?",
    convention=True,
)
def torch_linear_limit(shape: Shape) -> Array:
    return he_uniform(shape) / math.sqrt(6)


@mistake(he_uniform, "same-weights-every-call", SAME_EVERY_CALL, hint=SEEDED)
def he_uniform_seeded(shape: Shape) -> Array:
    return np.random.default_rng(0).uniform(-1, 1, shape) * math.sqrt(6 / fans(shape)[0])


@mistake(glorot_normal, "variance-used-as-deviation", VARIANCE_AS_SCALE, hint=WHICH_SCALE)
def glorot_variance_as_scale(shape: Shape) -> Array:
    return np.random.normal(0, 2 / sum(fans(shape)), shape)


@mistake(glorot_normal, "fan-out-ignored", HE_FOR_GLOROT, hint=BOTH_FANS)
def he_for_glorot_normal(shape: Shape) -> Array:
    return he_normal(shape)


@mistake(
    glorot_normal,
    "variance-halved",
    HALF_VARIANCE,
    hint="When both fans are equal, the variance should be 1 / fan_in. Is yours?",
)
def glorot_halved(shape: Shape) -> Array:
    return glorot_normal(shape) / math.sqrt(2)


@mistake(
    glorot_normal,
    "limit-used-as-deviation",
    "Your standard deviation is the limit of the uniform version, so the variance is tripled.",
    hint="Where does the extra factor in the uniform version come from? Does a normal need it?",
)
def limit_as_deviation(shape: Shape) -> Array:
    return glorot_normal(shape) * math.sqrt(3)


@mistake(glorot_uniform, "deviation-used-as-limit", DEVIATION_AS_LIMIT, hint=WHICH_LIMIT)
def glorot_deviation_as_limit(shape: Shape) -> Array:
    return glorot_uniform(shape) / math.sqrt(3)


@mistake(glorot_uniform, "only-positive", ONLY_POSITIVE, hint=WHICH_INTERVAL)
def glorot_only_positive(shape: Shape) -> Array:
    return np.abs(glorot_uniform(shape))


@mistake(glorot_uniform, "fan-out-ignored", HE_FOR_GLOROT, hint=BOTH_FANS)
def he_for_glorot_uniform(shape: Shape) -> Array:
    return he_uniform(shape)


@mistake(glorot_uniform, "window-not-counted", NO_WINDOW, hint=HOW_MANY_INPUTS)
def glorot_uniform_no_window(shape: Shape) -> Array:
    return glorot_uniform(shape) * math.sqrt(_window(shape))
