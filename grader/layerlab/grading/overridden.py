"""Finding written work that did not count, because something else in the file got in its way.

Where the source alone cannot show that, the task is run once more without the suspect lines.
That run only words the advice and asks for a person: it never changes a score.
"""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cached_property

from layerlab.formats.pack import Task
from layerlab.formats.report import Fault, LeftOut, Session
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.judge import judge, score
from layerlab.grading.reach import Part, Reach, called_for_effect
from layerlab.text import listing, one_line, points

Opener = Callable[[Submission], AbstractContextManager[Session]]
Lines = tuple[SourceFile, range]

MOST_RUNS = 12
_MOST_SUSPECTS = 3
_NEVER_END = ("timeout", "waiting", "crash", "memory", "garbled")


@dataclass
class Obstacle:
    file: SourceFile
    line: int
    message: str
    hint: str
    replaces_advice: bool = True
    """False if the usual advice is still true of the code that was graded."""


class Obstacles:
    def __init__(
        self, submission: Submission, reach: Reach, left_out: list[LeftOut], open: Opener
    ) -> None:
        self._submission = submission
        self._reach = reach
        self._open = open
        self._endless = {(i.path, i.line) for i in left_out if i.fault.kind in _NEVER_END}
        self._runs = 0

    def find(self, task: Task, outcome: TaskResult, faults: list[Fault]) -> Obstacle | None:
        earned = outcome.score
        unwritten = next((fault for fault in faults if fault.kind == "not-started"), None)
        if unwritten and (found := self._stub_copy(task) or self._leftover(task, earned)):
            return found
        if any(fault.kind in _NEVER_END for fault in faults):
            return None
        if not task.slow:
            return self._later_statement(task, earned)
        return None if unwritten or outcome.mistake == "prerequisite" else self._untried(task)

    def _stub_copy(self, task: Task) -> Obstacle | None:
        for name in self._reach.names(task.name):
            copies = [part for part in self._reach.binding(name) if part.is_definition]
            for part in reversed(copies[:-1]):
                if part.file is (last := copies[-1]).file and _gaps(part) < _gaps(last):
                    message = f"An unfinished copy of {name} replaces the one at {part.place}."
                    hint = "The last definition is the one that counts. Delete this copy."
                    return Obstacle(last.file, last.node.lineno, message, hint)
        return None

    def _leftover(self, task: Task, earned: float) -> Obstacle | None:
        """A stub's `raise` that is still there, in a block that has been written in."""
        markers = [
            (part.file, block[index], _is_written(block[index + 1 :]))
            for part in self._graded_definitions(task)
            for block in _blocks(part.node)
            for index, node in enumerate(block)
            if _is_marker(node) and _is_written(block[:index] + block[index + 1 :])
            if not any(isinstance(other, ast.Return) for other in block[:index])
        ]
        if not markers:
            return None
        above_code = [marker for marker in markers if marker[2]]
        if not task.slow:
            lines = [(file, Part(file, node).lines) for file, node, _ in markers]
            better, ran_through = self._without(lines, task)
            if better <= earned and not (above_code and ran_through):
                return None
        elif not above_code:
            return None
        file, node, _ = (above_code or markers)[0]
        others = [file.place(other.lineno) for file, other, _ in markers if other is not node]
        message = "A leftover `raise NotImplementedError` stops the code that you wrote."
        hint = f"Delete that line{f', and likewise {listing(others[:3])}' if others else ''}."
        return Obstacle(file, node.lineno, message, hint)

    def _graded_definitions(self, task: Task) -> list[Part]:
        last = {(p.file.path, *p.binds): p for p in self._reach.of(task.name) if p.is_definition}
        return list(last.values())

    def _later_statement(self, task: Task, earned: float) -> Obstacle | None:
        suspects = dict(self._suspects(task))
        latest_first = sorted(suspects, key=lambda part: -part.node.lineno)
        trials = [[part] for part in latest_first[:_MOST_SUSPECTS]]
        if len(suspects) > 1:
            trials.append(latest_first)
        for trial in trials:
            better, _ = self._without([(part.file, part.lines) for part in trial], task)
            if better > earned:
                return _overriding(trial, suspects, task, better)
        return None

    def _untried(self, task: Task) -> Obstacle | None:
        """A slow task is not run again, so a person must tell whether the change did harm."""
        for part, name in reversed(list(self._suspects(task))):
            earlier = [other for other in self._reach.binding(name) if _is_above(other, part)]
            if earlier and not part.is_definition and self._is_used_above(name, part, task):
                code = one_line(part.file.line(part.node.lineno), 60)
                message = f"`{code}` changes {name} before {task.name} is graded."
                hint = "If that was only a trial, delete it."
                return Obstacle(part.file, part.node.lineno, message, hint, replaces_advice=False)
        return None

    def _suspects(self, task: Task) -> Iterator[tuple[Part, str]]:
        """Of the late settings, those of a name that the task uses."""
        if not self._late_settings:
            return  # As in most work, which spares reading every definition.
        for name in self._reach.names(task.name):
            for part, is_again in self._late_settings.get(name, []):
                if is_again or self._is_used_above(name, part, task):
                    yield part, name

    def _is_used_above(self, name: str, part: Part, task: Task) -> bool:
        users = (user for user in self._reach.of(task.name) if user.is_definition)
        return any(name in user.reads and _is_above(user, part) for user in users)

    @cached_property
    def _late_settings(self) -> dict[str, list[tuple[Part, bool]]]:
        """By name, the statements that set it again (True), or set it below a definition."""
        found = defaultdict(list)
        latest: dict[str, Part] = {}
        with_definitions: set[str] = set()
        for part in self._reach.parts:
            for name in part.binds:
                before, latest[name] = latest.get(name), part
                if before and before.file is part.file:
                    if not self._builds_on_earlier(part, name) and (
                        _meaning(before, name) != _meaning(part, name)
                    ):
                        found[name].append((part, True))
                elif not part.is_definition and part.file.path in with_definitions:
                    found[name].append((part, False))
            for name in _changed_by_call(part, latest):
                found[name].append((part, False))
            if part.is_definition:
                with_definitions.add(part.file.path)
        return found

    def _builds_on_earlier(self, part: Part, name: str) -> bool:
        """As in `class Dense(Dense)`, or after `plain = Dense`: the earlier one is not lost."""
        if not part.is_definition:
            return False
        kept = [*getattr(part.node, "bases", [])]
        kept += [
            other.node.value
            for other in self._reach.parts
            if other.file is part.file and other.node.lineno < part.node.lineno
            if isinstance(other.node, ast.Assign)
        ]
        return any(isinstance(node, ast.Name) and node.id == name for node in kept)

    def _without(self, lines: list[Lines], task: Task) -> tuple[float, bool]:
        """The score without these lines, and whether every case then ran to its end."""
        self._runs += 1
        if self._runs > MOST_RUNS:
            return 0.0, False
        endless = [p for p in self._reach.parts if (p.file.path, p.node.lineno) in self._endless]
        lines = lines + [(part.file, part.lines) for part in endless]
        modules = {name: _blanked(file, lines) for name, file in self._submission.modules.items()}
        with self._open(Submission(modules)) as session:
            report = session.run(task)
        if any(fault.kind in _NEVER_END for fault in report.faults):
            self._runs = MOST_RUNS  # Another such run would take as long.
        earned = sum(aspect.score for aspect in score(task, judge(task, report)))
        return round(earned, 4), not report.faults


