"""A term's settings file."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

from layerlab.classroom.gradebook.adjustments import Penalty, parse_penalty
from layerlab.classroom.gradebook.tables import read_text
from layerlab.classroom.gradebook.values import parse_deadline
from layerlab.errors import LayerlabError
from layerlab.formats.toml_tables import Table

FORMAT = 1
_PENALTIES = ("late_penalty", "penalty_per_day")
_OF_THE_TERM = ("format", "title", "slip_days", "extra_slip_days", "drop_lowest", "assignments")
_OF_AN_ASSIGNMENT = ("folder", "weight", "due", "max_slip_days", "always_counts", "excused")
_MOST_DAYS = 365
Parsed = TypeVar("Parsed")


@dataclass(frozen=True, eq=False)
class Assignment:
    name: str
    table: Table
    folder: Path
    weight: float
    due: datetime | None
    late_penalty: Penalty | None
    penalty_per_day: Penalty | None
    max_slip_days: int
    always_counts: bool
    excused: list[str]


@dataclass(frozen=True)
class Settings:
    table: Table
    title: str
    slip_days: int
    extra_slip_days: dict[str, int]
    drop_lowest: int
    assignments: list[Assignment]
    """In the order of the file, which is the order in which slip days are spent."""


def read_settings(path: Path) -> Settings:
    text = read_text(path).content.replace("\r\n", "\n").replace("\r", "\n")
    text = text.replace("\N{NO-BREAK SPACE}", " ")
    table = Table.parse(str(path), text)
    if (table.number("format", 1, 1e6, whole=True) or FORMAT) > FORMAT:
        raise table.error("format", "This file is for a newer layerlab. Upgrade to read it.")
    table.allow([*_OF_THE_TERM, *_PENALTIES])
    listed, extra = table.table("assignments"), table.table("extra_slip_days")
    assignments = [_assignment(name, listed.table(name), table, path.parent) for name in listed]
    if not any(assignment.weight for assignment in assignments):
        raise LayerlabError(
            f"{path} has no assignment with a weight. Add a table such as [assignments.mlp], "
            'with folder = "graded/mlp" and weight = 30.'
        )
    _check_together(assignments)
    drop = table.number("drop_lowest", 0, 1000, whole=True) or 0
    droppable = sum(bool(one.weight) and not one.always_counts for one in assignments)
    if drop and drop >= droppable:
        problem = f"Must be less than {droppable}, the number of assignments that can be dropped."
        raise table.error("drop_lowest", problem)
    return Settings(
        table,
        table.string("title") or "Term",
        table.number("slip_days", 0, _MOST_DAYS, whole=True) or 0,
        {student: extra.number(student, 0, _MOST_DAYS, whole=True) for student in extra},
        drop,
        assignments,
    )


def _assignment(name: str, table: Table, term: Table, beside: Path) -> Assignment:
    table.allow([*_OF_AN_ASSIGNMENT, *_PENALTIES])
    folder, weight = table.string("folder"), table.number("weight", 0, 1e6)
    if not folder or weight is None:
        raise term.table("assignments").error(name, "Needs both a folder and a weight.")
    always_counts, excused = (
        table.values.get("always_counts", False),
        table.values.get("excused", []),
    )
    if not isinstance(always_counts, bool):
        raise table.error("always_counts", "Expected true or false, without quotes.")
    if not isinstance(excused, list) or any(type(one) not in (str, int) for one in excused):
        raise table.error("excused", 'Expected a list of students, such as ["4821", "4822"].')
    once, daily = (
        _parsed(table if key in table else term, key, parse_penalty) for key in _PENALTIES
    )
    most = table.number("max_slip_days", 0, _MOST_DAYS, whole=True)
    return Assignment(
        name,
        table,
        beside / folder.replace("\\", "/"),
        weight,
        _parsed(table, "due", _deadline),
        once,
        daily,
        _MOST_DAYS if most is None else most,
        always_counts,
        list(map(str, excused)),
    )


def _parsed(table: Table, key: str, parse: Callable[[str], Parsed]) -> Parsed | None:
    if key not in table:
        return None
    value = table.values[key]
    try:
        return parse(value.isoformat() if isinstance(value, date) else str(value))
    except ValueError as error:
        raise table.error(key, f"{error}.") from None


def _deadline(text: str) -> datetime:
    if re.match(r"\s*\d\d?[-/]", text):
        raise ValueError(f"Write {text!r} with the year first, like 2026-03-02 23:59")
    return parse_deadline(text)


def _check_together(assignments: list[Assignment]) -> None:
    for index, one in enumerate(assignments):
        for earlier in assignments[:index]:
            if one.folder.resolve() == earlier.folder.resolve():
                raise one.table.error("folder", f"This is also the folder of {earlier.name}.")
            if one.due and earlier.due and one.due.date() < earlier.due.date():
                problem = f"This is before {earlier.name} is due. List the assignments in order."
                raise one.table.error("due", problem)
