"""The grades of a class, read one result at a time."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from layerlab.classroom.gradebook.adjustments import Adjustments, Entry, check_consistent
from layerlab.classroom.gradebook.grades import Grade, adjust
from layerlab.classroom.gradebook.values import id_key, id_number, quoted
from layerlab.errors import LayerlabError
from layerlab.formats.result import Result, read_result
from layerlab.text import listing, one_line, points


def some(items: Iterable[str], limit: int = 5) -> str:
    """'a, b and 7 more'."""
    words = [one_line(item, 80) for item in items]
    return listing(words if len(words) <= limit else [*words[:limit], f"{len(words) - limit} more"])


def known(result: Result, detail: str) -> str:
    """A detail of the student's identity, or '' where the download did not give it."""
    value = result.identity.get(detail)
    return "" if value is None else str(value)


class Gradebook:
    """Iterating gives every student's Grade, and fills in `warnings` and `unreadable`."""

    def __init__(self, out_dir: Path, adjustments: Adjustments) -> None:
        self.folder = out_dir / "results"
        self.adjustments = adjustments
        self.warnings = list(adjustments.warnings)
        self.unreadable: dict[str, str] = {}
        try:
            names = os.listdir(self.folder)
        except OSError:
            raise LayerlabError(
                f"{out_dir} holds no results. Name the folder given to `layerlab grade --out`."
            ) from None
        self.files = sorted(n for n in names if n.endswith(".json") and not n.startswith("._"))

    def __iter__(self) -> Iterator[Grade]:
        own = self._rows_by_student()
        shared = [entry for entry in self.adjustments.entries if entry.for_everyone]
        untimed, above = [], []
        for result in self._results():
            grade = adjust(result, self.adjustments, own.get(result.student, []), shared)
            if grade.lateness_unknown:
                untimed.append(result.student)
            if grade.score > result.max_score:
                above.append(f"{result.student} ({points(grade.score)})")
            yield grade
        entries = self.adjustments.entries
        counted_by_hand = any(entry.days_late is not None for entry in entries) and not any(
            entry.due for entry in entries
        )
        if untimed and not counted_by_hand:
            self.warnings.append(
                f"No late penalty could be worked out for {some(untimed)}: that takes a due date "
                "and a submission time. Fill in days_late for those who were late."
            )
        if above:
            self.warnings.append(f"Adjustments lift {some(above)} above the maximum.")
        self.warnings += self.unreadable.values()

    def _results(self) -> Iterator[Result]:
        for name in self.files:
            student = name.removesuffix(".json")
            try:
                result = read_result(self.folder / name)
            except LayerlabError as error:
                self.unreadable[student] = str(error)
                continue
            if id_key(result.student) == id_key(student):
                yield result
            else:
                self.unreadable[student] = (
                    f"{self.folder / name} holds the result of {quoted(result.student)} and was "
                    "left out. Delete it if it is a copy."
                )

    def _rows_by_student(self) -> dict[str, list[Entry]]:
        entries = [entry for entry in self.adjustments.entries if not entry.for_everyone]
        if not entries:
            return {}
        wanted = {label for entry in entries for label in _asked_for(entry)}
        found: dict[tuple[str, str], list[str]] = defaultdict(list)
        for result in self._results():
            for label in wanted & _known_as(result):
                found[label].append(result.student)

        own: dict[str, list[Entry]] = defaultdict(list)
        for entry in entries:
            fit = next((label for label in _asked_for(entry) if label in found), None)
            if fit is None:
                self.warnings.append(
                    f"{self.adjustments.source}, line {entry.line}: no student matches "
                    f"{quoted(entry.student)}, so the row was not used. "
                    "Use the first column of grades.csv."
                )
                continue
            if len(found[fit]) > 1 and fit[0] != "group":
                raise self.adjustments.error(
                    entry.line,
                    f"{quoted(entry.student)} fits {some(found[fit])}. Write one of those instead",
                )
            for student in found[fit]:
                own[student].append(entry)
        for rows in own.values():
            check_consistent(self.adjustments, rows)
        return own


def _asked_for(entry: Entry) -> list[tuple[str, str]]:
    """What the `student` cell may be, in order. The first that fits anyone decides."""
    key = id_key(entry.student)
    # 123 may be all that a spreadsheet left of 0123, so a number must fit one student only.
    number = None if key.startswith("0") and key.isdigit() else id_number(key)
    if number is not None:
        return [("student number", number), ("number", number), ("group", key)]
    return [(kind, key) for kind in ("student", "id", "name", "group")]


def _known_as(result: Result) -> set[tuple[str, str]]:
    student = id_key(result.student)
    ids = [id_key(known(result, detail)) for detail in ("id", "email", "sid")]
    labels = {("student", student), *(("id", key) for key in ids)}
    labels |= {("number", key.lstrip("0") or "0") for key in ids if key.isdigit()}
    if student.isdigit():
        labels.add(("student number", student.lstrip("0") or "0"))
    return labels | {(kind, id_key(known(result, kind))) for kind in ("name", "group")}
