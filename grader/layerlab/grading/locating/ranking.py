"""Choosing the suspects: a clue's weighted signs add up to the log odds that it is the fault.

`python -m tests.benchmarks.fit_ranking` fits `weights.json` to the sets of faults.
"""

import json
import math
from dataclasses import replace
from functools import cache
from importlib.resources import files

from layerlab.grading.locating.clues import Clue, around_repairs, without_repair
from layerlab.grading.locating.neighbours import shared_name
from layerlab.grading.locating.repairs import Findings
from layerlab.grading.locating.trust import HANDED_OUT, Trust

MOST_SUSPECTS = 3
LEAST_CHANCE = 0.01
"""Of a line that is worth a student's look."""
ENOUGH_CHANCE = 0.6
"""That the fault is among the suspects. Below it none is named."""

Weights = dict[str, float]
# An edit has mended every such fault in the sets, so they say nothing of it where none does.
_UNFITTED: Weights = {"overwrites": 4.0}


def suspects(found: Findings, trusted: Trust) -> list[Clue]:
    outcome, clues = clues_of(found, trusted)
    chosen = choose(clues, _weights()[outcome])
    for clue in (clue for clue in chosen if clue.ground == "neighbour"):
        clue.shared = shared_name(found.flow, chosen[0].step, clue.step)
    return [one for clue in chosen for one in line_by_line(found, clue)]


def clues_of(found: Findings, trusted: Trust) -> tuple[str, list[Clue]]:
    """Which weights apply, and the clues. A trusted line keeps its odds, but is never named."""
    clues = around_repairs(found) if found.whole else without_repair(found)
    for clue in (clue for clue in clues if _is_trusted(clue, trusted)):
        clue.edit = clue.ground = None
    return "repaired" if found.whole else "unrepaired", clues


def choose(clues: list[Clue], weights: Weights) -> list[Clue]:
    """The likeliest first. That the fault is at none of the clues has odds of 1."""
    weights = _UNFITTED | weights
    odds = [math.exp(sum(weights.get(s, 0) * x for s, x in c.signs.items())) for c in clues]
    chances = [(own / (1 + sum(odds)), clue) for own, clue in zip(odds, clues, strict=True)]
    named = sorted((pair for pair in chances if pair[1].has_a_reason), key=lambda pair: -pair[0])
    # A neighbour is described by its tie to the first suspect.
    first = next((pair for pair in named if pair[1].ground != "neighbour"), None)
    if first is None:
        return []
    others = [pair for pair in named if pair is not first and pair[0] >= LEAST_CHANCE]
    named = [first, *others][:MOST_SUSPECTS]
    if any(clue.signs.get("raises over its data") for clue in clues) and not any(
        clue.edit or clue.ground == "unused" for _, clue in named
    ):
        return []  # The traceback is given anyway, and the lines before it would be guesses.
    is_repaired = any(clue.signs.get("mends every case") for _, clue in named)
    is_sure = is_repaired or sum(chance for chance, _ in named) >= ENOUGH_CHANCE
    return [clue for _, clue in named] if is_sure else []


@cache
def _weights() -> dict[str, Weights]:
    weights: dict[str, Weights] = json.loads((files(__package__) / "weights.json").read_bytes())
    return weights


def _is_trusted(clue: Clue, trusted: Trust) -> bool:
    """A stub's line is right, but one may be missing beside it. A passing task may be wrong."""
    if trusted[clue.step] < HANDED_OUT:
        return False
    is_beside = clue.edit is not None and clue.edit.kind in ("gap", "position")
    is_best = clue.signs.get("is the best repair")
    return not (is_best and (is_beside or clue.others or trusted[clue.step] > HANDED_OUT))


def line_by_line(found: Findings, clue: Clue) -> list[Clue]:
    """The first line of a long statement may hold nothing but a bracket."""
    if clue.edit or clue.ground == "neighbour":
        return [clue]
    doubt = (found.second or found.search).doubts.get(clue.step)
    lines = doubt.lines if doubt else ()
    return [replace(clue, part=node, ground="feeds") for node in lines] or [clue]
