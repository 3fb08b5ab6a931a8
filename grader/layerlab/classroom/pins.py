"""Pinning a student's work, so that no later download replaces it."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from layerlab.classroom.folder import GradedFolder, LatestRun, Pin
from layerlab.classroom.gradebook.adjustments import Adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.gradebook.members import Directory, Member
from layerlab.classroom.gradebook.values import quoted
from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.locking import locked
from layerlab.classroom.moves import Moves
from layerlab.classroom.names import folded, unused_name
from layerlab.classroom.records import Record, Work
from layerlab.classroom.stores import Entry, FolderStore
from layerlab.errors import LayerlabError
from layerlab.text import listing


def pin_work(
    out_dir: Path, student: str, file: Path | None, by: str, why: str, previous: bool = False
) -> list[str]:
    """Pin `file`, or else the work that was graded last. Gives the lines to print."""
    folder, run = _open(out_dir)
    with locked(out_dir):
        members, lines = _members(folder, student), []
        if not members and file:
            name = unused_name(student, "pin", set(map(folded, folder.students())))
            members = [Member(name, identity(run.platform, student, student))]
            lines.append(f"Nobody here is called {quoted(student)}, so that is a new student.")
        if not members:
            raise _nobody(student)
        record = folder.record(members[0].owner) if members[0].owner else None
        work = folder.store_work(_read(file, run)) if file else _stored(record, student, previous)
        pins = folder.pins()
        for member in members:
            pins[member.student] = Pin(work, member.identity, by, why, date.today().isoformat())
        records = [folder.record(member.student) for member in members]
        is_graded = all(own and own.work == work for own in records)
        if not is_graded:
            folder.store_latest_run(replace(run, finished=False))
        folder.store_pins(pins)
        lines.append(f"Pinned the work of {listing(member.student for member in members)}.")
        if is_graded and run.finished:
            from layerlab.classroom.outputs import write_class_outputs

            write_class_outputs(out_dir)
            return lines
    return [*lines, "Run the same `layerlab grade` command as before to grade it."]


def unpin_work(out_dir: Path, student: str) -> list[str]:
    folder, run = _open(out_dir)
    with locked(out_dir):
        pins = folder.pins()
        named = [student] if student in pins else [m.student for m in _members(folder, student)]
        pinned = [name for name in named if name in pins]
        if not pinned:
            raise LayerlabError(f"No work is pinned for {quoted(student)}.")
        folder.store_latest_run(replace(run, finished=False))
        for name in pinned:
            if record := folder.record(name):
                Moves(folder).note_replaced(record.result)
            if folder.result_path(name).exists():
                folder.retire(name)
        folder.store_pins({name: pin for name, pin in pins.items() if name not in pinned})
    return [
        f"Removed the pin of {listing(pinned)}.",
        "Run the same `layerlab grade` command as before, to grade what the download holds.",
    ]


def _open(out_dir: Path) -> tuple[GradedFolder, LatestRun]:
    folder = GradedFolder(out_dir)
    if (run := folder.latest_run()) is None:
        raise LayerlabError(f"{out_dir} holds no graded work. Run `layerlab grade` into it first.")
    return folder, run


def _members(folder: GradedFolder, student: str) -> list[Member]:
    """The student, and those whom the platform lists on the same submission."""
    everyone = Gradebook(folder.path, Adjustments(), unfinished=True).members
    try:
        found = Directory(everyone).find(student)
    except ValueError as error:
        raise LayerlabError(f"{error}.") from None
    if len(found) == 1 and isinstance(group := found[0].identity.get("group"), list):
        return [member for member in everyone if member.student in group]
    return found


def _nobody(student: str) -> LayerlabError:
    return LayerlabError(
        f"No student matches {quoted(student)}. Use the first column of grades.csv."
    )


def _stored(record: Record | None, student: str, previous: bool) -> str:
    if record is None or not record.work:
        raise LayerlabError(f"No work of {quoted(student)} is stored. Give the file to pin.")
    if previous and not record.earlier:
        raise LayerlabError(f"No earlier work of {quoted(student)} is stored.")
    return list(record.earlier)[-1] if previous else record.work


def _read(file: Path, run: LatestRun) -> Work:
    path = file.resolve()
    if not path.exists():
        raise LayerlabError(f"{file} does not exist.")
    part = (Entry(path.name, path.is_dir()), "" if path.is_dir() else path.name)
    work = Handin([], [part]).read(FolderStore(path.parent), run.modules)
    if work.submission.problem:
        raise LayerlabError(f"{file} was not pinned. {work.submission.problem}")
    return work
