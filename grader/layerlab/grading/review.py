"""What is said of a submission as a whole: notes for the student, and why a person should look.

Wrong numbers, the exceptions that wrong code raises and unwritten code need no person.
Points that were lost in any other way do.
"""

from collections import defaultdict

from layerlab.formats.report import Fault, LeftOut
from layerlab.formats.result import Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.overridden import Obstacle, Obstacles, Opener
from layerlab.grading.reach import Reach
from layerlab.grading.surroundings import Causes
from layerlab.grading.worker.stand_ins import only_shows
from layerlab.text import listing, one_line

MOST_NOTES = 12

# These have a reason of their own, whatever else is wrong.
_TOLD_APART = ("timeout", "crash", "garbled", "unloadable", "ambiguous")


def add_review(
    result: Result,
    faults: dict[str, list[Fault]],
    left_out: list[LeftOut],
    explainer: Explainer,
    submission: Submission,
    open: Opener,
) -> None:
    """Complete `result.notes` and `result.review`. `faults` has every fault of each graded task."""
    result.notes += _notes(left_out, explainer)
    explainer.left_out = left_out
    reach = Reach(submission)
    causes = Causes(submission, reach, explainer)
    _add_causes(result, faults, causes, Obstacles(submission, reach, left_out, open))
    result.review += _reasons(result, [fault for some in faults.values() for fault in some])


def _notes(left_out: list[LeftOut], explainer: Explainer) -> list[str]:
    # A line that only plots or checks is no loss.
    told = [
        item
        for item in left_out
        if item.defines or item.fault.kind != "unavailable" or not only_shows(item.fault.name)
    ]
    notes = [explainer.note(item) for item in told[:MOST_NOTES]]
    if len(told) > MOST_NOTES:
        notes.append(f"{len(told) - MOST_NOTES} more statements were left out.")
    return notes


def _add_causes(
    result: Result, faults: dict[str, list[Fault]], causes: Causes, obstacles: Obstacles
) -> None:
    costs: dict[str, list[str]] = defaultdict(list)
    for outcome in (outcome for outcome in result.tasks if outcome.failed):
        task, its_faults = causes.explainer.pack.task(outcome.name), faults.get(outcome.name, [])
        if any(fault.kind in _TOLD_APART or fault.doubtful for fault in its_faults):
            continue
        cause = causes.find(task, outcome, its_faults)
        if cause:
            is_told = cause in outcome.feedback() or (outcome.message and outcome.message in cause)
            if not is_told:
                outcome.notes.append(cause)
        elif obstacle := obstacles.find(task, outcome, its_faults):
            cause = _tell(outcome, obstacle)
        if cause and outcome.max_score > 0:
            costs[cause].append(task.name)
    for cause, names in costs.items():
        result.review.append(one_line(f"{listing(names)} lost points. {cause}", 600))


def _tell(outcome: TaskResult, obstacle: Obstacle) -> str:
    place = one_line(obstacle.file.place(obstacle.line))
    cause = one_line(f"{place}: {obstacle.message}", 500)
    if not obstacle.replaces_advice:
        outcome.notes.append(f"{cause} {obstacle.hint}")
        return cause
    outcome.file, outcome.line, outcome.place = obstacle.file.path, obstacle.line, place
    outcome.message, outcome.hint = one_line(obstacle.message, 500), one_line(obstacle.hint)
    outcome.status, outcome.mistake, outcome.convention = "error", None, False
    outcome.details, outcome.case = [], None
    outcome.suspects, outcome.located = [{"file": obstacle.file.path, "line": obstacle.line}], True
    return cause


def _reasons(result: Result, faults: list[Fault]) -> list[str]:
    # Where the machine may be to blame, the grader gives that as the reason.
    kinds = {fault.kind for fault in faults if not fault.doubtful}
    reasons = []
    if timed_out := [task.name for task in result.tasks if task.status == "timeout"]:
        reasons.append(f"Ran out of time in {listing(timed_out)}.")
    if kinds & {"crash", "garbled", "unloadable"}:
        reasons.append("The code crashed the worker, or interfered with it.")
    if "ambiguous" in kinds:
        reasons.append("Several files define the same task.")
    is_explained = reasons or result.review or any(fault.doubtful for fault in faults)
    if result.score == 0 and result.max_score > 0 and not is_explained:
        untouched = all(task.status in ("not_started", "skipped") for task in result.tasks)
        reasons.append("No task was started." if untouched else "No task earned any points.")
    return reasons
