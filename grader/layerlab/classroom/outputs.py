"""What a class run leaves for the instructor: grades.csv, report.html and everyone's pages."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from layerlab.classroom.executors.base import Executor
from layerlab.classroom.gradebook.adjustments import read_adjustments, recall, remember
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.gradebook.grades import Grade, exact
from layerlab.classroom.gradebook.roster import remember_roster
from layerlab.classroom.gradebook.tables import as_text, for_spreadsheets, format_rows
from layerlab.classroom.marking.markers import MarkersFiles
from layerlab.classroom.pages import refresh_pages, remove_other_pages
from layerlab.classroom.report import ClassReport
from layerlab.files import write_atomically
from layerlab.text import one_line

_IDENTITY = ("name", "id", "email", "sid", "submitted_at")
_COLUMNS = (
    *("student", "score", "max_score"),
    *_IDENTITY,
    *("raw_score", "days_late", "late_penalty", "adjustment", "needs_review", "reason"),
)


@dataclass
class ClassSummary:
    students: int
    mean: float
    """Of those who handed something in."""
    max_score: float
    need_a_person: int
    warnings: list[str]
    """Printable lines about the roster, the adjustments, the marks and the stored results."""
    notices: list[str]
    """How the class was graded, where that limits the grades: public pack, --quick, sandbox."""
    grades: Path
    report: Path
    without_work: int = 0
    unmarked: int = 0
    """How many written answers wait for a mark."""
    marking_pages: list[Path] = field(default_factory=list)


def write_class_outputs(
    out_dir: Path,
    adjustments: Path | None = None,
    markers: list[str] | None = None,
    executor: Executor | None = None,
) -> ClassSummary:
    """Bring everything in `out_dir` up to date with its results, roster, marks and adjustments.

    Without `adjustments` or `markers`, those of the last run apply. Only a short line is kept of
    each result, so memory hardly grows with the class.
    """
    rules = read_adjustments(adjustments) if adjustments else recall(out_dir)[0]
    book = Gradebook(out_dir, rules)
    table, report = _GradesTable(), ClassReport()
    marking = MarkersFiles(book.graded, book.marks, markers or [])

    def tallied() -> Iterator[Grade]:
        for grade in book:
            table.add(grade)
            report.add(grade)
            marking.add(grade)
            yield grade

    refresh_pages(out_dir, tallied(), book.work, executor)
    for student, problem in book.unreadable.items():
        table.add_unreadable(student, problem)
        report.add_unreadable(student, problem)
    remove_other_pages(out_dir, {member.student for member in book.members})
    if book.run and book.questions:
        marking.write(book.run.assignment)
    elif markers:
        book.warnings.append("No question has points in this pack, so there is nothing to mark.")
    warnings = [one_line(warning, 600) for warning in [*book.warnings, *report.mixtures()]]

    remember(out_dir, rules)
    remember_roster(book.graded, book.roster)
    grades_path, report_path = out_dir / "grades.csv", out_dir / "report.html"
    write_atomically(grades_path, table.text())
    write_atomically(report_path, report.html(warnings))
    return ClassSummary(
        students=len(report.rows),
        mean=report.mean,
        max_score=report.max_score,
        need_a_person=report.review_count,
        warnings=warnings,
        notices=report.notices(),
        grades=grades_path,
        report=report_path,
        without_work=report.without_work,
        unmarked=marking.unmarked,
        marking_pages=marking.pages,
    )


class _GradesTable:
    def __init__(self) -> None:
        self.parts: dict[str, None] = {}
        """The tasks and the questions, which have a column each."""
        self.lines: list[tuple[str, int]] = []

    def add(self, grade: Grade) -> None:
        result = grade.result
        cells = {detail: as_text(grade.member.known(detail)) for detail in _IDENTITY} | {
            "student": as_text(result.student),
            "score": "" if grade.withheld else exact(grade.score),
            "max_score": exact(grade.max_score),
            "raw_score": exact(result.score),
            "days_late": "" if grade.days_late is None else str(grade.days_late),
            "late_penalty": exact(grade.late_penalty),
            "adjustment": exact(grade.adjustment),
            "needs_review": "yes" if grade.review or grade.withheld else "",
            "reason": as_text(" | ".join(one_line(reason) for reason in grade.reasons())),
        }
        scores = {t.name: "" if t.status == "skipped" else exact(t.score) for t in result.tasks}
        for item in grade.written:
            mark = "" if item.points is None else exact(item.points)
            scores[f"question {item.question.number}"] = mark
        self.parts.update(dict.fromkeys(scores))
        self._append(cells, scores)

    def add_unreadable(self, student: str, problem: str) -> None:
        cells = {"student": as_text(student), "needs_review": "yes", "reason": as_text(problem)}
        self._append(cells, {})

    def _append(self, cells: dict[str, str], scores: dict[str, str]) -> None:
        row = [cells.get(name, "") for name in _COLUMNS] + [scores.get(p, "") for p in self.parts]
        self.lines.append((format_rows([row]).removesuffix("\r\n"), len(self.parts)))

    def text(self) -> str:
        rows = [format_rows([[*_COLUMNS, *map(as_text, self.parts)]])]
        rows += [f"{line}{',' * (len(self.parts) - width)}\r\n" for line, width in self.lines]
        return for_spreadsheets("".join(rows))
