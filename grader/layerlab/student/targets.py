"""What a student means by the names after a command: an assignment, tasks, or a file."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from layerlab.catalog import assignment_names, public_pack, public_packs
from layerlab.errors import LayerlabError, nearest, unknown
from layerlab.formats.pack import Pack, Task
from layerlab.text import listing

_WORK_FILES = (".py", ".ipynb", ".zip")


@dataclass
class Target:
    pack: Pack
    tasks: list[str] = field(default_factory=list)
    """Empty for all of them."""
    was_named: bool = True
    """False if it is only a part of the whole course."""

    def to_draw(self) -> list[str]:
        """A slow task is drawn when it is named, or when there is no other."""
        quick = [task.name for task in self.pack.tasks if not task.slow]
        return self.tasks or quick or [task.name for task in self.pack.tasks]


def named_file(names: Sequence[str]) -> Path | None:
    """The file that the names start with, as in `layerlab check solution/mlp.py Dense`."""
    return Path(names[0]) if names and names[0].lower().endswith(_WORK_FILES) else None


def find_targets(names: Sequence[str], template: Path) -> list[Target]:
    """`mlp`, `mlp Dense`, `Dense ReLU` or `solution/mlp.py`. No names mean the whole course."""
    assignments, file = assignment_names(template), named_file(names)
    first = file.stem.lower() if file else "".join(names[:1]).rstrip("/\\")
    if first in assignments:
        pack = public_pack(first, template)
        return [Target(pack, [pack.task(name).name for name in names[1:]])]
    packs = public_packs(template)
    tasks = names[1:] if file else names
    if not tasks:
        return [Target(pack, was_named=False) for pack in packs]
    targets: dict[str, Target] = {}
    for name in tasks:
        pack = _owner(name, packs)
        targets.setdefault(pack.assignment, Target(pack)).tasks.append(name)
    return list(targets.values())


def one_assignment(names: Sequence[str], template: Path) -> Target:
    target, *others = find_targets(names, template)
    if others:
        raise LayerlabError("Name one assignment, or tasks of one assignment.")
    return target


def one_target(names: Sequence[str], template: Path) -> tuple[Pack, Task | None]:
    """One assignment, and the task of it if one was named."""
    target = one_assignment(names, template)
    if len(target.tasks) > 1:
        raise LayerlabError("Name one task at a time.")
    return target.pack, target.pack.task(target.tasks[0]) if target.tasks else None


def _owner(name: str, packs: list[Pack]) -> Pack:
    by_assignment = {p.assignment: [task.name for task in (*p.tasks, *p.stages)] for p in packs}
    owners = [pack for pack in packs if name in by_assignment[pack.assignment]]
    if len(owners) > 1:
        choices = listing((f"`{pack.assignment} {name}`" for pack in owners), "or")
        raise LayerlabError(f"Several assignments have a task {name}. Say {choices}.")
    if owners:
        return owners[0]
    if name in by_assignment:
        raise LayerlabError(f"{name} is an assignment: name it first, and only one.")
    known = [*by_assignment, *(task for tasks in by_assignment.values() for task in tasks)]
    raise unknown("assignment or task", name, known if nearest(name, known) else by_assignment)
