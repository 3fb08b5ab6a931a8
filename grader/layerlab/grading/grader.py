"""Grading one submission with one pack. Every command and every platform comes through here."""

from collections.abc import Callable, Iterable
from contextlib import closing
from functools import partial
from importlib.util import find_spec
from typing import Any

from layerlab import kinds
from layerlab.errors import LayerlabError
from layerlab.formats import given as given_modules
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import Fault, LeftOut, Report
from layerlab.formats.result import AspectResult, Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.advice import Advice
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.judge import judge
from layerlab.grading.review import add_review
from layerlab.grading.runners.base import OpenSubmission, Progress, Runner
from layerlab.text import listing


class Grader:
    """By default it confines the code, from one warm fork server.

    So use one for each process or thread, in a `with` block.
    """

    def __init__(
        self,
        pack: Pack,
        *,
        quick: bool = False,
        timeout: float | None = None,
        memory_mb: int | None = None,
        require_sandbox: bool = False,
        runner: Runner | None = None,
    ) -> None:
        if timeout is not None and not 0 < timeout <= 1e6:
            raise LayerlabError(f"The timeout must be a positive number of seconds, not {timeout}.")
        for package in pack.packages:
            if find_spec(package) is None:
                raise LayerlabError(f"{pack.assignment} needs {package}: pip install {package}")
        for kind, package in pack.plug_ins.items():
            if kind not in kinds.plug_ins():
                raise LayerlabError(
                    f"{pack.assignment} needs the plug-in {package}, for its {kind!r} tasks: "
                    f"pip install {package}, from where your course keeps it."
                )
        given_modules.require(pack)
        self.pack = pack
        self._quick = quick
        given: dict[str, Any] = {"cpu_seconds": timeout, "memory_mb": memory_mb}
        self.limits = Limits(**pack.limits | {key: value for key, value in given.items() if value})
        self._runner = runner or _confined_runner()
        if require_sandbox:
            self._require_sandbox()

    def __enter__(self) -> "Grader":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._runner.close()

    def open(
        self, submission: Submission, progress: Progress | None = None, pack: Pack | None = None
    ) -> "closing[OpenSubmission]":
        """A session on the submission, under this grader's limits, for a `with` block."""
        pack = pack or self.pack
        submission = given_modules.added_to(submission, pack)
        return closing(self._runner.open(submission, pack, self.limits, progress))

    def grade(
        self,
        submission: Submission,
        student: str = "",
        tasks: Iterable[str] = (),
        progress: Progress | None = None,
        so_far: Callable[[Result], None] | None = None,
        locate: bool = True,
    ) -> Result:
        """Grade the named tasks, or all. Nothing that a student did makes this raise.

        `so_far` is shown the unfinished result after each task, the quick ones first. Without
        `locate`, no experiments are made to find the lines at fault.
        """
        pack = self.pack
        names = {pack.task(name).name for name in tasks}
        chosen = [task for task in pack.tasks if task.name in names or not names]
        chosen = [stage for stage in pack.stages if stage.name in names] + chosen
        result = Result(student, pack.assignment, [], hidden=pack.hidden, pack=pack.digest)
        result.notes, result.review = list(submission.notes), list(submission.review)
        if submission.problem or not submission.modules:
            problem = submission.problem or "The submission holds no Python code."
            result.tasks = [self._skipped(task) or _ungraded(task, problem) for task in chosen]
            result.notes.append(problem)
            result.review = list(dict.fromkeys([*result.review, problem]))
            return result
        with self.open(submission, progress) as session:
            marking = _Marking(session, Explainer(pack, self.limits, Places(submission), []))
            done: dict[str, TaskResult] = {}
            for task in sorted(chosen, key=lambda task: task.slow):
                done[task.name] = self._skipped(task) or marking.result(task)
                result.tasks = [done[other.name] for other in chosen if other.name in done]
                if so_far:
                    so_far(result)
        result.protections = session.protections
        left_out, explainer = session.left_out, marking.explainer
        add_review(result, marking.faults, left_out, explainer, submission, self.open)
        _note_doubts(result, marking.faults, session.left_out)
        if locate:
            self.locate(submission, result)
        return result

    def locate(
        self,
        submission: Submission,
        result: Result,
        done: Callable[[TaskResult], None] | None = None,
    ) -> None:
        """Give the failing tasks of a result their suspects. `done` is told of each in turn."""
        if any(task.failed for task in result.tasks):
            from layerlab.grading.locating import locator  # Right work need not wait for this.

            locator.locate(
                submission, result, self.pack, partial(self.open, submission, None), done
            )

    def _skipped(self, task: Task) -> TaskResult | None:
        if self._quick and task.slow:
            return TaskResult(task.name, "skipped", 0, 0, message="Skipped by --quick.")
        return None

    def _require_sandbox(self) -> None:
        from layerlab.grading.sandbox import missing_protections

        with self.open(Submission()) as session:
            missing = missing_protections(session.protections)
        if missing:
            self.close()
            raise LayerlabError(f"The full sandbox is required, but here: {'; '.join(missing)}.")


