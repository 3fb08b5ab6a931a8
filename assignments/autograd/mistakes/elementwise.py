"""Wrong rules for relu, sigmoid, tanh and dropout."""

from inspect import unwrap

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.autograd import Pullback, dropout, relu, sigmoid, tanh

right_sigmoid, right_dropout = unwrap(sigmoid), unwrap(dropout)

UPSTREAM_DROPPED = "Your pullback returns the slope alone, whatever gradient it is given."
CHAIN_RULE = "The slope says how the output changes. What says how the loss does?"


@mistake(relu, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=CHAIN_RULE)
def relu_upstream_dropped(x: Array) -> tuple[Array, Pullback]:
    return np.maximum(x, 0), lambda grad: ((x > 0).astype(x.dtype),)


@mistake(
    relu,
    "gradient-rectified",
    "Your pullback zeroes the negative gradients, whatever the inputs were.",
    hint="Whose sign decides whether an element was let through?",
)
def gradient_rectified(x: Array) -> tuple[Array, Pullback]:
    return np.maximum(x, 0), lambda grad: (np.maximum(grad, 0),)


@mistake(
    relu,
    "gradient-not-masked",
    "Your pullback lets the whole gradient through, even where the input was negative.",
    hint="If your mask comes from the output: for which elements is output >= 0 false?",
)
def gradient_not_masked(x: Array) -> tuple[Array, Pullback]:
    y = np.maximum(x, 0)
    return y, lambda grad: (grad * (y >= 0),)


@mistake(
    relu,
    "gradient-times-output",
    "You multiply the gradient by the output rather than by the slope.",
    hint="How steep is max(x, 0) at x = 2? And at x = 5?",
)
def gradient_times_output(x: Array) -> tuple[Array, Pullback]:
    y = np.maximum(x, 0)
    return y, lambda grad: (grad * y,)


@mistake(sigmoid, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=CHAIN_RULE)
def sigmoid_upstream_dropped(x: Array) -> tuple[Array, Pullback]:
    y, _ = right_sigmoid(x)
    return y, lambda grad: (y * (1 - y),)


@mistake(
    sigmoid,
    "slope-from-input",
    "You use x·(1 − x) as the slope, with the input in it.",
    hint="The short formula for the slope is written in terms of which value?",
)
def sigmoid_slope_from_input(x: Array) -> tuple[Array, Pullback]:
    return right_sigmoid(x)[0], lambda grad: (grad * x * (1 - x),)


@mistake(
    sigmoid,
    "slope-at-output",
    "You take the slope at the output, so the sigmoid is applied twice.",
    hint="Does your formula for the slope expect the input or the output?",
)
def sigmoid_slope_at_output(x: Array) -> tuple[Array, Pullback]:
    y, _ = right_sigmoid(x)
    return y, right_sigmoid(y)[1]


@mistake(
    sigmoid,
    "overflow",
    "Your output is NaN for large positive inputs, where exp overflows and gives inf / inf.",
    hint="The sigmoid can be written with exp(x) or with exp(−x). Which is safe for which sign?",
)
def sigmoid_overflow(x: Array) -> tuple[Array, Pullback]:
    y = np.exp(x) / (1 + np.exp(x))
    return y, lambda grad: (grad * y * (1 - y),)


@mistake(
    sigmoid,
    "slope-overflow",
    "Your gradient is NaN for large negative inputs, where exp overflows and gives inf / inf.",
    hint="The output is always between 0 and 1. Can the slope be written with it alone?",
)
def sigmoid_slope_overflow(x: Array) -> tuple[Array, Pullback]:
    return right_sigmoid(x)[0], lambda grad: (grad * np.exp(-x) / (1 + np.exp(-x)) ** 2,)


@mistake(tanh, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=CHAIN_RULE)
def tanh_upstream_dropped(x: Array) -> tuple[Array, Pullback]:
    y = np.tanh(x)
    return y, lambda grad: (1 - y**2,)


@mistake(
    tanh,
    "slope-from-input",
    "You use 1 − x² as the slope, with the input in it.",
    hint="The short formula for the slope is written in terms of which value?",
)
def tanh_slope_from_input(x: Array) -> tuple[Array, Pullback]:
    return np.tanh(x), lambda grad: (grad * (1 - x**2),)


@mistake(
    tanh,
    "slope-at-output",
    "You take the slope at the output, so tanh is applied twice.",
    hint="Does your formula for the slope expect the input or the output?",
)
def tanh_slope_at_output(x: Array) -> tuple[Array, Pullback]:
    y = np.tanh(x)
    return y, lambda grad: (grad * (1 - np.tanh(y) ** 2),)


@mistake(
    tanh,
    "overflow",
    "Your output is NaN for large inputs of either sign, where exp overflows and gives inf / inf.",
    hint="What is exp(1000) in floating point? NumPy's own functions are allowed.",
)
def tanh_overflow(x: Array) -> tuple[Array, Pullback]:
    y = (np.exp(x) - np.exp(-x)) / (np.exp(x) + np.exp(-x))
    return y, lambda grad: (grad * (1 - y**2),)


@mistake(
    dropout,
    "scaled-in-evaluation",
    "You leave the survivors as they are and multiply by 1 − p in evaluation, as the original "
    "paper and cnn do. This task follows PyTorch, which scales in training.",
    hint="What must happen to the survivors, so that evaluation can leave its input alone?",
    convention=True,
)
def scaled_in_evaluation(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    factors = np.random.random(x.shape) >= p if training else 1 - p
    return x * factors, lambda grad: (grad * factors,)


@mistake(
    dropout,
    "keeps-with-probability-p",
    "You keep each element with probability p, rather than drop it.",
    hint="How many elements should survive when p is 0.1?",
)
def keeps_with_probability_p(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    if not training or p == 1:
        return right_dropout(x, p, training)
    factors = (np.random.random(x.shape) < p) / (1 - p)
    return x * factors, lambda grad: (grad * factors,)


@mistake(
    dropout,
    "new-mask-in-pullback",
    "Your pullback drops other elements than the forward pass did.",
    hint="Which inputs had any effect on the output of this call?",
)
def new_mask_in_pullback(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    return right_dropout(x, p, training)[0], lambda grad: (right_dropout(grad, p, training)[0],)


@mistake(
    dropout,
    "gradient-not-scaled",
    "You scale the surviving outputs, but not their gradients.",
    hint="What is the slope of x / (1 − p)?",
)
def gradient_not_scaled(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    output, right = right_dropout(x, p, training)
    return output, lambda grad: (right(grad)[0] * (1 - p if training else 1),)


@mistake(
    dropout,
    "random-in-evaluation",
    "You drop elements in evaluation too.",
    hint="What is the argument `training` for?",
)
def random_in_evaluation(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    return right_dropout(x, p)


@mistake(
    dropout,
    "nan-at-rate-one",
    "At p = 1 you divide 0 by 0, which gives NaN.",
    hint="When nothing survives, is there anything to scale?",
)
def nan_at_rate_one(x: Array, p: float, training: bool = True) -> tuple[Array, Pullback]:
    factors = (np.random.random(x.shape) >= p) / (1 - p) if training else 1
    return x * factors, lambda grad: (grad * factors,)
