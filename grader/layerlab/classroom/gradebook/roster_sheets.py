"""Reading the people in one sheet, whichever platform or person wrote it."""

import re
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from pathlib import Path

from layerlab.classroom.gradebook.tables import Table, parse_table, read_text
from layerlab.classroom.gradebook.values import (
    heading_key,
    id_key,
    id_number,
    parse_time,
    quoted,
    tidy,
)
from layerlab.errors import LayerlabError

# The headings of each column, as `heading_key` gives them, the most telling first.
_MOODLE_IDS = ("identifier", "identifiant", "identificador", "identificativo")
_IDS = (
    *(*_MOODLE_IDS, "id", "canvasuserid", "username", "orgdefinedid", "sid", "studentid"),
    *("studentnumber", "idnumber", "userid", "sisuserid", "sisloginid", "loginid", "login"),
    *("integrationid", "matrikelnummer"),
)
_NAMES = (
    *("name", "fullname", "studentname", "vollständigername", "nomcomplet", "nombrecompleto"),
    *("nomecompleto", "nome", "student"),
)
_NAME_PARTS = ("firstname", "givenname", "lastname", "surname", "familyname")
_EMAILS = (
    *("email", "emailaddress", "mail", "emailadresse", "adressedecourriel", "direccióndecorreo"),
    *("indirizzoemail", "endereçodeemail"),
)
_GROUPS = ("group", "groupname", "team", "teamname", "gruppe", "groupe", "grupo", "gruppo")
_DAY_FIRST = {"submittedatdayfirst": True, "submittedatmonthfirst": False}
_TIMES = (
    *("submittedat", *_DAY_FIRST, "submissiontime", "lastmodifiedsubmission"),
    *("zuletztgeändertabgabe", "dernièremodificationtravailremis", "últimamodificaciónentrega"),
    *("ultimamodificaconsegna", "últimamodificaçãoenvio"),
)
_KNOWN = {*_IDS, *_NAMES, *_NAME_PARTS, *_EMAILS, *_GROUPS, *_TIMES}
_NO_STUDENT = ("pointspossible", "muted", "manualposting")
# Moodle puts everyone without a group into one of this name.
_NO_GROUP = ("", "na", "none", "defaultgroup", "nogroup", "standardgruppe", "groupepardéfaut")


@dataclass(slots=True)
class Person:
    ids: list[str]
    """All that identify them, an email address included. The first is the main one."""
    place: str
    platform: str = ""
    """The one whose own number the main id is, if any."""
    name: str = ""
    email: str = ""
    group: str = ""
    submitted_at: str = ""


def read_people(path: Path, warnings: list[str]) -> list[Person]:
    def is_headings(cells: list[str]) -> bool:
        keys = [key for key in map(heading_key, cells) if key in _KNOWN]
        has_id = bool({*_IDS, *_EMAILS, "student"} & set(keys))
        return has_id and (len(keys) > 1 or len(cells) > 1 or not re.search("[,;\t|]", cells[0]))

    text = read_text(path)
    table = parse_table(text.content, str(path), is_headings, comments=True)
    if table is None:
        raise LayerlabError(
            f"{path} has no row of headings with an id. Give a platform's grade sheet, or a table "
            "with the columns id and name, and optionally email, group and submitted_at."
        )
    if text.guessed:
        warnings.append(
            f"{path} is not UTF-8 and was read as {text.encoding}. "
            "If its names look wrong, save it as CSV (UTF-8)."
        )
    for row in table.title_rows:
        if sum(bool(cell.strip()) for cell in row.cells) > 1:
            warnings.append(f"{path}, line {row.line}: this row is above the headings, so unused.")
    columns = _Columns(table, path)
    people: dict[str, Person] = {}
    for row in table.rows:
        place = f"{path}, line {row.line}"
        try:
            person = None if row.cells == table.headings.cells else columns.person(row.cells, place)
        except ValueError as error:
            raise LayerlabError(f"{place}: {error}.") from None
        if person is None:
            continue
        first = people.setdefault(id_key(person.ids[0]), person)
        if asdict(first) | {"place": ""} != asdict(person) | {"place": ""}:
            raise LayerlabError(
                f"{place}: the id {quoted(person.ids[0])} is also in {first.place}, with other "
                "details. Keep one row."
            )
    if not people:
        raise LayerlabError(f"{path} has headings but no students.")
    return list(people.values())


