"""Running a student's code for the pictures of a task, with any runner."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from layerlab import kinds
from layerlab.drawing import Figure
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Pack, Task
from layerlab.formats.report import Fault, Report, Session
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.grading.judge import judge, score
from layerlab.grading.runners.base import Progress, Runner
from layerlab.kinds.picture import driver
from layerlab.kinds.training.datasets import embedded, embedded_names
from layerlab.student.pictures.arrays import output_maps, wrong_maps
from layerlab.text import listing, one_line

KIND = "picture"
SAMPLE_IMAGES = 300


@dataclass
class Gallery:
    task: str
    result: TaskResult | None = None
    """None for a slow task that was not judged."""
    figures: list[Figure] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why a picture is missing or may mislead."""

    def summary(self) -> str:
        """For a terminal."""
        count = len(self.figures)
        drawn = {0: "no picture", 1: "1 picture"}.get(count, f"{count} pictures")
        message = self.result.message if self.result else ""
        return " ".join(filter(None, [f"{self.task}: {drawn}.", message, *self.problems]))


def read_picture_files(template: Path, assignment: str) -> dict[str, str]:
    """The assignment's picture code, for `draw`."""
    paths = [template / "handouts" / assignment / n for n in (driver.FILE, driver.SHARED_FILE)]
    return {path.name: path.read_text("utf-8-sig", "replace") for path in paths if path.is_file()}


def draw(
    pack: Pack,
    names: Sequence[str],
    submission: Submission,
    files: Mapping[str, str],
    *,
    runner: Runner | None = None,
    timeout: float | None = None,
    progress: Progress | None = None,
) -> list[Gallery]:
    """A gallery for each named task of a public pack. Nothing that a student did makes it raise."""
    # A runner prepares for the kinds that it finds in the pack.
    with_pictures = replace(pack, stages=[*pack.stages, Task("", KIND, {}, [])])
    tasks = [pack.task(name) for name in names]
    needed = {need for task in tasks if task.slow for need in task.needs}
    with Grader(with_pictures, quick=True, timeout=timeout, runner=runner) as grader:
        checked = grader.grade(submission, tasks=[*names, *needed], locate=False)
        results = {result.name: result for result in checked.tasks}
        if submission.problem or not submission.modules:
            return [Gallery(name, problems=checked.notes[-1:]) for name in names]
        with grader.open(submission, progress) as session:
            explainer = Explainer(pack, grader.limits, Places(submission), session.left_out)
            artist = _Artist(session, explainer, dict(files))
            return [artist.gallery(task, results) for task in tasks]


class _Artist:
    def __init__(self, session: Session, explainer: Explainer, files: dict[str, str]) -> None:
        self._session, self._explainer, self._files = session, explainer, files

    def gallery(self, task: Task, results: Mapping[str, TaskResult]) -> Gallery:
        if task.slow:
            return self._slow(task, [results[need] for need in task.needs])
        result = results[task.name]
        gallery = Gallery(task.name, result)
        if result.status == "timeout":
            gallery.problems.append("There is nothing to draw until this code finishes.")
            return gallery
        verdicts = judge(task, self._session.run(task))
        if all(verdict.actual is None for verdict in verdicts):
            what = "is written" if result.status == "not_started" else "runs"
            gallery.problems.append(f"There is nothing to draw until {task.name} {what}.")
            return gallery
        self._fill(gallery, *self._run(task))
        gallery.figures = wrong_maps(verdicts) + gallery.figures or output_maps(verdicts)
        return gallery

    def _slow(self, task: Task, needed: list[TaskResult]) -> Gallery:
        gallery = Gallery(task.name)
        if failing := listing(result.name for result in needed if result.failed):
            gallery.problems.append(
                f"This may build on {failing}, which you have yet to get right."
            )
        if any(result.status == "timeout" for result in needed):
            gallery.problems.append("It was not run, since some of that code never finishes.")
        elif task.driver == "training":
            self._train(task, gallery)
        else:
            self._fill(gallery, *self._run(task))
        if not gallery.figures and not gallery.problems:
            gallery.problems.append(f"{task.name} has no picture. `layerlab check` measures it.")
        return gallery

    def _train(self, task: Task, gallery: Gallery) -> None:
        """One training gives both the verdict and the pictures."""
        session = _PosedAsPicture(self)
        posed, report, notes = kinds.procedure(task.procedure).conduct(task, session, judge)
        self._fill(gallery, posed, report)
        verdicts = judge(posed, report)
        if not any(verdict.fault for verdict in verdicts):
            earned = round(sum(aspect.score for aspect in score(posed, verdicts)), 4)
            wrong = [verdict.mismatch.message for verdict in verdicts if verdict.mismatch]
            message = " ".join(notes or wrong)
            status: Any = "wrong" if wrong else "passed"
            gallery.result = TaskResult(task.name, status, earned, task.max_score, message=message)

    def _run(self, task: Task, **more: Any) -> tuple[Task, Report]:
        inputs = {"task": task.name, "files": self._files, "images": _sample_images(), **more}
        seconds = (task.cpu_seconds or 0) + 2 * self._explainer.limits.cpu_seconds
        case = Case("", inputs, [], task.cases[0].seed)
        posed = Task(task.name, KIND, {}, [case], task.options, cpu_seconds=seconds)
        return posed, self._session.run(posed, alone=task.slow)

    def _fill(self, gallery: Gallery, task: Task, report: Report) -> None:
        for case in report.cases:
            for name in sorted(name for name in case.outputs if name.startswith(driver.FIGURE)):
                gallery.figures.append(driver.figure_from(case.outputs[name]))
        said = (" ".join(self._explain(fault, task)) for fault in report.faults)
        gallery.problems += dict.fromkeys(said)

    def _explain(self, fault: Fault, task: Task) -> Iterator[str]:
        places = self._explainer.places
        frames = places.real(fault.frames)
        if fault.kind == "not-started":
            yield "A picture needs code that is not written yet."
        elif fault.kind == "absent":
            yield f"A picture needs {one_line(fault.message, 60)}, and no definition was found."
        elif fault.kind == "exception" and not frames:
            # The picture's own code raised it, and we cannot tell whose fault that is.
            yield f"A picture could not be drawn ({one_line(f'{fault.type}: {fault.message}')})."
        else:
            yield f"A picture could not be finished. {self._explainer.explain(fault, task).message}"
            if fault.message:
                yield one_line(f"({fault.type}: {fault.message})")
        if frames:
            yield f"See {places.describe(frames[-1])}."


class _PosedAsPicture:
    """A session for the training procedure, which draws the model once it is trained."""

    def __init__(self, artist: _Artist) -> None:
        self._artist = artist

    def run(self, task: Task, *, alone: bool = False, probe: bool = False) -> Report:
        (case,) = task.cases
        return self._artist._run(task, training=case.inputs, targets=case.checks[0].expected)[1]


@cache
def _sample_images() -> dict[str, list[Array]]:
    return {name: [part[:SAMPLE_IMAGES] for part in embedded(name)] for name in embedded_names()}
