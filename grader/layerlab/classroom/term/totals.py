"""Each student's total, and every step by which it came about."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from layerlab.classroom.gradebook.adjustments import Adjustments, Entry, recall
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.gradebook.grades import Change, Grade
from layerlab.classroom.gradebook.members import Directory, Member
from layerlab.classroom.gradebook.values import quoted, some
from layerlab.classroom.term.settings import Assignment, Settings
from layerlab.classroom.term.students import join
from layerlab.errors import LayerlabError
from layerlab.formats.toml_tables import Table

OUT_OF = 100
_TERM_LINE = 0


@dataclass
class Part:
    """One student's one assignment."""

    assignment: Assignment
    max_score: float
    score: float = 0.0
    earned: float = 0.0
    changes: list[Change] = field(default_factory=list)
    handed_in: bool = False
    slip_days: int = 0
    review: list[str] = field(default_factory=list)
    withheld: list[str] = field(default_factory=list)
    excused: bool = False
    dropped: bool = False
    worth: float = 0.0
    """How many of the term's points it can give this student."""

    @property
    def fraction(self) -> float:
        return self.score / self.max_score


@dataclass
class Total:
    member: Member
    slip_days: int
    """How many the student had at the start."""
    parts: list[Part] = field(default_factory=list)

    @property
    def slip_days_used(self) -> int:
        return sum(part.slip_days for part in self.parts)

    @property
    def score(self) -> float:
        # The small term makes an exact half round up, as it does on paper.
        return round(sum(part.worth * part.fraction for part in self.parts) + 1e-9, 2)

    @property
    def withheld(self) -> list[str]:
        if not any(part.worth for part in self.parts):
            return ["Excused from everything that counts."]
        return [f"{p.assignment.name}: {why}" for p in self._counted() for why in p.withheld]

    @property
    def review(self) -> list[str]:
        return [f"{p.assignment.name}: {why}" for p in self._counted() for why in p.review]

    def _counted(self) -> list[Part]:
        """A dropped grade that is in doubt may not be the lowest after all."""
        return [part for part in self.parts if part.assignment.weight and not part.excused]


@dataclass
class _Rules(Adjustments):
    """A folder's adjustments, behind a row for everyone that comes from the term's file."""

    table: Table | None = None

    def error(self, line: int, problem: str) -> LayerlabError:
        if self.table and line == _TERM_LINE:
            return self.table.error("due", f"{problem}.")
        return super().error(line, problem)


def add_up(settings: Settings, warnings: list[str]) -> list[Total]:
    books = {one.name: _open(one, warnings) for one in settings.assignments}
    taken: set[str] = set()
    students = {s: Total(s.as_member(taken), settings.slip_days) for s in join(books, warnings)}
    totals = {total.member: total for total in students.values()}
    directory = Directory(totals)
    for cell, days in settings.extra_slip_days.items():
        extra = settings.table.table("extra_slip_days")
        totals[_find(directory, cell, extra, cell)].slip_days += days

    for assignment in settings.assignments:
        book, name = books[assignment.name], assignment.name
        excused = {
            _find(directory, cell, assignment.table, "excused") for cell in assignment.excused
        }
        known = {s.members[name].student: t for s, t in students.items() if name in s.members}
        book.adjustments.slip_days = {
            student: min(total.slip_days - total.slip_days_used, assignment.max_slip_days)
            for student, total in known.items()
            if total.member not in excused
        }
        parts = {
            known[student].member: part for student, part in _parts(assignment, book, warnings)
        }
        maximum, unknown = max(part.max_score for part in parts.values()), []
        for member, total in totals.items():
            part = parts.get(member, Part(assignment, maximum))
            part.excused = member in excused
            if member not in parts and not part.excused:
                unknown.append(member.student)
                if book.unreadable:
                    part.withheld.append("No work was found, but a stored result is damaged.")
            total.parts.append(part)
        if unknown:
            warnings.append(
                f"{name}: no result and no row in a roster for {some(unknown)}, which counts as 0. "
                "If they were in a group or have another id there, grade with --roster."
            )
    for total in totals.values():
        _weigh(total.parts, settings.drop_lowest)
    return sorted(totals.values(), key=lambda total: total.member.student)


def _open(assignment: Assignment, warnings: list[str]) -> Gradebook:
    for_everyone = Entry(
        _TERM_LINE, "everyone", assignment.due, assignment.late_penalty, assignment.penalty_per_day
    )
    try:
        rules = _Rules(**vars(recall(assignment.folder)[0]), table=assignment.table)
        for key in ("due", "late_penalty", "penalty_per_day"):
            theirs = {getattr(entry, key) for entry in rules.entries if entry.for_everyone}
            ours = getattr(for_everyone, key)
            if ours and theirs - {None, ours}:
                warnings.append(
                    f"{assignment.name}: {key} is another in {rules.source}. The term's counts."
                )
        rules.entries = [for_everyone, *rules.entries]
        book = Gradebook(assignment.folder, rules)
    except LayerlabError as error:
        raise assignment.table.error("folder", error) from None
    if not book.members:
        raise assignment.table.error("folder", f"{assignment.folder} holds no readable results.")
    return book


def _parts(
    assignment: Assignment, book: Gradebook, warnings: list[str]
) -> Iterator[tuple[str, Part]]:
    remarks: dict[str, list[str]] = defaultdict(list)
    for grade in book:
        if not grade.max_score:
            raise assignment.table.error("folder", f"{assignment.folder} has no points to give.")
        if any(task.status == "skipped" for task in grade.result.tasks):
            remarks["Graded with --quick, which skips some tasks"].append(grade.member.student)
        if grade.days_late and not (grade.late_penalty or grade.slip_days) and grade.earned:
            remarks["Late, but no penalty is set"].append(grade.member.student)
        yield grade.member.student, _part(assignment, grade)
    lines = [*book.warnings, *(f"{what}: {some(who)}." for what, who in remarks.items())]
    warnings += [f"{assignment.name}: {line}" for line in lines]


def _part(assignment: Assignment, grade: Grade) -> Part:
    return Part(
        assignment,
        grade.max_score,
        grade.score,
        grade.earned,
        grade.changes,
        grade.handed_in,
        grade.slip_days,
        grade.review,
        grade.withheld,
    )


def _find(directory: Directory, cell: str, table: Table, key: str) -> Member:
    try:
        found = directory.find(cell)
    except ValueError as error:
        raise table.error(key, f"{error}.", cell) from None
    if not found:
        raise table.error(key, f"No student matches {quoted(cell)}. Use an id or an email.", cell)
    return found[0]


def _weigh(parts: list[Part], drop_lowest: int) -> None:
    """What is dropped leaves its weight to the others that could be, so no drop lowers a total."""
    counted = [part for part in parts if part.assignment.weight and not part.excused]
    for part in counted:
        part.worth = OUT_OF * part.assignment.weight / sum(p.assignment.weight for p in counted)
    pool = [part for part in counted if not part.assignment.always_counts]
    pool.sort(key=lambda part: (round(part.fraction, 9), -part.worth))
    count = min(drop_lowest, max(0, len(pool) - 1))
    before, after = (sum(part.worth for part in kept) for kept in (pool, pool[count:]))
    for index, part in enumerate(pool):
        part.dropped = index < count
        part.worth = 0.0 if part.dropped else part.worth * before / after
