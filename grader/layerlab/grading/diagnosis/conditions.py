"""Finding what the failing cases have in common, which the passing ones lack."""

from layerlab.grading.diagnosis.finding import Finding
from layerlab.grading.judge import Verdict

# What a task may say of a check in `traits["conditions"]`: the id, the words, and a hint.
CONDITIONS = {
    "evaluation": (
        "only-in-evaluation",
        "in evaluation mode",
        "Read again what the handout says about is_training being False.",
    ),
    "extreme": (
        "only-extreme-values",
        "for extreme values",
        "With huge or tiny values, what overflows, is rounded away, or crosses a fixed threshold?",
    ),
    "later": (
        "only-on-later-calls",
        "from the second call on",
        "What does one call leave behind for the next, and what should it?",
    ),
    "column-major": (
        "only-not-contiguous",
        "for arrays that are not contiguous",
        "What does your code assume about where an array's entries lie in memory?",
    ),
    "interrupted": (
        "shared-between-layers",
        "when a second layer of the same class runs between its forward and its backward",
        "Is something kept on the class, or in a global, that each layer needs for itself?",
    ),
    "ties": ("only-with-ties", "when values are tied", "What should equal entries receive in all?"),
    "zeros": ("only-with-zeros", "when some inputs are exactly 0", "What happens at 0?"),
    "one sample": (
        "only-batch-of-one",
        "for a batch of one",
        "Does an axis of length 1 get squeezed away?",
    ),
    "several samples": (
        "only-batch-of-several",
        "for a batch of more than one",
        "Check which axis each sum or mean runs over.",
    ),
    "non-square": (
        "only-non-square",
        "for shapes that are not square",
        "Are two sizes mixed up, such as height and width?",
    ),
    "several channels": (
        "only-several-channels",
        "with more than one channel",
        "Which axes should be summed over, and which kept apart?",
    ),
}


def find_condition(verdicts: list[Verdict]) -> Finding | None:
    """The condition that holds for every failing verdict and for the fewest passing ones."""
    failed = [_conditions(v) for v in verdicts if not v.passed]
    passed = [_conditions(v) for v in verdicts if v.passed]
    common = [name for name in failed[0] if all(name in other for other in failed)]
    overlap = {name: sum(name in other for other in passed) for name in common}
    # A condition that most right cases share as well explains nothing.
    telling = [name for name in common if overlap[name] <= min(len(failed), len(passed) / 2)]
    if not passed or not telling:
        return None
    best = min(telling, key=overlap.__getitem__)
    mistake, words, hint = CONDITIONS.get(best) or (
        "only-for-some-arguments",
        f"when {best}",
        "Compare that argument with the handout, and follow it through your code.",
    )
    return Finding(mistake, f"Your {verdicts[0].check.label} is wrong only {words}.", hint)


def _conditions(verdict: Verdict) -> list[str]:
    traits = verdict.check.traits
    found = [name for name in CONDITIONS if name in traits.get("conditions", ())]
    found += [f"{name} is left at its default" for name in traits.get("omitted", ())]
    for name, value in traits.get("arguments", {}).items():
        if isinstance(value, str | bool):
            found.append(f"{name} is {value!r}")
        elif isinstance(value, int | float):
            found += [f"{name} is not {plain}" for plain in (0, 1) if value != plain]
            found += [f"{name} is 0"] * (value == 0)
    return found
