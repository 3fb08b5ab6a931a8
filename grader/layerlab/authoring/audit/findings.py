"""What an audit found."""

from dataclasses import dataclass, field

from layerlab.authoring.audit.locating import Measurement

LEAST_MUTANTS_CAUGHT = 0.98


@dataclass
class Share:
    good: int = 0
    total: int = 0

    def count(self, good: bool) -> None:
        self.good += good
        self.total += 1

    def __add__(self, other: "Share") -> "Share":
        return Share(self.good + other.good, self.total + other.total)

    def __str__(self) -> str:
        return f"{self.good}/{self.total}" if self.total else "-"


@dataclass
class TaskFindings:
    named: Share = field(default_factory=Share)
    """Known mistakes that lost points and were given their own name, on every seed."""
    general: Share = field(default_factory=Share)
    """Known mistakes for which a general pattern finds a cause, with the catalogue off."""
    mutants: Share = field(default_factory=Share)
    """Mutants caught, of those that change behaviour."""
    right: Share = field(default_factory=Share)
    """Runs of a right solution that earned full marks."""


@dataclass
class Findings:
    assignment: str
    tasks: dict[str, TaskFindings]
    equivalent: dict[str, str] = field(default_factory=dict)
    """Survivors that change nothing, each with its reason."""
    missed: dict[str, str] = field(default_factory=dict)
    """Survivors that do change behaviour, each with its reason."""
    locating: dict[str, Measurement] = field(default_factory=dict)
    """How well the faults of each set were located, by the set's name."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Why the audit fails. Empty if it holds."""

    def total(self, column: str) -> Share:
        return sum((getattr(task, column) for task in self.tasks.values()), Share())
