"""Recognising a known mistake by its fingerprints.

A fingerprint is how a check failed and two weighted sums of the output: enough to recognise the
output, and far too little to recover it.
"""

import hashlib
import json
import math
import re
from functools import cache
from typing import Any

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import KnownMistake, Task
from layerlab.grading.judge import Verdict, smallest

Fingerprint = list[Any]

# Under these rules many answers are right, so two people with one mistake may still differ.
_LEAVE_A_CHOICE = ("values.between", "ties.split")
# Many faults give zeros, NaN, an exception or a wrong shape. Few share so many wrong numbers.
TELLING_NUMBERS = 3
_QUOTED = re.compile(r"'[^']*'|\S+\(\)|0x[0-9a-f]+")


def fingerprints(verdicts: list[Verdict]) -> dict[str, Fingerprint]:
    with np.errstate(all="ignore"):
        return {v.position: _fingerprint(v) for v in verdicts if not v.passed}


def signature(verdicts: list[Verdict]) -> str:
    """A short name for the wrong numbers of public cases, the same for whoever has them."""
    wrong = [v for v in smallest(verdicts) if v.mismatch and v.check.rule not in _LEAVE_A_CHOICE]
    named = []
    for verdict in wrong:
        with np.errstate(all="ignore"):
            how, *sums = _fingerprint(verdict)
        rounded = [round(number, 3) + 0.0 for number in sums if isinstance(number, float)]
        named.append(f"{verdict.case.label} {verdict.check.output} {how} {json.dumps(rounded)}")
    return hashlib.sha256("".join(named).encode()).hexdigest()[:12] if named else ""


def _fingerprint(verdict: Verdict) -> Fingerprint:
    if fault := verdict.fault:
        if "read-only" in fault.message:
            return ["read-only"]
        return [f"{fault.kind} {fault.type} {_QUOTED.sub('', fault.message)[:120]}"]
    mismatch, actual, check = verdict.mismatch, verdict.actual, verdict.check
    assert mismatch is not None and actual is not None
    if mismatch.mistake and mismatch.estimates:
        return [mismatch.symptom, [round(float(number), 3) for number in mismatch.estimates]]
    if mismatch.mistake or (check.expected is None and mismatch.symptom in ("shape", "not-finite")):
        return [mismatch.symptom]
    # arcsinh keeps one huge entry from drowning the others, and rounding errors from counting.
    scale = max(check.typical_size, 1e6 * check.options.get("floor", 0.0)) or 1.0
    values = np.arcsinh(actual.ravel().astype(np.float64) / scale)
    if mismatch.symptom != "values":
        values = np.nan_to_num(values, nan=1e3, posinf=1e3, neginf=1e3)
    sums = _weights(values.size) @ values if values.size < 100_000 else np.zeros(2)
    return [f"{mismatch.symptom} {actual.shape}", round(sums[0], 7), round(sums[1], 7)]


@cache
def _weights(size: int) -> Array:
    # Sines of squares look random, and are the same under every version of NumPy.
    return np.sin(np.outer([1.0, 2.7], np.arange(1.0, size + 1) ** 2)) / math.sqrt(size or 1)


def same(first: Fingerprint | None, second: Fingerprint | None) -> bool:
    if first is None or second is None:
        return first is second
    sums = zip(first[1:], second[1:], strict=False)
    return first[0] == second[0] and all(_agree(a, b) for a, b in sums)


def _agree(first: float | list[float], second: float | list[float]) -> bool:
    """Two sums, or two lists of what a rule has estimated of random code."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and bool((np.abs(np.subtract(first, second)) < 1).all())
    return (
        not isinstance(first, list) and not isinstance(second, list) and abs(first - second) <= 3e-6
    )


def recognise(task: Task, verdicts: list[Verdict], aspect: str) -> KnownMistake | None:
    """The known mistake that explains every case of an aspect, and most of the rest."""
    own = smallest([v for v in verdicts if v.check.aspect == aspect and not v.excused])
    exact = [v for v in own if v.check.rule not in _LEAVE_A_CHOICE]
    deciding = exact if not all(v.passed for v in exact) else own
    failed = {v.position for v in deciding if not v.passed}
    positions = {v.position for v in deciding}
    candidates = [m for m in task.mistakes if m.fingerprints.keys() & positions == failed]
    if not candidates:
        return None
    verdicts = verdicts if any(v.case.realistic for v in own) else smallest(verdicts)
    observed = fingerprints(verdicts)
    candidates = [
        m
        for m in candidates
        if all(same(m.fingerprints[p], observed[p]) for p in failed)
        if not (m.convention and _contradicted(m, verdicts))
    ]

    def agreement(mistake: KnownMistake) -> int:
        prints = mistake.fingerprints
        return sum(same(prints.get(v.position), observed.get(v.position)) for v in verdicts)

    return max(candidates, key=agreement, default=None)


def is_certain(mistake: KnownMistake, verdicts: list[Verdict], aspect: str) -> bool:
    """Whether the work behaves so like a recognised mistake that its explanation must hold.

    It must fail wherever the mistake does, and in the same way, with numbers that tell. An
    explanation may also say that something earlier is right, so nothing else may fail before it.
    """
    failed = [v for v in smallest(verdicts) if not v.passed]
    observed, prints = fingerprints(failed), mistake.fingerprints
    free = {v.position for v in verdicts if v.check.rule in _LEAVE_A_CHOICE}
    if not all(same(prints[p], observed.get(p)) for p in prints.keys() - free):
        return False
    aspects = list(dict.fromkeys(v.check.aspect for v in verdicts))
    earlier = aspects[: aspects.index(aspect)]
    if any(v.position not in prints for v in failed if v.check.aspect in earlier):
        return False
    matching = [v for v in failed if same(prints.get(v.position), observed[v.position])]
    return has_telling_numbers(matching)


def has_telling_numbers(verdicts: list[Verdict]) -> bool:
    return len(set().union(*map(_numbers, verdicts))) >= TELLING_NUMBERS


def _numbers(verdict: Verdict) -> set[float | str]:
    """What a fingerprint pins down. A rule's symptom tells only by varying from case to case."""
    mismatch, actual = verdict.mismatch, verdict.actual
    if mismatch is None or actual is None:
        return set()
    if mismatch.mistake:
        return {mismatch.symptom}
    values = np.unique(actual[actual != 0]) if mismatch.symptom == "values" else actual.ravel()[:0]
    return set(values[:TELLING_NUMBERS].tolist())


def _contradicted(convention: KnownMistake, verdicts: list[Verdict]) -> bool:
    """Whether the work is right throughout in a result that the convention would change.

    A convention describes the whole task. Gradients do not count, since a student may well have
    taken those from the handout.
    """
    changed = {v.check.role for v in verdicts if v.position in convention.fingerprints}
    wrong = {v.check.role for v in verdicts if not v.passed}
    return any("gradient" not in role for role in changed - wrong)
