"""Running code in this process, with no fork, socket or thread, and so with no limits.

It is for the course's own code, and for a student's own work on their own machine or in their
browser. Other people's work is never graded with it. Between calls the process is as it was found.
"""

import builtins
import io
import os
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from importlib import import_module
from time import process_time
from typing import Any

import numpy as np

from layerlab.catalog import load_interface
from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import Fault, LeftOut, Report
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.runners.base import Progress
from layerlab.grading.runners.process_state import ProcessState
from layerlab.grading.sandbox.packages import find_packages
from layerlab.grading.worker.console import Console
from layerlab.grading.worker.imports import OnlyAllowed
from layerlab.grading.worker.loader import PACKAGE, Loader
from layerlab.grading.worker.shared import SharedState, seed_unseeded_generators, settle
from layerlab.grading.worker.statements import Statement
from layerlab.grading.worker.tasks import answer, do_job
from layerlab.kinds.common.trial import Setting, seed_everything

MayRun = Callable[[str, Statement], bool]


class InProcessRunner:
    """Without `capture` the code has the real terminal and working folder.

    `may_run` picks top-level statements.
    """

    def __init__(
        self, *, capture: bool = True, may_run: MayRun = lambda path, statement: True
    ) -> None:
        self._capture = capture
        self._may_run = may_run

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> "SubmissionSession":
        console = Console(limits.output_characters) if self._capture else None
        return SubmissionSession(submission, pack, console, self._may_run, progress)

    def close(self) -> None:
        """Nothing is kept from one submission to the next."""


class InProcessSession:
    """Runs tasks on whatever a setting finds."""

    def __init__(
        self, setting: Setting, console: Console | None, progress: Progress | None = None
    ) -> None:
        self.setting = setting
        self._console, self._progress = console, progress
        self._own: set[str] = set()

    @classmethod
    def of(cls, definitions: Mapping[str, Any]) -> "InProcessSession":
        """For code that is already imported, such as a known mistake among the reference."""
        setting = Setting(load_interface(), definitions.__getitem__, interruptible=True)
        return InProcessSession(setting, Console(Limits.output_characters))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        if progress := self._progress:
            self.setting.progress = lambda news: progress(task.name, news["batches"], news["loss"])
        with self._as_in_a_worker():
            start = process_time()
            reply = answer(codec.loads(task.request) | {"probe": probe}, self.setting)
            seconds = process_time() - start
        report = Report.parse(reply | {"output": self._console.take() if self._console else ""})
        report.cpu_seconds = seconds
        return report

    def run_source(self, source: str, task: Task) -> Report:
        module = Submission({"yardstick": SourceFile("yardstick.py", source)})
        pack = Pack("yardstick", "", [task], {}, ["numpy"])
        with closing(InProcessRunner().open(module, pack, Limits())) as other:
            return other.run(task)

    @contextmanager
    def _as_in_a_worker(self) -> Iterator[None]:
        outside = ProcessState(self.setting.interface, self._own)
        usual_errors = np.errstate(all="warn", under="ignore")
        with warnings.catch_warnings(), usual_errors, np.printoptions():
            try:
                warnings.simplefilter("default")
                warnings.simplefilter("ignore", DeprecationWarning)
                outside.drop_own_modules()
                seed_unseeded_generators()
                if self._console:
                    self._console.take()
                    self._console.attach()
                    sys.stdin = io.StringIO()
                yield
            finally:
                outside.restore()


class SubmissionSession(InProcessSession):
    """Loads a submission, and again wherever a confined session would take a new worker."""

    def __init__(
        self,
        submission: Submission,
        pack: Pack,
        console: Console | None,
        may_run: MayRun,
        progress: Progress | None,
    ) -> None:
        nothing: dict[str, Any] = {}
        super().__init__(Setting(load_interface(), nothing.__getitem__), console, progress)
        self.protections: list[str] = []
        self._submission, self._pack, self._may_run = submission, pack, may_run
        self._allowed = {*sys.stdlib_module_names, *_importable(*pack.packages)}
        self._own = {PACKAGE, *submission.modules.keys() - self._allowed}
        self._inside: ProcessState | None = None
        self._used = self._called = self._spoiled = False
        self._out_of_memory: list[LeftOut] = []
        self._scratch = tempfile.TemporaryDirectory(prefix="layerlab-", ignore_cleanup_errors=True)
        try:
            self._load()
        except BaseException:
            self.close()
            raise
        failed = [LeftOut.parse(item) for item in self._loader.left_out]
        self.left_out = sorted(self._out_of_memory + failed, key=lambda i: (i.path, i.line))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        if self._called or self._spoiled or (alone and self._used):
            self._load()
        self._used, self._spoiled = True, alone
        return super().run(task, probe=probe)

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        """Nothing enforces `cpu_seconds` here, so a job must bound its own work."""
        if self._spoiled:
            self._load()
        self._called = True
        with self._as_in_a_worker():
            reply = do_job(job, codec.loads(codec.dumps(request)), self._loader, self.setting)
        self._spoiled = reply is None
        return None if reply is None else dict(codec.loads(codec.dumps(reply)))

    def close(self) -> None:
        self._inside = None
        self._scratch.cleanup()

    @contextmanager
    def _as_in_a_worker(self) -> Iterator[None]:
        with super()._as_in_a_worker():
            if self._inside is None:
                yield
                return
            self._inside.restore()
            try:
                yield
            finally:
                self._spoiled |= self._shared.has_changed()
                self._inside = ProcessState(self.setting.interface, self._own)

    def _load(self) -> None:
        self._inside = None
        self._used = self._called = self._spoiled = False
        while self._inside is None:
            self._current: LeftOut | None = None
            try:
                self._try_to_load()
            except MemoryError:
                if self._current is None:
                    raise
                self._out_of_memory.append(self._current)

    def _try_to_load(self) -> None:
        interface = self.setting.interface
        overrides = self._console.overrides() if self._console else {}
        files = self._submission.for_loading()
        self._loader = loader = Loader(
            files, self._allowed, overrides, self._note_statement, self._pack.switches
        )
        self.setting = Setting(interface, loader.find, loader.sources, interruptible=True)
        if "torch" in self._pack.packages:
            import_module("torch")  # Now, so that its settings are among those put back.
        with self._as_in_a_worker():
            if self._console:
                os.chdir(self._scratch.name)
            _refuse_imports_but({"interface", *self._allowed, *self._own})
            settle(self._pack.packages)
            seed_everything(0)
            loader.load(self._pack.assignment)
            self._shared = SharedState(interface)
            self._inside = ProcessState(interface, self._own)

    def _note_statement(self, path: str, statement: Statement) -> bool:
        self._current = LeftOut(path, statement.line, statement.defines, Fault("memory"))
        return self._current not in self._out_of_memory and self._may_run(path, statement)


def _refuse_imports_but(allowed: set[str]) -> None:
    """A worker's finder would not do here, where other packages are already imported."""
    usual, only = builtins.__import__, OnlyAllowed(allowed)

    def checked(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        if not level and str((globals or {}).get("__name__")).startswith(f"{PACKAGE}."):
            only.find_spec(name)
        return usual(name, globals, locals, fromlist, level)

    builtins.__import__ = checked


@cache
def _importable(*packages: str) -> frozenset[str]:
    return frozenset({*packages, *find_packages(packages).modules})
