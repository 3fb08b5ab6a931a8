"""Running a student's code in a Web Worker, where it must cost no more than its own task.

When a step's time is up the worker interrupts Python. If that does not end the step, or Python
dies in it, the page starts a new worker and repeats the request with that step among the `lost`.
"""

import gc
import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from types import FrameType
from typing import Any, Protocol

import numpy as np

from layerlab.formats import codec
from layerlab.formats.limits import HOPELESS, Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import Fault, LeftOut, Report
from layerlab.formats.submission import Submission
from layerlab.grading.runners.base import OpenSubmission, Progress
from layerlab.grading.runners.in_process import InProcessRunner
from layerlab.grading.worker.statements import Statement
from layerlab.kinds.common.faults import stack
from layerlab.student.site.clock import SLOWDOWN

STATEMENT_SECONDS = 5


class Host(Protocol):
    """What scripts/workers/python.ts lends to Python."""

    def tell(self, news: str) -> None:
        """Pass JSON on to the page."""

    def limit_memory(self, megabytes: int) -> None: ...

    def begin(self, step: str, seconds: float) -> None:
        """Send SIGINT after so many seconds, and again and again until the next call."""

    def end(self) -> None: ...


class OutOfTime(KeyboardInterrupt):
    """Drivers let only an interrupt through, and so does `except Exception`."""


class BrowserRunner:
    """For one request. `lost` holds the kind of fault of each step that is not to be run."""

    def __init__(self, host: Host, lost: dict[str, str]) -> None:
        self.host = host
        self.lost = lost
        self.is_repeat = bool(lost)
        self._counts: Counter[str] = Counter()

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> "BrowserSession":
        self.host.limit_memory(limits.memory_mb)
        return BrowserSession(self, submission, pack, limits, progress)

    def close(self) -> None:
        """Nothing is kept from one submission to the next."""

    def next_step(self, name: str) -> str:
        """A name that the same step gets again when the request is repeated."""
        self._counts[name] += 1
        return f"{name} #{self._counts[name]}"


class BrowserSession:
    def __init__(
        self,
        runner: BrowserRunner,
        submission: Submission,
        pack: Pack,
        limits: Limits,
        progress: Progress | None,
    ) -> None:
        self.protections: list[str] = []
        self._host, self._lost, self._next_step = runner.host, runner.lost, runner.next_step
        self._submission, self._pack, self._limits = submission, pack, limits
        self._progress, self._is_repeat = progress, runner.is_repeat
        self._sources = {file.path: file.text for file in submission.modules.values()}
        self._skipped: dict[str, LeftOut] = {}
        self._step: str | None = None
        self._frames: list[list[Any]] = []
        self._loading = False
        self._inner: OpenSubmission | None = None
        failed = self._session().left_out
        self.left_out = sorted([*self._skipped.values(), *failed], key=lambda i: (i.path, i.line))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        step = self._next_step(task.name)
        self._frames = []
        if step not in self._lost:
            session, task = self._session(), _with_native_integers(task)
            with self._timed(step, task.cpu_seconds or self._limits.cpu_seconds):
                report = session.run(task, alone=alone, probe=probe)
        if step in self._lost:
            self.close()
            return Report(fault=Fault.parse({"kind": self._lost[step], "frames": self._frames}))
        if any(fault.type == "MemoryError" for fault in report.faults):
            self.close()
            gc.collect()
        return report

    def run_source(self, source: str, task: Task) -> Report:
        return self._session().run_source(source, task)

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        """Code that has cost a worker is not experimented on, as each try could cost another."""
        if not self._is_repeat:
            session = self._session()
            with self._timed(self._next_step(f"job {job}"), SLOWDOWN * cpu_seconds):
                return session.call(job, _narrowed(request), cpu_seconds)
        self.close()
        return None

    def close(self) -> None:
        if self._inner:
            self._inner.close()
        self._inner = None

    def _session(self) -> OpenSubmission:
        """The loaded submission. A statement that never ends is left out of the next try."""
        runner = InProcessRunner(may_run=self._may_run)
        while self._inner is None:
            losses, self._loading = len(self._lost), True
            with self._interruptible():
                self._inner = runner.open(
                    self._submission, self._pack, self._limits, self._progress
                )
            self._loading = False
            if len(self._lost) > losses:
                self.close()
        return self._inner

    def _may_run(self, path: str, statement: Statement) -> bool:
        step = f"{path}:{statement.line}"
        if step in self._lost:
            fault = Fault(self._lost[step])
            self._skipped[step] = LeftOut(path, statement.line, statement.defines, fault)
            return False
        if self._loading:
            self._begin(step, min(self._limits.cpu_seconds, STATEMENT_SECONDS))
        return True

    @contextmanager
    def _timed(self, step: str, seconds: float) -> Iterator[None]:
        with self._interruptible():
            self._begin(step, seconds)
            yield

    def _begin(self, step: str, seconds: float) -> None:
        # WebAssembly is slow, so whatever ends before a terminal would stop it is in time.
        self._host.begin(step, HOPELESS * seconds)
        self._step = step

    @contextmanager
    def _interruptible(self) -> Iterator[None]:
        signal.signal(signal.SIGINT, self._interrupt)
        try:
            with suppress(OutOfTime):
                yield
        finally:
            self._step = None
            self._host.end()

    def _interrupt(self, number: int, frame: FrameType | None) -> None:
        """Only the student's code is cut short, so ours always gets to tidy up."""
        if self._step is not None and (frames := stack(frame, self._sources)):
            self._lost[self._step], self._frames = "timeout", frames
            raise OutOfTime


def _with_native_integers(task: Task) -> Task:
    return replace(task, cases=[replace(c, inputs=_narrowed(c.inputs)) for c in task.cases])


def _narrowed(tree: Any) -> Any:
    """Indices have 32 bits here, and `np.bincount`, `np.take` and others refuse any with 64."""
    text, arrays = codec.split(tree)
    for key, array in arrays.items():
        if array.dtype == np.int64 and np.array_equal(narrow := array.astype(np.intp), array):
            arrays[key] = narrow
    return codec.join(text, arrays)