def _overriding(parts: list[Part], names: dict[Part, str], task: Task, better: float) -> Obstacle:
    part, name = parts[0], names[parts[0]]
    gain = f"{task.name} earns {points(better)} of {points(task.max_score)}"
    if len(parts) > 1:
        changed = listing(sorted({names[other] for other in parts})[:4])
        places = listing(other.place for other in parts[1:4])
        message = f"This statement and those at {places} change {changed}. Without them, {gain}."
    elif part.is_definition:
        message = f"This definition of {name} replaces an earlier one, with which {gain}."
    else:
        code = one_line(part.file.line(part.node.lineno), 60)
        message = f"`{code}` changes {name} for the whole file. Without it, {gain}."
    if all(other.is_definition for other in parts):
        hint = "The last definition is the one that counts. Keep only the one that you mean."
        return Obstacle(part.file, part.node.lineno, message, hint, replaces_advice=False)
    return Obstacle(part.file, part.node.lineno, message, "Use another name there, or delete it.")


def _blanked(file: SourceFile, lines: list[Lines]) -> SourceFile:
    text = file.text.split("\n")
    for number in (number for owner, span in lines if owner.path == file.path for number in span):
        text[number - 1] = ""
    return replace(file, text="\n".join(text))


def _changed_by_call(part: Part, latest: dict[str, Part]) -> list[str]:
    """What `settings.update(...)` may change, or the call of a function that has a `global`."""
    name = called_for_effect(part.node)
    owner = latest[name].node if name in latest else None
    if isinstance(owner, ast.FunctionDef):
        declared = (node.names for node in ast.walk(owner) if isinstance(node, ast.Global))
        return [changed for names in declared for changed in names]
    return [name] if isinstance(owner, ast.Assign | ast.AnnAssign) else []


def _meaning(part: Part, name: str) -> list[str]:
    """Equal for two statements that give a name the same value."""
    if isinstance(part.node, ast.Import | ast.ImportFrom):
        originals = [alias.name for alias in part.node.names if name in (alias.asname, alias.name)]
        return [getattr(part.node, "module", None) or "", *originals]
    return part.file.text.split("\n")[part.lines.start - 1 : part.lines.stop - 1]


def _blocks(definition: ast.stmt) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(definition):
        if isinstance(node, ast.FunctionDef | ast.For | ast.While | ast.With):
            yield node.body


def _is_marker(node: ast.AST) -> bool:
    match node:
        case ast.Raise(ast.Name("NotImplementedError") | ast.Call(ast.Name("NotImplementedError"))):
            return True
    return False


def _gaps(part: Part) -> int:
    """How many of a definition's blocks hold a stub's `raise` and nothing else."""
    return sum(
        any(map(_is_marker, block)) and not _is_written(block) for block in _blocks(part.node)
    )


def _is_written(block: list[ast.stmt]) -> bool:
    """Whether there is more than a stub has: a docstring, and the `return` of a name."""
    for node in block:
        match node:
            case ast.Expr(ast.Constant()) | ast.Return(ast.Name()) | ast.Pass() | ast.Raise():
                pass
            case _:
                return True
    return False


def _is_above(first: Part, second: Part) -> bool:
    return first.file is second.file and first.node.lineno < second.node.lineno
