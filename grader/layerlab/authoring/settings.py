"""`course.toml`: which assignments and tasks, and their points, limits, bars and data sets."""

import keyword
import math
import sys
from copy import copy
from dataclasses import dataclass, field, fields, replace
from typing import Any

from layerlab.authoring.assignment import Assignment
from layerlab.authoring.points import share_out, total_of
from layerlab.errors import unknown
from layerlab.formats.course_folders import CourseFolders
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Question
from layerlab.formats.toml_tables import Table
from layerlab.kinds.common.declaration import Declaration
from layerlab.kinds.training.datasets import embedded_names
from layerlab.kinds.training.declaration import Images, TrainingTask
from layerlab.kinds.training.image_files import ImageFiles
from layerlab.kinds.training.rules import RAMP

FORMAT = 2
COURSE_KEYS = ("format", "extends", "assignments", "limits", "data")
ASSIGNMENT_KEYS = ("tasks", "drop", "points", "limits", "questions")
# A student's module of one of these names would hide, or be hidden by, something it needs.
RESERVED = {
    *("interface", "solution", "layerlab", "tests", "conftest", "numpy", "torch", "tqdm", "pytest"),
    *COURSE_KEYS,
    *keyword.kwlist,
    *sys.stdlib_module_names,
}
MOST_POINTS = 1e6
# A worker holds a data set as a message, as arrays, and as the copy that the student is given.
COPIES_OF_DATA = 4


@dataclass
class Adapted:
    """An assignment as the settings leave it."""

    assignment: Assignment
    dropped: list[Declaration]
    remarks: dict[str, list[str]] = field(default_factory=dict)
    """What the handout must now say, by task, and under "" for the whole assignment."""


class Settings:
    """Each top-level key or table comes whole from the nearest course that has it."""

    def __init__(self, folders: CourseFolders, declared: list[str]) -> None:
        """Check all that can be checked without loading the `declared` assignments."""
        self._tables = folders.settings
        self._data: dict[str, ImageFiles] = {}
        self.listed: list[str] | None = None
        for root, top in reversed(list(zip(folders.roots, self._tables, strict=True))):
            if (top.number("format", 1, 1e6, whole=True) or FORMAT) > FORMAT:
                raise top.error("format", f"This layerlab reads up to format {FORMAT}: upgrade it.")
            top.allow([*COURSE_KEYS, *declared], "setting or assignment")
            listed = top.names("assignments", declared, "assignment")
            if listed == []:
                raise top.error(
                    "assignments", "Name at least one, or leave this out to have them all."
                )
            if listed is None and self.listed:
                own = [
                    name
                    for name in declared
                    if (root / "assignments" / name / "tasks.py").is_file()
                ]
                listed = list(dict.fromkeys([*self.listed, *own]))
            self.listed = listed
            data = top.table("data")
            self._data |= {name: ImageFiles(data, name, root) for name in data}
        self.chosen = self.listed or declared
        self.changed = [name for name in declared if self.holding(name).table(name).values]
        self._limits = _limits(self.holding("limits"))

    def holding(self, key: str) -> Table:
        """The settings file that decides `key`."""
        return next((table for table in self._tables if key in table), self._tables[0])

    def adapt(self, name: str, declared: Assignment) -> Adapted:
        table = self.holding(name).table(name)
        names = [task.name for task in declared.tasks]
        table.allow([*ASSIGNMENT_KEYS, *names], "setting or task")
        kept = _kept(table, names) if name in self.chosen else []
        remarks: dict[str, list[str]] = {task: [] for task in ["", *names]}
        every = [self._adapt_task(t, table.table(t.name), remarks[t.name]) for t in declared.tasks]
        tasks = [task for task in every if task.name in kept]
        for task in tasks:
            task.needs = [need for need in task.needs if need in kept]
        if (total := table.number("points", 0.01, MOST_POINTS)) and tasks:
            _rescale(tasks, total, table)
        changed = self._limits | _limits(table)
        if "cpu_seconds" in changed:
            remarks[""].append(f"An ordinary task may use {changed['cpu_seconds']:g} CPU seconds.")
        limits = declared.limits | _room_for_data(tasks, declared) | changed
        order = self.listed.index(name) + 1 if self.listed and kept else declared.order
        dropped = [task for task in declared.tasks if task.name not in kept]
        return Adapted(replace(declared, tasks=tasks, order=order, limits=limits), dropped, remarks)

    def questions(self, name: str, asked: list[str]) -> list[Question]:
        """Those of the `asked` questions that have points. They are numbered from 1."""
        table = self.holding(name).table(name).table("questions")
        table.allow([str(number) for number in range(1, len(asked) + 1)], "question")
        found = []
        for key in sorted(table, key=int):
            own = table.table(key)
            own.allow(["points", "rubric"])
            if (points := own.number("points", 0.01, MOST_POINTS)) is None:
                raise table.error(key, "Give the question its points, or leave it out.")
            rubric = (own.string("rubric") or "").strip()
            found.append(Question(int(key), asked[int(key) - 1], round(points, 4), rubric))
        return found

    def check_data_is_used(self, assignments: list[Assignment]) -> None:
        """A data set under a misspelt name would leave the embedded one in use, unnoticed."""
        every = [getattr(task, "data", None) for one in assignments for task in one.tasks]
        used = [*embedded_names(), *(data.name for data in every if isinstance(data, Images))]
        for name, files in self._data.items():
            if name not in used:
                raise files.error(f"No task uses it. {unknown('data set', name, sorted({*used}))}")

    @property
    def adds_data(self) -> bool:
        return not self._data.keys() <= set(embedded_names())

    def _adapt_task(self, declared: Declaration, table: Table, remarks: list[str]) -> Declaration:
        task = copy(declared)
        keys = ["points", "cpu_seconds"]
        if isinstance(task, TrainingTask):
            keys += ["bar", "data"] if isinstance(task.data, Images) else ["bar"]
        table.allow(keys)
        if isinstance(table.values.get("points"), dict):
            task.points = _points_by_aspect(task, table)
        elif total := table.number("points", 0.01, MOST_POINTS):
            _set_points(task, total)
        if seconds := table.number("cpu_seconds", 0.1, 1e6):
            task.cpu_seconds = seconds
            remarks.append(f"The limit is {seconds:g} CPU seconds.")
        if isinstance(task, TrainingTask):
            if bar := table.number("bar", RAMP, 1):
                task.bar = bar
                remarks.append(
                    f"Full marks need {100 * bar:g}%, and the credit falls to nothing at "
                    f"{round(100 * (bar - RAMP), 6):g}%."
                )
            if isinstance(task.data, Images):
                task.data = self._adapt_data(task.data, table, remarks)
        return task

    def _adapt_data(self, declared: Images, table: Table, remarks: list[str]) -> Images:
        name = table.values["data"] if table.string("data") is not None else declared.name
        known = sorted({*embedded_names(), *self._data})
        if "data" in table and name not in known:
            raise table.error("data", unknown("data set", name, known))
        data = replace(declared, name=name, files=self._data.get(name))
        if data.files or name != declared.name:
            data.written_for = declared.name
            remarks.append(f"The images are those of `layerlab.load_data({name!r})`.")
        if data.files:
            remarks.append("Grading trains on the same images, and tests on others.")
        return data


