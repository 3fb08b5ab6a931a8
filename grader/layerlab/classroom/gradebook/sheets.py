"""Where each platform's grade sheet keeps its students, its grades and their maximum."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from layerlab.classroom.gradebook.tables import Row, Table, parse_table
from layerlab.classroom.gradebook.values import heading_key, id_key, quoted, some, tidy
from layerlab.errors import LayerlabError, unknown
from layerlab.text import one_line


@dataclass(frozen=True)
class Platform:
    """Headings are given in English, as the platform writes them."""

    ids: tuple[str, ...]
    """The first of these that a sheet has names its students."""
    download: str
    separators: str
    """Those that its importer takes, the usual one first."""
    other_ids: tuple[str, ...]
    names: tuple[str, ...]
    assignment: str = ""
    """The pattern of a grade column's heading, where a sheet has many."""


PLATFORMS = {
    "canvas": Platform(
        ("ID",),
        "Grades > Export",
        ",;",
        ("ID", "SIS User ID", "SIS Login ID", "Integration ID"),
        ("Student", "FirstName", "LastName"),
        r"(?P<title>.*?)[ _]?\((?P<id>\d+)\)",
    ),
    "moodle": Platform(
        ("Identifier",),
        "Download grading worksheet",
        ",;\t",
        ("Email address", "ID number", "Username"),
        ("Full name",),
    ),
    "blackboard": Platform(
        ("Username",),
        "Work Offline > Download",
        ",\t",
        ("Username", "Student ID"),
        ("First Name", "Last Name"),
        r"(?P<title>.*?)[ _]?(?:\[(?P<points>[^\[]*)\])?[ _]?\|(?P<id>\d+)",
    ),
    "brightspace": Platform(
        ("OrgDefinedId", "Username"),
        "Grades > Enter Grades > Export",
        ",",
        ("OrgDefinedId", "Username", "Email"),
        ("First Name", "Last Name"),
        r"(?P<title>.*?)[ _]?Points[ _]?Grade[ _]?(?:<(?P<points>[^<]*)>)?",
    ),
}
# Moodle's headings in German, French, Spanish, Italian and Portuguese.
_TRANSLATIONS = {
    "Identifier": "Identifiant|Identificador|Identificativo|ID",
    "Full name": "Vollständiger Name|Nom complet|Nombre completo|Nome completo|Nome",
    "Email address": "E-Mail-Adresse|Adresse de courriel|Dirección de correo|Indirizzo email|"
    "Endereço de email",
    "Group": "Gruppe|Groupe|Grupo|Gruppo",
    "Grade": "Bewertung|Calificación|Valutazione|Avaliação|Note|Nota",
    "Maximum Grade": "Bestwertung|Note maximale|Calificación máxima|Valutazione massima|"
    "Nota máxima",
    "Grade can be changed": "Bewertung kann geändert werden|La note peut être modifiée|"
    "La calificación puede ser cambiada|La valutazione può essere cambiata|"
    "A nota pode ser alterada",
}
_NO = ("no", "nein", "non", "não")
_CANVAS_SETTINGS = ("pointspossible", "muted", "manualposting")


@dataclass(frozen=True)
class Headings:
    """The instructor's own choice of columns, for translated sheets and those with many grades."""

    grade: str | None = None
    id: str | None = None
    maximum: str | None = None


@dataclass(eq=False)
class Person:
    """A student's row."""

    row: Row
    id: str
    name: str
    other_ids: list[str]
    group: str
    maximum: str
    locked: bool

    def __str__(self) -> str:
        return one_line(f"{self.name} ({self.id or 'no id'}, line {self.row.line})", 120)


@dataclass
class Sheet:
    platform: str
    table: Table
    id_column: int
    grade_column: int
    people: list[Person] = field(default_factory=list)

    @property
    def grade_heading(self) -> str:
        return self.table.headings.cells[self.grade_column]


def parse_sheet(platform: str, text: str, source: str, assignment: str, chosen: Headings) -> Sheet:
    if platform not in PLATFORMS:
        raise unknown("platform", platform, PLATFORMS)
    layout = PLATFORMS[platform]
    id_headings = (chosen.id,) if chosen.id else layout.ids

    def is_headings(cells: list[str]) -> bool:
        return len(cells) > 1 and any(_find(one, cells, platform) for one in id_headings)

    table = parse_table(text, source, is_headings)
    if table is None:
        raise LayerlabError(
            f"{source} has no column {quoted(id_headings[0])}. Use the sheet from "
            f"{platform.title()}'s '{layout.download}'. If its headings are translated, "
            "name them with --id-column, --column and --max-column."
        )
    columns = _Columns(table, source, platform)
    id_column = columns.require(next(filter(columns.present, id_headings)), "--id-column")
    if layout.assignment:
        grade_column = _assignment_column(columns, layout, assignment, chosen.grade)
    else:
        grade_column = columns.require(chosen.grade or "Grade", "--column")
    names, other_ids = columns.present(*layout.names), columns.present(*layout.other_ids)
    if chosen.id and platform != "moodle":
        other_ids.append(id_column)
    if grade_column in (id_column, *names, *other_ids):
        raise LayerlabError(f"--column {quoted(chosen.grade or '')} holds students, not grades.")
    maximum_of = _maximum_reader(platform, columns, grade_column, chosen.maximum)
    groups, changeable = columns.present("Group"), columns.present("Grade can be changed")

    sheet = Sheet(platform, table, id_column, grade_column)
    for row in table.rows:
        cells = [tidy(cell) for cell in row.cells]
        if platform == "brightspace":
            cells = [cell.removeprefix("#") for cell in cells]
        key = id_key(cells[id_column])
        if platform == "moodle":
            # "Participant 50217", in any language.
            numbers = re.findall("[0-9]+", key)
            key = numbers[0] if len(numbers) == 1 else ""
        person = Person(
            row,
            id=key,
            name=" ".join(cells[index] for index in names).strip(),
            other_ids=[id_key(cells[index]) for index in other_ids if cells[index]],
            group="".join(cells[index] for index in groups),
            maximum=tidy(maximum_of(row)),
            locked=any(heading_key(cells[index]) in _NO for index in changeable),
        )
        if key or (person.name and heading_key(person.name) not in _CANVAS_SETTINGS):
            sheet.people.append(person)
    if not sheet.people:
        raise LayerlabError(f"{source} has headings but no students.")
    return sheet


