"""Pairing the stored results with a roster: everyone on it gets a row, and groups share one."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from layerlab.classroom.gradebook.members import Member
from layerlab.classroom.gradebook.roster import Roster, comparable
from layerlab.classroom.gradebook.roster_sheets import Person
from layerlab.classroom.gradebook.values import id_key, name_words, some
from layerlab.classroom.names import folded, unused_name

# Their downloads name students by a number that is the platform's own.
_NUMBERING = ("canvas", "moodle", "brightspace")


@dataclass(slots=True, eq=False)
class Stored:
    """The little that is needed of a result to say whose it is."""

    student: str
    identity: dict[str, Any]
    score: float
    code: str
    """Equal for equal work. Empty if nothing in it could be graded."""
    is_pinned: bool = False

    def known(self, detail: str) -> str:
        return str(self.identity.get(detail) or "")


@dataclass
class _Party:
    """A group, or one person."""

    people: list[Person] = field(default_factory=list)
    results: list[Stored] = field(default_factory=list)


def enrol(results: list[Stored], roster: Roster, warnings: list[str]) -> list[Member]:
    if not roster.people:
        return [_as_stored(stored) for stored in results]
    matcher = _Matcher(roster, results)
    taken = {folded(stored.student) for stored in results}
    members = [_as_stored(stored) for stored in matcher.strangers]
    for party in matcher.parties.values():
        members += _of_party(party, matcher, taken)
    if matcher.by_name:
        warnings.append(f"Matched to the roster by name alone: {some(matcher.by_name)}.")
    if strangers := some(stored.student for stored in matcher.strangers):
        warnings.append(f"Not on the roster, but graded all the same: {strangers}.")
        for member in members:
            if not member.owner:
                member.review.append(
                    "No work was found, but some in the download belongs to nobody on the roster."
                )
    return sorted(members, key=lambda member: member.student)


def _as_stored(stored: Stored) -> Member:
    group = stored.identity.get("group")
    sharing = group if isinstance(group, list) else []
    return Member(stored.student, stored.identity, stored.student, sharing=sharing)


class _Matcher:
    def __init__(self, roster: Roster, results: list[Stored]) -> None:
        self.parties: dict[str | int, _Party] = defaultdict(_Party)
        self.own: dict[int, Stored] = {}
        """By the `id` of a person: the result that is stored under their name."""
        self.strangers: list[Stored] = []
        self.by_name: list[str] = []
        self._ids: dict[str, list[Person]] = defaultdict(list)
        self._groups: dict[str, list[str]] = defaultdict(list)
        for person in roster.people:
            self._party(person).people.append(person)
            for key in set(map(comparable, person.ids)):
                self._ids[key].append(person)
        for group in self.parties:
            if isinstance(group, str):
                self._groups[_squashed(group)].append(group)
        self._match_names([stored for stored in results if not self._match(stored)], roster)

    def _party(self, person: Person) -> _Party:
        return self.parties[_group_key(person) or id(person)]

    def _give(self, stored: Stored, person: Person) -> None:
        self._party(person).results.append(stored)
        self.own.setdefault(id(person), stored)

    def _match(self, stored: Stored) -> bool:
        name, platform = stored.known("name"), stored.known("platform")
        groups = self._groups.get(_squashed(name), [])
        for detail in ("email", "id", "sid"):
            key = stored.known(detail)
            people = self._ids.get(comparable(key), []) if key else []
            people = [p for p in people if id_key(key) in map(id_key, p.ids)] or people
            # One person's number on the platform may be another's student number.
            main = [p for p in people if p.platform in ("", platform)]
            people = [p for p in main if comparable(p.ids[0]) == comparable(key)] or people
            if len(people) != 1:
                continue
            person = people[0]
            # A team's number in Moodle, or a number from another system, may be anyone's.
            is_sure = platform not in _NUMBERING or detail != "id" or stored.is_pinned
            is_sure |= platform == person.platform == "canvas"
            is_of_group = platform == "canvas" and _group_key(person) in groups
            is_team = platform == "moodle" and bool(groups)
            if is_sure or is_of_group or (not is_team and _names_agree(name, person, platform)):
                self._give(stored, person)
                return True
        if len(groups) == 1:
            self.parties[groups[0]].results.append(stored)
        return len(groups) == 1

    def _match_names(self, results: list[Stored], roster: Roster) -> None:
        people: dict[str, list[Person]] = defaultdict(list)
        for person in roster.people if results else []:
            for spelling in _spellings(person.name):
                people[spelling].append(person)
        claims: dict[int, list[tuple[Stored, Person]]] = defaultdict(list)
        for stored in results:
            fits = people.get(_squashed(stored.known("name")), [])
            is_free = len(fits) == 1 and id(fits[0]) not in self.own
            # With numbers of the same platform on both sides, this is a namesake.
            if is_free and fits[0].platform != stored.known("platform"):
                claims[id(fits[0])].append((stored, fits[0]))
            else:
                self.strangers.append(stored)
        for pairs in claims.values():
            if len(pairs) == 1:
                self._give(*pairs[0])
                self.by_name.append(pairs[0][1].name)
            else:
                self.strangers += [stored for stored, _ in pairs]


def _of_party(party: _Party, matcher: _Matcher, taken: set[str]) -> list[Member]:
    times = {id(matcher.own.get(id(p))): p.submitted_at for p in party.people}
    latest = max((person.submitted_at for person in party.people), key=_moment)

    def time_of(stored: Stored) -> str:
        if stored.is_pinned:
            return stored.known("submitted_at")
        return stored.known("submitted_at") or times.get(id(stored), latest)

    chosen, review = _choose(party.results, {stored: time_of(stored) for stored in party.results})
    members = []
    for person in party.people:
        own = matcher.own.get(id(person))
        who = _identity(person, own)
        if chosen:
            time = time_of(chosen) or ("" if chosen.is_pinned else latest)
            timing = {"submitted_at": time or None, "late": chosen.identity.get("late")}
            who = {key: value for key, value in (who | timing).items() if value is not None}
        student = own.student if own else unused_name(person.ids[0], person.name, taken)
        member = Member(student, who, chosen.student if chosen else "", person.ids, list(review))
        if person.submitted_at and not chosen:
            member.review.append("The roster has a time of submission, but no work was found.")
        members.append(member)
    for member in members:
        group = member.identity.get("group")
        member.sharing = group if isinstance(group, list) else [one.student for one in members]
    return members


def _choose(results: list[Stored], times: dict[Stored, str]) -> tuple[Stored | None, list[str]]:
    """What counts of all that a party handed in, and why a person should look."""
    likely = [stored for stored in results if stored.is_pinned]
    likely = likely or [stored for stored in results if stored.code] or results
    if not likely:
        return None, []
    if len({stored.code for stored in likely}) == 1:
        # The same work again does not make it late.
        return min(likely, key=lambda s: (s.known("late"), not times[s], _moment(times[s]))), []
    if all(times[stored] for stored in likely):
        last = max(_moment(times[stored]) for stored in likely)
        likely = [stored for stored in likely if _moment(times[stored]) == last]
    best = max(likely, key=lambda stored: stored.score)
    if len(likely) == 1:
        return best, []
    return best, [
        f"Different work came from {some(stored.student for stored in likely)}, and it is unknown "
        f"which is the latest. That of {best.student} counts. To choose, pin one."
    ]


def _identity(person: Person, own: Stored | None) -> dict[str, Any]:
    who = dict(own.identity) if own else {"platform": person.platform or "roster"}
    who.setdefault("id", person.ids[0])
    others = [key for key in person.ids if key not in (who["id"], person.email)]
    details = {"name": person.name, "email": person.email, "group": person.group}
    if others and not who.get("sid"):
        details["sid"] = others[0]
    return who | {detail: value for detail, value in details.items() if value}


def _group_key(person: Person) -> str:
    return comparable(person.group.rstrip("."))


def _moment(text: str) -> datetime:
    moment = datetime.fromisoformat(text or "0002-01-01")
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _squashed(name: str) -> str:
    """What every platform leaves of a name. Moodle writes "Tom & Jerry" as "Tom amp; Jerry"."""
    return "".join(name_words(re.sub(r"(?:amp|lt|gt|quot|#039);", "", name)))


def _spellings(name: str) -> set[str]:
    """With the family name first or last."""
    words = name_words(name)
    return {"".join([*words[start:], *words[:start]]) for start in range(len(words))}


def _names_agree(name: str, person: Person, platform: str) -> bool:
    is_blind = platform == person.platform and len(name_words(name)) == 1
    if not name or not person.name or is_blind:
        return True
    return any(word in _squashed(name) for word in name_words(person.name))
