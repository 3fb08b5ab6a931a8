"""Pairing graded submissions with a sheet's rows. When in doubt, a row stays as it was."""

import html
import re
from collections import defaultdict
from dataclasses import dataclass, field

from layerlab.classroom.gradebook.book import known, some
from layerlab.classroom.gradebook.grades import Grade
from layerlab.classroom.gradebook.sheets import PLATFORMS, Person, Sheet
from layerlab.classroom.gradebook.values import id_key, id_number, name_words, quoted
from layerlab.text import one_line


@dataclass(eq=False)
class Graded:
    """The little that an export keeps of a grade."""

    student: str
    platform: str
    id: str
    name: str
    other_ids: list[str]
    score: float
    max_score: float
    review: str
    anonymous: bool
    withheld: str
    """Why the score is no grade yet."""
    handed_in: bool = True
    late_penalty: float = 0.0

    @classmethod
    def of(cls, grade: Grade) -> "Graded":
        result = grade.result
        ids = [known(result, "email"), known(result, "sid"), *grade.member.other_ids]
        return cls(
            result.student,
            known(result, "platform"),
            known(result, "id") or result.student,
            known(result, "name"),
            [key for key in dict.fromkeys(ids) if key not in ("", known(result, "id"))],
            grade.score,
            grade.max_score,
            " ".join(grade.review),
            anonymous=known(result, "platform") == "canvas" and result.identity.get("name") == "",
            withheld=" ".join(grade.withheld),
            handed_in=grade.handed_in,
            late_penalty=grade.late_penalty,
        )

    def __str__(self) -> str:
        named = self.name and self.name != self.student
        return one_line(f"{self.name} ({self.student})" if named else self.student, 120)


@dataclass
class Pairing:
    pairs: dict[Person, Graded] = field(default_factory=dict)
    unmatched: list[tuple[Graded, str]] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    by_name: int = 0
    """How many were matched by name because their platform offers nothing better."""


class _NoMatch(Exception):
    pass


def pair(sheet: Sheet, graded: list[Graded], match_names: bool, trust_ids: bool) -> Pairing:
    roster, pairing = _Roster(sheet, match_names, trust_ids), Pairing()
    claims: dict[Person, list[Graded]] = defaultdict(list)
    for item in graded:
        try:
            for person in roster.find(item):
                claims[person].append(item)
        except _NoMatch as problem:
            pairing.unmatched.append((item, str(problem)))
    for person, items in claims.items():
        if len(items) > 1:
            why = f"{some(map(str, items))} all fit {person}"
            pairing.unmatched += [(item, why) for item in items]
            continue
        item = pairing.pairs[person] = items[0]
        if _names_differ(item, person) and id_key(item.name) not in _team_names(person.group):
            pairing.doubts.append(f"{item} has the id of {person}, but another name")
    pairing.doubts += roster.doubts
    pairing.by_name = roster.by_name
    return pairing


class _Index:
    """People by id, as written and as a number that a spreadsheet may have reformatted."""

    def __init__(self) -> None:
        self.exact: dict[str, list[Person]] = defaultdict(list)
        self.by_number: dict[str, list[Person]] = defaultdict(list)

    def add(self, key: str, person: Person) -> None:
        if key:
            self.exact[key].append(person)
        # Leading zeros show that no spreadsheet has touched an id.
        if not key.startswith("0") and (number := id_number(key)):
            self.by_number[number].append(person)

    def find(self, text: str) -> list[Person]:
        key = id_key(text)
        if key.startswith("0") and key in self.exact:
            return self.exact[key]
        reformatted = self.by_number.get(key.lstrip("0"), []) if key.isdigit() else []
        return self.exact.get(key, []) + reformatted


