"""Whose work a run grades: the download's, less what is pinned, and what earlier runs stored."""

from dataclasses import dataclass, field
from typing import NamedTuple

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.handins import Handin, Identity
from layerlab.classroom.names import folded
from layerlab.classroom.records import Record
from layerlab.errors import LayerlabError


class Item(NamedTuple):
    """One piece of work, and the students whose result it decides."""

    people: dict[str, Identity]
    source: Handin | str
    """A hand-in, or the name of work that is stored."""
    is_pinned: bool = False
    is_absent: bool = False


@dataclass
class Plan:
    items: list[Item] = field(default_factory=list)
    """The slowest first, as far as is known, so that no core is left to finish one alone."""
    absent: list[str] = field(default_factory=list)
    """Students who have a result, but are neither in the download nor pinned."""
    outdated: list[str] = field(default_factory=list)
    """Results of work that this download files under another name."""


def make_plan(folder: GradedFolder, handins: list[Handin], assignment: str) -> Plan:
    plan, pins = Plan(), folder.pins()
    for student, pin in pins.items():
        plan.items.append(Item({student: pin.identity}, pin.work, is_pinned=True))
    for handin in handins:
        people = zip(handin.students, handin.identities, strict=True)
        if free := {student: who for student, who in people if student not in pins}:
            plan.items.append(Item(free, handin))
    present = {student for item in plan.items for student in item.people}
    persons = {_person(who) for handin in handins for who in handin.identities}
    platforms = {e.location: h.identities[0]["platform"] for h in handins for e in h.entries}
    slowness: dict[str, tuple[int, float]] = {}
    for student in folder.students():
        record = folder.record(student)
        if record and record.result.assignment != assignment:
            raise LayerlabError(
                f"{folder.path} holds results of {record.result.assignment}, not of {assignment}. "
                "Give each assignment its own --out folder."
            )
        if student in present:
            slowness[student] = _slowness(record)
        elif record and (
            _person(record.result.identity) in persons or _was_misread(record, platforms)
        ):
            plan.outdated.append(student)
        else:
            plan.absent.append(student)
            if record and record.work:
                people_of_it = {student: record.result.identity}
                plan.items.append(Item(people_of_it, record.work, is_absent=True))
    plan.items.sort(key=lambda item: slowness.get(next(iter(item.people)), (0, 0)), reverse=True)
    return plan


def _person(who: Identity) -> tuple[str, ...]:
    return tuple(folded(str(who.get(detail, ""))) for detail in ("platform", "id", "email"))


def _was_misread(record: Record, platforms: dict[str, str]) -> bool:
    """Whether an earlier run took its files for those of another layout."""
    own = record.result.identity.get("platform")
    return any(platforms.get(entry, own) != own for entry in record.entries)


def _slowness(record: Record | None) -> tuple[int, float]:
    tasks = record.result.tasks if record else []
    return sum(t.status == "timeout" for t in tasks), sum(t.cpu_seconds for t in tasks)
