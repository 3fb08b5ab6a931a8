"""What `assignments/<name>/tasks.py` defines, under the name `assignment`."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from layerlab.authoring.points import are_valid
from layerlab.errors import LayerlabError, unknown
from layerlab.formats.limits import Limits
from layerlab.kinds.common.declaration import Declaration


@dataclass
class Assignment:
    tasks: list[Declaration]
    order: float = 100
    """Its place in the course."""
    packages: Sequence[str] = ()
    """What students may import besides NumPy, tqdm and the standard library."""
    limits: dict[str, Any] = field(default_factory=dict)
    """Fields of `layerlab.formats.limits.Limits` that differ from their defaults."""
    switches: Sequence[str] = ("USE_FAST_CONVOLVE",)
    """Environment variables or constants that swap a task for a library's version of it.

    Grading keeps them off, whatever the student sets. The default is the stock course's, on which
    copies of its assignments rely.
    """

    def check(self) -> None:
        """Refuse a declaration that could not be graded as its author meant."""
        if not isinstance(self.tasks, list | tuple) or not self.tasks:
            raise LayerlabError("An Assignment needs a list of at least one task.")
        for task in self.tasks:
            if not isinstance(task, Declaration):
                raise LayerlabError(f"{task!r} is no task. Declare it, as in LayerTask(...).")
        names = [task.name for task in self.tasks]
        for task in self.tasks:
            if names.count(task.name) > 1:
                raise LayerlabError(f"{task.name} is declared twice.")
            if not are_valid(task.points):
                raise LayerlabError(
                    f"{task.name}: points are a positive number, or a table of numbers by aspect "
                    f"with none below 0 and a positive sum, not {task.points!r}."
                )
            if task.cpu_seconds is not None and not are_valid(task.cpu_seconds):
                raise LayerlabError(f"{task.name}: cpu_seconds must be a positive number.")
            others = [name for name in names if name != task.name]
            for need in (need for need in task.needs if need not in others):
                raise LayerlabError(f"{task.name}, needs: {unknown('task', need, others)}")
        limits = [item.name for item in fields(Limits)]
        for key, value in self.limits.items():
            if key not in limits:
                raise unknown("limit", key, limits)
            if not are_valid(value):
                raise LayerlabError(f"The limit {key} must be a positive number, not {value!r}.")