class _Roster:
    def __init__(self, sheet: Sheet, match_names: bool, trust_ids: bool) -> None:
        self.platform, self.match_names, self.trust_ids = sheet.platform, match_names, trust_ids
        self.doubts: list[str] = []
        self.by_name = 0
        self.ids, self.other_ids = _Index(), _Index()
        self.names: dict[tuple[str, ...], list[Person]] = defaultdict(list)
        self.groups: dict[str, list[Person]] = defaultdict(list)
        for person in sheet.people:
            self.ids.add(person.id, person)
            for key in person.other_ids:
                self.other_ids.add(key, person)
            if person.name:
                self.names[_words(person.name)].append(person)
            for name in _team_names(person.group):
                self.groups[name].append(person)

    def find(self, item: Graded) -> list[Person]:
        if item.anonymous and not self.trust_ids:
            raise _NoMatch("the download is anonymous. Download it again once names are shown")
        # The numbers in Brightspace's download are in none of its sheets.
        own_platform = item.platform == self.platform != "brightspace"
        if own_platform:
            found = self.ids.find(item.id)
        else:
            # One platform's numbers mean nothing on another; a folder's name may be any id.
            is_internal = item.platform in PLATFORMS and item.id.isdigit()
            keys = item.other_ids if is_internal else [item.id, *item.other_ids]
            found = [person for key in keys for person in self.other_ids.find(key)]
        found = list(dict.fromkeys(found))

        # In Moodle, a team's folder looks like a student's, and its id may be some student's too.
        by_team = own_platform and self.platform == "moodle"
        confirmed = any(_row_names(person, item) for person in found)
        if by_team and not confirmed and (team := self.groups.get(id_key(item.name))):
            if len(names := {person.group: None for person in team}) > 1:
                raise _NoMatch(f"Moodle gives one name to the teams {some(map(quoted, names))}")
            return team
        if len(found) > 1:
            raise _NoMatch(f"fits several rows: {some(map(str, found))}")
        if not found:
            return self._by_name(item)
        person = found[0]
        certain = own_platform and id_key(item.id) == person.id
        doubtful = not confirmed if by_team else not certain and _names_differ(item, person)
        if doubtful and not self.trust_ids:
            raise _NoMatch(f"the id fits {person}, but the name does not (see --trust-ids)")
        return found

    def _by_name(self, item: Graded) -> list[Person]:
        namesakes = self.names.get(_words(item.name or item.student), [])
        has_only_a_name = item.platform == self.platform == "brightspace" and not item.other_ids
        if len(namesakes) == 1 and has_only_a_name:
            self.by_name += 1
            return namesakes
        if has_only_a_name and not namesakes:
            raise _NoMatch("no row has this name, and Brightspace's download gives nothing else")
        if len(namesakes) == 1 and self.match_names:
            self.doubts.append(f"{item} was matched to {namesakes[0]} by name alone")
            return namesakes
        why = f"no row has the id {quoted(item.id)}"
        if namesakes:
            advice = " (see --match-names)" if len(namesakes) == 1 else ""
            why += f"; the name fits {some(map(str, namesakes))}{advice}"
        raise _NoMatch(why)


def _words(name: str) -> tuple[str, ...]:
    """A name without order, case, accents or punctuation."""
    return tuple(sorted(name_words(name)))


def _team_names(group: str) -> set[str]:
    """As the worksheet has it, and as Moodle rewrites it for the download."""
    escaped = html.escape(group).replace("&#x27;", "&#039;")
    names = (re.sub(r"""[&<>"`|':\\/]""", "", text.replace("_", " ")) for text in (escaped, group))
    return set(map(id_key, [group, *names])) - {""}


def _row_names(person: Person, item: Graded) -> bool:
    """Whether the row spells out the submission's name, under whatever heading."""
    name = set(_words(item.name))
    if not name or item.name == item.id or (person.name and set(_words(person.name)) <= name):
        return True
    # Under blind marking the name is "Participant", which the identifier's cell holds.
    cells = (re.sub(f"{re.escape(person.id)}$", "", cell) for cell in person.row.cells)
    return any(name <= set(_words(cell)) for cell in cells if cell.strip() != person.group)


def _names_differ(item: Graded, person: Person) -> bool:
    """Whether both have a name and they share no word. Canvas runs a name's words together."""
    if not person.name or item.name in ("", item.id):
        return False
    squashed = "".join(_words(item.name))
    return not any(word in squashed for word in _words(person.name))
