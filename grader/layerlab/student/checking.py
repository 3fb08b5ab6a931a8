"""The student's loop: checking one submission on the public packs, once or on every save."""

import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from layerlab.catalog import find_template
from layerlab.errors import LayerlabError
from layerlab.files import as_typed
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.grading.views.terminal import ProgressLine, Style, render, render_leads
from layerlab.student.record import Record
from layerlab.student.targets import Target, find_targets, named_file
from layerlab.student.work import read_work
from layerlab.student.workspace import default_submission, find_workspace
from layerlab.text import listing, points

_FAULTY = ("wrong", "error", "timeout")
_SEARCHING = "Looking for the faulty line..."


class Checker(ExitStack):
    def __init__(
        self,
        names: Sequence[str],
        submission: Path | None,
        *,
        quick: bool = False,
        timeout: float | None = None,
    ) -> None:
        super().__init__()
        file = named_file(names)
        if file and submission:
            raise LayerlabError(f"Name the work once: as {file}, or with --submission.")
        home = default_submission()
        if file and file.is_file() and file.suffix != ".zip" and find_workspace(file):
            home = default_submission(file)
        self._targets = find_targets(names, find_template(home))
        if file and not self._is_part_of(home, file):
            submission = file
        self._path = submission or home
        if not self._path.exists():
            raise LayerlabError(f"There is no file or folder {self._path}.")
        if self._path.is_dir() and not any(self._path.iterdir()):
            raise LayerlabError(f"The folder {self._path} is empty.")
        self._whole_course = not any(target.was_named for target in self._targets)
        self.is_one_assignment = len(self._targets) == 1 and not self._whole_course
        self._record = Record(None if submission or timeout else find_workspace(home))
        self._quick, self._timeout = quick, timeout
        self._graders: dict[str, Grader] = {}
        self._style = Style.of(sys.stdout)
        self._option = f" --submission {as_typed(submission)}" if submission else ""

    def check(self, show: bool = True) -> list[Result]:
        """Show every verdict at once, and only then search for the faulty lines."""
        checked: list[tuple[Submission, Result]] = []
        for target in self._targets:
            submission = self._read(target)
            if result := self._grade(target, submission):
                checked.append((submission, result))
                self._record.remember(result, submission)
                if show:
                    print(self._text(result), flush=True)
        if not checked:
            raise LayerlabError(f"{self._path} defines no task of any assignment.")
        for submission, result in checked:
            self._locate(submission, result, show)
        return [result for _, result in checked]

    def watch(self) -> None:
        from watchfiles import PythonFilter, watch

        # Editors save by replacing the file, so it is the folder that must be watched.
        folder = self._path if self._path.is_dir() else self._path.parent
        suffixes = [".ipynb"] if self._path.is_dir() else [".ipynb", self._path.suffix or ".py"]
        saves = watch(
            folder,
            watch_filter=PythonFilter(extra_extensions=suffixes),
            recursive=self._path.is_dir(),
            yield_on_timeout=True,
            rust_timeout=200,
        )
        with suppress(KeyboardInterrupt):
            next(saves)  # Now watching has begun, and a save during the first check is not missed.
            self._refresh()
            for changes in saves:
                if changes:
                    self._refresh()

    def debug(self, results: list[Result]) -> None:
        from layerlab.student.debugger import replay

        for result in results:
            pack = self._graders[result.assignment].pack
            for task in result.tasks:
                if task.status in _FAULTY:
                    return replay(pack, read_work(self._path, pack), task)
        print("No case fails, so there is nothing to step through.")

    def _is_part_of(self, home: Path, file: Path) -> bool:
        """Whether checking `home` checks this file, together with the others that it needs."""
        if not file.is_file() or not file.resolve().is_relative_to(home) or file.suffix == ".zip":
            return False
        read = (read_work(home, target.pack).modules.values() for target in self._targets)
        return any(home / module.path == file.resolve() for modules in read for module in modules)

    def _refresh(self) -> None:
        if self._style.colour:
            print("\x1b[2J\x1b[H", end="")
        try:
            status = self._outlook(self.check())
        except LayerlabError as error:  # Such as a file that is gone for the moment.
            status = str(error)
        lines = self._style.paragraph(f"{status} Watching for changes; Ctrl+C stops.", "")
        print("", *lines, sep="\n", flush=True)

    def _outlook(self, results: list[Result]) -> str:
        """What to do next. It claims no more than was checked."""
        tasks = [(result.assignment, task) for result in results for task in result.tasks]
        failing = [(assignment, task) for assignment, task in tasks if task.failed]
        for assignment, task in sorted(failing, key=lambda pair: pair[1].status not in _FAULTY):
            return f"Next: {task.name}, in the lesson `layerlab read {assignment}`."
        if skipped := listing(task.name for _, task in tasks if task.status == "skipped"):
            return f"Not run: {skipped}. Nothing else fails; check without --quick to finish."
        if any(target.tasks for target in self._targets):
            return f"Passed: {listing(task.name for _, task in tasks)}. No other task was checked."
        return f"Every task of {listing(result.assignment for result in results)} passes."

    def _read(self, target: Target) -> Submission:
        if self._whole_course:
            return read_work(self._path, target.pack)
        # The sandbox starts and proves itself meanwhile, which takes about as long.
        with ThreadPoolExecutor(1) as pool:
            reading = pool.submit(read_work, self._path, target.pack)
            with self._grader(target.pack).open(Submission()):
                return reading.result()

    def _grader(self, pack: Pack) -> Grader:
        if pack.assignment not in self._graders:
            grader = Grader(pack, quick=self._quick, timeout=self._timeout)
            self._graders[pack.assignment] = self.enter_context(grader)
        return self._graders[pack.assignment]

    def _grade(self, target: Target, submission: Submission) -> Result | None:
        pack = target.pack
        if self._whole_course:
            if not any(Places(submission).defines(task.name) for task in pack.tasks):
                return None
            if missing := [package for package in pack.packages if not find_spec(package)]:
                print(f"{pack.assignment} is left out: it needs {missing[0]}.", file=sys.stderr)
                return None
        grader = self._grader(pack)
        progress, student = ProgressLine(sys.stderr), self._path.resolve().stem
        try:
            so_far = partial(self._show_quick_verdict, target) if sys.stderr.isatty() else None
            return grader.grade(submission, student, target.tasks, progress, so_far, locate=False)
        finally:
            progress.clear()

    def _show_quick_verdict(self, target: Target, result: Result) -> None:
        """Once only slow tasks are left, so that nobody waits for training to hear of a bug."""
        chosen = [target.pack.task(name) for name in target.tasks] or target.pack.tasks
        done = {task.name for task in result.tasks}
        slow = [task.name for task in chosen if task.slow]
        if self._quick or not slow or done != {task.name for task in chosen if not task.slow}:
            return
        verdict = f"{points(result.score)} / {points(result.max_score)} so far."
        if failing := listing(task.name for task in result.tasks if task.status in _FAULTY):
            verdict += f" Mend {failing}; --quick says how."
        lines = self._style.paragraph(f"{result.assignment}  {verdict} Next: {listing(slow)}.", "")
        print(*lines, sep="\n", file=sys.stderr, flush=True)

    def _locate(self, submission: Submission, result: Result, show: bool) -> None:
        if not any(task.status in _FAULTY for task in result.tasks):
            return

        waiting = ProgressLine(sys.stderr)

        def done(task: TaskResult) -> None:
            if show and task.leads:
                waiting.clear()
                print(render_leads(task, self._style), flush=True)
                waiting.say(_SEARCHING)

        waiting.say(_SEARCHING)
        try:
            self._graders[result.assignment].locate(submission, result, done)
        finally:
            waiting.clear()

    def _text(self, result: Result) -> str:
        statuses = {task.status for task in result.tasks}
        if self._whole_course and statuses <= {"not_started", "skipped"} and not result.notes:
            return f"{result.assignment}  not started"
        return render(result, self._style, self._option, hint=not self._option)
