"""A student's final grade: the raw score, less any late penalty, plus manual changes."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from layerlab.classroom.gradebook.adjustments import Adjustments, Entry
from layerlab.formats.result import Result
from layerlab.text import points


@dataclass(frozen=True)
class Change:
    """One line between the raw score and the final one, as the student reads it."""

    label: str
    points: float
    reason: str = ""


@dataclass
class Grade:
    result: Result
    late_penalty: float = 0.0
    days_late: int | None = None
    lateness_unknown: bool = False
    changes: list[Change] = field(default_factory=list)
    review: list[str] = field(default_factory=list)
    """Why a person should still look. Setting the score by hand settles it."""

    @property
    def score(self) -> float:
        return round(self.result.score + sum(change.points for change in self.changes), 4) + 0.0

    @property
    def adjustment(self) -> float:
        return round(self.score - self.result.score + self.late_penalty, 4) + 0.0

    def reasons(self) -> list[str]:
        """What a reader of the gradebook needs in order to trust this grade."""
        reasons = [*self.review]
        reasons += [f"{c.label}: {c.reason}" if c.reason else c.label for c in self.changes]
        if self.result.score == 0 and not self.review:
            reasons.append(_why_nothing(self.result))
        return reasons


def _why_nothing(result: Result) -> str:
    tried = [task for task in result.tasks if task.failed and task.status != "not_started"]
    if not tried:
        return " ".join(["No task was started.", *result.notes[:1]])
    return f"No task earned points. {tried[0].name}: {tried[0].message or tried[0].status}"


def adjust(
    result: Result, adjustments: Adjustments, own: list[Entry], shared: list[Entry]
) -> Grade:
    """Apply the student's `own` rows, and the `shared` ones where those are silent."""
    grade = Grade(result, review=list(result.review))
    if final := next((entry for entry in own if entry.score is not None), None):
        assert final.score is not None
        grade.review = []
        grade.changes.append(Change("Score set by staff", final.score - result.score, final.reason))
    else:
        _charge_lateness(grade, adjustments, [*own, *shared])
        manual = [(e.points, e.reason) for e in [*shared, *own] if e.points is not None]
        grade.changes += [Change("Adjustment", amount, reason) for amount, reason in manual]
        if grade.score < 0:
            grade.changes.append(Change("A score cannot fall below 0", -grade.score))
    return grade


def _charge_lateness(grade: Grade, adjustments: Adjustments, entries: list[Entry]) -> None:
    due, stated, once, daily = (
        next((entry for entry in entries if getattr(entry, name) is not None), None)
        for name in ("due", "days_late", "late_penalty", "penalty_per_day")
    )
    result = grade.result
    max_score = result.max_score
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

    days = grade.days_late
    if days == 0:
        if stated:
            grade.changes.append(Change("Counted as on time", 0.0, reason))
    elif once or daily:
        grade.late_penalty = round(min(flat + rate * (days or 0), result.score), 4)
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