class _Columns:
    def __init__(self, table: Table, path: Path) -> None:
        self._keys = keys = [heading_key(cell) for cell in table.headings.cells]
        for key, heading in zip(keys, table.headings.cells, strict=True):
            if key in _KNOWN and keys.count(key) > 1:
                raise LayerlabError(f"{path} has two columns {quoted(heading)}. Keep one.")
        self._ids, self._emails = self._find(_IDS), self._find(_EMAILS)[:1]
        self._names = self._find(_NAMES)[:1] or self._find(_NAME_PARTS)
        if not self._ids and "student" in keys:
            self._ids = self._find(("student",))
            self._names = self._find(_NAMES[:-1])[:1] or self._find(_NAME_PARTS)
        self._groups, self._times = self._find(_GROUPS)[:1], self._find(_TIMES)[:1]
        self._refuse_misspellings(table, path)
        self._platform = ""
        if {*_MOODLE_IDS, "vollständigername"} & set(keys):
            self._platform = "moodle"
        elif "canvasuserid" in keys or {"student", "id", "section"} <= set(keys):
            self._platform = "canvas"
        times = [row.cells[index] for row in table.rows for index in self._times]
        stated = [_DAY_FIRST.get(keys[index]) for index in self._times]
        self._day_first = stated[0] if stated and stated[0] is not None else _day_first(times)

    def person(self, cells: list[str], place: str) -> Person | None:
        def text(indexes: list[int]) -> str:
            return " ".join(filter(None, (tidy(cells[index]) for index in indexes)))

        ids = [_id(cells[index]) for index in [*self._ids, *self._emails]]
        name, group, time = text(self._names), text(self._groups), text(self._times)
        if self._platform == "moodle":
            # "Participant 50217", in any language.
            ids[0] = re.sub(r"^\D+(?=\d+$)", "", ids[0])
        if not any(ids):
            if not name or heading_key(name) in _NO_STUDENT:
                return None
            raise ValueError(f"{quoted(name)} has no id")
        person = Person(list(dict.fromkeys(filter(None, ids))), place, name=name)
        person.platform = self._platform if ids[0] else ""
        person.email = text(self._emails)
        person.group = "" if heading_key(group) in _NO_GROUP else group
        if heading_key(time) not in ("", "na", "none", "null"):
            person.submitted_at = parse_time(time, self._day_first).isoformat()
        return person

    def _find(self, keys: tuple[str, ...]) -> list[int]:
        return [self._keys.index(key) for key in keys if key in self._keys]

    def _refuse_misspellings(self, table: Table, path: Path) -> None:
        """A sheet has many other columns, but losing one of these would change grades unseen."""
        found = {"group": self._groups, "submitted_at": self._times}
        missing = [name for name in found if not found[name]]
        for heading in table.headings.cells:
            guess = get_close_matches(tidy(heading).lower(), missing, cutoff=0.8)
            if guess and heading_key(heading) not in _KNOWN and not heading.startswith("#"):
                raise LayerlabError(
                    f"{path}: is the column {quoted(heading)} meant to be {guess[0]!r}? "
                    "Rename it, or start its heading with # to have it ignored."
                )


def _id(cell: str) -> str:
    """As it was before a spreadsheet, or Brightspace with its #, dressed it up."""
    text = re.sub(r"""^="(.*)"$|^['#](.*)$""", r"\1\2", tidy(cell))
    if re.fullmatch(r"[0-9]+", text):
        return text
    number = id_number(text.casefold())
    if number is None and re.fullmatch(r"[0-9][.,][0-9]+E\+[0-9]+", text):
        raise ValueError(
            f"a spreadsheet has rounded the id {quoted(text)}. Format that column as text, and "
            "paste the ids again"
        )
    return number or text


def _day_first(times: list[str]) -> bool | None:
    """One date such as 13/2/2026 settles the whole column."""
    dates = [m for time in times if (m := re.match(r"\s*(\d\d?)[-/](\d\d?)[-/]\d{2}", time))]
    orders = {int(m[1]) > 12 for m in dates if max(int(m[1]), int(m[2])) > 12}
    return orders.pop() if len(orders) == 1 else None
