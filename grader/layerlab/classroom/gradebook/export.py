"""Filling in the grade sheet that an instructor downloaded."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from layerlab.classroom.gradebook.book import Gradebook, some
from layerlab.classroom.gradebook.grades import exact
from layerlab.classroom.gradebook.matching import Graded, pair
from layerlab.classroom.gradebook.sheets import PLATFORMS, Headings, Person, Sheet, parse_sheet
from layerlab.classroom.gradebook.tables import SEPARATORS, Text, format_rows, read_text
from layerlab.classroom.gradebook.values import id_key, id_number, parse_number, quoted, tidy
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.text import points

NO_ROW = "Graded, but not filled in"
NO_RESULT = "In the sheet without a grade from us, so left as they were"
KEPT = "Left as they were"
REPLACED = "Already had another grade, now replaced"
CHECK = "Filled in, but check before you upload"


@dataclass(frozen=True)
class Options:
    """The options of `layerlab export`, which documents them."""

    headings: Headings = field(default_factory=Headings)
    scale: bool | None = None
    out_of: float | None = None
    match_names: bool = False
    trust_ids: bool = False
    keep_existing: bool = False
    skip_review: bool = False
    encoding: str | None = None
    overwrite: bool = False


@dataclass
class Export:
    """What was done. Its text comes from students and sheets: escape it where it is shown."""

    column: str
    rows: int
    filled: int = 0
    lists: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    rows_of: dict[str, list[Person]] = field(default_factory=lambda: defaultdict(list))
    """The rows that were filled in, by student. A Moodle team has several."""


@dataclass
class Grades:
    """What there is to export, of one assignment or of a term."""

    title: str
    graded: list[Graded]
    notes: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)


def fill_sheet(platform: str, grades: Grades, path: Path, out: Path, options: Options) -> Export:
    """Write a copy of the sheet at `path` to `out`, with the class's final grades in it."""
    text = read_text(path, options.encoding)
    if out.exists() and out.samefile(path) and not options.overwrite:
        raise LayerlabError(f"--out is the sheet itself, {path}. Choose another, or --overwrite.")
    if options.out_of is not None and not 0 < options.out_of < 1e6:
        raise LayerlabError(f"--out-of must be a number above 0, not {options.out_of:g}.")
    graded = grades.graded
    sheet = parse_sheet(platform, text.content, str(path), grades.title, options.headings)
    pairing = pair(sheet, graded, options.match_names, options.trust_ids)
    if not pairing.pairs:
        item, why = pairing.unmatched[0]
        raise LayerlabError(
            f"None of the {len(graded)} results matches a row of {path}. For {item}: {why}. "
            "Is this the sheet of the same course and assignment?"
        )

    export = Export(sheet.grade_heading, len(sheet.people), notes=list(grades.notes))
    export.lists[NO_ROW] += [f"{item}: {why}" for item, why in pairing.unmatched]
    export.lists[NO_ROW] += [f"{student}: {why}" for student, why in grades.unreadable.items()]
    export.lists[NO_RESULT] += [str(one) for one in sheet.people if one not in pairing.pairs]
    export.lists[CHECK] += pairing.doubts
    if any(item.platform != platform and item.handed_in for item in pairing.pairs.values()):
        export.notes.append(
            f"The grades do not all have {platform.title()}'s ids, so rows were matched by "
            "folder name, email or student number."
        )
    if pairing.by_name:
        export.notes.append(
            f"{pairing.by_name} rows were matched by name, since Brightspace's download has none "
            "of the sheet's ids."
        )
    mark = _decimal_mark(sheet)
    for person, item in pairing.pairs.items():
        if why := _reason_to_keep(sheet, person, item, options):
            export.lists[KEPT].append(f"{person}: {why}")
            continue
        try:
            score = _on_sheets_scale(platform, person, item, options, export)
        except ValueError as error:
            raise LayerlabError(f"{path}: {error}.") from None
        _fill_row(sheet, person, item, exact(score).replace(".", mark), export)
    write_atomically(out, _for_upload(sheet, text, export))
    filled = [item for item in graded if item.student in export.rows_of]
    export.notes = list(dict.fromkeys([*export.notes, *_advice(platform, filled)]))
    return export


def _advice(platform: str, filled: list[Graded]) -> Iterator[str]:
    if absent := [str(item) for item in filled if not item.handed_in and not item.score]:
        yield f"0 was entered for those who handed in nothing: {some(absent)}."
    late = [str(item) for item in filled if item.late_penalty]
    if platform == "canvas" and late:
        yield (
            f"A late penalty is already taken from {some(late)}. If the course has a late policy "
            "in Canvas, it will be taken twice: turn off one of the two."
        )
    if platform == "moodle":
        yield (
            "For a regrade, tick 'Allow updating records that have been modified more recently in "
            "Moodle than in the spreadsheet' in the upload form, or Moodle may skip the new grades."
        )


def read_class(book: Gradebook) -> Grades:
    graded, assignments, quick = [], set(), False
    for grade in book:
        graded.append(Graded.of(grade))
        assignments.add(grade.result.assignment)
        quick |= any(task.status == "skipped" for task in grade.result.tasks)
    if not graded:
        raise LayerlabError(f"{book.folder} holds no readable results. Run `layerlab grade` first.")
    if len(assignments) > 1:
        raise LayerlabError(
            f"{book.folder} mixes {some(sorted(assignments))}. Grade each into its own folder."
        )
    notes = list(book.warnings)
    if quick:
        notes.append("These results were graded with --quick, which skips some tasks.")
    return Grades(assignments.pop(), graded, notes, book.unreadable)


