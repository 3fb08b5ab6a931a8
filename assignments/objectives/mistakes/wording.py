"""Mistakes that people make in several losses alike, worded once."""

from functools import partial

from layerlab.authoring import mistake

mean_over_samples = partial(
    mistake,
    id="mean-over-samples",
    explanation="You sum within each sample and average over the batch, in value and gradient. "
    "That is a common convention, but this task averages over all elements.",
    hint="What does N count in the handout's formula?",
    convention=True,
)
gradient_over_samples = partial(
    mistake,
    id="gradient-divided-by-batch-size",
    explanation="Your gradient is divided by the number of samples, not of all elements.",
    hint="A gradient must be the slope of the value. What does the value's mean divide by?",
)
gradient_of_sum = partial(
    mistake,
    id="gradient-not-averaged",
    explanation="Your gradient is that of the sum, but the loss is a mean.",
    hint="If the batch were repeated twice, how much would one prediction matter to the value?",
)
gradient_uphill = partial(
    mistake,
    id="gradient-sign-flipped",
    explanation="Your gradient has the right size and the wrong sign.",
    hint="When a prediction grows a little, does the loss rise or fall?",
)
