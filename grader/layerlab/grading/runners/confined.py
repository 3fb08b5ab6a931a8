"""Running tasks on one submission, with a new worker whenever one is lost or spoiled."""

from contextlib import suppress
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import Fault, LeftOut, Report
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.runners.base import Progress
from layerlab.grading.runners.conversation import MALFORMED, Conversation, WorkerLost
from layerlab.grading.runners.fork_server import ForkServer
from layerlab.kinds import where_drivers_are

STATEMENT_SECONDS = 5
# Each statement that hangs costs its limit, so after a few the limit is cut.
PATIENT_LOSSES, MOST_LOSSES = 4, 40
HURRIED_SECONDS = 0.5
MOST_NOTES = 200


class ConfinedRunner:
    """Runs each submission in sandboxed workers, from one warm fork server."""

    def __init__(self) -> None:
        self._fork_server: ForkServer | None = None
        self._made_for: object = None

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> "ConfinedSession":
        drivers = {task.driver for task in (*pack.tasks, *pack.stages)}
        if self._fork_server is None or self._made_for != (pack.packages, drivers, limits):
            self.close()
            self._fork_server = ForkServer(pack.packages, where_drivers_are(drivers), limits)
            self._made_for = (pack.packages, drivers, limits)
        return ConfinedSession(self._fork_server, submission, pack, limits, progress)

    def close(self) -> None:
        if self._fork_server:
            self._fork_server.close()


class ConfinedSession:
    def __init__(
        self,
        fork_server: ForkServer,
        submission: Submission,
        pack: Pack,
        limits: Limits,
        progress: Progress | None = None,
    ) -> None:
        self._fork_server = fork_server
        self._submission = submission
        self._pack = pack
        self._limits = limits
        self._progress = progress
        self._worker: Conversation | None = None
        self._used = self._called = False
        self._lost: list[LeftOut] = []
        self._failed: list[LeftOut] | None = None
        self._hopeless: Fault | None = None
        self.protections: list[str] = []

    @property
    def left_out(self) -> list[LeftOut]:
        """As the first worker reported it, before any had been sent a case."""
        return sorted(self._lost + (self._failed or []), key=lambda item: (item.path, item.line))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        if self._called or (alone and self._used):
            self.close()
        shared = self._used
        report = self._run(task, probe)
        if shared and not probe and _may_be_inherited(report):
            # An earlier task may have left the worker short of memory or about to die.
            self.close()
            report = self._run(task, probe)
        if alone:
            self.close()
        return report

    def run_source(self, source: str, task: Task) -> Report:
        module = {self._pack.assignment: SourceFile("yardstick.py", source)}
        other = ConfinedSession(self._fork_server, Submission(module), self._pack, self._limits)
        return other.run(task, alone=True)

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        while self._worker is None and self._hopeless is None:
            self._load()
        if (worker := self._worker) is None:
            return None
        self._called = True
        messages = codec.dumps({"cpu_seconds": cpu_seconds, "job": job}), codec.dumps(request)
        with suppress(WorkerLost, *MALFORMED):
            worker.allow(cpu_seconds)
            worker.send(*messages)
            while (message := worker.receive())["event"] == "progress":
                pass
            if isinstance(reply := message["reply"], dict):
                return reply
        self.close()
        return None

    def close(self) -> None:
        if self._worker:
            self._worker.end()
        self._worker, self._used, self._called = None, False, False

    def _run(self, task: Task, probe: bool) -> Report:
        while self._worker is None and self._hopeless is None:
            self._load()
        if self._worker is None:
            return Report(fault=self._hopeless)
        worker, limit = self._worker, task.cpu_seconds or self._limits.cpu_seconds
        self._used = True
        try:
            worker.allow(limit)
            worker.send(codec.dumps({"cpu_seconds": limit, "probe": probe}), task.request)
            while (message := worker.receive())["event"] == "progress":
                if self._progress:
                    self._progress(task.name, int(message["batches"]), float(message["loss"]))
            report = Report.parse(message)
            report.cpu_seconds = worker.used()
            if not (report.fault or probe or len(report.cases) == len(task.cases)):
                raise ValueError("cases are missing")
            if message["spoiled"]:
                self.close()
            return report
        except WorkerLost as lost:
            report = lost.report
        except MALFORMED:
            report = Report(fault=Fault("garbled"))
        self.close()
        return report

    def _load(self) -> None:
        """Start a worker. If a top-level statement ends it, note that for the next try."""
        worker = self._worker = Conversation(self._fork_server.start())
        seconds = min(self._limits.cpu_seconds, STATEMENT_SECONDS)
        try:
            worker.allow(60)
            worker.send(codec.dumps(self._order(seconds)))
            self.protections = worker.receive()["protections"]
        except (WorkerLost, *MALFORMED):
            self.close()
            raise LayerlabError("A worker ended before any student code had run.") from None
        place: list[Any] | None = None
        try:
            # The worker times each statement; this is the limit for all of them together.
            worker.allow(2 * seconds)
            while (message := worker.receive())["event"] == "statement":
                place = message["at"]
            failed = [LeftOut.parse(item) for item in message["left_out"][:MOST_NOTES]]
            self._failed = failed if self._failed is None else self._failed
            return
        except WorkerLost as lost:
            fault = lost.report.fault or Fault("crash")
        except MALFORMED:
            fault = Fault("garbled")
        self.close()
        try:
            if place is None or len(self._lost) >= MOST_LOSSES:
                raise ValueError("no statement is to blame")
            entry = dict(zip(("path", "line", "defines"), place, strict=True))
            self._lost.append(LeftOut.parse(entry | {"fault": {"kind": fault.kind}}))
        except MALFORMED:
            self._hopeless = Fault("unloadable")

    def _order(self, statement_seconds: float) -> dict[str, Any]:
        allowed = sum(task.cpu_seconds or self._limits.cpu_seconds for task in self._pack.tasks)
        return {
            "files": self._submission.for_loading(),
            "own": self._pack.assignment,
            "skip": [[item.path, item.line] for item in self._lost],
            "statement_seconds": (
                statement_seconds if len(self._lost) < PATIENT_LOSSES else HURRIED_SECONDS
            ),
            "lifetime_seconds": 3 * allowed + 30,
        }


def _may_be_inherited(report: Report) -> bool:
    if report.fault:
        return report.fault.kind in ("crash", "garbled")
    return any(f.type == "MemoryError" for case in report.cases for f in case.faults.values())