def _limits(owner: Table) -> dict[str, Any]:
    table = owner.table("limits")
    table.allow(item.name for item in fields(Limits))
    least = {"cpu_seconds": 0.1, "memory_mb": 64}
    return {key: table.number(key, least.get(key, 1), 1e6, key != "cpu_seconds") for key in table}


def _kept(table: Table, names: list[str]) -> list[str]:
    only, drop = table.names("tasks", names, "task"), table.names("drop", names, "task")
    if only is not None and drop is not None:
        raise table.error("drop", "Give either tasks or drop, not both.")
    kept = [name for name in names if name not in (drop or [])] if only is None else only
    if not kept:
        problem = "No task is left. Leave the assignment out of `assignments` instead."
        raise table.error("drop" if only is None else "tasks", problem)
    return kept


def _points_by_aspect(task: Declaration, owner: Table) -> dict[str, float]:
    """The aspects that the settings name get those points, and the others keep theirs."""
    table = owner.table("points")
    declared = task.points if isinstance(task.points, dict) else task.freeze(0).points
    table.allow(declared, "aspect")
    points = declared | {aspect: round(table.number(aspect, 0, MOST_POINTS), 4) for aspect in table}
    if not any(points.values()):
        raise owner.error("points", "They add up to 0. Drop the task instead.")
    return points


def _set_points(task: Declaration, total: float) -> None:
    task.points = share_out(total, task.points) if isinstance(task.points, dict) else total


def _rescale(tasks: list[Declaration], total: float, table: Table) -> None:
    """Tasks with points of their own keep them, and the others share what is left."""
    free = [task for task in tasks if "points" not in table.table(task.name)]
    taken = round(sum(total_of(task.points) for task in tasks if task not in free), 4)
    left = round(total - taken, 4)
    if left < 0.01 * len(free) or (left and not free):
        others = f", and {len(free)} task(s) need a share of the rest" if free else ""
        raise table.error("points", f"Tasks are given {taken:g} of these {total:g} points{others}.")
    shares = share_out(left, {task.name: total_of(task.points) for task in free}) if free else {}
    for task in free:
        _set_points(task, shares[task.name])


def _room_for_data(tasks: list[Declaration], declared: Assignment) -> dict[str, int]:
    """A larger data set must not come out of the student's memory."""
    every = [getattr(task, "data", None) for task in tasks]
    sizes = [data.megabytes() for data in every if isinstance(data, Images) and data.files]
    usual = Limits(**declared.limits).memory_mb
    return {"memory_mb": usual + math.ceil(COPIES_OF_DATA * max(sizes))} if sizes else {}
