"""The result of grading one submission. Every front end shows this and nothing else."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from textwrap import indent
from typing import Any, Literal, TypedDict

from layerlab.errors import LayerlabError

FORMAT = 2

Status = Literal["passed", "wrong", "error", "timeout", "not_started", "skipped"]


@dataclass
class AspectResult:
    """One part of a task that earns points by itself: forward, input gradient, ..."""

    name: str
    score: float
    max_score: float
    passed: bool


class Suspect(TypedDict):
    """A line that may hold the fault."""

    file: str
    line: int


@dataclass
class Lead:
    """A suspect as people are shown it. All of it is the student's own text, or ours."""

    place: str
    code: str
    """The line, without its indentation."""
    start: int
    end: int
    """`code[start:end]` is the doubtful part."""
    reason: str
    """How we know."""

    def excerpt(self) -> str:
        """The line, and below it a mark under the doubtful part."""
        return f"{self.code}\n{' ' * self.start}{'^' * (self.end - self.start)}".rstrip()

    def text(self) -> str:
        return "\n".join(filter(None, [self.place, indent(self.excerpt(), "    "), self.reason]))


@dataclass
class WrongEntries:
    """Where one output of the smallest failing case is wrong."""

    label: str
    shape: list[int]
    mask: str
    """In row-major order, "1" for each wrong entry and "0" for each right one."""


@dataclass
class TaskResult:
    """A skipped task has a `max_score` of 0, so that totals cover only what was graded."""

    name: str
    status: Status
    score: float
    max_score: float
    mistake: str | None = None
    message: str = ""
    """What is wrong, in a sentence or two. For a known mistake, it holds the explanation."""
    file: str | None = None
    line: int | None = None
    place: str = ""
    """`file` and `line` for people: "solution/mlp.py:88, in backward_impl"."""
    hint: str = ""
    convention: bool = False
    """The mistake is another textbook's convention rather than a bug."""
    aspects: list[AspectResult] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    """The evidence. An entry with line breaks is preformatted; any other is a paragraph."""
    notes: list[str] = field(default_factory=list)
    """Remarks that cost no points."""
    output: str = ""
    """What the student's code printed, capped. Always empty for a hidden pack."""
    case: int | None = None
    """The position of the smallest failing case, for replaying it."""
    cpu_seconds: float = field(default=0.0, compare=False)
    """What a training or speed task took."""
    curve: list[float] = field(default_factory=list)
    """The loss during a training task. Always empty for a hidden pack."""
    suspects: list[Suspect] = field(default_factory=list)
    """At most three, likeliest first. `file`, `line` and `place` follow the first."""
    leads: list[Lead] = field(default_factory=list)
    """One for each suspect."""
    stopped: bool = False
    """Whether the code raised, or ran out of time, at a line of the student's."""
    located: bool = False
    """Whether the search for suspects has been made, even if it found none."""
    signature: str = ""
    """Equal for two submissions that give the same wrong numbers on the public cases."""
    wrong_entries: WrongEntries | None = None
    """For an output of at most 4,096 entries. Never for a hidden pack."""

    @property
    def failed(self) -> bool:
        return self.status not in ("passed", "skipped")

    def feedback(self) -> str:
        """All the advice as plain text, for front ends that have no layout of their own."""
        leads = [lead.text() for lead in self.leads]
        where = leads[0] if leads else self.place
        others = [f"Also suspect: {lead}" for lead in leads[1:]]
        parts = [where, self.message, self.hint, *others, *self.details, *self.notes]
        return "\n".join(part for part in parts if part)


@dataclass
class Result:
    student: str
    assignment: str
    tasks: list[TaskResult]
    notes: list[str] = field(default_factory=list)
    """Remarks on the submission as a whole, such as a statement that was left out."""
    review: list[str] = field(default_factory=list)
    """Why a person should look at this submission. Empty for most."""
    protections: list[str] = field(default_factory=list)
    """The sandbox's protections that were in force."""
    hidden: bool = False
    pack: str = ""
    """The digest of the pack that was used."""
    identity: dict[str, Any] = field(default_factory=dict)
    """From a class download: platform, id, name, email, sid, submitted_at, late, group."""
    key: str = ""
    """In a class run: a digest of all that decided this result, so that it can be reused."""
    final: bool = True
    """False if the machine may be to blame for lost points, so that a rerun grades it again."""

    @property
    def score(self) -> float:
        return round(sum(task.score for task in self.tasks), 4)

    @property
    def max_score(self) -> float:
        return round(sum(task.max_score for task in self.tasks), 4)

    @property
    def passed(self) -> bool:
        return not any(task.failed for task in self.tasks)

    def to_dict(self) -> dict[str, Any]:
        head = {"format": FORMAT, "student": self.student, "assignment": self.assignment}
        tasks = [_plain(task) for task in self.tasks]
        totals = {"score": self.score, "max_score": self.max_score}
        return head | totals | vars(self) | {"tasks": tasks}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "Result":
        tasks = []
        for task in data["tasks"]:
            parts = {
                "aspects": [_build(AspectResult, aspect) for aspect in task.get("aspects", [])],
                "leads": [_build(Lead, lead) for lead in task.get("leads", [])],
            }
            if entries := task.get("wrong_entries"):
                parts["wrong_entries"] = _build(WrongEntries, entries)
            tasks.append(_build(TaskResult, task | parts))
        result: Result = _build(cls, data | {"tasks": tasks})
        return result


def _plain(task: TaskResult) -> dict[str, Any]:
    # Several times faster than asdict, which counts in a class of a thousand.
    return vars(task) | {
        "aspects": [dict(vars(aspect)) for aspect in task.aspects],
        "leads": [dict(vars(lead)) for lead in task.leads],
        "wrong_entries": asdict(task.wrong_entries) if task.wrong_entries else None,
    }


def _build(kind: type, data: dict[str, Any]) -> Any:
    return kind(**{item.name: data[item.name] for item in fields(kind) if item.name in data})


def read_result(path: Path | str) -> Result:
    """Open a stored result of this or any earlier format."""
    try:
        data = json.loads(Path(path).read_bytes())
        if data["format"] > FORMAT:
            raise LayerlabError(f"{path} was written by a newer layerlab. Upgrade to read it.")
        result = Result.from_dict(data)
        if (data["score"], data["max_score"]) != (result.score, result.max_score):
            raise ValueError("the totals are not those of the tasks")
        return result
    except OSError as error:
        raise LayerlabError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LayerlabError(f"{path} is damaged, or is not a layerlab result.") from None
