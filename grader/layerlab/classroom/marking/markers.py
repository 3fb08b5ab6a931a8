"""What markers are handed: a page for each question, and sheets of the answers still to mark."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook.grades import Grade, exact
from layerlab.classroom.gradebook.tables import as_text, for_spreadsheets, format_rows
from layerlab.classroom.marking.marks import COLUMNS, FOLDER, MarkRow, Marks, Written
from layerlab.classroom.names import folded, unused_name
from layerlab.files import write_atomically
from layerlab.grading.views.pages import render

_MEMORY = "markers.json"


@dataclass(slots=True)
class _Answer:
    student: str
    written: Written
    rows: list[MarkRow]
    """Those in the sheets for this version of it."""
    marker: str = ""


class MarkersFiles:
    """A sheet that anyone has changed is never written to again."""

    def __init__(self, folder: GradedFolder, marks: Marks, markers: list[str]) -> None:
        self._folder, self._marks = folder, marks
        self._path = folder.path / FOLDER
        stored = folder.read(_MEMORY, lambda data: (data["markers"], data["sheets"]), "Delete it.")
        earlier, sheets = stored or ([], {})
        self._markers: list[str] = list(dict.fromkeys(markers)) or earlier
        self._markers_changed = self._markers != earlier
        self._written: dict[str, str] = sheets
        """The checksum of each sheet as it was written."""
        self._answers: list[_Answer] = []
        self.pages: list[Path] = []

    @property
    def unmarked(self) -> int:
        return sum(answer.written.points is None for answer in self._answers)

    def add(self, grade: Grade) -> None:
        """A group's answers are marked once, under its first member."""
        team = grade.member.team
        if grade.member.owner and grade.result.student == team[0]:
            for written in grade.written:
                rows = self._marks.rows(team, written.question)
                valid = [row for row in rows if row.version in ("", written.version)]
                self._answers.append(_Answer(team[0], written, valid))

    def write(self, assignment: str) -> None:
        blank = {path for path in self._marks.sheets if self._is_untouched(path)}
        unlisted = self._share_out(blank)
        taken = {folded(path.stem) for path in self._marks.sheets if path not in blank}
        sheets = {}
        for marker in dict.fromkeys(answer.marker for answer in unlisted):
            path = self._path / f"{_sheet_name(marker, taken)}.csv"
            text = _sheet([answer for answer in unlisted if answer.marker == marker])
            sheets[path.name] = _checksum(text.encode("utf-8", "replace"))
            if path not in blank or self._written[path.name] != sheets[path.name]:
                write_atomically(path, text)
        for path in blank:
            if path.name not in sheets:
                path.unlink(missing_ok=True)
        self._folder.write(_MEMORY, {"markers": self._markers, "sheets": sheets})
        self._write_pages(assignment)

    def _is_untouched(self, path: Path) -> bool:
        return path.is_file() and self._written.get(path.name) == _checksum(path.read_bytes())

    def _share_out(self, blank: set[Path]) -> list[_Answer]:
        """Give every answer a marker. Gives the unmarked ones that no sheet in use lists."""
        unlisted = []
        for answer in self._answers:
            in_use = [row for row in answer.rows if row.sheet not in blank]
            kept = in_use if self._markers_changed else in_use or answer.rows
            answer.marker = next((row.marker for row in kept if row.marker), "")
            if not in_use and answer.written.points is None:
                unlisted.append(answer)
        # Each marker gets an equal share of each question.
        load = Counter((answer.written.question.number, answer.marker) for answer in self._answers)
        total = Counter(answer.marker for answer in self._answers)
        for answer in unlisted:
            number = answer.written.question.number
            if self._markers and not answer.marker:
                answer.marker = min(self._markers, key=lambda m: (load[number, m], total[m]))
                load[number, answer.marker] += 1
                total[answer.marker] += 1
        return unlisted

    def _write_pages(self, assignment: str) -> None:
        questions = {a.written.question.number: a.written.question for a in self._answers}
        for number, question in questions.items():
            answers = [a for a in self._answers if a.written.question.number == number]
            page = render(
                "question.html",
                assignment=assignment,
                question=question,
                numbers=list(questions),
                answers=answers,
                markers=sorted({answer.marker for answer in answers if answer.marker}),
            )
            self.pages.append(self._path / f"question-{number}.html")
            write_atomically(self.pages[-1], page)


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _sheet_name(marker: str, taken: set[str]) -> str:
    stem = re.sub(r"\W+", "-", f"marks {marker}".strip())
    names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
    return unused_name(next(name for name in names if folded(name) not in taken), "", taken)


def _sheet(answers: list[_Answer]) -> str:
    rows = [
        [
            *(as_text(answer.student), str(answer.written.question.number)),
            *(exact(answer.written.question.points), "", "", as_text(answer.marker)),
            *(answer.written.version, as_text(answer.written.answer)),
        ]
        for answer in sorted(answers, key=lambda answer: answer.written.question.number)
    ]
    return for_spreadsheets(format_rows([COLUMNS, *rows]))
