"""Finding what the failing cases have in common, which the passing ones lack.

Two cases of a task differ in many things. So "only when" is said only after a failing case has been
run again with that one thing changed. Otherwise what is said is just what was seen.
"""

from dataclasses import dataclass
from typing import NamedTuple

from layerlab.grading.diagnosis.controls import SWITCHES, Controls
from layerlab.grading.judge import Verdict, smallest

# With fewer cases on either side, some property or other would part them by chance.
FEWEST_CASES = 2


class Words(NamedTuple):
    mistake: str
    when: str
    hint: str


# What a task may say of a check in `traits["conditions"]`.
CONDITIONS = {
    "evaluation": Words(
        "only-in-evaluation",
        "in evaluation mode",
        "What does evaluation mode use, and how does training leave it?",
    ),
    "extreme": Words(
        "only-extreme-values",
        "for extreme values",
        "With huge or tiny values, what overflows, is rounded away, or crosses a fixed threshold?",
    ),
    "later": Words(
        "only-on-later-calls",
        "after the first call",
        "What changes from the first call to the next, and how does your code use it?",
    ),
    "column-major": Words(
        "only-not-contiguous",
        "for arrays that are not contiguous",
        "What does your code assume about where an array's entries lie in memory?",
    ),
    "interrupted": Words(
        "shared-between-layers",
        "when a second layer of the same class runs between its forward and its backward",
        "Is something kept on the class, or in a global, that each layer needs for itself?",
    ),
    "ties": Words(
        "only-with-ties", "where values are tied", "What should equal entries receive in all?"
    ),
    "zeros": Words("only-with-zeros", "where some inputs are exactly 0", "What happens at 0?"),
    "one sample": Words(
        "only-batch-of-one",
        "for a batch of one",
        "What changes in your code when an axis has length 1?",
    ),
    "several samples": Words(
        "only-batch-of-several",
        "for a batch of more than one",
        "Which results should combine the samples of a batch, and which keep them apart?",
    ),
    "non-square": Words(
        "only-non-square",
        "for shapes that are not square",
        "Are two sizes mixed up, such as height and width?",
    ),
    "several channels": Words(
        "only-several-channels",
        "with more than one channel",
        "Which axes should be summed over, and which kept apart?",
    ),
}
_LARGE = Words(
    "only-large-cases",
    "among the last ones, which are larger or have unusual values or settings",
    "What does your code assume of a size, a setting or a value that this case breaks?",
)
# Cases with these were made to differ from the ordinary ones in just that.
_BY_DESIGN = ("evaluation", "ties", "zeros", "extreme", "later")


@dataclass
class Condition:
    words: Words
    tested: bool
    """Whether a failing case came right when this alone was changed."""
    everywhere: bool = True
    """Whether it holds of the large cases that fail, too."""

    def of_an_output(self, label: str) -> str:
        if self.tested and self.everywhere:
            return f"Your {label} is wrong only {self.words.when}."
        return f"Your {label} goes wrong in {self._cases}."

    def of_an_exception(self) -> str:
        return f"That happens in {self._cases}."

    @property
    def _cases(self) -> str:
        """Other cases with the condition may well pass."""
        return (
            f"some {'cases' if self.everywhere else 'small cases'}, all of them {self.words.when}"
        )


def find_condition(verdicts: list[Verdict], controls: Controls) -> Condition | None:
    """A condition that holds for every failing verdict on one output, and explains them."""
    if (found := _explaining(smallest(verdicts), controls)) is None:
        return None
    name, tested = found
    if not name:
        return Condition(_LARGE, tested)
    everywhere = all(verdict.passed or name in _conditions(verdict) for verdict in verdicts)
    return Condition(_words(name), tested, everywhere)


def _explaining(verdicts: list[Verdict], controls: Controls) -> tuple[str, bool] | None:
    """A condition's name, which is empty for the large cases, and whether it was tested."""
    failed, passed = [v for v in verdicts if not v.passed], [v for v in verdicts if v.passed]
    if not failed or not passed:
        return None
    if all(verdict.case.realistic for verdict in failed):
        return "", False
    common = [n for n in _conditions(failed[0]) if all(n in _conditions(v) for v in failed)]
    shared = {name: sum(name in _conditions(v) for v in passed) for name in common}
    # A condition that most right cases share as well explains nothing.
    telling = [name for name in common if shared[name] <= min(len(failed), len(passed) / 2)]
    untested = []
    for name in sorted(telling, key=shared.__getitem__):
        outcome = _test(name, failed, controls)
        if outcome:
            return name, True
        if outcome is None:
            untested.append(name)
    # Not every case that was made to catch such a fault need catch this one.
    for name in (name for name in _BY_DESIGN if name in common and shared[name] < len(passed) - 1):
        if name != "later" or 2 * shared[name] <= len(failed):
            return name, False
    exact = [name for name in untested if not shared[name] and name not in _BY_DESIGN]
    sides = min(len({id(verdict.case) for verdict in side}) for side in (failed, passed))
    return (exact[0], False) if len(exact) == 1 and sides >= FEWEST_CASES else None


def _test(name: str, failed: list[Verdict], controls: Controls) -> bool | None:
    """Whether the first and the last failing check pass without it. None if that cannot be run."""
    tried = [failed[0], *failed[1:][-1:]]
    if name in SWITCHES:
        return all(controls.switched_off(verdict, name) for verdict in tried)
    if argument := _omitted(failed[0]).get(name):
        return all(controls.spelt_out(verdict, argument) for verdict in tried)
    if name == "several samples":
        return all(map(controls.sample_by_sample, tried))
    return all(map(controls.doubled, tried)) if name == "one sample" else None


def _words(name: str) -> Words:
    hint = "Which part of your code does that argument bring into play?"
    return CONDITIONS.get(name) or Words("only-for-some-arguments", f"when {name}", hint)


def _omitted(verdict: Verdict) -> dict[str, str]:
    """The arguments that the case does not give, by their condition."""
    names = verdict.check.traits.get("omitted", ())
    return {f"{name} is left at its default": name for name in names}


def _conditions(verdict: Verdict) -> list[str]:
    traits = verdict.check.traits
    found = [name for name in CONDITIONS if name in traits.get("conditions", ())]
    found += _omitted(verdict)
    for name, value in traits.get("arguments", {}).items():
        if isinstance(value, str | bool):
            found.append(f"{name} is {value!r}")
        elif isinstance(value, int | float):
            found += [f"{name} is not {plain}" for plain in (0, 1) if value != plain]
            if value == 0:
                found.append(f"{name} is 0")
    return found
