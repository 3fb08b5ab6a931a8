"""The pictures that every task has: its results on a public case, and where they are wrong."""

from collections.abc import Iterable

from layerlab.drawing import Figure, Heatmap
from layerlab.grading.judge import Verdict

# Large enough for a pattern to show, and small enough for each number to be read.
_GOOD_SIZES = range(6, 101)
_LARGEST = 100_000


def wrong_maps(verdicts: Iterable[Verdict]) -> list[Figure]:
    """For the first two outputs that are wrong, the student's beside the right one."""
    figures: list[Figure] = []
    for verdict in _one_for_each_label(filter(_can_be_compared, verdicts))[:2]:
        actual, expected, label = verdict.actual, verdict.check.expected, verdict.check.label
        assert actual is not None and expected is not None and verdict.mismatch
        wrong, case = verdict.mismatch.wrong, f"Case: {verdict.case.label}."
        if wrong is None:
            figures.append(Heatmap(f"Your {label}, of shape {actual.shape}", actual, caption=case))
            figures.append(Heatmap(f"The right one, of shape {expected.shape}", expected))
            continue
        caption = f"Wrong, in red: {wrong.sum()} of {wrong.size}. {case}"
        figures.append(
            Heatmap(f"Where your {label} is wrong", actual, wrong=wrong, caption=caption)
        )
        caption = "Do the wrong entries share a row, a column, an edge or a sign?"
        figures.append(Heatmap(f"The right {label}", expected, caption=caption))
    return figures


def output_maps(verdicts: Iterable[Verdict]) -> list[Figure]:
    return [
        Heatmap(f"Your {v.check.label}", v.actual, caption=f"Case: {v.case.label}.")
        for v in _one_for_each_label(filter(_can_be_drawn, verdicts))[:4]
    ]


def _can_be_drawn(verdict: Verdict) -> bool:
    return verdict.actual is not None and 0 < verdict.actual.size <= _LARGEST


def _can_be_compared(verdict: Verdict) -> bool:
    """Not so for a rule that judges by statistics or by a digest."""
    mismatch, actual, expected = verdict.mismatch, verdict.actual, verdict.check.expected
    if mismatch is None or actual is None or expected is None or not _can_be_drawn(verdict):
        return False
    if mismatch.wrong is None:
        return mismatch.symptom == "shape" and verdict.check.rule.startswith("values.")
    return mismatch.wrong.shape == actual.shape == expected.shape


def _one_for_each_label(verdicts: Iterable[Verdict]) -> list[Verdict]:
    by_label: dict[str, list[Verdict]] = {}
    for verdict in verdicts:
        by_label.setdefault(verdict.check.label, []).append(verdict)
    return [
        next((v for v in some if v.actual is not None and v.actual.size in _GOOD_SIZES), some[0])
        for some in by_label.values()
    ]
