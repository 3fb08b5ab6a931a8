"""What a pack holds. Of all this, a worker is sent only `Task.request`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, TypedDict, TypeVar

import numpy as np

from layerlab.errors import unknown
from layerlab.formats import codec
from layerlab.formats.codec import Array
from layerlab.formats.pack.draws import Draw

# Loose enough for an answer that passed through float32, tight enough for 1.704 against 1.702.
RELATIVE_TOLERANCE = 1e-5


# A kind gives each of these a TypedDict, which its declaration fills and its driver or rule reads.
Fields = TypeVar("Fields", bound=Mapping[str, Any])


class Closeness(TypedDict, total=False):
    """The options of a check that has one right value."""

    tolerance: float
    floor: float
    """The rounding error that the inputs' size allows."""
    exact: bool
    """For whole numbers, which no rounding excuses."""


class Traits(TypedDict, total=False):
    """What the diagnosis may know of a check."""

    conditions: list[str]
    """Names from `layerlab.grading.diagnosis.conditions`."""
    factors: dict[str, float]
    """Numbers by which a wrong output may be off, by their names in a sentence."""
    arguments: dict[str, Any]
    omitted: list[str]
    """The arguments that the case leaves at their defaults."""
    inputs: Array
    upstream: Array
    moment: str
    """Where it comes in its case, such as "pass 2"."""


class TaskOptions(TypedDict, total=False):
    """The options that a task of any kind may have."""

    signature: list[str]
    """The constructor's parameters, for a student who has renamed them."""
    refusals: dict[str, str]
    """What to tell a student for each kind of `Refusal` that the driver raises."""
    passes: tuple[str, str]
    """What the two directions are called, if the driver can probe one against the other."""
    values_only: bool
    """As in packs of format 1: a list for an array, or a reused buffer, costs nothing."""


@dataclass
class Check(Generic[Fields]):
    """What one output of one case must satisfy."""

    output: str
    """The name under which the driver records it."""
    label: str
    """What students call it: "output", "input gradient", "weights_grad"."""
    role: str
    """What is computed: "forward", "input gradient", "parameter gradients", ..."""
    expected: Array | None = None
    rule: str = "values.close"
    """As "kind.function": see `layerlab.kinds`."""
    options: Fields = field(default_factory=dict)  # type: ignore[assignment]
    """For the rule."""
    method: str = ""
    """The student's method to point at."""
    aspect: str = ""
    """Where the points go: the role, or "stability" or "state" for a case that tests those."""
    traits: Traits = field(default_factory=Traits)

    def __post_init__(self) -> None:
        if self.expected is not None:
            self.expected = np.asarray(self.expected)  # A plug-in may give a number or a list.

    @cached_property
    def tolerance(self) -> Array:
        """How far each entry may be from `expected`."""
        assert self.expected is not None
        if self.options.get("exact"):
            return np.zeros(self.expected.shape)
        relative = self.options.get("tolerance", RELATIVE_TOLERANCE)
        size = np.abs(self.expected, dtype=np.float64)
        return relative * (size + self.typical_size / 10) + self.options.get("floor", 0.0)

    @cached_property
    def typical_size(self) -> float:
        """The largest expected entry, unless it dwarfs the rest and would hide their errors."""
        if self.expected is None or not self.expected.any():
            return 0.0
        sizes = np.sort(np.abs(self.expected[self.expected != 0], dtype=np.float64))
        return min(float(sizes[-1]), 1e3 * float(sizes[(len(sizes) - 1) // 2]))


@dataclass
class Case(Generic[Fields]):
    label: str
    """Shapes and arguments, never values: it is shown for hidden packs too."""
    inputs: Fields
    """For the driver."""
    checks: list[Check]
    seed: int = 0
    """For the random generators that student code draws from."""
    realistic: bool = False
    """As large, long or wild as real use, or a corner. Such cases come last."""
    draws: list[Draw] = field(default_factory=list, repr=False)
    """Until the pack is sealed: the arrays that need not be stored, since a seed gives them."""


@dataclass
class KnownMistake:
    id: str
    explanation: str
    hint: str
    convention: bool
    fingerprints: dict[str, list[Any]]
    """For each check that the mistake fails, by its position in the task: how it fails."""


@dataclass
class Task:
    name: str
    driver: str
    """The kind whose driver runs it."""
    points: dict[str, float]
    """By aspect. The first is what the others build on."""
    cases: list[Case]
    options: Mapping[str, Any] = field(default_factory=dict)
    """For the driver: `TaskOptions`, and those of its kind."""
    mistakes: list[KnownMistake] = field(default_factory=list)
    needs: list[str] = field(default_factory=list)
    """Tasks that a solution to this one is likely to call."""
    procedure: str = ""
    """For training and speed tasks: the kind whose procedure poses it."""
    cpu_seconds: float | None = None
    """Its own limit, in place of the ordinary one."""

    @property
    def max_score(self) -> float:
        return round(sum(self.points.values()), 4)

    @property
    def slow(self) -> bool:
        """Whether `--quick` skips it."""
        return bool(self.procedure)

    @cached_property
    def request(self) -> bytes:
        """The task as a worker sees it: inputs, and no answers."""
        cases = [{"inputs": case.inputs, "seed": case.seed} for case in self.cases]
        return codec.dumps(
            {"name": self.name, "driver": self.driver, "options": self.options, "cases": cases}
        )


@dataclass
class Question:
    """One of the handout's questions, which a person marks."""

    number: int
    text: str
    points: float
    rubric: str = ""
    """For the markers. A public pack has none."""


@dataclass
class Pack:
    assignment: str
    title: str
    tasks: list[Task]
    modules: dict[str, list[str]]
    """The modules to hand in and the tasks that each defines, the assignment's own first."""
    packages: list[str]
    """What student code may import, besides the standard library."""
    hidden: bool = False
    order: float = 0
    """The assignment's place in the course."""
    limits: dict[str, Any] = field(default_factory=dict)
    """Fields of `Limits` that differ from their defaults."""
    stages: list[Task] = field(default_factory=list)
    """Steps towards a hard task. One is graded only when asked for by name, for no points."""
    plug_ins: dict[str, str] = field(default_factory=dict)
    """The kinds that it needs besides layerlab's own, and the package to install for each."""
    switches: list[str] = field(default_factory=list)
    """Environment variables and module constants that grading keeps off."""
    questions: list[Question] = field(default_factory=list)
    """Those to which the course has given points."""
    given: dict[str, str] = field(default_factory=dict)
    """The digest of each module that the course gives its students."""
    given_sources: dict[str, str] = field(default_factory=dict, repr=False)
    """Their text, which is kept beside the pack's file and not in it."""
    digest: str = ""
    data: bytes = field(default=b"", repr=False)
    """The pack's file."""

    def task(self, name: str) -> Task:
        every = [*self.tasks, *self.stages]
        for task in every:
            if task.name == name:
                return task
        raise unknown(f"{self.assignment} task", name, (task.name for task in every))
