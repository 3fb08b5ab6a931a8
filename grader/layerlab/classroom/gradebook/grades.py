"""A student's final grade: the raw score, less any late penalty, plus manual changes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from layerlab.classroom.gradebook.adjustments import Adjustments, Entry
from layerlab.classroom.gradebook.members import Member
from layerlab.classroom.reuse.environment import digest
from layerlab.formats.result import Result
from layerlab.text import points

if TYPE_CHECKING:
    from layerlab.classroom.folder import Pin
    from layerlab.classroom.marking.marks import Written


@dataclass(frozen=True)
class Change:
    """One line between the raw score and the final one, as the student reads it."""

    label: str
    points: float
    reason: str = ""


@dataclass
class Grade:
    result: Result
    """The raw result, under this student's name even where it is a group's."""
    member: Member
    work: str = ""
    """The name under which the folder keeps the graded code."""
    written: list["Written"] = field(default_factory=list)
    mistakes: dict[str, str] = field(default_factory=dict)
    """By task: the label under which the report groups what went wrong."""
    pin: "Pin | None" = None
    not_in_download: bool = False
    late_penalty: float = 0.0
    days_late: int | None = None
    slip_days: int = 0
    """How many of `days_late` cost a slip day instead of points."""
    lateness_unknown: bool = False
    changes: list[Change] = field(default_factory=list)
    comments: list[tuple[str, str]] = field(default_factory=list)
    """From the staff, each with the task that it is about, if any."""
    review: list[str] = field(default_factory=list)
    """Why a person should still look. A row with `points` or a `score` says that one has."""
    withheld: list[str] = field(default_factory=list)
    """Why `score` is no grade yet. It must then be neither exported nor added up."""

    @property
    def handed_in(self) -> bool:
        return bool(self.member.owner)

    @property
    def earned(self) -> float:
        """By the tasks and by the written answers that are marked."""
        return round(self.result.score + sum(item.points or 0 for item in self.written), 4)

    @property
    def max_score(self) -> float:
        return round(self.result.max_score + sum(w.question.points for w in self.written), 4)

    @property
    def score(self) -> float:
        return round(self.earned + sum(change.points for change in self.changes), 4) + 0.0

    @property
    def adjustment(self) -> float:
        return round(self.score - self.earned + self.late_penalty, 4) + 0.0

    def reasons(self) -> list[str]:
        """What a reader of the gradebook needs in order to trust this grade."""
        reasons = [*self.review, *self.withheld]
        reasons += [f"{c.label}: {c.reason}" if c.reason else c.label for c in self.changes]
        if self.result.score == 0 and not (self.review and self.handed_in):
            reasons.append(_why_nothing(self.result) if self.handed_in else "Nothing handed in.")
        return list(dict.fromkeys([*reasons, *self.origin()]))

    def origin(self) -> list[str]:
        """Where the work came from, if not from this student's entry in the download."""
        notes = []
        if self.pin:
            notes.append(f"Pinned by {self.pin.by} on {self.pin.on}: {self.pin.why}")
        if self.not_in_download:
            notes.append("Not in the latest download, so earlier work counts.")
        if self.member.owner not in ("", self.member.student):
            notes.append(f"Shares the work handed in as {self.member.owner}.")
        return notes


def mistake_labels(result: Result, catalogue: dict[str, list[str]]) -> dict[str, str]:
    """For each task that went wrong by itself, a label that all with the same fault share."""
    labels = {}
    for task in result.tasks:
        if not task.failed or task.status == "not_started" or task.mistake == "prerequisite":
            continue
        # A general diagnosis, such as "a factor is missing", covers many different faults.
        if task.mistake in catalogue.get(task.name, []):
            labels[task.name] = f"{task.name}:{task.mistake}"
        elif task.signature:
            labels[task.name] = f"{task.name}:output-{task.signature[:6]}"
        elif task.mistake:
            labels[task.name] = f"{task.name}:said-{digest(task.mistake, task.message)[:6]}"
    return labels


def _why_nothing(result: Result) -> str:
    tried = [task for task in result.tasks if task.failed and task.status != "not_started"]
    if not tried:
        return " ".join(["No task was started.", *result.notes[:1]])
    return f"No task earned points. {tried[0].name}: {tried[0].message or tried[0].status}"


def adjust(grade: Grade, adjustments: Adjustments, own: list[Entry], shared: list[Entry]) -> None:
    """Apply the student's `own` rows, and the `shared` ones where those are silent."""
    if not grade.handed_in:
        shared = []
    for entry in [*shared, *own]:
        if entry.comment:
            task = entry.student.partition(":")[0] if entry.for_a_mistake else ""
            grade.comments.append((task, entry.comment))
    _settle(grade, adjustments, [e for e in own if e.score is not None or e.points is not None])
    if final := next((entry for entry in own if entry.score is not None), None):
        assert final.score is not None
        grade.withheld = []
        grade.changes.append(Change("Score set by staff", final.score - grade.earned, final.reason))
        return
    grade.withheld += [item.problem for item in grade.written if item.problem]
    if grade.handed_in:
        _charge_lateness(grade, adjustments, [*own, *shared])
    manual = [(e.points, e.reason) for e in [*shared, *own] if e.points is not None]
    grade.changes += [Change("Adjustment", amount, reason) for amount, reason in manual]
    if grade.score < 0:
        grade.changes.append(Change("A score cannot fall below 0", -grade.score))


