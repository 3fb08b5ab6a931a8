"""Where the ungraded steps stand among an assignment's tasks."""

from pathlib import Path

from layerlab.formats.handouts import tasks_of_stages
from layerlab.formats.pack import Pack, Task


def steps_of(pack: Pack, template: Path) -> list[tuple[Task, str | None]]:
    """The tasks, each after its stages, and for a stage the task that it leads to."""
    path = template / "handouts" / pack.assignment / "README.md"
    handout = path.read_text("utf-8", "replace") if pack.stages and path.is_file() else ""
    names = [task.name for task in pack.tasks]
    owners = tasks_of_stages(handout, [stage.name for stage in pack.stages], names)
    steps: list[tuple[Task, str | None]] = []
    for task in pack.tasks:
        steps += [
            (stage, task.name) for stage in pack.stages if owners.get(stage.name) == task.name
        ]
        steps.append((task, None))
    return steps
