"""The marks that people gave to written answers, from every sheet in the folder `marks/`."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from layerlab.classroom.gradebook.members import Directory
from layerlab.classroom.gradebook.tables import Row, parse_table, read_text
from layerlab.classroom.gradebook.values import (
    heading_key,
    id_key,
    id_number,
    parse_number,
    parse_remark,
    quoted,
    tidy,
)
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Question
from layerlab.text import listing, points

FOLDER = "marks"
COLUMNS = ("student", "question", "out_of", "points", "comment", "marker", "version", "answer")
_NEEDED = ("student", "question", "points")
_SHEETS = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".numbers")


@dataclass(frozen=True, slots=True)
class MarkRow:
    sheet: Path
    line: int
    student: str
    question: int
    points: float | None
    comment: str
    marker: str
    version: str
    """Of the answer that was marked. A row without one holds for any."""

    @property
    def place(self) -> str:
        return f"{FOLDER}/{self.sheet.name}, line {self.line}"


@dataclass(frozen=True)
class Written:
    """One student's answer to one question, and its mark."""

    question: Question
    answer: str
    points: float | None = None
    comment: str = ""
    problem: str = ""
    """Why there are no points yet."""
    is_disputed: bool = False
    place: str = ""
    """Where the mark is written."""

    @property
    def version(self) -> str:
        # The letter keeps a spreadsheet from taking it for a number.
        text = " ".join(self.answer.split()).encode("utf-8", "replace")
        return "v" + hashlib.sha256(text).hexdigest()[:8]


class Marks:
    def __init__(self, out_dir: Path, questions: list[Question], directory: Directory) -> None:
        self.warnings: list[str] = []
        self._questions = {question.number: question for question in questions}
        self._rows: dict[tuple[str, int], list[MarkRow]] = defaultdict(list)
        self.sheets = [
            path
            for path in sorted((out_dir / FOLDER).glob("*"))
            if path.suffix.lower() in _SHEETS and not path.name.startswith((".", "~$"))
        ]
        for path in self.sheets:
            for row in self._read(path):
                self._file(row, directory)

    def rows(self, students: Iterable[str], question: Question) -> list[MarkRow]:
        return [row for name in students for row in self._rows.get((name, question.number), [])]

    def written(self, students: Iterable[str], question: Question, answer: str) -> Written:
        """`students` share the answer, so a mark for any of them holds for all."""
        version = Written(question, answer).version
        given = [row for row in self.rows(students, question) if row.points is not None]
        valid = [row for row in given if row.version in ("", version)]
        if len({row.points for row in valid}) > 1:
            marks = listing(f"{points(row.points or 0)} ({row.place})" for row in valid)
            problem = f"Question {question.number} has the marks {marks}. Keep one."
            return Written(question, answer, problem=problem, is_disputed=True)
        if valid:
            comments = dict.fromkeys(row.comment for row in valid if row.comment)
            first = valid[0]
            return Written(question, answer, first.points, " ".join(comments), place=first.place)
        if given:
            problem = f"The answer to question {question.number} has changed since it was marked."
        else:
            problem = f"Question {question.number} is not marked yet."
        return Written(question, answer, problem=problem)

    def _read(self, path: Path) -> list[MarkRow]:
        def is_headings(cells: list[str]) -> bool:
            return set(_NEEDED) <= set(map(heading_key, cells))

        table = parse_table(read_text(path).content, str(path), is_headings)
        if table is None:
            raise LayerlabError(
                f"{path} lacks the headings {listing(_NEEDED)}. Put them back, or move the file "
                f"out of {path.parent}."
            )
        headings = [heading_key(cell) for cell in table.headings.cells]
        for name in COLUMNS:
            if headings.count(name) > 1:
                raise LayerlabError(f"{path} has two columns {name!r}. Keep one.")
        # Sorting a whole sheet moves its headings down among the rows.
        for row in table.title_rows:
            if sum(bool(cell.strip()) for cell in row.cells) >= len(_NEEDED):
                raise LayerlabError(f"{path}, line {row.line}: move this row below the headings.")
        rows = []
        for row in table.rows:
            try:
                if not is_headings(row.cells):
                    rows.append(self._row(path, row, dict(zip(headings, row.cells, strict=True))))
            except ValueError as error:
                raise LayerlabError(f"{path}, line {row.line}: {error}.") from None
        return rows

    def _row(self, path: Path, row: Row, cells: dict[str, str]) -> MarkRow:
        number = id_number(id_key(cells["question"]).removeprefix("question").strip("q ."))
        if number is None or not tidy(cells["student"]):
            raise ValueError("the row needs a student and a question's number")
        given = parse_number(cells["points"]) if tidy(cells["points"]) else None
        question = self._questions.get(int(number))
        if question and given is not None and not 0 <= given <= question.points:
            raise ValueError(
                f"{points(given)} is not from 0 to {points(question.points)}, which question "
                f"{number} is worth. For a bonus, use the adjustments file"
            )
        return MarkRow(
            path,
            row.line,
            tidy(cells["student"]),
            int(number),
            given,
            re.sub(r"^'(?=[=+\-@])", "", parse_remark(cells.get("comment", ""))),
            tidy(cells.get("marker", "")),
            id_key(cells.get("version", "")),
        )

    def _file(self, row: MarkRow, directory: Directory) -> None:
        try:
            members = directory.find(row.student)
        except ValueError as error:
            raise LayerlabError(f"{row.sheet}, line {row.line}: {error}.") from None
        if row.points is not None and not members:
            self.warnings.append(f"{row.place}: no student matches {quoted(row.student)}.")
        elif row.points is not None and row.question not in self._questions:
            self.warnings.append(f"{row.place}: question {row.question} has no points.")
        for member in members:
            self._rows[member.student, row.question].append(row)
