"""Rules for plain results, for a call's memory, and for a course's own checkers."""

import hashlib
from collections.abc import Callable
from functools import wraps
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Closeness
from layerlab.kinds.common import plain
from layerlab.kinds.common.comparing import first_difference
from layerlab.kinds.common.mismatch import Mismatch, Outputs, Rule
from layerlab.text import one_line


class Answer(Closeness):
    answer: Any
    """The oracle's, flattened."""
    drawn: str
    """Arguments to show with the evidence."""
    path: NotRequired[str]
    """Where it is in the whole result, if it is a part."""
    arguments: NotRequired[dict[str, Any]]
    """For a checker: those of the call, by name."""


class Memory(TypedDict):
    megabytes: float


def same(actual: Array, check: Check[Answer], outputs: Outputs) -> Mismatch | None:
    try:
        yours = plain.from_array(actual)
    except plain.NotPlain as error:
        return Mismatch("garbled", f"Your {check.label} is {error}.", "not-plain")
    difference = first_difference(yours, check.options["answer"], check.options)
    if difference is None:
        return None
    if yours is None:
        hint = "Is a return statement missing on some path?"
        return Mismatch("none", "Your code returns None.", "missing-return", hint=hint)
    path, drawn = check.options.get("path", "") + difference.path, check.options["drawn"]
    where = f"First difference, at result{path}" if path else "The result"
    if drawn:
        where = f"Called with {drawn}\n{where}"
    return Mismatch(
        _digest(yours),
        f"There is {difference.what} in your {check.label}.",
        "wrong-result",
        evidence=f"{where}:\n  {difference.shown}",
    )


def within_memory(actual: Array, check: Check[Memory], outputs: Outputs) -> Mismatch | None:
    limit = check.options["megabytes"]
    used = float(actual) / 2**20 if actual.shape == () else np.inf
    if used <= limit:
        return None
    return Mismatch(
        "memory",
        f"It holds more than {limit:g} MB at once.",
        "too-much-memory",
        hint="Which is the largest array that it makes, even for a moment?",
        evidence=f"At its peak it had allocated {used:.1f} MB.",
    )


def checker(function: Callable[[Any, Any, dict[str, Any]], str | None]) -> Rule:
    """Make a rule of `function(yours, answer, arguments)`, which says what is wrong, or None.

    What it says is shown for public packs alone. The first line of its docstring, which states
    what must hold, is shown for hidden ones too.
    """
    demand = (function.__doc__ or "").strip().partition("\n")[0]

    @wraps(function)
    def rule(actual: Array, check: Check[Answer], outputs: Outputs) -> Mismatch | None:
        answer, arguments = plain.restore(check.options["answer"]), check.options["arguments"]
        yours = None
        try:
            yours = plain.from_array(actual)
            problem = function(plain.restore(yours), answer, arguments)
        except Exception as error:
            # `build` has shown that it works on a right answer, so this one is of another form.
            problem = f"The checker could not read it ({type(error).__name__}: {error})."
        if problem is None:
            return None
        message = f"Your {check.label} fails its check. {demand}".strip()
        return Mismatch(_digest(yours), message, "fails-check", evidence=one_line(str(problem)))

    return rule


def _digest(flat: Any) -> str:
    """The same for two results that differ only by rounding, or in a list against an array."""

    def rounded(item: Any) -> Any:
        if isinstance(item, np.ndarray):
            item = item.ravel()[:1000].tolist()
        if isinstance(item, list):
            return [rounded(inner) for inner in item]
        if isinstance(item, dict):
            return sorted((key, repr(rounded(inner))) for key, inner in item.items())
        if isinstance(item, float) and not item.is_integer():
            return f"{round(item, 9) + 0.0:.4g}"
        return int(item) if isinstance(item, int | float) else item

    return hashlib.sha256(ascii(rounded(flat)).encode()).hexdigest()[:12]
