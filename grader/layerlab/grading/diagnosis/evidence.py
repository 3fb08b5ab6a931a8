"""Showing a wrong output beside the right one. For public packs only."""

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.result import WrongEntries
from layerlab.grading.judge import Verdict

SHOWN_VALUES = 4
LARGEST_MAP = 24
LARGEST_MASK = 4096


def wrong_entries(verdict: Verdict) -> WrongEntries | None:
    wrong = verdict.mismatch.wrong if verdict.mismatch else None
    if wrong is None or not 1 < np.size(wrong) <= LARGEST_MASK:
        return None
    mask = "".join("1" if entry else "0" for entry in wrong.flat)
    return WrongEntries(verdict.check.label, list(wrong.shape), mask)


def compare(verdict: Verdict) -> list[str]:
    actual, expected, mismatch = verdict.actual, verdict.check.expected, verdict.mismatch
    if mismatch and mismatch.evidence:
        return [mismatch.evidence]
    if actual is None or expected is None or mismatch is None or mismatch.message:
        return []
    if actual.shape != expected.shape or actual.size == 0:
        return []
    wrong = mismatch.wrong if mismatch.wrong is not None else ~np.isclose(actual, expected)
    first = int(np.argmax(wrong))
    index = [int(i) for i in np.unravel_index(first, actual.shape)]
    rows = {"expected": expected.ravel()[first:], "yours": actual.ravel()[first:]}
    inputs = verdict.check.traits.get("inputs")
    if inputs is not None and inputs.shape == actual.shape:
        rows = {"inputs": inputs.ravel()[first:]} | rows
    head = f"{verdict.check.label}" + (f", from entry {index}" if actual.size > 1 else "")
    if verdict.check.rule != "values.close":
        head += " (other answers are right too)"
    table = [f"{name:>10} {_values(row)}" for name, row in rows.items()]
    return ["\n".join([f"{head}:", *table]), *_map(np.asarray(wrong), index)]


def _values(row: Array) -> str:
    numbers = "".join(f"{float(value):>12.5g}" for value in row[:SHOWN_VALUES])
    return numbers + (" ..." if len(row) > SHOWN_VALUES else "")


def _map(wrong: Array, index: list[int]) -> list[str]:
    if wrong.ndim != 4 or max(wrong.shape[2:]) > LARGEST_MAP or min(wrong.shape[2:]) < 2:
        return []
    rows = [
        "  " + " ".join("x" if bad else "." for bad in row) for row in wrong[index[0], index[1]]
    ]
    return ["\n".join([f"Where plane {index[:2]} is wrong (x):", *rows])]
