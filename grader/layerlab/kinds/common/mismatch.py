"""Rules say whether an output is right.

A rule is a function `rule(actual, check, outputs)` in a kind's `rules.py`, named in a check
as "kind.function". It returns None for a right answer and a `Mismatch` for a wrong one.
`outputs` holds all that the case recorded, for a rule that relates one output to another.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Task
from layerlab.formats.report import Fault, Report

Outputs = Mapping[str, Array]


@dataclass
class Mismatch:
    symptom: str
    """A short name for the way in which it is wrong. Part of a mistake's fingerprint."""
    message: str = ""
    """Shown for hidden packs too, so it holds no input, expected value or student's output."""
    mistake: str | None = None
    """Set when the rule itself has found the cause. The fingerprint is then the symptom alone,
    which is what a random implementation needs."""
    wrong: Array | None = None
    """Which entries are wrong."""
    credit: float = 0.0
    """The share of the points that it still earns."""
    hint: str = ""
    evidence: str = ""
    """Shown for public packs alone, so it may hold values."""
    estimates: tuple[float, ...] = ()
    """For a fingerprint: numbers on which two runs of one random mistake differ by less than 1."""


Rule = Callable[[Array, Check, Outputs], Mismatch | None]


def malformed(actual: Array, shape: tuple[int, ...]) -> Mismatch | None:
    """Every rule starts here: no broadcasting, and NaN equals nothing."""
    if actual.shape != shape:
        return Mismatch("shape")
    finite = np.isfinite(actual)
    return None if finite.all() else Mismatch("not-finite", wrong=~finite)


class Outcome(Protocol):
    """What a procedure may ask of the judge's verdict on one check."""

    @property
    def passed(self) -> bool: ...

    @property
    def fault(self) -> Fault | None: ...


Judge = Callable[[Task, Report], Sequence[Outcome]]
