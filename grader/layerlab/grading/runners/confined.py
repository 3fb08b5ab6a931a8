"""Running tasks on one submission, with a new worker whenever one is lost or spoiled."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats import codec
from layerlab.formats.limits import HOPELESS, MARGIN, Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import NATIVE_CODE, Fault, LeftOut, Report
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.runners import proof
from layerlab.grading.runners.base import Progress
from layerlab.grading.runners.conversation import MALFORMED, Conversation, WorkerLost
from layerlab.grading.runners.fork_server import START_TRIES, ForkServer
from layerlab.grading.runners.tries import Tries
from layerlab.kinds import where_drivers_are

STATEMENT_SECONDS = 5
# Each statement that hangs costs its limit, so after a few the limit is cut.
PATIENT_LOSSES, MOST_LOSSES = 4, 40
HURRIED_SECONDS = 0.5
CONFINING_SECONDS = 60
MOST_NOTES = 200
_SHORTEST_SECONDS = 1e-6


class ConfinedRunner:
    """Runs each submission in sandboxed workers, from one warm fork server."""

    def __init__(self) -> None:
        self._fork_server: ForkServer | None = None
        self._made_for: object = None
        self._protections: list[str] = []

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> "ConfinedSession":
        """Raises LayerlabError if right code could not work in the sandbox."""
        drivers = {task.driver for task in (*pack.tasks, *pack.stages)}
        if self._fork_server is None or self._made_for != (pack.packages, drivers, limits):
            self.close()
            self._made_for = None
            self._fork_server = ForkServer(pack.packages, where_drivers_are(drivers), limits)
            self._prove(self._fork_server, pack)
            self._made_for = (pack.packages, drivers, limits)
        session = ConfinedSession(self._fork_server, submission, pack, limits, progress)
        session.protections = list(self._protections)
        return session

    def close(self) -> None:
        if self._fork_server:
            self._fork_server.close()

    def _prove(self, fork_server: ForkServer, pack: Pack) -> None:
        trial = proof.proof(pack.assignment, pack.packages)
        with closing(ConfinedSession(fork_server, trial, pack, Limits())) as session:
            loaded = session.load()
        if session.left_out or not loaded:
            self.close()
            if session.left_out:
                raise proof.failure(trial, session.left_out[0])
            raise LayerlabError("Nothing was graded, because something keeps ending the workers.")
        self._protections = session.protections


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
        self._announce = False
        """Whether workers name each statement beforehand. That takes time, and is seldom needed."""
        self._lost: list[LeftOut] = []
        self._failed: list[LeftOut] | None = None
        self._hopeless: Fault | None = None
        self._hung: dict[str, str] = {}
        """For each ordinary task that hung, the function whose call never returned."""
        self.protections: list[str] = []

    @property
    def left_out(self) -> list[LeftOut]:
        """As the first worker reported it, before any had been sent a case."""
        return sorted(self._lost + (self._failed or []), key=lambda item: (item.path, item.line))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        if self._called or (alone and self._used):
            self.close()
        if probe:
            with self._leaving_no_trace():
                return self._run_until_it_counts(task, alone, probe)
        report = self._run_until_it_counts(task, alone, probe)
        if (fault := report.fault) and fault.stuck_in:
            culprits = (name for name, f in self._hung_before(task).items() if f == fault.stuck_in)
            fault.hung_task = next(culprits, "")
            if not (task.slow or task.cpu_seconds):
                self._hung[task.name] = fault.stuck_in
        return report

    def run_source(self, source: str, task: Task) -> Report:
        module = {self._pack.assignment: SourceFile("yardstick.py", source)}
        other = ConfinedSession(self._fork_server, Submission(module), self._pack, self._limits)
        return other.run(task, alone=True)

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        messages = codec.dumps({"cpu_seconds": cpu_seconds, "job": job}), codec.dumps(request)
        with self._leaving_no_trace(), suppress(LayerlabError, WorkerLost, *MALFORMED):
            if worker := self.load():
                self._called = True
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

    def load(self) -> Conversation | None:
        """A worker that holds the submission, less the statements that end or hang a worker."""
        tries = Tries()
        while self._worker is None and self._hopeless is None:
            if (loss := self._try_to_load()) is None:
                break
            self.close()
            if not (loss.line or self._announce):
                self._announce = True
                continue
            if tries.again(loss.fault, (loss.path, loss.line)):
                continue
            if loss.line and len(self._lost) < MOST_LOSSES:
                self._lost.append(loss)
            else:
                self._hopeless = Fault("unloadable", doubtful=loss.fault.doubtful)
        return self._worker

    @contextmanager
    def _leaving_no_trace(self) -> Iterator[None]:
        """A statement that is lost in a run made for diagnosis must not be left out of grading."""
        before, had_loaded = (list(self._lost), self._hopeless), self._failed is not None
        try:
            yield
        finally:
            if had_loaded and before != (self._lost, self._hopeless):
                self._lost, self._hopeless = before
                self.close()

    def _run_until_it_counts(self, task: Task, alone: bool, probe: bool) -> Report:
        tries = Tries()
        while worker := self.load():
            shared = self._used
            try:
                report = self._run(worker, task, probe)
            except WorkerLost as lost:
                report = Report(fault=lost.fault, output=lost.output)
            except MALFORMED:
                report = Report(fault=Fault("garbled"))
            else:
                # An earlier task may have left the worker short of memory.
                inherited = shared and any(fault.type == "MemoryError" for fault in report.faults)
                if alone or inherited:
                    self.close()
                if inherited:
                    continue
                return report
            self.close()
            assert report.fault is not None
            if not tries.again(report.fault):
                return report
        return Report(fault=self._hopeless)

    def _run(self, worker: Conversation, task: Task, probe: bool) -> Report:
        self._used = True
        limit = task.cpu_seconds or self._limits.cpu_seconds
        # A function that has hung gets no more for one call than its whole task was promised.
        calls = dict.fromkeys(self._hung_before(task).values(), self._limits.cpu_seconds)
        terms = {"cpu_seconds": HOPELESS * limit, "call_limits": calls, "probe": probe}
        worker.allow(HOPELESS * limit, calls.get(NATIVE_CODE, math.inf))
        worker.send(codec.dumps(terms), task.request)
        while (message := worker.receive())["event"] == "progress":
            if self._progress:
                self._progress(task.name, int(message["batches"]), float(message["loss"]))
        report = Report.parse(message)
        # Where its clock cannot be read there is no sandbox either, so its word must do.
        report.cpu_seconds = worker.used() or max(_SHORTEST_SECONDS, float(message["seconds"]))
        if not (report.fault or probe or len(report.cases) == len(task.cases)):
            raise ValueError("cases are missing")
        if report.cpu_seconds > MARGIN * limit:
            raise WorkerLost(Fault("timeout", doubtful=True), report.output)
        if message["spoiled"]:
            self.close()
        return report

    def _hung_before(self, task: Task) -> dict[str, str]:
        """Native code shows no stack, so only `needs` can say that a task may reach it."""
        return {
            name: function
            for name, function in self._hung.items()
            if name != task.name and (function != NATIVE_CODE or name in task.needs)
        }

    def _try_to_load(self) -> LeftOut | None:
        """If the worker is lost, say at which statement: line 0 is before the first."""
        seconds = MARGIN * min(self._limits.cpu_seconds, STATEMENT_SECONDS)
        worker = self._confined_worker(seconds)
        place = LeftOut("", 0, "", Fault("crash"))
        try:
            # The worker times each statement; this is the limit for all of them together.
            worker.allow(2 * seconds)
            while (message := worker.receive())["event"] == "statement":
                place = LeftOut.parse(message | {"fault": {}})
            failed = [LeftOut.parse(item) for item in message["left_out"][:MOST_NOTES]]
        except WorkerLost as lost:
            return replace(place, fault=Fault(lost.fault.kind, doubtful=lost.fault.doubtful))
        except MALFORMED:
            return replace(place, fault=Fault("garbled"))
        self._failed = failed if self._failed is None else self._failed
        return None

    def _confined_worker(self, statement_seconds: float) -> Conversation:
        allowed = sum(task.cpu_seconds or self._limits.cpu_seconds for task in self._pack.tasks)
        order = {
            "files": self._submission.for_loading(),
            "switches": self._pack.switches,
            "own": self._pack.assignment,
            "announce": self._announce,
            "skip": [[item.path, item.line] for item in self._lost],
            "statement_seconds": (
                statement_seconds if len(self._lost) < PATIENT_LOSSES else HURRIED_SECONDS
            ),
            "lifetime_seconds": 3 * HOPELESS * allowed + 60,
        }
        for _ in range(START_TRIES):
            worker = self._worker = Conversation(self._fork_server.start())
            try:
                worker.allow(CONFINING_SECONDS)
                worker.send(codec.dumps(order))
                message = worker.receive()
                if message["event"] == "ready":
                    self.protections = message["protections"]
                    return worker
                reason = message["reason"]
            except (WorkerLost, *MALFORMED):
                reason = "something keeps ending it"
            self.close()
        raise LayerlabError(f"A worker ended before any student code had run: {reason}.")
