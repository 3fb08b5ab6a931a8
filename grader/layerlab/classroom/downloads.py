"""Recognises a download's layout and lists who handed in what.

A student chooses names inside their own entry, so a layout is believed only if most entries fit it.
"""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.names import folded, unused_name
from layerlab.classroom.platforms import (
    blackboard,
    brightspace,
    canvas,
    gradescope,
    moodle,
    nbgrader,
)
from layerlab.classroom.stores import ROOT, Entry, FolderStore, Store
from layerlab.errors import LayerlabError, unknown
from layerlab.grading.intake.candidates import module_name

PLAIN = "folder"
_EXTENSION = re.compile(r"(?i)(?<=.)(?:\.tar|\.py|\.ipynb)?\.[a-z0-9]{1,5}$")
_MOST_WRAPPERS = 3
_COURSE_SIGNS = {"nbgrader_config.py", "gradebook.db", "source", "release"}


@dataclass
class _Level:
    """A folder of the download that may be the one with the students' entries."""

    store: Store
    entries: list[Entry]
    name: str
    assignment: str
    in_a_course: bool = False


# Each gives the hand-ins and the entries that it did not recognise. Ties go to the first.
_READERS: dict[str, Callable[[_Level], tuple[list[Handin], list[Entry]]]] = {
    "gradescope": lambda level: gradescope.read(level.store, level.entries),
    "moodle": lambda level: moodle.read(level.entries),
    "blackboard": lambda level: blackboard.read(level.store, level.entries),
    "brightspace": lambda level: brightspace.read(level.store, level.entries),
    "canvas": lambda level: canvas.read(level.entries),
}
LAYOUTS = (*_READERS, "nbgrader", PLAIN)


def list_handins(
    store: Store,
    path: Path,
    modules: dict[str, list[str]],
    out: Path | None = None,
    layout: str | None = None,
) -> list[Handin]:
    """Every entry of the download at `path` ends up in a hand-in. The folder `out` is skipped."""
    if layout is not None and layout not in LAYOUTS:
        raise unknown("layout", layout, LAYOUTS)
    root = path.resolve()
    entries = store.children(ROOT)
    if out is not None and out.resolve().is_relative_to(root):
        skipped = out.resolve().relative_to(root).parts[:1]
        if not skipped:
            raise LayerlabError("--out must not be the folder of submissions itself.")
        entries = [entry for entry in entries if entry.name != skipped[0]]
    if not entries:
        raise LayerlabError(f"{path} holds no submissions.")
    handins = []
    if layout != PLAIN:
        handins = _of_a_platform(_Level(store, entries, root.name, next(iter(modules))), layout)
    if not handins and layout not in (None, PLAIN):
        raise LayerlabError(f"Nothing in {path} is laid out as {layout} does it.")
    if not handins and layout is None and _is_workspace(entries):
        raise LayerlabError(
            f"{path} is one student's workspace. Grade it with `layerlab check`. "
            "If it is a class, add --layout folder."
        )
    handins = handins or [_of_entry(entry) for entry in _unwrapped(store, entries, modules)]
    store.confirm([])
    _name_students(handins)
    return handins


def _of_a_platform(top: _Level, layout: str | None) -> list[Handin]:
    levels = [top]
    while len(levels) <= _MOST_WRAPPERS and (inner := _inner_level(levels[-1])):
        levels.append(inner)
    for level in levels:
        handins, others = _best_reading(level, layout)
        if handins:
            return handins + [_unrecognised(entry, handins[0]) for entry in others]
    if layout == "nbgrader":
        submitted = next((level for level in levels if level.name == "submitted"), top)
        handins, others = _of_nbgrader(submitted)
        return handins and handins + [_unrecognised(entry, handins[0]) for entry in others]
    return []


def _inner_level(level: _Level) -> _Level | None:
    is_course = any(entry.name in _COURSE_SIGNS for entry in level.entries)
    for entry in level.entries:
        if entry.is_folder and (
            len(level.entries) == 1 or (is_course and entry.name == "submitted")
        ):
            inner = level.store.children(entry)
            return _Level(level.store, inner, entry.name, level.assignment, is_course)
    return None


def _best_reading(level: _Level, layout: str | None) -> tuple[list[Handin], list[Entry]]:
    readings = [
        read(level)
        for name, read in _READERS.items()
        if name == layout or (layout is None and (name != "gradescope" or _is_gradescope(level)))
    ]
    handins, others = min(readings, key=lambda reading: len(reading[1]), default=([], []))
    if handins and (layout or 2 * len(others) < len(level.entries)):
        return handins, others
    if layout in (None, "nbgrader") and _is_nbgrader(level):
        return _of_nbgrader(level)
    return [], []


def _is_gradescope(level: _Level) -> bool:
    return 2 * gradescope.count_fitting(level.entries) > len(level.entries)


def _is_nbgrader(level: _Level) -> bool:
    if level.in_a_course and level.name == "submitted":
        return True
    in_submitted = level.name == "submitted"
    count = nbgrader.count_fitting(level.store, level.entries, level.assignment, in_submitted)
    return 2 * count > len(level.entries)


def _of_nbgrader(level: _Level) -> tuple[list[Handin], list[Entry]]:
    return nbgrader.read(level.store, level.entries, level.assignment, level.in_a_course)


def _unrecognised(entry: Entry, example: Handin) -> Handin:
    platform = example.identities[0]["platform"]
    handin = _of_entry(entry)
    handin.review = (f"It is unknown whose {entry.name} is: the rest is from {platform}.",)
    return handin


def _is_workspace(entries: list[Entry]) -> bool:
    return {"interface.py", "solution"} <= {entry.name for entry in entries}


def _unwrapped(store: Store, entries: list[Entry], modules: dict[str, list[str]]) -> list[Entry]:
    """Zipping a folder wraps its entries in that folder, which may also be one student's."""
    while not isinstance(store, FolderStore) and len(entries) == 1 and entries[0].is_folder:
        inner = store.children(entries[0])
        others = [e for e in inner if module_name(e.name) not in ("solution", *modules)]
        if not inner or _is_workspace(inner):
            break
        holds_work = (_of_entry(entry).read(store, modules).submission.modules for entry in others)
        if len(others) < len(inner) and not any(holds_work):
            break
        entries = inner
    return entries


def _of_entry(entry: Entry) -> Handin:
    stem = entry.name if entry.is_folder else _EXTENSION.sub("", entry.name)
    return Handin([identity(PLAIN, stem, stem)], [(entry, "" if entry.is_folder else entry.name)])


def _name_students(handins: list[Handin]) -> None:
    """Give each person a file name that is theirs alone, also where case is ignored."""
    uses = Counter(folded(person["id"]) for handin in handins for person in handin.identities)
    taken: set[str] = set()
    for handin in handins:
        for person in handin.identities:
            if uses[folded(person["id"])] > 1:
                handin.review += (f"More than one submission has the id {person['id']}.",)
            source = person.get("email") or (handin.parts[0][0].name if handin.parts else "")
            handin.students.append(unused_name(person["id"], source, taken))
        if len(handin.students) > 1:
            for person in handin.identities:
                person["group"] = list(handin.students)
