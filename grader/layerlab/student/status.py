"""How far a student is in the course, and what to do next."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from layerlab.catalog import find_template
from layerlab.formats.pack import Pack, Task
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.kinds import plug_ins
from layerlab.student.record import Record, key, work_digest
from layerlab.student.stages import steps_of
from layerlab.student.targets import find_targets, one_target
from layerlab.student.work import own_work, read_work
from layerlab.student.workspace import find_workspace, is_untouched


@dataclass(frozen=True)
class Standing:
    name: str
    status: str
    """A result's status, or "unchecked" for written work that has not been run."""
    score: float
    max_score: float
    leads_to: str | None = None
    """For a stage, the task that it is a step towards."""
    is_current: bool = True
    """False for the verdict on a slow task, if the code has changed since."""

    @property
    def is_attempted(self) -> bool:
        """Begun, and known not to pass."""
        begun = self.status in ("wrong", "error", "timeout") or self.score > 0
        return begun and self.status != "passed"


@dataclass
class Progress:
    pack: Pack
    steps: list[Standing]
    """The tasks, each after its stages."""
    edited: float = 0.0
    """When its file was last saved, or 0 if it is untouched."""
    missing: str | None = None
    """A package without which it cannot be checked."""

    @property
    def tasks(self) -> list[Standing]:
        return [step for step in self.steps if step.leads_to is None]

    @property
    def score(self) -> float:
        return round(sum(task.score for task in self.tasks), 4)

    @property
    def max_score(self) -> float:
        return round(sum(task.max_score for task in self.tasks), 4)

    def next_step(self) -> Standing | None:
        """What has been begun and fails; failing that, the first task that does not pass."""
        unfinished = {task.name: task for task in self.tasks if task.status != "passed"}
        attempted = [
            step
            for step in self.steps
            if step.is_attempted and (step.leads_to or step.name) in unfinished
        ]
        return next(iter([*attempted, *unfinished.values()]), None)


def measure(pack: Pack, path: Path, template: Path) -> Progress:
    """Check the quick tasks whose code has changed. For slow ones, recall the latest verdict."""
    steps = steps_of(pack, template)
    workspace, submission = find_workspace(path), read_work(path, pack)
    own = submission.modules.get(pack.assignment)
    if own and workspace and is_untouched(workspace, own.path):
        blank = [Standing(task.name, "not_started", 0, task.max_score, to) for task, to in steps]
        return Progress(pack, blank)
    record, work = Record(workspace), work_digest(submission, pack.digest)
    missing = next((package for package in pack.packages if not find_spec(package)), None)
    missing = missing or next(
        (p for kind, p in pack.plug_ins.items() if kind not in plug_ins()), None
    )
    known = {name for name, checked in record.checked.items() if checked.work == work}
    due = [t.name for t, _ in steps if not t.slow and key(pack.assignment, t.name) not in known]
    if due and not missing:
        with Grader(pack, quick=True) as grader:
            record.remember(grader.grade(submission, tasks=due, locate=False), submission)
    standings = [_standing(pack, task, to, submission, record) for task, to in steps]
    edited = (path / own.path).stat().st_mtime if own and (path / own.path).is_file() else 0.0
    return Progress(pack, standings, edited, missing)


def measure_course(names: Sequence[str] = ()) -> list[Progress]:
    """The progress of the workspace that we are in, in the named assignment or in all."""
    path, template = own_work(), find_template()
    return [measure(target.pack, path, template) for target in find_targets(names, template)]


def task_in_hand(names: Sequence[str]) -> tuple[Pack, Task | None]:
    """The named task, or the next of the named assignment or of the course. None if all pass."""
    if names:
        pack, task = one_target(names, find_template())
        if task:
            return pack, task
    course = measure_course(names)
    if found := next_in(course):
        return found[0].pack, found[0].pack.task(found[1].name)
    return course[-1].pack, None


def next_in(course: Sequence[Progress]) -> tuple[Progress, Standing] | None:
    """The next step of the unfinished assignment that was edited last, or else of the first."""
    for progress in sorted(course, key=lambda progress: -progress.edited):
        if step := progress.next_step():
            return progress, step
    return None


def _standing(
    pack: Pack, task: Task, leads_to: str | None, submission: Submission, record: Record
) -> Standing:
    checked = record.checked.get(key(pack.assignment, task.name))
    is_current = checked is not None and checked.work == work_digest(submission, pack.digest)
    if checked and is_current:
        return Standing(task.name, checked.status, checked.score, task.max_score, leads_to)
    places = Places(submission)
    if places.is_stub(task.name) or not places.defines(task.name):
        return Standing(task.name, "not_started", 0, task.max_score, leads_to)
    if checked and checked.status != "not_started":
        score = min(checked.score, task.max_score)
        return Standing(task.name, checked.status, score, task.max_score, leads_to, False)
    return Standing(task.name, "unchecked", 0, task.max_score, leads_to)
