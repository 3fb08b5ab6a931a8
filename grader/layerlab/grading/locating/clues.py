"""What can be said of each statement after the search, and the signs by which it is ranked."""

import ast
import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from layerlab.formats.report import Fault
from layerlab.grading.locating.edits.base import Change, Edit
from layerlab.grading.locating.flow import distances
from layerlab.grading.locating.free_values import surpluses
from layerlab.grading.locating.neighbours import neighbours
from layerlab.grading.locating.program import Program, Step
from layerlab.grading.locating.repairs import Findings, by_merit, orphans
from layerlab.grading.locating.search import Repair, Search
from layerlab.grading.locating.suspicion import Doubt, Ground

TELLING_VALUES = 4
MOST_SOLVED_FOR = 12
_OF_THE_DATA = ("ValueError", "RuntimeError", "IndexError", "KeyError", "GuardError")

Effect = Literal["every case", "small cases", "label", "one case"]
Signs = dict[str, float]


@dataclass
class Clue:
    step: Step
    edit: Edit | None = None
    effect: Effect | None = None
    """What the edit was seen to do, together with `others`."""
    others: Change = ()
    ground: Ground | Literal["neighbour"] | None = None
    """What was shown about a statement for which no edit was found."""
    label: str = ""
    """The output that the effect or the ground concerns."""
    part: ast.expr | None = None
    """What the ground is about, if that is less than the statement's whole value."""
    shared: str = ""
    """A variable that a neighbour has in common with the first suspect."""
    mended_in_part: bool = False
    """Whether it was shown of the code with another fault repaired, and not as it stands."""
    signs: Signs = field(default_factory=dict)

    @property
    def has_a_reason(self) -> bool:
        return bool(self.edit or self.ground)


def blames_its_data(program: Program, fault: Fault | None) -> bool:
    """Whether it is an error that is seldom the fault of the line where it arises."""
    if fault is None or fault.type not in _OF_THE_DATA or not fault.frames:
        return False
    step = program.step_at(fault.frames[-1].path, fault.frames[-1].line)
    return step is not None and not isinstance(step.node, ast.Raise)


def around_repairs(found: Findings) -> list[Clue]:
    """The repairs, and the lines near them, for whose fault a repair may only make up."""
    search, flow, best = found.search, found.flow, found.whole[0]
    partial = sorted((r for r in search.repairs if r.label_right and not r.whole), key=by_merit)
    clues: dict[tuple[Step, bool], Clue] = {}
    for repair in [*found.whole, *partial]:
        for clue in _of_repair(search, repair):
            clue.signs = _signs_of_repair(search, repair, best, clue)
            clues.setdefault((clue.step, clue.edit is not None and clue.edit.kind == "gap"), clue)
    repaired = [edit.step for edit in best.change]
    before, after = distances(repaired, flow.sources), distances(repaired, flow.consumers)
    twins, loose = (neighbours(search, flow, best.change[0], natural) for natural in (True, False))
    oddity = max(edit.cost for edit in best.change) + orphans(search.bench, best.change) - 3
    for step in search.doubts:
        is_near = min(before.get(step, 9), after.get(step, 9)) <= 2 or step in twins + loose
        if is_near and step.expression is not None:
            clues.setdefault((step, False), Clue(step, ground="neighbour"))
    for clue in clues.values():
        step = clue.step
        clue.signs |= _signs_of_statement(search, step) | {
            "is the other end of the slip": step in twins,
            "is the other end of an odd slip": step in loose,
            "feeds the best repair": before.get(step) == 1,
            "feeds what feeds it": before.get(step) == 2,
            "uses the best repair": after.get(step) == 1,
            "uses what uses it": after.get(step) == 2,
            "is in the function of the best repair": step.unit is repaired[0].unit,
            "calls the repaired function": f"arguments of {repaired[0].unit.name}"
            in flow.writes[step],
            "has no repair, and the best is odd": 0 if clue.edit else oddity,
            "has no repair, and the best adds": not clue.edit and best.change[0].kind == "addition",
        }
    return list(clues.values())


