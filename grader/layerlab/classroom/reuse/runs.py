"""Answering a costly run, such as training, with what the same run gave before.

Only the worker's report is kept. It is judged and explained afresh, so new points, a new bar or a
mended prerequisite count as they would in a first run.
"""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from layerlab.classroom.reuse.environment import digest, environment
from layerlab.classroom.reuse.reach import Code, Place, Reach
from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import CaseReport, Frame, Report
from layerlab.formats.submission import Submission

if TYPE_CHECKING:
    from layerlab.grading.runners.base import OpenSubmission, Progress, Runner

# An ordinary task that is quicker than this is run again, which costs less than looking it up.
COSTLY_SECONDS = 0.25
LARGEST_REPORT = 2**20
_CHECKSUM_SIZE = hashlib.sha256().digest_size


class Memory:
    """One student's costly runs: by the key of each, its task's name and its report."""

    def __init__(self, stored: bytes) -> None:
        checksum, data = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        is_whole = hashlib.sha256(data).digest() == checksum
        self.runs: dict[str, tuple[str, dict[str, Any]]] = codec.loads(data) if is_whole else {}
        self.used: set[str] = set()

    def to_bytes(self) -> bytes:
        """Without the runs that newer ones of the same task have replaced."""
        renewed = {self.runs[key][0] for key in self.used}
        kept = {k: run for k, run in self.runs.items() if k in self.used or run[0] not in renewed}
        if not kept:
            return b""
        data = codec.dumps(kept)
        return hashlib.sha256(data).digest() + data


class RememberingRunner:
    """The confined runner, with a memory for as long as `remembering` lasts."""

    def __init__(self) -> None:
        from layerlab.grading.runners.confined import ConfinedRunner

        self._runner: Runner = ConfinedRunner()
        self._memory: Memory | None = None

    @contextmanager
    def remembering(self, stored: bytes) -> Iterator[Memory]:
        self._memory = Memory(stored)
        try:
            yield self._memory
        finally:
            self._memory = None

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: "Progress | None" = None
    ) -> "OpenSubmission":
        session = self._runner.open(submission, pack, limits, progress)
        if self._memory is None:
            return session
        return cast("OpenSubmission", _Session(session, self._memory, submission, pack, limits))

    def close(self) -> None:
        self._runner.close()


class _Session:
    def __init__(
        self,
        session: "OpenSubmission",
        memory: Memory,
        submission: Submission,
        pack: Pack,
        limits: Limits,
    ) -> None:
        self._session, self._memory = session, memory
        self._submission, self._pack, self._limits = submission, pack, limits
        self._not_yet_run = {task.name: task for task in pack.tasks}
        self._is_loaded = False

    def __getattr__(self, name: str) -> Any:
        return getattr(self._session, name)

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        # Only a task's first run is the pack's own. The diagnosis may pose others under its name.
        declared = None if probe else self._not_yet_run.pop(task.name, None)
        trains = declared is not None and declared.procedure == "training" and alone
        if declared is None or not (trains or (task is declared and not task.slow)):
            self._is_loaded = True
            return self._session.run(task, alone=alone, probe=probe)
        if report := self._recall(declared):
            return report
        self._is_loaded = True
        report = self._session.run(task, alone=alone)
        if (trains or report.cpu_seconds >= COSTLY_SECONDS) and self._is_worth_keeping(report):
            self._keep(declared, report)
        return report

    @cached_property
    def _code(self) -> Code:
        return Code(self._submission)

    def _recall(self, task: Task) -> Report | None:
        remembered = {name for name, _ in self._memory.runs.values()}
        if task.name not in remembered or not self._is_independent(task):
            return None
        if not self._is_loaded:
            # The result also tells what the sandbox enforced, and which statements failed.
            self._session.run(replace(task, cases=[]))
            self._is_loaded = True
        key, reach = self._key(task)
        try:
            report = _restored(self._memory.runs[key][1], reach.places)
        except LookupError:
            return None
        self._memory.used.add(key)
        return report

    def _keep(self, task: Task, report: Report) -> None:
        if self._is_independent(task):
            key, reach = self._key(task)
            self._memory.runs[key] = (task.name, _portable(report, reach.places))
            self._memory.used.add(key)

    def _is_independent(self, task: Task) -> bool:
        """Training has a worker to itself. Ordinary tasks share one."""
        return task.slow or self._code.keeps_no_state()

    def _is_worth_keeping(self, report: Report) -> bool:
        size = sum(array.nbytes for case in report.cases for array in case.outputs.values())
        names_a_file = any(f.path in report.output for f in self._submission.modules.values())
        return not report.faults and size <= LARGEST_REPORT and not names_a_file

    def _key(self, task: Task) -> tuple[str, Reach]:
        # A driver finds the task by its name, and anything else by a name in its options.
        names = {task.name, *(value for value in task.options.values() if isinstance(value, str))}
        reach = self._code.reach(names)
        limits = replace(self._limits, cpu_seconds=task.cpu_seconds or self._limits.cpu_seconds)
        left_out = [(item.defines, item.fault.kind) for item in self._session.left_out]
        request = hashlib.sha256(task.request).hexdigest()
        ours = (environment(self._pack), self._pack.assignment, self._session.protections)
        return digest(ours, request, asdict(limits), reach.digest, left_out), reach


def _portable(report: Report, places: list[Place]) -> dict[str, Any]:
    """With each line given by the syntax on it, since a resubmission may move or rename code."""

    def relative(frame: Frame) -> tuple[list[int], str]:
        return [index for index, place in enumerate(places) if place == frame[:2]], frame.function

    return {
        "cases": [(case.outputs, _with_frames(case.warning, relative)) for case in report.cases],
        "places": {name: relative(frame) for name, frame in report.places.items()},
        "output": report.output,
        "cpu_seconds": report.cpu_seconds,
    }


def _restored(stored: dict[str, Any], places: list[Place]) -> Report:
    """Raises LookupError if a line of the report is no longer one line."""

    def absolute(frame: tuple[list[int], str]) -> Frame:
        found = {places[index] for index in frame[0]}
        if len(found) != 1:
            raise LookupError(frame)
        return Frame(*found.pop(), frame[1])

    return Report(
        [CaseReport(out, {}, _with_frames(warning, absolute)) for out, warning in stored["cases"]],
        places={name: absolute(frame) for name, frame in stored["places"].items()},
        output=stored["output"],
        cpu_seconds=stored["cpu_seconds"],
    )


def _with_frames(
    warning: tuple[str, list[Any]] | None, convert: Callable[[Any], Any]
) -> tuple[str, list[Any]] | None:
    return (warning[0], [convert(frame) for frame in warning[1]]) if warning else None
