"""Wrong rules for the three losses."""

from inspect import unwrap

import numpy as np

from interface import Array
from layerlab.authoring import mistake
from solution.autograd import Pullback, l1_loss, l2_loss, softmax_cross_entropy

right_entropy, right_l1, right_l2 = unwrap(softmax_cross_entropy), unwrap(l1_loss), unwrap(l2_loss)

UPSTREAM_DROPPED = "Your pullback ignores the gradient that it is given, as if that were always 1."
NOT_THE_END = "A loss need not be the last operation. What if it is doubled afterwards?"
SIGN_DROPPED = "Your pullback loses the sign of the gradient that it is given."
SUBTRACTED = "A loss need not be the last operation. What if it is subtracted from another?"
GRADIENT_OF_SUM = "Your value is a mean, but your gradient is that of the sum."
SAME_DIVISOR = "What does dividing a function by a constant do to its slope?"
DIVIDED_BY_BATCH = "Your gradient divides by the rows, but the mean is over all elements."
RATE_UNUSED = "The rate has no effect on your value."
ONE_FUNCTION = "The pullback must be the slope of the very value that you return."


def scaled(result: tuple[Array, Pullback], value: float, slope: float) -> tuple[Array, Pullback]:
    output, pullback = result
    return output * value, lambda grad: pullback(grad * slope)


def without_upstream(result: tuple[Array, Pullback]) -> tuple[Array, Pullback]:
    output, pullback = result
    return output, lambda grad: pullback(np.ones_like(grad))


def without_sign(result: tuple[Array, Pullback]) -> tuple[Array, Pullback]:
    output, pullback = result
    return output, lambda grad: pullback(np.abs(grad))


def softmax(scores: Array) -> Array:
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def entropy_of(probabilities: Array, labels: Array) -> tuple[Array, Pullback]:
    errors = probabilities - np.eye(probabilities.shape[1])[labels]
    value = -np.log(probabilities[np.arange(len(labels)), labels]).mean()
    return value, lambda grad: (grad * errors / len(labels),)