class _Marking:
    """One submission's tasks, each graded at most once."""

    def __init__(self, session: OpenSubmission, explainer: Explainer) -> None:
        self._session = session
        self.explainer = explainer
        self.faults: dict[str, list[Fault]] = {}
        self._results: dict[str, TaskResult] = {}

    def result(self, task: Task) -> TaskResult:
        if task.name not in self._results:
            if task.slow:
                for other in self._needed(task):
                    self.result(other)  # If one hangs, the session then knows where.
            posed, report, notes = self._conduct(task)
            self.explainer.left_out = self._session.left_out
            result = Advice(posed, report, self._session, self.explainer).result()
            result.notes += [note for note in notes if note != result.message]
            self.faults[task.name] = report.faults
            result.cpu_seconds = round(report.cpu_seconds, 2) if task.slow else 0.0
            self._results[task.name] = result
            if report.fault and report.fault.hung_task:
                _point_to_hung_task(result, report.fault.hung_task)
            elif report.fault and report.fault.doubtful and report.fault.kind != "timeout":
                result.message = "It was ended or paused at every try, perhaps by the machine."
                result.hint = "Try again when the machine has more memory and time to spare."
            elif result.status in ("wrong", "error", "timeout"):
                self._point_to_prerequisites(task, result)
        return self._results[task.name]

    def _conduct(self, task: Task) -> tuple[Task, Report, list[str]]:
        if task.procedure:
            return kinds.procedure(task.procedure).conduct(task, self._session, judge)
        return task, self._session.run(task), []

    def _needed(self, task: Task) -> list[Task]:
        return [other for other in self.explainer.pack.tasks if other.name in task.needs]

    def _point_to_prerequisites(self, task: Task, result: TaskResult) -> None:
        needed = self._needed(task)
        wrong = [t.name for t in needed if self.result(t).status in ("wrong", "error", "timeout")]
        if wrong:
            first = f"Mend {listing(wrong)} first: if this task uses it, the fault may be there."
            result.message, result.hint = first, f"{result.message} {result.hint}".strip()
            result.mistake, result.convention = "prerequisite", False


def _point_to_hung_task(result: TaskResult, name: str) -> None:
    result.message = f"Mend {name} first: this task was stopped in the same code that hung there."
    result.hint, result.mistake, result.convention = "", "prerequisite", False


def _note_doubts(result: Result, faults: dict[str, list[Fault]], left_out: list[LeftOut]) -> None:
    """A result is not final if the machine may be to blame for any of the points lost."""
    any_task = any(item.fault.doubtful for item in left_out)
    doubted = [
        task.name
        for task in result.tasks
        if task.failed and (any_task or any(fault.doubtful for fault in faults[task.name]))
    ]
    if doubted:
        result.final = False
        result.review.append(
            f"Not final: the points lost in {listing(doubted)} may be the machine's fault. The "
            "code was killed, paused or a little too slow at every try. Grade it again."
        )


def _confined_runner() -> Runner:
    # Imported late, since a browser has no sockets or processes.
    from layerlab.grading.runners.confined import ConfinedRunner

    return ConfinedRunner()


def _ungraded(task: Task, problem: str) -> TaskResult:
    aspects = [AspectResult(name, 0, points, False) for name, points in task.points.items()]
    return TaskResult(task.name, "error", 0, task.max_score, message=problem, aspects=aspects)
