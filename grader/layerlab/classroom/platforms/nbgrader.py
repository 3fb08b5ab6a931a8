"""nbgrader: submitted/<student>/<assignment>/, with a timestamp.txt if it was collected."""

from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.platforms.times import iso_time
from layerlab.classroom.stores import Entry, Store, read_text

_SAMPLE = 5


def read(
    store: Store, entries: list[Entry], assignment: str, in_submitted: bool
) -> tuple[list[Handin], list[Entry]]:
    students = [entry for entry in entries if entry.is_folder]
    if not in_submitted and not any(_was_collected(store, s) for s in students[:_SAMPLE]):
        return [], entries
    folders = {
        student: {child.name: child for child in store.children(student) if child.is_folder}
        for student in students
    }
    names = {name for own in folders.values() for name in own}
    if assignment not in names and len(names) != 1:
        return [], entries
    # A course may call the assignment something else, such as "ps1".
    wanted = assignment if assignment in names else names.pop()
    handins = []
    for student, own in folders.items():
        if folder := own.get(wanted):
            time = iso_time(read_text(store, _timestamp(folder)))
            who = identity("nbgrader", student.name, student.name, submitted_at=time)
            handins.append(Handin([who], [(folder, "")]))
        else:
            who = identity("nbgrader", student.name, student.name)
            problem = f"Nothing was handed in: {student.name} has no folder {wanted}."
            handins.append(Handin([who], [], problem=problem))
    return handins, [entry for entry in entries if not entry.is_folder]


def _timestamp(folder: Entry) -> Entry:
    return Entry(f"{folder.location}/timestamp.txt", False)


def _was_collected(store: Store, student: Entry) -> bool:
    children = store.children(student)
    return bool(children) and all(_timestamp(c) in store.children(c) for c in children)
