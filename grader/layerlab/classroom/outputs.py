"""What a class run leaves for the instructor: grades.csv, report.html and feedback pages."""

from dataclasses import dataclass
from pathlib import Path

from layerlab.classroom.feedback import refresh_feedback_page
from layerlab.classroom.gradebook.adjustments import read_adjustments, recall, remember
from layerlab.classroom.gradebook.book import Gradebook, known
from layerlab.classroom.gradebook.grades import Grade, exact
from layerlab.classroom.gradebook.tables import as_text, format_rows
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
    max_score: float
    need_a_person: int
    warnings: list[str]
    """Printable lines about the adjustments and the stored results."""
    notices: list[str]
    """How the class was graded, where that limits the grades: public pack, --quick, sandbox."""
    grades: Path
    report: Path


def write_class_outputs(out_dir: Path, adjustments: Path | None = None) -> ClassSummary:
    """Bring everything in `out_dir` up to date with its results and its adjustments.

    Without `adjustments`, those of the last run apply. Only a short line is kept of each
    result, so memory hardly grows with the class.
    """
    rules = read_adjustments(adjustments) if adjustments else recall(out_dir)[0]
    book, table, report = Gradebook(out_dir, rules), _GradesTable(), ClassReport()
    for grade in book:
        table.add(grade)
        report.add(grade)
        refresh_feedback_page(out_dir, grade)
    for student, problem in book.unreadable.items():
        table.add_unreadable(student, problem)
        report.add_unreadable(student, problem)
    warnings = [one_line(warning, 600) for warning in [*book.warnings, *report.mixtures()]]

    remember(out_dir, rules)
    grades_path, report_path = out_dir / "grades.csv", out_dir / "report.html"
    write_atomically(grades_path, table.text())
    write_atomically(report_path, report.html(warnings))
    return ClassSummary(
        students=len(book.files),
        mean=report.mean,
        max_score=report.max_score,
        need_a_person=report.review_count,
        warnings=warnings,
        notices=report.notices(),
        grades=grades_path,
        report=report_path,
    )


class _GradesTable:
    def __init__(self) -> None:
        self.tasks: dict[str, None] = {}
        self.lines: list[tuple[str, int]] = []

    def add(self, grade: Grade) -> None:
        result = grade.result
        self.tasks.update(dict.fromkeys(task.name for task in result.tasks))
        cells = {detail: as_text(known(result, detail)) for detail in _IDENTITY} | {
            "student": as_text(result.student),
            "score": exact(grade.score),
            "max_score": exact(result.max_score),
            "raw_score": exact(result.score),
            "days_late": "" if grade.days_late is None else str(grade.days_late),
            "late_penalty": exact(grade.late_penalty),
            "adjustment": exact(grade.adjustment),
            "needs_review": "yes" if grade.review else "",
            "reason": as_text(" | ".join(one_line(reason) for reason in grade.reasons())),
        }
        self._append(cells, {t.name: exact(t.score) for t in result.tasks if t.status != "skipped"})

    def add_unreadable(self, student: str, problem: str) -> None:
        cells = {"student": as_text(student), "needs_review": "yes", "reason": as_text(problem)}
        self._append(cells, {})

    def _append(self, cells: dict[str, str], scores: dict[str, str]) -> None:
        row = [cells.get(name, "") for name in _COLUMNS] + [scores.get(t, "") for t in self.tasks]
        self.lines.append((format_rows([row]).removesuffix("\r\n"), len(self.tasks)))

    def text(self) -> str:
        parts = [format_rows([[*_COLUMNS, *map(as_text, self.tasks)]])]
        parts += [f"{line}{',' * (len(self.tasks) - width)}\r\n" for line, width in self.lines]
        # Excel needs the byte-order mark to show accents; scripts are happier without one.
        mark = "" if all(part.isascii() for part in parts) else "\ufeff"
        return mark + "".join(parts)
