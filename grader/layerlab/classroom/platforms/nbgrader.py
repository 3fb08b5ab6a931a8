"""nbgrader: submitted/<student>/<assignment>/, with a timestamp.txt if it was collected.

A plain class folder can look much the same, so work that lies elsewhere in a student's folder is
graded all the same, unless it is plainly another assignment's.
"""

from collections import Counter

from layerlab.catalog import assignment_names
from layerlab.classroom.handins import Handin, identity
from layerlab.classroom.platforms.times import iso_time
from layerlab.classroom.stores import Entry, Store, read_text


def count_fitting(store: Store, entries: list[Entry], assignment: str, in_submitted: bool) -> int:
    """How many entries hold only assignments' folders, which outside submitted/ have a time."""
    listed = [store.children(entry) for entry in entries if entry.is_folder]
    fitting = [
        own
        for own in listed
        if own
        and all(child.is_folder for child in own)
        and (in_submitted or all(_was_collected(store, child) for child in own))
    ]
    wanted = {assignment, _other_name(fitting)}
    return len(fitting) if any(child.name in wanted for own in fitting for child in own) else 0


def read(
    store: Store, entries: list[Entry], assignment: str, in_a_course: bool
) -> tuple[list[Handin], list[Entry]]:
    listed = {entry: store.children(entry) for entry in entries if entry.is_folder}
    other_name = _other_name(list(listed.values()))
    known = assignment_names()

    def is_assignment(child: Entry) -> bool:
        is_named_so = in_a_course or child.name in known
        return child.is_folder and (is_named_so or _was_collected(store, child))

    handins = []
    for student, own in listed.items():
        folders = {child.name: child for child in own if child.is_folder}
        who = identity("nbgrader", student.name, student.name)
        if folder := folders.get(assignment) or folders.get(other_name):
            if _was_collected(store, folder) and (time := _time(store, folder)):
                who["submitted_at"] = time
            beside = [child for child in own if child != folder and not is_assignment(child)]
            parts = [(child, child.name) for child in beside]
            handins.append(Handin([who], [(folder, folder.name if beside else ""), *parts]))
        elif all(map(is_assignment, own)):
            problem = f"Nothing was handed in: {student.name} has no folder {assignment}."
            handins.append(Handin([who], [], problem=problem))
        else:
            handins.append(Handin([who], [(student, "")]))
    return handins, [entry for entry in entries if not entry.is_folder]


def _other_name(listed: list[list[Entry]]) -> str:
    """A course may call the assignment something else, such as "ps1"."""
    counts = Counter(child.name for own in listed for child in own if child.is_folder)
    common = [name for name, count in counts.items() if 2 * count > len(listed)]
    return common[0] if len(common) == 1 and common[0] not in assignment_names() else ""


def _timestamp(folder: Entry) -> Entry:
    return Entry(f"{folder.location}/timestamp.txt", False)


def _time(store: Store, folder: Entry) -> str | None:
    return iso_time(read_text(store, _timestamp(folder)))


def _was_collected(store: Store, folder: Entry) -> bool:
    return _timestamp(folder) in store.children(folder)
