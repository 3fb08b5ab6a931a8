"""Mistakes that people make in the formulas of several optimizers alike, worded once."""

from functools import partial

from layerlab.authoring import mistake

eps_inside_root = partial(
    mistake,
    id="eps-inside-root",
    explanation="You add eps under the square root. Some libraries do, but this course "
    "follows PyTorch, and the two differ for tiny gradients.",
    hint="How far does the root sign reach in the handout's formula?",
    convention=True,
)
eps_as_floor = partial(
    mistake,
    id="eps-as-floor",
    explanation="You divide by the larger of the root and eps, rather than by their sum.",
    hint="Both avoid a division by zero. Which of the two is in the handout's formula?",
)
no_root = partial(
    mistake,
    id="no-square-root",
    explanation="Your steps are divided by the squared gradients themselves, not by their root.",
    hint="If every gradient were ten times larger, should the step change?",
)
no_bias_correction = partial(
    mistake,
    id="no-bias-correction",
    explanation="Your steps are those of the uncorrected averages, which are too small at first.",
    hint="The first step should be as long as the rate. Which m and v does your step read?",
)
counter_stuck = partial(
    mistake,
    id="step-counter-stuck",
    explanation="Your averages advance, but they are always corrected as in the first step.",
    hint="Print t in each call. Does the next call see what this one assigned?",
)
counter_capped = partial(
    mistake,
    id="step-counter-capped",
    explanation="Your corrections stop changing at step 100.",
    hint="How close to 0 is 0.999 to the power of 100?",
)
counter_ahead = partial(
    mistake,
    id="step-counter-ahead",
    explanation="Your corrections are one step ahead: the first is that of t = 2.",
    hint="What does your counter start at, and is it raised before or after it is used?",
)
counter_shared = partial(
    mistake,
    id="step-counter-shared",
    explanation="All parameters share one step counter, so it advances several times in a step.",
    hint="With four parameters, how many updater calls make one training step?",
)
