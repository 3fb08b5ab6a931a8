"""Running code in this process, with no fork, socket or thread, and so with no limits.

It is for the course's own code, and for a student's own work on their own machine or in their
browser. Other people's work is never graded with it.
"""

import random
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from time import process_time
from typing import Any

import numpy.random.bit_generator

from layerlab.catalog import load_interface
from layerlab.errors import LayerlabError
from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import LeftOut, Report
from layerlab.formats.submission import Submission
from layerlab.grading.runners.base import Progress
from layerlab.grading.worker.console import Console
from layerlab.grading.worker.loader import PACKAGE, Loader
from layerlab.grading.worker.statements import Statement
from layerlab.grading.worker.tasks import answer, do_job
from layerlab.kinds.common.trial import Setting, seed_everything

Loaded = tuple[Loader | None, Setting]


class InProcessRunner:
    """Without `capture` the code has the real terminal. `may_run` picks top-level statements."""

    def __init__(
        self,
        *,
        capture: bool = True,
        may_run: Callable[[str, Statement], bool] = lambda path, statement: True,
    ) -> None:
        self._capture = capture
        self._may_run = may_run

    def open(
        self, submission: Submission, pack: Pack, limits: Limits, progress: Progress | None = None
    ) -> "InProcessSession":
        console = Console(limits.output_characters) if self._capture else None
        reserved = {*sys.stdlib_module_names, *pack.packages}

        @contextmanager
        def loaded() -> Iterator[Loaded]:
            overrides = console.overrides() if console else {}
            loader = Loader(submission.for_loading(), reserved, overrides, self._may_run)
            setting = Setting(load_interface(), loader.find, loader.sources, interruptible=True)
            with _own_modules({PACKAGE, *submission.modules.keys() - reserved}):
                with _as_in_a_worker(console):
                    seed_everything(0)
                    loader.load(pack.assignment)
                yield loader, setting

        return InProcessSession(loaded, console, progress)

    def close(self) -> None:
        """Nothing is kept from one submission to the next."""


class InProcessSession:
    def __init__(
        self,
        loaded: Callable[[], AbstractContextManager[Loaded]],
        console: Console | None,
        progress: Progress | None = None,
    ) -> None:
        self.protections: list[str] = []
        self._loaded, self._console, self._progress = loaded, console, progress
        self._stack = ExitStack()
        self._load()
        left_out = self._loader.left_out if self._loader else []
        self.left_out = [LeftOut.parse(item) for item in left_out]

    @classmethod
    def of(cls, definitions: Mapping[str, Any]) -> "InProcessSession":
        """For code that is already imported, such as a known mistake among the reference."""
        setting = Setting(load_interface(), definitions.__getitem__, interruptible=True)
        return cls(lambda: nullcontext((None, setting)), Console(Limits.output_characters))

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        if self._called:
            self._load()
        if progress := self._progress:
            self.setting.progress = lambda news: progress(task.name, news["batches"], news["loss"])
        start = process_time()
        with _as_in_a_worker(self._console):
            reply = answer(codec.loads(task.request) | {"probe": probe}, self.setting)
            report = Report.parse(reply | {"output": self._console.take() if self._console else ""})
        report.cpu_seconds = process_time() - start
        return report

    def run_source(self, source: str, task: Task) -> Report:
        raise LayerlabError("A speed task is timed in a worker of its own: run `layerlab check`.")

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
        """Nothing enforces `cpu_seconds` here, so a job must bound its own work."""
        if self._loader is None:
            return None
        self._called = True
        with _as_in_a_worker(self._console):
            reply = do_job(job, codec.loads(codec.dumps(request)), self._loader, self.setting)
        if reply is None:
            self._load()
            return None
        return dict(codec.loads(codec.dumps(reply)))

    def close(self) -> None:
        self._stack.close()

    def _load(self) -> None:
        self._stack.close()
        self._loader, self.setting = self._stack.enter_context(self._loaded())
        self._called = False


@contextmanager
def _as_in_a_worker(console: Console | None) -> Iterator[None]:
    entropy = vars(numpy.random.bit_generator)
    before = sys.stdout, sys.stderr, sys.breakpointhook, entropy["randbits"]
    entropy["randbits"] = random.getrandbits
    if console:
        console.take()
        console.attach()
    try:
        yield
    finally:
        sys.stdout, sys.stderr, sys.breakpointhook, entropy["randbits"] = before


@contextmanager
def _own_modules(names: set[str]) -> Iterator[None]:
    """Set aside the modules whose names a submission takes, and bring them back afterwards."""

    def take_out() -> dict[str, Any]:
        taken = [name for name in sys.modules if name.partition(".")[0] in names]
        return {name: sys.modules.pop(name) for name in taken}

    earlier = take_out()
    try:
        yield
    finally:
        take_out()
        sys.modules.update(earlier)
        sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, Loader)]
