"""Which parts of a task's results are right, and which are not: outputs, steps and blocks."""

import numpy as np

from layerlab.formats.codec import Array
from layerlab.grading.judge import Verdict
from layerlab.text import listing

# A part with fewer entries than this, zeros aside, can be right by chance.
FEWEST_RIGHT = 3


def right_outputs(failing: Verdict, verdicts: list[Verdict]) -> list[str]:
    """Of the outputs that share the failing one's points, such as each parameter's gradient."""
    alike = [v for v in verdicts if v.check.role == failing.check.role and _is_a_value(v)]
    wrong = dict.fromkeys(verdict.check.label for verdict in alike if not verdict.passed)
    ever_wrong = {verdict.check.label for verdict in verdicts if not verdict.passed}
    right = dict.fromkeys(v.check.label for v in alike if v.check.label not in ever_wrong)
    if not right or not wrong:
        return []
    return [f"Right in every case: {_labels(right)}. Not right: {_labels(wrong)}."]


def _labels(labels: dict[str, None]) -> str:
    """A label may have commas in it, and one at its end for the sentence that it usually begins."""
    names = [label.rstrip(",") for label in labels]
    return "; ".join(names) if any("," in name for name in names) else listing(names)


def right_positions(failing: Verdict, verdicts: list[Verdict]) -> list[str]:
    """Along an axis: steps, gate blocks, heads or channels. It tells of values, so public only."""
    own = [verdict for verdict in verdicts if verdict.check.label == failing.check.label]
    for verdict in own + [other for other in verdicts if other.case is failing.case]:
        check, mismatch = verdict.check, verdict.mismatch
        # The mask of an output that is not finite marks NaN alone, and not each wrong entry.
        wrong = mismatch.wrong if mismatch and mismatch.symptom == "values" else None
        # Among extreme values, an entry can be right only because it has saturated.
        is_extreme = "extreme" in check.traits.get("conditions", ())
        if wrong is None or check.expected is None or is_extreme:
            continue
        for axis in reversed(range(wrong.ndim if wrong.shape == check.expected.shape else 0)):
            others = tuple(other for other in range(wrong.ndim) if other != axis)
            bad = np.asarray(wrong.any(axis=others))
            right = np.compress(~bad, check.expected, axis)
            # Whole slices are wrong, and not just entries that happen to lie in them.
            solid = np.compress(bad, wrong, axis).mean() > 0.9
            if (
                solid
                and np.count_nonzero(right) >= FEWEST_RIGHT
                and (words := _where(bad, axis, verdict, verdicts))
            ):
                whole = f"your {check.label}, of shape {wrong.shape},"
                where = "In that case" if verdict is failing else f"With {verdict.case.label}"
                where += "" if verdict is failing else moment(verdict)
                return [f"{where}, {whole} {words} along axis {axis}."]
    return []


def moment(verdict: Verdict) -> str:
    """Which pass or step of its case a check is about, to follow the case's label."""
    words = verdict.check.traits.get("moment")
    return f" ({words})" if words else ""


def _where(bad: Array, axis: int, verdict: Verdict, verdicts: list[Verdict]) -> str:
    size = len(bad)
    alike = [v.mismatch for v in verdicts if v.check.label == verdict.check.label and v.mismatch]
    masks = [mismatch.wrong for mismatch in alike if mismatch.wrong is not None]

    def always_right(place: int) -> bool:
        """In one case alone, an end can be right by chance."""
        return all(mask.ndim > axis and not mask.take(place, axis).any() for mask in masks)

    if always_right(-1) and bad[:-1].all():
        return "is right at the last position, and wrong at every earlier one"
    if always_right(0) and bad[1:].all():
        return "is right at the first position, and wrong at every later one"
    arguments = verdict.check.traits.get("arguments", {})
    numbers = [n for n in arguments.values() if type(n) is int and 1 < n < size and not size % n]
    for width in [*numbers, *(size // number for number in numbers)]:
        blocks = bad.reshape(-1, width)
        if (blocks.any(axis=1) == blocks.all(axis=1)).all():
            named = listing(str(block + 1) for block in np.flatnonzero(blocks[:, 0]))
            word = "blocks" if blocks[:, 0].sum() > 1 else "block"
            return f"is wrong only in {word} {named} of {len(blocks)} equal ones"
    places = np.flatnonzero(bad)
    if len(places) == 1 and places[0] in (0, size - 1) and size > 2:
        return f"is wrong at the {'last' if places[0] else 'first'} position alone"
    return ""


def _is_a_value(verdict: Verdict) -> bool:
    return verdict.check.rule in ("values.close", "values.between", "values.projected")
