"""Rules say whether an output is right.

A rule is a function `rule(actual, check, outputs)` in a module of this package, named in a check
as "module.function". It returns None for a right answer and a `Mismatch` for a wrong one.
`outputs` holds all that the case recorded, for a rule that relates one output to another.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np

from layerlab.codec import Array
from layerlab.errors import LayerlabError
from layerlab.pack import Check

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


Rule = Callable[[Array, Check, Outputs], Mismatch | None]


@cache
def rule(name: str) -> Rule:
    module, _, function = name.partition(".")
    try:
        return getattr(import_module(f"{__name__}.{module}"), function)
    except (ImportError, AttributeError):
        raise LayerlabError(f"This pack uses the rule {name!r}: upgrade layerlab.") from None


def malformed(actual: Array, shape: tuple[int, ...]) -> Mismatch | None:
    """Every rule starts here: no broadcasting, and NaN equals nothing."""
    if actual.shape != shape:
        return Mismatch("shape")
    finite = np.isfinite(actual)
    return None if finite.all() else Mismatch("not-finite", wrong=~finite)
