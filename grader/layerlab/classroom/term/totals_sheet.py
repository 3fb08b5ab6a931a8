"""The sheet of a term's totals, which `layerlab term` writes and `layerlab export` reads."""

from pathlib import Path

from layerlab.classroom.gradebook.export import Grades
from layerlab.classroom.gradebook.grades import exact
from layerlab.classroom.gradebook.matching import Graded
from layerlab.classroom.gradebook.tables import (
    as_text,
    for_spreadsheets,
    format_rows,
    parse_table,
    read_text,
)
from layerlab.classroom.gradebook.values import (
    heading_key,
    id_key,
    id_number,
    parse_number,
    quoted,
    tidy,
)
from layerlab.classroom.term.settings import Settings
from layerlab.classroom.term.totals import OUT_OF, Part, Total
from layerlab.errors import LayerlabError
from layerlab.text import one_line

FORMAT = 1
NAME = "term.csv"
_NEEDED = ("student", "score", "max_score")
_FIRST = (*_NEEDED, "name", "slip_days_used", "dropped", "needs_review", "reason")
_LAST = ("platform", "id", "other_ids", "format")
_BETWEEN_IDS = " / "


def totals_text(settings: Settings, totals: list[Total]) -> str:
    percentages = (as_text(f"{one.name} (%)") for one in settings.assignments)
    rows = [[*_FIRST, *percentages, *_LAST], *map(_row, totals)]
    return for_spreadsheets(format_rows(rows))


def _row(total: Total) -> list[str]:
    member, reasons = total.member, [*total.withheld, *total.review]
    cells = [
        member.student,
        "" if total.withheld else exact(total.score),
        str(OUT_OF),
        member.known("name"),
        str(total.slip_days_used),
        ", ".join(part.assignment.name for part in total.parts if part.dropped),
        "yes" if reasons else "",
        " | ".join(map(one_line, reasons)),
        *map(_percentage, total.parts),
        member.known("platform"),
        member.known("id"),
        _BETWEEN_IDS.join(key for key in member.other_ids if key != member.known("id")),
        str(FORMAT),
    ]
    return list(map(as_text, cells))


def _percentage(part: Part) -> str:
    if part.excused:
        return "excused"
    return "" if part.withheld else exact(round(100 * part.fraction, 2))


def find_totals(path: Path) -> Path | None:
    """The sheet, if `path` is one or is the folder that `layerlab term` wrote."""
    if path.is_file():
        return path
    return path / NAME if (path / NAME).is_file() and not (path / "results").is_dir() else None


def read_totals(path: Path) -> Grades:
    """It may have been edited in a spreadsheet."""
    needed = {heading_key(name) for name in (*_NEEDED, *_LAST)}
    table = parse_table(
        read_text(path).content, str(path), lambda cells: needed <= set(map(heading_key, cells))
    )
    if table is None or not table.rows:
        raise LayerlabError(
            f"{path} is not a term's sheet with all its columns. Name the folder that "
            "`layerlab grade` or `layerlab term` wrote."
        )
    keys = [heading_key(cell) for cell in table.headings.cells]
    if twice := [key for key in sorted(needed) if keys.count(key) > 1]:
        raise LayerlabError(f"{path} has two columns {quoted(twice[0])}. Delete one.")
    graded = []
    for row in table.rows:
        try:
            graded.append(_graded(dict(zip(keys, map(tidy, row.cells), strict=True))))
        except ValueError as error:
            raise LayerlabError(f"{path}, line {row.line}: {error}.") from None
    return Grades("term", graded)


def _id(cell: str) -> str:
    """As it was before a spreadsheet made 4821.0 of it."""
    key = id_key(cell)
    return key if key.isdigit() else id_number(key) or key


def _graded(cells: dict[str, str]) -> Graded:
    if parse_number(cells["format"] or "1") > FORMAT:
        raise ValueError("this sheet was written by a newer layerlab. Upgrade to read it")
    if not cells["student"]:
        raise ValueError("no student is named")
    score, reason = parse_number(cells["score"] or "0"), cells.get("reason", "")
    if score < 0:
        raise ValueError(f"the score {quoted(cells['score'])} is negative")
    return Graded(
        cells["student"],
        cells["platform"].casefold(),
        _id(cells["id"] or cells["student"]),
        cells.get("name", ""),
        [key for key in map(_id, cells["otherids"].split(_BETWEEN_IDS)) if key],
        score,
        parse_number(cells["maxscore"]),
        reason if cells.get("needsreview") else "",
        anonymous=False,
        withheld="" if cells["score"] else reason or "Its score is empty.",
    )
