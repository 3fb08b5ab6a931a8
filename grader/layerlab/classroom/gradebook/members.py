"""Everyone who gets a grade, and finding them by what a person wrote in a table."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from layerlab.classroom.gradebook.values import id_key, id_number, quoted, some


@dataclass(slots=True, eq=False)
class Member:
    student: str
    """The name of their row and of their pages."""
    identity: dict[str, Any]
    owner: str = ""
    """Whose stored result they get: their own, or their group's. Empty if they have none."""
    other_ids: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)
    sharing: list[str] = field(default_factory=list)

    @property
    def team(self) -> list[str]:
        """Everyone who shares this work, themselves included."""
        return self.sharing or [self.student]

    def known(self, detail: str) -> str:
        value = self.identity.get(detail)
        return "" if value is None else str(value)


class Directory:
    def __init__(self, members: Iterable[Member]) -> None:
        self._members = members
        self._by_label: dict[tuple[str, str], list[Member]] = defaultdict(list)

    def find(self, cell: str) -> list[Member]:
        """Nobody, one student or a group. Raises ValueError where it could mean several."""
        if not self._by_label:
            for member in self._members:
                for label in _known_as(member):
                    self._by_label[label].append(member)
        for label in _asked_for(cell):
            found = self._by_label.get(label, [])
            if len(found) > 1 and label[0] != "group":
                names = some(member.student for member in found)
                raise ValueError(f"{quoted(cell)} fits {names}. Write one of those instead")
            if found:
                return found
        return []


def _asked_for(cell: str) -> list[tuple[str, str]]:
    """What the cell may be, in order. The first that fits anyone decides."""
    key = id_key(cell)
    # 123 may be all that a spreadsheet left of 0123, so a number must fit one student only.
    number = None if key.startswith("0") and key.isdigit() else id_number(key)
    if number is not None:
        return [("student number", number), ("number", number), ("group", key)]
    return [(kind, key) for kind in ("student", "id", "name", "group")]


def _known_as(member: Member) -> set[tuple[str, str]]:
    student = id_key(member.student)
    ids = [id_key(text) for text in [*map(member.known, ("id", "email", "sid")), *member.other_ids]]
    labels = {("student", student), *(("id", key) for key in ids)}
    labels |= {("number", key.lstrip("0") or "0") for key in ids if key.isdigit()}
    if student.isdigit():
        labels.add(("student number", student.lstrip("0") or "0"))
    labels |= {(kind, id_key(member.known(kind))) for kind in ("name", "group")}
    return {label for label in labels if label[1]}
