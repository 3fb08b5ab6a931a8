"""What is known of a statement beforehand: who wrote it, and whether its task passes."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from layerlab.catalog import TEMPLATE, bundled_template, find_template
from layerlab.formats.pack import Pack, Task
from layerlab.formats.result import Result, TaskResult
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.locating.program import Program, Step

Trust = dict[Step, float]
"""What it costs to doubt a statement."""

PASSING_TASK, UNGRADED_TASK, HANDED_OUT = 4.0, 2.0, 3.0


def trust(program: Program, pack: Pack, task: Task, graded: TaskResult, result: Result) -> Trust:
    costs = {name: UNGRADED_TASK for names in pack.modules.values() for name in names}
    costs |= dict.fromkeys(task.needs, 0.0 if graded.mistake == "prerequisite" else PASSING_TASK)
    for other in result.tasks:
        if other.status != "skipped":
            costs[other.name] = 0.0 if other.failed else PASSING_TASK
    costs = _with_helpers(program, costs | {task.name: 0.0})
    handed_out = _handed_out(tuple(pack.modules), _template())
    return {
        step: max(
            costs.get(step.unit.definition, 0.0),
            HANDED_OUT if _identity(program, step) in handed_out else 0.0,
        )
        for step in program.steps
    }


def _with_helpers(program: Program, costs: dict[str, float]) -> dict[str, float]:
    """A helper is trusted as far as the least trusted task that leads to it."""
    words: dict[str, set[str]] = {unit.definition: set() for unit in program.units}
    for unit in program.units:
        words[unit.definition] |= set(re.findall(r"\w+", program.source(unit.node)))
    found = dict(costs)
    for start in sorted(words.keys() & costs.keys(), key=lambda name: (costs[name], name)):
        queue = [start]
        for name in queue:
            helpers = sorted(words[name] & words.keys() - found.keys())
            found |= dict.fromkeys(helpers, costs[start])
            queue += helpers
    return found


def _template() -> Path:
    """Never a workspace, whose files are the student's own by now."""
    near = find_template()
    return near if near.name == TEMPLATE else bundled_template()


@cache
def _handed_out(modules: tuple[str, ...], template: Path) -> set[tuple[str, ...]]:
    """The statements of the stubs, if those are at hand."""
    files = {}
    for name in modules:
        with suppress(OSError, ValueError):
            files[name] = SourceFile(
                name, (template / "solution" / f"{name}.py").read_text("utf-8")
            )
    stubs = Program(Submission(files), roots=None)
    return {_identity(stubs, step) for step in stubs.steps}


def _identity(program: Program, step: Step) -> tuple[str, ...]:
    """A compound statement is known by its first line, and a `def` by its defaults."""
    parts = [node for node, parent in step.parts if parent is step.node]
    words = "".join("".join(map(program.source, parts)).split())
    return step.unit.owner, step.unit.name, type(step.node).__name__, words
