"""Measuring the localiser on the sets of faults in `assignments/NAME/faults/`.

A set is a right solution, `SET.py`, and `SET.toml`, whose faults are edits to its lines.
"""

import statistics
import tomllib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from time import process_time
from typing import Any

from layerlab.authoring.course import Course
from layerlab.errors import LayerlabError
from layerlab.formats.course_folders import read_text
from layerlab.formats.pack import Pack
from layerlab.formats.result import TaskResult
from layerlab.grading import Grader
from layerlab.grading.runners.confined import ConfinedRunner, ConfinedSession

ENDLESS_SECONDS = 3
FORMAT = 1
QUICK_SAMPLE = 2
"""How many faults of an assignment `--quick` takes, from all of its sets together."""


@dataclass(frozen=True)
class Fault:
    name: str
    """As "mlp/practice 3": the assignment, the set and its place in the set."""
    task: str
    note: str
    source: str
    lines: frozenset[int]


@dataclass
class Located:
    fault: Fault
    result: TaskResult
    hits: list[bool]
    """For each suspect, whether it is a faulty line."""
    cpu_seconds: float
    """Of the search, in this process and in the worker."""

    def describe(self) -> str:
        """The feedback beside the truth, so that a person can judge each sentence."""
        lines = self.fault.source.split("\n")
        faulty = [f"  line {n}: {lines[n - 1].strip()}" for n in sorted(self.fault.lines)]
        head = f"## {self.fault.name}, {self.fault.task}: {self.fault.note}"
        return "\n".join([head, *faulty, "", self.result.feedback(), ""])


@dataclass
class Measurement:
    """Of one set, in one assignment or in several."""

    caught: list[Located] = field(default_factory=list)
    passing: list[Fault] = field(default_factory=list)
    """Faults that lost no points, so that there was nothing to locate."""

    def __add__(self, other: "Measurement") -> "Measurement":
        return Measurement(self.caught + other.caught, self.passing + other.passing)

    def shares(self) -> dict[str, float]:
        hits = [located.hits for located in self.caught]
        counts = {
            "first right": sum(own[:1] == [True] for own in hits),
            "one of three right": sum(any(own) for own in hits),
            "all false": sum(bool(own) and not any(own) for own in hits),
            "no suspect": sum(not own for own in hits),
        }
        return {name: count / (len(hits) or 1) for name, count in counts.items()}

    def __str__(self) -> str:
        seconds = [located.cpu_seconds for located in self.caught] or [0.0]
        shares = ", ".join(f"{name} {share:.1%}" for name, share in self.shares().items())
        time = f"median {statistics.median(seconds):.2f}, most {max(seconds):.2f}"
        passing = f"; {len(self.passing)} more lost no points" if self.passing else ""
        return f"{len(self.caught)} faults: {shares}; CPU seconds: {time}{passing}"

    def messages(self) -> str:
        return "\n".join(located.describe() for located in self.caught)


def fault_sets(course: Course, assignment: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted(course.files(assignment, "faults/*.toml"))}


def measure(
    course: Course,
    pack: Pack,
    sample: int | None = None,
    status: Callable[[str], object] = len,
    only: Collection[str] = (),
) -> dict[str, Measurement]:
    """The assignment's sets, or `only` some, by name. `sample` takes so many faults in all."""
    graded = {task.name for task in pack.tasks}
    chosen = [
        (name, fault)
        for name, path in fault_sets(course, pack.assignment).items()
        if name in only or not only
        for fault in read_faults(path)
        if fault.task in graded
    ]
    if sample and sample < len(chosen):
        chosen = [chosen[(2 * i + 1) * len(chosen) // (2 * sample)] for i in range(sample)]
    return {
        name: measure_faults(course, pack, [fault for own, fault in chosen if own == name], status)
        for name in dict(chosen)
    }


def measure_faults(
    course: Course, pack: Pack, faults: Iterable[Fault], status: Callable[[str], object] = len
) -> Measurement:
    measurement, runner = Measurement(), _TimedRunner()
    with Grader(pack, quick=True, timeout=ENDLESS_SECONDS, runner=runner) as grader:
        for fault in faults:
            status(f"locating {fault.name}")
            submission = course.submission(pack.assignment, fault.source)
            result = grader.grade(submission, tasks=[fault.task], locate=False)
            if result.passed:
                measurement.passing.append(fault)
                continue
            start = process_time() + runner.seconds
            grader.locate(submission, result)
            seconds, (task,) = process_time() + runner.seconds - start, result.tasks
            own = submission.modules[pack.assignment].path
            hits = [s["file"] == own and s["line"] in fault.lines for s in task.suspects]
            measurement.caught.append(Located(fault, task, hits, seconds))
    return measurement


class _TimedRunner(ConfinedRunner):
    """Adds up the CPU time that its workers spend on experiments."""

    seconds = 0.0

    def open(self, *arguments: Any, **options: Any) -> ConfinedSession:
        session = super().open(*arguments, **options)
        call = session.call

        def timed(job: str, request: dict[str, Any], cpu_seconds: float) -> dict[str, Any] | None:
            reply = call(job, request, cpu_seconds)
            self.seconds += reply["seconds"] if reply else cpu_seconds
            return reply

        session.call = timed  # type: ignore[method-assign]
        return session


def read_faults(path: Path) -> Iterator[Fault]:
    name = f"{path.parents[1].name}/{path.stem}"
    try:
        data = tomllib.loads(read_text(path))
        if type(version := data.get("format", FORMAT)) is not int or version < 1:
            raise ValueError(f"format must be {FORMAT}, not {version!r}")
        if version > FORMAT:
            raise LayerlabError(
                f"{path} has format {version}, and this layerlab reads up to {FORMAT}. "
                "Upgrade to read it."
            )
        right = read_text(path.with_suffix(".py")).split("\n")
        for number, entry in enumerate(data["fault"], 1):
            lines = list(right)
            for edit in entry["edits"]:
                if not 0 < edit["line"] <= len(lines) or lines[edit["line"] - 1] != edit["old"]:
                    raise ValueError(
                        f"in fault {number}, line {edit['line']} is not {edit['old']!r}"
                    )
                lines[edit["line"] - 1] = edit["new"]
            faulty = frozenset(edit["line"] for edit in entry["edits"])
            yield Fault(f"{name} {number}", entry["task"], entry["note"], "\n".join(lines), faulty)
    except KeyError as error:
        raise LayerlabError(f"{path}: {error} is missing.") from None
    except (ValueError, TypeError) as error:
        raise LayerlabError(f"{path}: {error}") from None