@mistake(softmax_cross_entropy, "gradient-of-sum", GRADIENT_OF_SUM, hint=SAME_DIVISOR)
def entropy_gradient_of_sum(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return scaled(right_entropy(logits, labels), value=1, slope=len(logits))


@mistake(
    softmax_cross_entropy,
    "summed-over-batch",
    "You sum over the batch, as some textbooks do. This task takes the mean.",
    hint="Should the loss double when the same batch is given twice over?",
    convention=True,
)
def summed_over_batch(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return scaled(right_entropy(logits, labels), value=len(logits), slope=len(logits))


@mistake(softmax_cross_entropy, "upstream-sign-dropped", SIGN_DROPPED, hint=SUBTRACTED)
def entropy_sign_dropped(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return without_sign(right_entropy(logits, labels))


@mistake(softmax_cross_entropy, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=NOT_THE_END)
def entropy_upstream_dropped(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return without_upstream(right_entropy(logits, labels))


@mistake(
    softmax_cross_entropy,
    "no-shift",
    "You exponentiate the raw logits, which overflows for large ones.",
    hint="Softmax does not change when a constant is added to a row. Which keeps exp small?",
)
def no_shift(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return entropy_of(np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True), labels)


@mistake(
    softmax_cross_entropy,
    "shift-by-batch-maximum",
    "You shift all rows by the same number, so a row far below the others becomes 0 / 0.",
    hint="Each row is a softmax of its own. Whose maximum does it need?",
)
def shift_by_batch_maximum(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return no_shift(logits - logits.max(), labels)


@mistake(
    softmax_cross_entropy,
    "log-of-probability",
    "You take the log of a probability that has been rounded to 0, so a confidently wrong "
    "prediction has an infinite loss.",
    hint="Write out log(exp(z) / sum) on paper. Does the numerator need to be computed at all?",
)
def log_of_probability(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return entropy_of(softmax(logits), labels)


@mistake(
    softmax_cross_entropy,
    "probability-clipped",
    "No sample's loss exceeds 36.04, as if the probability were kept away from 0 with eps.",
    hint="Logits [0, −100] with label 1 have loss 100. Can you get there without a probability?",
)
def probability_clipped(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    return entropy_of(softmax(logits) + np.finfo(float).eps, labels)


@mistake(
    softmax_cross_entropy,
    "edits-saved-probabilities",
    "Your pullback is right the first time, but a second call starts from probabilities that the "
    "first has changed.",
    hint="A pullback may be called again. What does it leave behind for that call?",
)
def edits_saved_probabilities(logits: Array, labels: Array) -> tuple[Array, Pullback]:
    probabilities = softmax(logits)

    def pullback(grad: Array) -> tuple[Array]:
        probabilities[np.arange(len(labels)), labels] -= 1
        return (grad * probabilities / len(labels),)

    return right_entropy(logits, labels)[0], pullback


@mistake(l1_loss, "gradient-of-sum", GRADIENT_OF_SUM, hint=SAME_DIVISOR)
def l1_gradient_of_sum(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l1(x, target, rate), value=1, slope=x.size)


@mistake(l1_loss, "gradient-divided-by-batch", DIVIDED_BY_BATCH, hint=ONE_FUNCTION)
def l1_divided_by_batch(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l1(x, target, rate), value=1, slope=x.size / len(x))


@mistake(l1_loss, "rate-missing-from-value", RATE_UNUSED, hint=ONE_FUNCTION)
def l1_rate_missing(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l1(x, target), value=1, slope=rate)


@mistake(
    l1_loss,
    "rate-ignored",
    "The rate has no effect on your value or your gradient.",
    hint="Which argument have you not used?",
)
def l1_rate_ignored(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return right_l1(x, target)


@mistake(l1_loss, "upstream-sign-dropped", SIGN_DROPPED, hint=SUBTRACTED)
def l1_sign_dropped(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return without_sign(right_l1(x, target, rate))


@mistake(l1_loss, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=NOT_THE_END)
def l1_upstream_dropped(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return without_upstream(right_l1(x, target, rate))


@mistake(
    l1_loss,
    "nan-at-zero",
    "Your gradient is NaN where x equals the target, since the slope there is 0 / 0.",
    hint="Any slope from −1 to 1 will do at the kink. Can you get the sign without dividing?",
)
def nan_at_zero(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    slope = rate * (x - target) / np.abs(x - target) / x.size
    return right_l1(x, target, rate)[0], lambda grad: (grad * slope,)


@mistake(l2_loss, "gradient-of-sum", GRADIENT_OF_SUM, hint=SAME_DIVISOR)
def l2_gradient_of_sum(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l2(x, target, rate), value=1, slope=x.size)


@mistake(l2_loss, "gradient-divided-by-batch", DIVIDED_BY_BATCH, hint=ONE_FUNCTION)
def l2_divided_by_batch(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l2(x, target, rate), value=1, slope=x.size / len(x))


@mistake(l2_loss, "rate-missing-from-value", RATE_UNUSED, hint=ONE_FUNCTION)
def l2_rate_missing(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l2(x, target), value=1, slope=rate)


@mistake(l2_loss, "upstream-sign-dropped", SIGN_DROPPED, hint=SUBTRACTED)
def l2_sign_dropped(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return without_sign(right_l2(x, target, rate))


@mistake(l2_loss, "upstream-gradient-dropped", UPSTREAM_DROPPED, hint=NOT_THE_END)
def l2_upstream_dropped(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return without_upstream(right_l2(x, target, rate))


@mistake(
    l2_loss,
    "factor-two-missing",
    "Your value is right, but your gradient is half the right one.",
    hint="What is the slope of r² at r = 1?",
)
def factor_two_missing(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return scaled(right_l2(x, target, rate), value=1, slope=0.5)


@mistake(
    l2_loss,
    "halved",
    "You halve the squared error, as many textbooks do. This task follows PyTorch and does not.",
    hint="With x = 1 and target 0, the loss is 1.",
    convention=True,
)
def halved(x: Array, target: Array, rate: float = 1.0) -> tuple[Array, Pullback]:
    return right_l2(x, target, rate / 2)
