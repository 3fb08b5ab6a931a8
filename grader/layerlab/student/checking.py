"""The student's loop: checking one submission on the public packs, once or on every save."""

import shlex
import sys
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path

from layerlab.catalog import find_template, public_pack, public_packs
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.views.terminal import ProgressLine, Style, render
from layerlab.student.workspace import default_submission


class Checker(ExitStack):
    def __init__(
        self,
        assignment: str | None,
        tasks: list[str],
        submission: Path | None,
        *,
        quick: bool = False,
        timeout: float | None = None,
    ) -> None:
        super().__init__()
        self._path = submission or default_submission()
        if not self._path.exists():
            raise LayerlabError(f"There is no file or folder {self._path}.")
        if self._path.is_dir() and not any(self._path.iterdir()):
            raise LayerlabError(f"The folder {self._path} is empty.")
        template = find_template()
        self._packs = [public_pack(assignment, template)] if assignment else public_packs(template)
        self._whole_course = assignment is None
        self._tasks = [self._packs[0].task(name).name for name in tasks]
        self._quick, self._timeout = quick, timeout
        self._graders: dict[str, Grader] = {}
        self._style = Style.of(sys.stdout)
        self._option = f" --submission {shlex.quote(str(submission))}" if submission else ""

    def check(self, show: bool = True) -> list[Result]:
        results = []
        for pack in self._packs:
            if result := self._check(pack):
                results.append(result)
                if show:
                    print(self._text(result), flush=True)
        if not results:
            raise LayerlabError(f"{self._path} defines no task of any assignment.")
        return results

    def watch(self) -> None:
        from watchfiles import PythonFilter, watch

        # Editors save by replacing the file, so it is the folder that must be watched.
        folder = self._path if self._path.is_dir() else self._path.parent
        saves = watch(
            folder,
            watch_filter=PythonFilter(extra_extensions=[".ipynb", self._path.suffix or ".py"]),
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
            pack = next(pack for pack in self._packs if pack.assignment == result.assignment)
            for task in result.tasks:
                if task.status in ("wrong", "error", "timeout"):
                    return replay(pack, read_submission(self._path, pack.modules), task)
        print("No case fails, so there is nothing to step through.")

    def _refresh(self) -> None:
        if self._style.colour:
            print("\x1b[2J\x1b[H", end="")
        try:
            waiting = [(r, task) for r in self.check() for task in r.tasks if task.failed]
        except LayerlabError as error:  # Such as a file that is gone for the moment.
            status = str(error)
        else:
            status = "Every task passes."
            for result, task in waiting[:1]:
                status = f"Next: {task.name}, in handouts/{result.assignment}/README.md."
        lines = self._style.paragraph(f"{status} Watching for changes; Ctrl+C stops.", "")
        print("", *lines, sep="\n", flush=True)

    def _check(self, pack: Pack) -> Result | None:
        submission = read_submission(self._path, pack.modules)
        if self._whole_course:
            if not any(Places(submission).defines(task.name) for task in pack.tasks):
                return None
            if missing := [package for package in pack.packages if not find_spec(package)]:
                print(f"{pack.assignment} is left out: it needs {missing[0]}.", file=sys.stderr)
                return None
        if pack.assignment not in self._graders:
            grader = Grader(pack, quick=self._quick, timeout=self._timeout)
            self._graders[pack.assignment] = self.enter_context(grader)
        progress = ProgressLine(sys.stderr)
        try:
            grader = self._graders[pack.assignment]
            return grader.grade(submission, self._path.resolve().stem, self._tasks, progress)
        finally:
            progress.clear()

    def _text(self, result: Result) -> str:
        statuses = {task.status for task in result.tasks}
        if self._whole_course and statuses <= {"not_started", "skipped"} and not result.notes:
            return f"{result.assignment}  not started"
        return render(result, self._style, self._option)
