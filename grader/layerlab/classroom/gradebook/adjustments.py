"""The instructor's table of deadlines, late penalties, extensions and manual changes."""

import json
import re
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from layerlab.classroom.gradebook.tables import Row, parse_table, read_text
from layerlab.classroom.gradebook.values import (
    heading_key,
    parse_deadline,
    parse_number,
    parse_remark,
    quoted,
    tidy,
)
from layerlab.errors import LayerlabError, nearest
from layerlab.files import write_atomically
from layerlab.text import listing

FORMAT = 1
MEMORY = "adjustments.json"
SETTINGS = ("due", "late_penalty", "penalty_per_day", "days_late", "score")
COLUMNS = ("student", *SETTINGS, "points", "reason", "comment")

_DAY_FIRST = {"duedayfirst": True, "duemonthfirst": False}
_BY_KEY = {heading_key(name): name for name in COLUMNS} | dict.fromkeys(_DAY_FIRST, "due")
_PRIVATE = ("name", "note", "notes", "remarks")


@dataclass(frozen=True)
class Penalty:
    amount: float
    percent: bool

    def of(self, max_score: float) -> float:
        return self.amount * max_score / 100 if self.percent else self.amount


@dataclass(frozen=True)
class Entry:
    """One row. None stands for an empty cell."""

    line: int = field(compare=False)
    student: str
    due: datetime | None = None
    late_penalty: Penalty | None = None
    penalty_per_day: Penalty | None = None
    days_late: int | None = None
    score: float | None = None
    points: float | None = None
    reason: str = ""
    comment: str = ""

    @property
    def for_everyone(self) -> bool:
        return self.student.casefold() in ("everyone", "*")

    @property
    def for_a_mistake(self) -> bool:
        """As "Dense:averaged", which the report gives to all who made it."""
        return re.fullmatch(r"\w+:[\w.-]+", self.student) is not None

    @property
    def gives_points(self) -> bool:
        return self.score is not None or (self.points or 0) > 0


@dataclass
class Adjustments:
    source: str = ""
    text: str = ""
    entries: list[Entry] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    decided_at: dict[str, float] = field(default_factory=dict)
    """For each row that decides on a student's work: its raw score when the row was first seen."""
    slip_days: dict[str, int] = field(default_factory=dict)
    """How many each student has left. Only a term sets them."""

    def error(self, line: int, problem: str) -> LayerlabError:
        return LayerlabError(f"{self.source}, line {line}: {problem}.")


def read_adjustments(path: Path) -> Adjustments:
    """Read and check the file. Its rows meet the students later, in `Gradebook`."""
    text = read_text(path)
    adjustments = _parse(text.content, str(path))
    if text.guessed:
        adjustments.warnings.append(
            f"{path} is not UTF-8 and was read as {text.encoding}. "
            "If its reasons look wrong, save it as CSV (UTF-8)."
        )
    return adjustments


def _parse(text: str, source: str) -> Adjustments:
    def is_headings(cells: list[str]) -> bool:
        return len(cells) > 1 and "student" in map(heading_key, cells)

    table = parse_table(text, source, is_headings, comments=True)
    if table is None:
        raise LayerlabError(
            f"{source} has no row of headings. "
            f"Start it with 'student' and any of {listing(COLUMNS[1:])}, separated by commas."
        )
    adjustments = Adjustments(source, text)
    # Sorting a whole sheet moves its headings down among the rows.
    for row in table.title_rows:
        if sum(bool(cell.strip()) for cell in row.cells) > 1:
            adjustments.warnings.append(
                f"{source}, line {row.line}: this row is above the headings and was not used. "
                "Move it below them, or start it with '# '."
            )
    if not table.rows:
        adjustments.warnings.append(f"{source} has no rows below its headings.")
    columns: dict[str, int] = {}
    private = []
    for index, heading in enumerate(table.headings.cells):
        name = _BY_KEY.get(heading_key(heading))
        if heading.strip().startswith("#") or heading_key(heading) in _PRIVATE:
            private.append(index)
            continue
        if name in columns:
            raise adjustments.error(table.headings.line, f"two columns are {name!r}. Keep one")
        if name:
            columns[name] = index
        elif used := next((row for row in table.rows if row.cells[index].strip()), None):
            raise adjustments.error(
                table.headings.line if heading.strip() else used.line, _unknown(heading, index)
            )
    if "student" not in columns:
        raise adjustments.error(table.headings.line, "take the # off the heading 'student'")
    orders = [_DAY_FIRST.get(heading_key(heading)) for heading in table.headings.cells]
    day_first = orders[columns["due"]] if "due" in columns else None
    for row in table.rows:
        try:
            entry = _entry(row, columns, day_first)
            if table.separator == ",":
                _refuse_split_numbers(row, private, columns)
        except ValueError as error:
            raise adjustments.error(row.line, str(error)) from None
        if entry == Entry(row.line, entry.student, reason=entry.reason):
            adjustments.warnings.append(
                f"{source}, line {row.line}: the row for {quoted(entry.student)} changes nothing."
            )
        else:
            adjustments.entries.append(entry)
    check_consistent(adjustments, [entry for entry in adjustments.entries if entry.for_everyone])
    return adjustments


def _unknown(heading: str, index: int) -> str:
    if not heading.strip():
        return f"column {index + 1} has a value but no heading. Move the value or head the column"
    guess = nearest(heading.strip(), COLUMNS)
    advice = f"Did you mean {guess!r}?" if guess else f"The columns are {listing(COLUMNS)}."
    return f"unknown column {quoted(heading)}. {advice} Start a heading with # to have it ignored"