def _find(heading: str, cells: list[str], platform: str) -> list[int]:
    """The columns with this heading, or failing that with one of its translations."""
    keys = [heading_key(cell) for cell in cells]
    spellings = [heading]
    if platform == "moodle" and heading in _TRANSLATIONS:
        spellings += _TRANSLATIONS[heading].split("|")
    wanted = next((key for key in map(heading_key, spellings) if key in keys), None)
    return [index for index, key in enumerate(keys) if key == wanted]


class _Columns:
    def __init__(self, table: Table, source: str, platform: str) -> None:
        self.table, self.source, self.platform = table, source, platform
        self.headings = [tidy(cell) for cell in table.headings.cells]

    def present(self, *headings: str) -> list[int]:
        return [index for one in headings for index in _find(one, self.headings, self.platform)]

    def mostly_numbers(self, index: int) -> bool:
        cells = [row.cells[index] for row in self.table.rows]
        return sum(cell.strip()[:1].isdigit() for cell in cells) > max(1, len(cells) / 2)

    def require(self, heading: str, option: str) -> int:
        found = self.present(heading)
        if len(found) > 1:
            raise LayerlabError(f"{self.source} has two columns {quoted(heading)}. Delete one.")
        if not found:
            choices = some((quoted(own) for own in self.headings if own), 30)
            raise LayerlabError(
                f"{self.source} has no column {quoted(heading)}. With {option}, choose among "
                f"{choices}."
            )
        return found[0]


def _assignment_column(
    columns: _Columns, layout: Platform, assignment: str, chosen: str | None
) -> int:
    matches = {
        index: match
        for index, heading in enumerate(columns.headings)
        # Blackboard's running totals are "up to" a maximum.
        if (match := re.fullmatch(layout.assignment, heading, re.IGNORECASE))
        and "upto" not in heading_key(match.groupdict().get("points") or "")
    }
    wanted = heading_key(chosen or assignment)
    found = [i for i, match in matches.items() if wanted == heading_key(match["title"])]
    if chosen:
        by_id = [index for index, match in matches.items() if wanted == match.groupdict().get("id")]
        found = found or columns.present(chosen) or by_id
    elif not found:
        word = re.compile(rf"\b{assignment.replace('_', '.')}\b", re.IGNORECASE)
        named = [index for index, match in matches.items() if word.search(match["title"])]
        # A lone column with another title and full of grades is probably another assignment's.
        lone = len(matches) == 1 and not columns.mostly_numbers(*matches)
        found = list(matches) if lone else named
    if len(found) == 1:
        return found[0]
    if not matches:
        raise LayerlabError(
            f"{columns.source} has no assignment column. Create the assignment and download the "
            "sheet again, or name a column with --column."
        )
    choices = some((quoted(columns.headings[index]) for index in found or matches), 40)
    raise LayerlabError(
        f"Cannot tell which column of {columns.source} is {quoted(chosen or assignment)}. "
        f"With --column, choose among {choices}."
    )


def _maximum_reader(
    platform: str, columns: _Columns, grade_column: int, chosen: str | None
) -> Callable[[Row], str]:
    """A function from a row to the text of its maximum, which is empty if the sheet has none."""
    if chosen or (platform == "moodle" and columns.present("Maximum Grade")):
        index = columns.require(chosen or "Maximum Grade", "--max-column")
        return lambda row: row.cells[index]
    maximum = ""
    if platform == "canvas":
        for row in columns.table.rows[:5]:
            if "pointspossible" in map(heading_key, row.cells):
                maximum = row.cells[grade_column]
    elif platform == "brightspace":
        stated = re.search(
            r"(?i)Max[ _]?Points:[ _]?([0-9][0-9.,]*)", columns.headings[grade_column]
        )
        maximum = stated[1] if stated else ""
    elif platform == "blackboard":
        heading = columns.headings[grade_column]
        if match := re.search(r"\[[^\[]*:[ _]?([0-9][0-9.,]*)([^\[]*)\][^\[]*$", heading):
            maximum = match[1]
            if heading_key(match[2]) in ("percentage", "letter", "completeincomplete", "text"):
                raise LayerlabError(
                    f"{quoted(heading)} does not show points. In Blackboard, set the column's "
                    "primary display to Score and download the sheet again."
                )
    return lambda row: maximum