def without_repair(found: Findings) -> list[Clue]:
    """Every statement that the failing case ran, also those of which nothing can be said."""
    search = found.second or found.search
    label, target = search.study.target.check.label, search.study.target
    blames_data = blames_its_data(search.bench.program, target.fault)
    gains: dict[Step, float] = defaultdict(float)
    for miss in (miss for miss in search.near_misses if len(miss.change) == 1):
        step = miss.change[0].step
        gains[step] = max(gains[step], min(miss.gain, 2.5) - miss.cost / 6)
    has_values = target.mismatch is not None and target.mismatch.symptom == "values"
    clues = {}
    for step, doubt in search.doubts.items():
        if step.expression is not None:
            signs = _signs_of_statement(search, step) | dict.fromkeys(doubt.grounds, 1.0)
            signs["an edit comes near" if has_values else "an edit gets further"] = gains[step]
            signs["raises over its data"] = blames_data and "raises" in doubt.grounds
            signs["runs before an exception"] = bool(search.study.stack)
            signs["runs"] = 1
            ground = next(iter(doubt.grounds), None)
            clues[step] = Clue(step, ground=ground, label=label, signs=signs)
    likeliest = sorted(clues, key=lambda step: _first_guess(clues[step].signs))
    for step, surplus in surpluses(search.study, likeliest[:MOST_SOLVED_FOR]).items():
        clues[step].signs["no value would do"] = surplus is None
        if surplus and surplus > 1:
            clues[step].signs["another value would do"] = min(3.0, 0.8 + math.log(surplus))
            clues[step].ground = "could be another value"
    # Many wrong edits pass one statistical check, or give a few whole numbers right.
    values = 0 if target.check.expected is None else np.unique(target.check.expected).size
    is_telling = target.check.rule == "values.close" and values >= TELLING_VALUES
    for repair in sorted(search.repairs, key=lambda repair: -repair.cost):
        if len(repair.change) == 1 and (clue := clues.get(repair.change[0].step)):
            clue.signs["an edit mends one case"] = is_telling
            clue.signs["an edit passes one weak check"] = not is_telling
            clue.signs["cost of that edit"] = repair.cost - 5
            if is_telling:
                clue.edit, clue.effect = repair.change[0], "one case"
    for step in clues.keys() & search.study.trace.overwriters[:1]:
        clues[step].edit, clues[step].effect, clues[step].ground = None, None, "overwrites"
    for clue in clues.values():
        clue.mended_in_part = found.second is not None
    partial = sorted((r for r in found.search.repairs if r.label_right), key=by_merit)
    for clue in _of_repair(found.search, partial[0]) if partial else []:
        clue.signs = {"an edit mends one output": 1, "cost of that edit": partial[0].cost - 5}
        clues[clue.step] = clue
    return list(clues.values())


def _of_repair(search: Search, repair: Repair) -> list[Clue]:
    effect: Effect = (
        "every case" if repair.confirmed else "small cases" if repair.whole else "label"
    )
    if effect != "every case" and search.study.case in search.bench.large:
        effect = "one case"  # The small ones passed before.
    label, change = search.study.target.check.label, repair.change
    return [
        Clue(edit.step, edit, effect, tuple(e for e in change if e is not edit), label=label)
        for edit in change
    ]


def _signs_of_repair(search: Search, repair: Repair, best: Repair, clue: Clue) -> Signs:
    assert clue.edit is not None
    marked = search.bench.program.text[slice(*clue.edit.mark)].removeprefix("self.")
    return {
        "mends every case" if repair.whole else "mends one output": 1,
        "is the best repair": repair is best,
        "is dearer than the best by": max(0, min(repair.cost - best.cost, 4)),
        "cost of the edit": clue.edit.cost - 3,
        "needs a second edit": len(repair.change) > 1,
        "leaves a variable unused": orphans(search.bench, repair.change),
        f"changes the {clue.edit.kind}": 1,
        "adds to a bare variable": clue.edit.kind in ("addition", "factor")
        and marked.isidentifier(),
        "comes after the best repair": clue.step.number > best.change[0].step.number,
        "changes a whole variable": clue.step.only_passes_on and clue.edit.kind != "gap",
    }


def _signs_of_statement(search: Search, step: Step) -> Signs:
    doubt = search.doubts.get(step, Doubt(0))  # It may run only once another fault is mended.
    is_helper, text = step.unit.definition != search.bench.task.name, search.bench.program.text
    return {
        "evidence against": min(doubt.cost - doubt.beforehand, 4),
        "trusted beforehand": doubt.beforehand,
        "length": math.log(max(1, len(step.parts))) - 2,
        "returns": isinstance(step.node, ast.Return),
        "only passes a value on": step.only_passes_on,
        "heads a block": bool(step.children),
        "is in a helper": is_helper,
        "is in a helper that is much used": is_helper and text.count(f"{step.unit.name}(") > 3,
        "only calls": isinstance(step.expression, ast.Call),
        "sets a name that nothing reads": "unused" in doubt.grounds,
    }


def _first_guess(signs: Signs) -> float:
    """Low for the statements whose value is worth solving for."""
    plain = signs["heads a block"] or signs["only passes a value on"]
    return signs["evidence against"] + signs["trusted beforehand"] - 0.4 * signs["length"] + plain
