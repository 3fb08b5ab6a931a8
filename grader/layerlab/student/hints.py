"""Choosing the next hint from what fails now, and from what has been said before."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from layerlab.formats import hints as hints_file
from layerlab.formats.hints import Hints
from layerlab.formats.result import TaskResult


@dataclass
class Help:
    result: TaskResult
    aspect: str = ""
    """Whose hints these are. Empty if there are none."""
    hints: list[str] = field(default_factory=list)
    """All that have been given so far, the new one last."""
    total: int = 0

    @property
    def situation(self) -> str:
        """Where the student stands, in a sentence or two."""
        result = self.result
        if result.status == "passed":
            return f"{result.name} passes, so you need no hint."
        if result.status == "skipped":
            return f"{result.name} is slow, so it was not run for this hint."
        right = [aspect.name for aspect in result.aspects if aspect.passed]
        if result.status == "not_started" and not right:
            return f"{result.name} is not written yet. {result.message}".strip()
        place = f"{result.place}: " if result.place else ""
        return f"{place}{result.message}" if result.message else f"{result.name} does not pass yet."


def next_hint(
    hints: Hints, result: TaskResult, given: Mapping[str, int], advance: bool = True
) -> Help:
    """The hints for the first aspect that fails, one more than `given` counts for it.

    To remember it, set `given[help.aspect] = len(help.hints)`.
    """
    lists = hints.get(result.name)
    if not lists or result.status == "passed":
        return Help(result)
    failing = next((aspect.name for aspect in result.aspects if not aspect.passed), "")
    aspect = failing if failing in lists else next(iter(lists))
    count = given.get(aspect, 0)
    count = count + 1 if advance else max(count, 1)
    return Help(result, aspect, lists[aspect][:count], len(lists[aspect]))


def read_hints(template: Path, assignment: str) -> Hints:
    name = f"handouts/{assignment}/{hints_file.FILE}"
    if not (template / name).is_file():
        return {}
    return hints_file.parse_hints((template / name).read_text("utf-8-sig", "replace"), name)
