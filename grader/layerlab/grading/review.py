"""What is said of a submission as a whole: notes for the student, and why a person should look.

Wrong numbers, the exceptions that wrong code raises and unwritten code need no person.
Points that were lost in any other way do.
"""

import ast
import re
import sys
from collections import defaultdict

from layerlab.catalog import load_interface
from layerlab.formats.pack import Task
from layerlab.formats.report import Fault, LeftOut
from layerlab.formats.result import Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.overridden import Obstacle, Obstacles, Opener
from layerlab.grading.reach import Reach
from layerlab.grading.worker.stand_ins import only_shows
from layerlab.text import listing, one_line

MOST_NOTES = 12

# These have a reason of their own, whatever else is wrong.
_TOLD_APART = ("timeout", "crash", "garbled", "unloadable", "ambiguous")
# What may well work on the student's own machine.
_KINDS_OF_SURROUNDINGS = ("unavailable", "input", "waiting", "memory")
_ERRORS_OF_SURROUNDINGS = (
    *("ImportError", "ModuleNotFoundError", "MemoryError", "SystemExit", "EOFError"),
    *("OSError", "PermissionError", "FileNotFoundError", "BlockingIOError", "URLError"),
)


def add_review(
    result: Result,
    faults: dict[str, list[Fault]],
    left_out: list[LeftOut],
    explainer: Explainer,
    submission: Submission | None = None,
    open: Opener | None = None,
) -> None:
    """Complete `result.notes` and `result.review`. `faults` has every fault of each graded task."""
    result.notes += _notes(left_out, explainer)
    if submission and open:
        explainer.left_out = left_out
        reach = Reach(submission)
        causes = _Causes(submission, reach, explainer)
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
    result: Result, faults: dict[str, list[Fault]], causes: "_Causes", obstacles: Obstacles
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
        elif obstacle := obstacles.find(task, outcome.score, its_faults):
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


class _Causes:
    """Why a task may have failed for something other than what its own code computes."""

    def __init__(self, submission: Submission, reach: Reach, explainer: Explainer) -> None:
        self.explainer = explainer
        self._submission = submission
        self._reach = reach

    def find(self, task: Task, outcome: TaskResult, faults: list[Fault]) -> str | None:
        distinct = {(fault.kind, fault.type, fault.name): fault for fault in faults}
        for fault in distinct.values():
            if cause := self._of_fault(task, fault):
                return cause
        if outcome.status == "not_started":
            return None
        return self._broken_off(task, faults) or self._skipped_call(task)

    def _of_fault(self, task: Task, fault: Fault) -> str | None:
        explainer = self.explainer
        if fault.kind in ("absent", "not-started"):
            for item in (
                item for item in reversed(explainer.left_out) if item.defines == task.name
            ):
                return explainer.note(item)
            return self._not_found(task) if fault.kind == "absent" else None
        if fault.type == "NameError" and explainer.places.mentions(fault.name):
            if loss := explainer.loss_of(fault.name):
                return explainer.note(loss)
            if not self._is_importable(fault.name):
                return None
        elif not (
            fault.kind in _KINDS_OF_SURROUNDINGS
            or fault.type in _ERRORS_OF_SURROUNDINGS
            or explainer.is_of_another_numpy(fault)
        ):
            return None
        message = explainer.explain(fault, task).message
        frames = explainer.places.real(fault.frames)
        return f"{explainer.places.describe(frames[-1])}: {message}" if frames else message

    def _not_found(self, task: Task) -> str | None:
        """Work that is there, but under another name or where it is not run."""
        written = re.compile(rf"(?m)^[^#\n]*?\b(?:class|def) +{re.escape(task.name)}\b")
        for file in self._submission.modules.values():
            if task.name in file.text and (found := written.search(file.text)):
                line = file.text.count("\n", 0, found.end()) + 1
                return (
                    f"{file.place(line)}: {task.name} is written here, but running the file does "
                    "not define it. Is it indented, inside a string, or deleted further down?"
                )
        guess = self.explainer.renamed(task)
        return self.explainer.absent(task) if guess else None

    def _is_importable(self, name: str) -> bool:
        """Such a name is no slip of the pen: a kernel had it from a cell that has since gone."""
        course = {task for tasks in self.explainer.pack.modules.values() for task in tasks}
        given = {"np", "numpy", "plt", "tqdm", "math", "os", "time", *load_interface().__all__}
        is_defined = any(part.is_definition for part in self._reach.binding(name))
        return name in course or name in given or is_defined

    def _broken_off(self, task: Task, faults: list[Fault]) -> str | None:
        """A line that has slipped to the margin cuts off the rest of a definition."""
        for item in self.explainer.left_out if faults else []:
            if item.fault.kind != "syntax" or item.defines:
                continue
            for part in self._reach.of(task.name):
                if not part.is_definition or part.file.path != item.path:
                    continue
                between = range(part.lines.stop, item.line)
                in_cell = not any(between.start <= line <= item.line for line, _ in part.file.cells)
                code = (part.file.line(number) for number in between)
                if item.line >= between.start and in_cell and all(c[:1] in ("", "#") for c in code):
                    return self.explainer.note(item)
        return None

    def _skipped_call(self, task: Task) -> str | None:
        """A call of a missing package does nothing, which matters if it was to fill an array."""
        known = {*sys.stdlib_module_names, *self.explainer.pack.packages, *self._submission.modules}
        known |= {"interface", "solution"}
        parts = self._reach.of(task.name)
        missing = {
            name: module
            for part in parts
            for name, module in _imports(part.node)
            if module.partition(".")[0] not in known and not only_shows(module)
        }
        for part in (part for part in parts if missing and part.is_definition):
            for node in ast.walk(part.node):
                if module := missing.get(_called_for_effect(node)):
                    place = part.file.place(getattr(node, "lineno", 1))
                    return f"{place}: this call did nothing, because {module} is not available."
        return None


def _called_for_effect(node: ast.AST) -> str:
    """For the statement `a.b.c(x)`, the name `a`."""
    match node:
        case ast.Expr(ast.Call(called, arguments, keywords)) if arguments or keywords:
            while isinstance(called, ast.Attribute):
                called = called.value
            return called.id if isinstance(called, ast.Name) else ""
    return ""


def _imports(statement: ast.stmt) -> list[tuple[str, str]]:
    """Each name that an import binds, with the module that it comes from."""
    found = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            found += [(a.asname or a.name.partition(".")[0], a.name) for a in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [(alias.asname or alias.name, node.module) for alias in node.names]
    return found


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
