"""What is said of a submission as a whole: notes for the student, and why a person should look."""

from layerlab.formats.report import Fault, LeftOut
from layerlab.formats.result import Result
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.text import listing

MOST_NOTES = 12


def add_review(
    result: Result, faults: dict[str, list[Fault]], left_out: list[LeftOut], explainer: Explainer
) -> None:
    """Complete `result.notes` and `result.review`. `faults` has every fault of each graded task."""
    result.notes += _notes(left_out, explainer)
    result.review += _reasons(result, {fault.kind for some in faults.values() for fault in some})


def _notes(left_out: list[LeftOut], explainer: Explainer) -> list[str]:
    notes = [explainer.note(item) for item in left_out[:MOST_NOTES]]
    if len(left_out) > MOST_NOTES:
        notes.append(f"{len(left_out) - MOST_NOTES} more statements were left out.")
    return notes


def _reasons(result: Result, kinds: set[str]) -> list[str]:
    reasons = []
    if timed_out := [task.name for task in result.tasks if task.status == "timeout"]:
        reasons.append(f"Ran out of time in {listing(timed_out)}.")
    if kinds & {"crash", "garbled", "unloadable"}:
        reasons.append("The code crashed the worker, or interfered with it.")
    if "ambiguous" in kinds:
        reasons.append("Several files define the same task.")
    if result.score == 0 and result.max_score > 0 and not reasons:
        untouched = all(task.status in ("not_started", "skipped") for task in result.tasks)
        reasons.append("No task was started." if untouched else "No task earned any points.")
    return reasons
