"""Recognises a download's layout and lists who handed in what."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.platforms import blackboard, canvas, gradescope, moodle, nbgrader
from layerlab.classroom.stores import ROOT, Entry, FolderStore, Store
from layerlab.errors import LayerlabError
from layerlab.grading.intake.candidates import module_name
from layerlab.text import printable

_EXTENSION = re.compile(r"(?i)(?<=.)(?:\.tar|\.py|\.ipynb)?\.[a-z0-9]{1,5}$")
_UNSAFE = re.compile(r'[<>:"/\\|?*\s]|^\.|\.$')
_DEVICE = re.compile(r"(?i)(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)")
_LONGEST_NAME = 100
_MOST_WRAPPERS = 3


def list_handins(
    store: Store, path: Path, modules: dict[str, list[str]], out: Path | None = None
) -> list[Handin]:
    """Every entry of the download at `path` ends up in a hand-in. The folder `out` is skipped."""
    root = path.resolve()
    entries = store.children(ROOT)
    if out is not None and out.resolve().is_relative_to(root):
        skipped = out.resolve().relative_to(root).parts[:1]
        if not skipped:
            raise LayerlabError("--out must not be the folder of submissions itself.")
        entries = [entry for entry in entries if entry.name != skipped[0]]
    handins = _of_a_platform(store, entries, path.resolve().name, next(iter(modules)))
    if not handins:
        handins = _of_a_plain_folder(store, entries, path, modules)
    if not handins:
        raise LayerlabError(f"{path} holds no submissions.")
    _name_students(handins)
    return handins


def _of_a_platform(store: Store, entries: list[Entry], name: str, assignment: str) -> list[Handin]:
    for _ in range(_MOST_WRAPPERS + 1):
        for handins, others in _readings(store, entries, name, assignment):
            if handins:
                return handins + [_unrecognised(entry, handins[0]) for entry in others]
        names = {entry.name for entry in entries}
        is_course = names & {"nbgrader_config.py", "gradebook.db", "source", "release"}
        folders = [
            entry
            for entry in entries
            if entry.is_folder and (len(entries) == 1 or (is_course and entry.name == "submitted"))
        ]
        if not folders:
            break
        entries, name = store.children(folders[0]), folders[0].name
    return []


def _readings(
    store: Store, entries: list[Entry], name: str, assignment: str
) -> Iterator[tuple[list[Handin], list[Entry]]]:
    yield gradescope.read(store, entries)
    # A student may name a file as another platform would, so the best fit wins.
    by_name = [moodle.read(entries), blackboard.read(store, entries), canvas.read(entries)]
    handins, others = min(by_name, key=lambda reading: len(reading[1]))
    if 2 * len(others) <= len(entries):
        yield handins, others
    yield nbgrader.read(store, entries, assignment, in_submitted=name == "submitted")


def _unrecognised(entry: Entry, example: Handin) -> Handin:
    platform = example.identities[0]["platform"]
    handin = _of_entry(entry)
    handin.review = (f"It is unknown whose {entry.name} is: the rest is from {platform}.",)
    return handin


def _of_a_plain_folder(
    store: Store, entries: list[Entry], path: Path, modules: dict[str, list[str]]
) -> list[Handin]:
    if {"interface.py", "solution"} <= {entry.name for entry in entries}:
        raise LayerlabError(f"{path} is one student's workspace. Grade it with `layerlab check`.")
    # Zipping a folder wraps its entries in that folder.
    while not isinstance(store, FolderStore) and len(entries) == 1 and entries[0].is_folder:
        inner = store.children(entries[0])
        if not inner or any(module_name(e.name) in ("solution", *modules) for e in inner):
            break
        entries = inner
    return [_of_entry(entry) for entry in entries]


def _of_entry(entry: Entry) -> Handin:
    stem = entry.name if entry.is_folder else _EXTENSION.sub("", entry.name)
    return Handin(
        [identity("folder", stem, stem)], [(entry, "" if entry.is_folder else entry.name)]
    )


def _name_students(handins: list[Handin]) -> None:
    """Give each person a file name that is theirs alone, also where case is ignored."""
    uses = Counter(_folded(person["id"]) for handin in handins for person in handin.identities)
    taken: set[str] = set()
    for handin in handins:
        for person in handin.identities:
            if uses[_folded(person["id"])] > 1:
                handin.review += (f"More than one submission has the id {person['id']}.",)
            name = _file_name(person["id"])
            source = person.get("email") or (handin.parts[0][0].name if handin.parts else "")
            while _folded(name) in taken:
                name = f"{_file_name(person['id'])}-{_tag(name + source)}"
            taken.add(_folded(name))
            handin.students.append(name)
        if len(handin.students) > 1:
            for person in handin.identities:
                person["group"] = list(handin.students)


def _file_name(raw_id: str) -> str:
    """The id itself if it can be. Otherwise a tag keeps it apart from similar ids."""
    name = _UNSAFE.sub(lambda match: " " if match[0] == " " else "_", printable(raw_id)).strip()
    name = name.encode()[:_LONGEST_NAME].decode(errors="ignore")
    if _DEVICE.match(name):
        name = f"_{name}"
    return name if name and name == raw_id else f"{name}-{_tag(raw_id)}"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def _tag(text: str) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:6]
