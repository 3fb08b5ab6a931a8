"""Who is in the class: a platform's sheet or a plain table, or several of them joined."""

from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook.roster_sheets import Person, read_people
from layerlab.classroom.gradebook.values import (
    id_key,
    id_number,
    name_words,
)

MEMORY = "roster.json"


@dataclass
class Roster:
    sources: list[str] = field(default_factory=list)
    people: list[Person] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_roster(paths: list[Path]) -> Roster:
    """Rows of different files are one person if they share an id, or else a name that is unique."""
    roster = Roster([str(path.absolute()) for path in paths])
    for path in paths:
        people = read_people(path, roster.warnings)
        known = {comparable(key): person for person in roster.people for key in person.ids}
        named, own_names = _by_unique_name(roster.people), _by_unique_name(people)
        for person in people:
            fits = [known.get(comparable(key)) for key in person.ids]
            namesake = named.get(_name_key(person)) if _name_key(person) in own_names else None
            # Within one kind of sheet, another id means another person.
            if namesake and namesake.platform != person.platform:
                fits.append(namesake)
            if same := next((one for one in fits if one and _may_be_one(one, person)), None):
                _join(same, person)
            else:
                roster.people.append(person)
    return roster


def comparable(raw_id: str) -> str:
    """An id without what a spreadsheet may have changed in it, such as leading zeros."""
    key = id_key(raw_id)
    return id_number(key) or key


def remember_roster(folder: GradedFolder, roster: Roster) -> None:
    """Note where the files are, with a copy for the day that they have moved."""
    if roster.sources:
        people = [asdict(person) for person in roster.people]
        folder.write(MEMORY, {"sources": roster.sources, "people": people})


def recall_roster(folder: GradedFolder) -> Roster:
    def build(data: dict[str, Any]) -> Roster:
        return Roster(data["sources"], [Person(**person) for person in data["people"]])

    stored = folder.read(MEMORY, build, "Give --roster again to renew it.") or Roster()
    paths = list(map(Path, stored.sources))
    if gone := [path for path in paths if not path.is_file()]:
        stored.warnings.append(
            f"{gone[0]} is gone, so the copy in {folder.path / MEMORY} was used."
        )
        return stored
    return read_roster(paths)


def _name_key(person: Person) -> frozenset[str]:
    return frozenset(name_words(person.name))


def _by_unique_name(people: list[Person]) -> dict[frozenset[str], Person]:
    uses = Counter(map(_name_key, people))
    return {key: person for person in people if (key := _name_key(person)) and uses[key] == 1}


def _may_be_one(first: Person, second: Person) -> bool:
    """One platform's numbers mean nothing on another, and may coincide."""
    if first.email and id_key(first.email) == id_key(second.email):
        return True
    names = _name_key(first), _name_key(second)
    return not all(names) or bool(names[0] & names[1])


def _join(person: Person, more: Person) -> None:
    if more.platform and not person.platform:
        person.platform, person.ids = more.platform, [more.ids[0], *person.ids]
    person.ids = list(dict.fromkeys([*person.ids, *more.ids]))
    person.name, person.email = person.name or more.name, person.email or more.email
    person.group = more.group or person.group
    person.submitted_at = more.submitted_at or person.submitted_at