def _entry(row: Row, columns: dict[str, int], day_first: bool | None) -> Entry:
    readers: dict[str, Any] = {
        "student": tidy,
        "due": lambda cell: parse_deadline(cell, day_first),
        "late_penalty": parse_penalty,
        "penalty_per_day": parse_penalty,
        "days_late": _days,
        "score": _not_negative,
        "points": parse_number,
        "reason": parse_remark,
        "comment": parse_remark,
    }
    values = {}
    for name, index in columns.items():
        try:
            if tidy(row.cells[index]):
                values[name] = readers[name](row.cells[index])
        except ValueError as error:
            raise ValueError(f"under {name}, {error}") from None
    if "student" not in values:
        raise ValueError("no student is named. Write an id from grades.csv, or 'everyone'")
    entry = Entry(row.line, **values)
    if entry.score is not None and entry.points is not None:
        raise ValueError("'score' sets the final grade and 'points' adds to it. Keep one")
    if entry.for_a_mistake and any(getattr(entry, name) is not None for name in SETTINGS):
        raise ValueError("a row for a mistake can have only 'points', 'reason' and 'comment'")
    if entry.for_everyone and (entry.score is not None or entry.days_late is not None):
        raise ValueError("'score' and 'days_late' are for single students, not for everyone")
    return entry


def _not_negative(cell: str) -> float:
    value = parse_number(cell)
    if value < 0:
        raise ValueError(f"{quoted(cell)} is negative. To take points off, use the column 'points'")
    return value


def _days(cell: str) -> int:
    days = parse_number(re.sub(r"(?i) ?days?$", "", tidy(cell)))
    if days < 0 or not days.is_integer():
        raise ValueError(f"{quoted(cell)} is not a whole number of days. Write 0, 1, 2, ...")
    return int(days)


def parse_penalty(cell: str) -> Penalty:
    match = re.fullmatch(r"(.*?) ?(%|points?|pts?)?", tidy(cell).lower())
    assert match
    amount, percent = parse_number(match[1] or cell), match[2] == "%"
    if amount and not match[2]:
        raise ValueError(f"{quoted(cell)} has no unit. Write it like 10% or 2 points")
    if amount < 0 or (percent and amount > 100):
        raise ValueError(f"{quoted(cell)} is out of range. Write what is taken off, like 10%")
    return Penalty(amount, percent)


def _refuse_split_numbers(row: Row, private: list[int], columns: dict[str, int]) -> None:
    """An unquoted 1,5 puts its 5 into the next column, even one that is not read."""
    numeric = [columns[name] for name in ("points", "score", "days_late") if name in columns]
    for index in private:
        if index - 1 in numeric and re.fullmatch(r"[+-]?\d+", tidy(row.cells[index - 1])):
            parse_remark(row.cells[index])


def check_consistent(adjustments: Adjustments, entries: list[Entry]) -> None:
    """Refuse rows about the same student that repeat or contradict one another."""
    for index, entry in enumerate(entries):
        for earlier in entries[:index]:
            if entry == earlier:
                problem = f"repeats line {earlier.line}. Delete one, or give each its own reason"
                raise adjustments.error(entry.line, problem)
            for name in SETTINGS:
                values = getattr(earlier, name), getattr(entry, name)
                if None not in values and values[0] != values[1]:
                    problem = f"line {earlier.line} gives the same student another {name}. Keep one"
                    raise adjustments.error(entry.line, problem)
            if any(
                first.score is not None and second.points is not None
                for first, second in [(entry, earlier), (earlier, entry)]
            ):
                problem = (
                    f"with line {earlier.line}, one student has both a final score and points "
                    "to add. Keep one"
                )
                raise adjustments.error(entry.line, problem)


def remember(out_dir: Path, adjustments: Adjustments) -> None:
    """Note where the file is, with a copy for the day that it has moved."""
    if adjustments.source:
        source = str(Path(adjustments.source).absolute())
        stored = {"format": FORMAT, "source": source, "text": adjustments.text}
        stored["decided_at"] = _decisions(out_dir) | adjustments.decided_at
        write_atomically(out_dir / MEMORY, json.dumps(stored, indent=1))


def recall(out_dir: Path) -> tuple[Adjustments, bool]:
    """The adjustments of a graded class as they stand now, and whether they were edited since."""
    path = out_dir / MEMORY
    if not path.exists():
        return Adjustments(), False
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise LayerlabError(f"{path} was written by a newer layerlab. Upgrade to read it.")
        source, text = Path(stored["source"]), str(stored["text"])
    except (OSError, ValueError, KeyError, TypeError):
        raise LayerlabError(f"{path} is damaged. Give --adjustments again to renew it.") from None
    if source.is_file():
        adjustments = read_adjustments(source)
        return adjustments, adjustments.text != text
    adjustments = _parse(text, stored["source"])
    adjustments.warnings.append(f"{source} is gone, so the copy in {path} was used.")
    return adjustments, False


def recall_decisions(out_dir: Path, adjustments: Adjustments) -> None:
    adjustments.decided_at = _decisions(out_dir) | adjustments.decided_at


def _decisions(out_dir: Path) -> dict[str, float]:
    try:
        stored = json.loads((out_dir / MEMORY).read_bytes())["decided_at"]
        return {row: float(score) for row, score in stored.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return {}