def _reason_to_keep(sheet: Sheet, person: Person, item: Graded, options: Options) -> str:
    old = tidy(person.row.cells[sheet.grade_column])
    if item.withheld:
        return f"no grade yet. {item.withheld}"
    if old.casefold() in ("ex", "excused", "exempt"):
        return f"excused (our score is {points(item.score)})"
    if old.casefold() == "n/a":
        return f"N/A, so not assigned or not yet posted (our score is {points(item.score)})"
    if person.locked:
        return f"the grade is locked (our score is {points(item.score)})"
    if options.keep_existing and _has_grade(old):
        return f"already has {quoted(old)} (our score is {points(item.score)})"
    return item.review if options.skip_review else ""


def _has_grade(cell: str) -> bool:
    return cell.casefold() not in ("", "-", "needs grading", "in progress")


def _on_sheets_scale(
    platform: str, person: Person, item: Graded, options: Options, export: Export
) -> float:
    maximum, ours = _maximum(platform, person, options), points(item.max_score)
    if maximum is None:
        export.notes.append(f"The sheet states no maximum. The scores are out of {ours}.")
        return item.score
    score = item.score
    if round(maximum, 2) != round(item.max_score, 2):
        theirs = points(maximum)
        if options.scale is None and options.out_of is None:
            raise ValueError(
                f"{quoted(export.column)} is out of {theirs}, and our scores are out of {ours}. "
                "Add --scale to convert them, or --no-scale to enter them as they are"
            )
        if options.scale is False:
            export.notes.append(f"Scores out of {ours} went unscaled into a column of {theirs}.")
        elif not maximum or not item.max_score:
            raise ValueError(f"cannot scale from {ours} to {theirs} points. Use --no-scale")
        else:
            score = round(score * maximum / item.max_score, 2)
            export.notes.append(f"Scores were scaled from {ours} to {theirs} points.")
    if round(score, 4) > maximum:
        skipped = ", and Moodle skips such grades" if platform == "moodle" else ""
        export.lists[CHECK].append(f"{person}: {points(score)} is above the maximum{skipped}")
    return score


def _maximum(platform: str, person: Person, options: Options) -> float | None:
    if options.out_of is not None:
        return options.out_of
    if not person.maximum:
        # Only Canvas's sheets may come without one.
        if options.scale is False or (platform == "canvas" and not options.scale):
            return None
        raise ValueError(
            f"no maximum grade is stated for {person}. Name its column with --max-column, give it "
            "with --out-of, or add --no-scale to enter the scores as they are"
        )
    try:
        maximum = parse_number(person.maximum)
        if maximum < 0:
            raise ValueError(f"{quoted(person.maximum)} is negative")
    except ValueError as error:
        raise ValueError(f"the maximum for {person}: {error}, or give it with --out-of") from None
    return maximum


def _fill_row(sheet: Sheet, person: Person, item: Graded, score: str, export: Export) -> None:
    cells = person.row.cells
    old, cells[sheet.grade_column] = tidy(cells[sheet.grade_column]), score
    export.filled += 1
    export.rows_of[item.student].append(person)
    if _has_grade(old) and not re.fullmatch(
        re.escape(score.replace(",", ".")) + ("0*" if re.search("[.,]", score) else r"(\.0*)?"),
        old.replace(",", "."),
    ):
        export.lists[REPLACED].append(f"{person}: {quoted(old)} is now {score}")
    if item.review:
        export.lists[CHECK].append(f"{person}, with {score}: {item.review}")
    # The platform would not recognise an id that a spreadsheet has reformatted either.
    if (
        item.platform == sheet.platform
        and sheet.platform in ("canvas", "blackboard")
        and cells[sheet.id_column] != item.id
        and (person.id == id_key(item.id) or id_number(person.id) == item.id.lstrip("0"))
        and item.id.isdigit()
    ):
        cells[sheet.id_column] = item.id
        export.notes.append("Ids that a spreadsheet had reformatted were restored.")


def _decimal_mark(sheet: Sheet) -> str:
    """The one that the sheet's grades and maximums use, or else a point."""
    cells = [person.maximum for person in sheet.people]
    cells += [cell for row in sheet.table.rows for cell in row.cells]
    marks = [m[1] for cell in cells if (m := re.fullmatch(r"\d+([.,])\d\d?", cell.strip()))]
    return "," if marks.count(",") > marks.count(".") else "."


def _for_upload(sheet: Sheet, text: Text, export: Export) -> bytes:
    """The sheet as it came, changed only where the platform's importer would refuse it."""
    table, accepted = sheet.table, PLATFORMS[sheet.platform].separators
    separator = table.separator if table.separator in accepted else accepted[0]
    if separator != table.separator:
        export.notes.append(f"The copy has commas in place of {SEPARATORS[table.separator]}.")
    elif sheet.platform == "moodle" and separator != ",":
        export.notes.append(
            f"In Moodle's upload form, set the separator to {SEPARATORS[separator]}."
        )
    if table.title_rows:
        export.notes.append("The rows above the headings were left out, as importers require.")
    if sheet.platform == "blackboard" and text.encoding.startswith("utf-16"):
        encoding = "utf-16"
    else:
        encoding = "utf-8-sig" if text.encoding == "utf-8-sig" else "utf-8"
    if text.guessed:
        export.notes.append(
            f"The sheet was read as {text.encoding} and the copy is UTF-8. "
            "If names look wrong in it, give --encoding."
        )
    rows = [row.cells for row in [table.headings, *table.rows]]
    return format_rows(rows, separator).encode(encoding)
