"""Failures that come from what grading lacks or left out, and not from what the code computes."""

import ast
import re
import sys

from layerlab.catalog import load_interface
from layerlab.formats.pack import Task
from layerlab.formats.report import Fault
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.intake.outline import imported_names
from layerlab.grading.reach import Reach, called_for_effect
from layerlab.grading.worker.stand_ins import only_shows

# What may well work on the student's own machine.
_KINDS_OF_SURROUNDINGS = ("unavailable", "input", "waiting", "memory")
_ERRORS_OF_SURROUNDINGS = (
    *("ImportError", "ModuleNotFoundError", "MemoryError", "SystemExit", "EOFError"),
    *("OSError", "PermissionError", "FileNotFoundError", "BlockingIOError", "URLError"),
)


class Causes:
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
        texts = (file.text for file in self._submission.modules.values())
        if all(name in known or only_shows(name) for t in texts for name in imported_names(t)):
            return None
        parts = self._reach.of(task.name)
        missing = {
            name: module
            for part in parts
            for name, module in _imports(part.node)
            if module.partition(".")[0] not in known and not only_shows(module)
        }
        for part in (part for part in parts if missing and part.is_definition):
            for node in ast.walk(part.node):
                module = missing.get(called_for_effect(node))
                if module and _has_arguments(node):
                    place = part.file.place(getattr(node, "lineno", 1))
                    return f"{place}: this call did nothing, because {module} is not available."
        return None


def _has_arguments(node: ast.AST) -> bool:
    calls = (inner for inner in ast.iter_child_nodes(node) if isinstance(inner, ast.Call))
    return any(call.args or call.keywords for call in calls)


def _imports(statement: ast.stmt) -> list[tuple[str, str]]:
    """Each name that an import binds, with the module that it comes from."""
    found = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            found += [(a.asname or a.name.partition(".")[0], a.name) for a in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            found += [(alias.asname or alias.name, node.module) for alias in node.names]
    return found