def _settle(grade: Grade, adjustments: Adjustments, decisions: list[Entry]) -> None:
    """A person's decision answers the reasons for review, for as long as the raw score stands."""
    raw, outdated = grade.result.score, []
    for entry in decisions:
        row = f"{grade.result.student}|{entry.score}|{entry.points}|{entry.reason}"
        if (then := adjustments.decided_at.setdefault(row, raw)) != raw:
            outdated.append(
                f"Line {entry.line} of the adjustments was written when the tasks earned "
                f"{points(then)}, and they now earn {points(raw)}. It still applies: delete it, or "
                "reword its reason to confirm it."
            )
    if len(outdated) < len(decisions):
        grade.review = []
    grade.review += outdated


def _charge_lateness(grade: Grade, adjustments: Adjustments, entries: list[Entry]) -> None:
    due, stated, once, daily = (
        next((entry for entry in entries if getattr(entry, name) is not None), None)
        for name in ("due", "days_late", "late_penalty", "penalty_per_day")
    )
    result = grade.result
    max_score = grade.max_score
    flat = once.late_penalty.of(max_score) if once and once.late_penalty else 0.0
    rate = daily.penalty_per_day.of(max_score) if daily and daily.penalty_per_day else 0.0
    submitted, flagged = _submitted_at(result), result.identity.get("late")
    extension = due if due and not due.for_everyone else None
    personal = [e for e in (stated, extension, once, daily) if e and not e.for_everyone]
    reason = next((entry.reason for entry in personal if entry.reason), "")

    if extension and extension.due:
        label = f"Due date moved to {extension.due:%Y-%m-%d %H:%M %Z}".strip()
        grade.changes.append(Change(label, 0.0, extension.reason))
        reason = "" if reason == extension.reason else reason
    if stated:
        grade.days_late = stated.days_late
    elif due and submitted:
        grade.days_late = _days_between(adjustments, due, submitted)
    elif not flagged:
        grade.lateness_unknown = flagged is None and bool(flat or rate)
        return
    elif (extension and flat) or rate:
        # Canvas says that work is late, but not by how much.
        grade.review.append(
            "Marked late, but the days cannot be counted without a due date and a submission "
            "time, so no penalty was taken. Fill in days_late in the adjustments file."
        )
        return

    days, spare = grade.days_late, adjustments.slip_days.get(result.student, 0)
    if days is None and spare and flat:
        grade.review.append("Late by an unknown number of days, so no slip day could be used.")
    # A slip day is spent only where it saves points.
    if days and spare and grade.earned and (rate or (flat and spare >= days)):
        grade.slip_days = min(days, spare)
        days -= grade.slip_days
        grade.changes.append(Change(f"Slip days used: {grade.slip_days}", 0.0))
    if days == 0:
        if stated and not grade.slip_days:
            grade.changes.append(Change("Counted as on time", 0.0, reason))
    elif once or daily:
        grade.late_penalty = round(min(flat + rate * (days or 0), grade.earned), 4)
        label = "Late" if days is None else f"Late by {days} day{'' if days == 1 else 's'}"
        grade.changes.append(Change(label, -grade.late_penalty, reason))


def _submitted_at(result: Result) -> datetime | None:
    try:
        return datetime.fromisoformat(result.identity["submitted_at"])
    except (KeyError, TypeError, ValueError):
        return None


def _days_between(adjustments: Adjustments, entry: Entry, submitted: datetime) -> int:
    """Days begun since the due minute ended."""
    due = entry.due
    assert due is not None
    if submitted.tzinfo and not due.tzinfo:
        raise adjustments.error(
            entry.line,
            "the submissions' times have a time zone and this due date has none. "
            f"Add yours, like {due:%Y-%m-%d %H:%M} +01:00 or {due:%Y-%m-%d %H:%M} Europe/Berlin",
        )
    if due.tzinfo and not submitted.tzinfo:
        raise adjustments.error(
            entry.line,
            "this due date has a time zone and the submissions' times have none. "
            "Write it without one, by the platform's clock",
        )
    if due.tzinfo:
        # On the deadline's own clock, a day stays a day when summer time begins.
        if submitted.astimezone(UTC) < due.astimezone(UTC) + timedelta(minutes=1):
            return 0
        submitted = submitted.astimezone(due.tzinfo)
    return max(0, (submitted - due - timedelta(minutes=1)) // timedelta(days=1) + 1)


def signed(value: float) -> str:
    """A change in points as people write it: +1.5, -2, 0."""
    return f"{'+' if value > 0 else '-'}{points(abs(value))}" if round(value, 2) else "0"


def exact(value: float) -> str:
    """A score for a spreadsheet: every stored decimal, and no more."""
    return f"{round(value, 4) + 0.0:.4f}".rstrip("0").rstrip(".")
