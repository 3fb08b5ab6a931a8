"""From searches to clues: the few statements that the evidence points to, likeliest first."""

import ast
import math
import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from layerlab.formats.report import Fault
from layerlab.grading.locating.bench import BUDGET, Bench, Run
from layerlab.grading.locating.edits.base import Change, Edit
from layerlab.grading.locating.flow import Flow, key, local_key
from layerlab.grading.locating.free_values import surpluses
from layerlab.grading.locating.neighbours import neighbours, shared_name
from layerlab.grading.locating.program import Program, Splice, Step
from layerlab.grading.locating.search import Repair, Search, splices_of
from layerlab.grading.locating.study import Study, study
from layerlab.grading.locating.suspicion import Ground
from layerlab.grading.locating.trust import HANDED_OUT, Trust

MOST_CONFIRMING = 350_000
TELLING_VALUES = 4
# A repair dearer than this may well make up for a fault that lies elsewhere.
NATURAL = 3.4
# With no repair, suspects are named only if together they hold this share of the doubt.
ENOUGH_DOUBT = 0.66
# Where so many statements could each mend one case, the case is too simple to tell them apart.
TOO_MANY_RIVALS = 3

_OF_THE_DATA = ("ValueError", "RuntimeError", "IndexError", "KeyError", "GuardError")
_ENOUGH_ALONE = ("raises", "endless", "not finite", "lets through")

Effect = Literal["every case", "small cases", "label", "one case", "nearer"]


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


def find_clues(first: Study, trusted: Trust) -> list[Clue]:
    clues = _clues(first, trusted)
    # Code that was handed out, or that passes its own task, is not worth a second guess.
    together = [edit.step for clue in clues[:1] for edit in clue.others]
    kept = [c for c in clues if trusted[c.step] < HANDED_OUT or c.step in together]
    if not clues or trusted[clues[0].step] < HANDED_OUT:
        return kept
    # A stub's line is right, though one may be missing beside it. A task that passes may not be.
    first_clue, may_be_wrong = clues[0], trusted[clues[0].step] > HANDED_OUT
    is_beside = first_clue.edit is not None and first_clue.edit.kind in ("gap", "position")
    if is_beside or (may_be_wrong and first_clue.effect in ("every case", "small cases")):
        return [first_clue, *kept]
    return [clue for clue in kept if clue.ground != "neighbour"]


def blames_its_data(program: Program, fault: Fault | None) -> bool:
    """Whether it is an error that is seldom the fault of the line where it arises."""
    if fault is None or fault.type not in _OF_THE_DATA or not fault.frames:
        return False
    step = program.step_at(fault.frames[-1].path, fault.frames[-1].line)
    return step is not None and not isinstance(step.node, ast.Raise)


def _clues(first: Study, trusted: Trust) -> list[Clue]:
    bench = first.bench
    flow = Flow(bench.program)
    search = Search(first, flow, trusted)
    search.advance(0.66 * BUDGET)
    pairs: list[Repair] = []
    second: Search | None = None
    for start, cost in _first_halves(search) if not _whole(search) else []:
        if bench.left < 0.15 * BUDGET:
            break
        if (again := study(bench, splices_of(start))) is None:
            continue
        then = Search(again, flow, trusted)
        is_mended = any(repair.change is start and repair.label_right for repair in search.repairs)
        then.advance(bench.left - 0.1 * BUDGET if is_mended else 0.07 * BUDGET)
        second = second or (then if is_mended else None)
        pairs = [replace(r, change=start + r.change, cost=cost + r.cost) for r in _whole(then)]
        if pairs:
            break
    if not pairs:
        search.resume()
        search.advance(bench.left - 0.1 * BUDGET)
    for repair in (_whole(search) or pairs)[:2]:
        if edit := _at_the_definition(search, flow, repair.change):
            search.verify(Repair((edit,), repair.cost - 0.1))
    whole = _confirmed(bench, search, _whole(search) + pairs)
    if whole:
        # A rival that needs more changes than the best repair is less likely than a neighbour.
        size = len(whole[0].change)
        likely = [c for r in whole if len(r.change) <= size for c in _of_repair(search, r)]
        others = [c for r in whole if len(r.change) > size for c in _of_repair(search, r)]
        near = _beside(search, flow, whole[0])
        repaired = {clue.step for clue in others}
        return likely + [clue for clue in near if clue.step not in repaired] + others
    partial = sorted(filter(lambda r: r.label_right, search.repairs), key=_by_merit)
    clues = _of_repair(search, partial[0]) if partial else []
    rest = _without_repair(second or search, sure=not partial)
    return clues + [replace(clue, mended_in_part=second is not None) for clue in rest]


def _at_the_definition(search: Search, flow: Flow, change: Change) -> Edit | None:
    """Where a change replaces every use of a variable, the same replacement for its value."""
    program, (start, end, text) = search.bench.program, (splices_of(change))[0]
    name = local_key(change[0].step, program.text[start:end])
    uses = {
        program.span(node)
        for step in program.steps
        for node, _ in step.parts
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and key(step, node) == name
    }
    if uses != {splice[:2] for splice in splices_of(change)} or len(flow.writers(name)) != 1:
        return None
    (step,) = flow.writers(name)
    if not isinstance(step.node, ast.Assign) or step not in search.doubts:
        return None
    span = program.span(step.node.value)
    return Edit(change[0].cost, "part", step, span, (Splice(*span, text),))


def _by_merit(repair: Repair) -> tuple[bool, int, float]:
    return not repair.label_right, -repair.mended, repair.cost


def _first_halves(search: Search) -> list[tuple[Change, float]]:
    """Changes that may mend one of two faults."""
    partial = [(r.change, r.cost) for r in sorted(search.repairs, key=_by_merit)[:1]]
    near = sorted(search.near_misses, key=lambda miss: miss.cost - 1.5 * min(miss.gain, 2.5))
    return partial + [(miss.change, miss.cost) for miss in near[:2] if miss.gain > 1]


def _whole(search: Search) -> list[Repair]:
    return [repair for repair in search.repairs if repair.whole]


def _confirmed(bench: Bench, search: Search, repairs: list[Repair]) -> list[Repair]:
    """The best repairs, likeliest first, less those that spoil a case that the search left out."""
    for repair in repairs:
        repair.cost += _orphans(bench, repair.change)
    # Of two that are as good, the later line is the one that was written with the other in view.
    repairs = sorted(repairs, key=lambda r: (round(r.cost, 6), -r.change[0].step.number))
    end, kept = bench.spent + MOST_CONFIRMING, []
    spoiling = False

    def passes(case: int, change: Change) -> list[bool] | None:
        run = Run(case, splices_of(change))
        (outcome,) = bench.run([run]) if bench.spent < end or not change else [None]
        if outcome is None or outcome.unfinished:
            return None
        return [verdict.passed for verdict in bench.verdicts(run, outcome)]

    for repair in repairs[:4]:
        untried = set(range(len(bench.task.cases))) - repair.cases
        for case in sorted(untried, key=bench.sizes.__getitem__):
            if (after := passes(case, repair.change)) is None:
                # Its like has just been seen to cheat, so it does not get the benefit of the doubt.
                # Nor does one that has been run on few of the cases.
                few = 2 * len(untried - set(bench.large)) > len(bench.task.cases)
                kept += [] if spoiling or few else [repair]
                break
            if not all(after):
                before = passes(case, ()) or [False] * len(after)
                spoils = any(was and not now for was, now in zip(before, after, strict=True))
                spoiling |= spoils
                repair.cost += 1.5
                kept += [] if spoils or case not in bench.large else [repair]
                break
            untried.remove(case)
        else:
            repair.confirmed = True
            kept.append(repair)
    kept = [repair for repair in kept if repair.confirmed] or kept
    search.repairs = [repair for repair in search.repairs if not repair.whole or repair in kept]
    return sorted(kept, key=lambda repair: round(repair.cost, 6))


def _orphans(bench: Bench, change: Change) -> float:
    """A true repair seldom leaves a variable unused, and often finds a use for one that was."""
    program = bench.program
    before = Counter(re.findall(r"\w+", " ".join(program.source(u.node) for u in program.units)))
    cost = 0.0
    for unit in dict.fromkeys(edit.step.unit for edit in change):
        own = [splice for edit in change if edit.step.unit is unit for splice in edit.splices]
        old = Counter(re.findall(r"\w+", program.edited(unit.span, [])))
        new = Counter(re.findall(r"\w+", program.edited(unit.span, own)))
        names = (node for node in ast.walk(unit.node) if isinstance(node, ast.Name))
        reads = Counter(node.id for node in names if isinstance(node.ctx, ast.Load))
        lost = (name for name in unit.locals if 0 < reads[name] <= old[name] - new[name])
        cost += sum(1.5 for name in lost if new[name])
        stored = {name for name in old if f"self.{name} =" in program.text}
        cost += sum(
            1.0 for name in stored if before[name] - old[name] + new[name] == 1 < before[name]
        )
    return min(cost, 2.0)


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


def _beside(search: Search, flow: Flow, best: Repair) -> list[Clue]:
    """What else is worth a look, where the best repair may only make up for the fault."""
    cost = max(e.cost + (0.8 if e.kind == "addition" else 0) for e in best.change)
    natural = cost + _orphans(search.bench, best.change) <= NATURAL
    # One repair for several outputs may stand for a slip that was made once for each.
    halves = [r for r in search.repairs if r.label_right and not r.whole and r.cost < best.cost + 1]
    clues = _of_repair(search, min(halves, key=_by_merit)) if halves else []
    near = neighbours(search, flow, best.change[0], natural and len(best.change) == 1)
    first = best.change[0].step
    return clues + [Clue(s, ground="neighbour", shared=shared_name(flow, first, s)) for s in near]


def _without_repair(search: Search, sure: bool) -> list[Clue]:
    """The statements that the other evidence singles out, if it does."""
    label, target = search.study.target.check.label, search.study.target
    clues, costs = {}, {}
    for step, doubt in search.doubts.items():
        if step.expression is not None:
            # A long statement has more room for a fault that no small edit mends.
            costs[step] = doubt.cost - 0.4 * math.log(len(step.parts))
            if step.children or (step.only_passes_on and isinstance(step.node, ast.Return)):
                costs[step] += 1.2  # Small edits have tried nearly all that could stand here.
            if {"not finite", "lets through"} & set(doubt.grounds):
                costs[step] -= 1.5
            if doubt.grounds:
                clues[step] = Clue(step, ground=doubt.grounds[0], label=label)
    for step, surplus in surpluses(search.study, sorted(costs, key=costs.__getitem__)[:12]).items():
        if surplus is None:
            costs[step] += 2.5
        elif surplus > 1:
            costs[step] -= min(3.0, 0.8 + math.log(surplus))
            clues[step] = Clue(step, ground="could be another value", label=label)
    # Many wrong edits pass one statistical check, or give a few whole numbers right.
    expected = target.check.expected
    values = 0 if expected is None else np.unique(expected).size
    telling = target.check.rule == "values.close" and values >= TELLING_VALUES
    hints: list[tuple[float, Change, Effect]] = [
        (4.0 - r.cost / 4, r.change, "one case") for r in search.repairs if telling
    ]
    if target.mismatch and target.mismatch.symptom == "values":
        hints += [(min(m.gain, 2.5) - m.cost / 6, m.change, "nearer") for m in search.near_misses]
    else:
        hints += [(1.5 - m.cost / 4, m.change, "nearer") for m in search.near_misses]
    for step in search.study.trace.overwriters[:1]:
        hints = []
        costs[step] = min(costs.values()) - 1.5
        clues[step] = Clue(step, ground="overwrites", label=label)
    hinted = set()
    for weight, change, effect in sorted(hints, key=lambda hint: -hint[0]):
        step = change[0].step
        if len(change) == 1 and weight > 0 and step in costs and step not in hinted:
            hinted.add(step)
            costs[step] -= weight
            if effect == "one case" and telling:
                clues[step] = Clue(step, change[0], effect, label=label)
    likeliest = sorted(costs, key=costs.__getitem__)
    weights = {step: math.exp(costs[likeliest[0]] - costs[step]) for step in likeliest}
    named = [step for step in likeliest[:3] if step in clues and weights[step] > 0.1]
    rivals = [c for c in clues.values() if c.edit or c.ground == "could be another value"]
    counted = named[:1] if len(rivals) >= TOO_MANY_RIVALS else named
    if sum(weights[step] for step in counted) < ENOUGH_DOUBT * sum(weights.values()):
        named = [step for step in named if sure and clues[step].ground in _ENOUGH_ALONE]
    shown = any(clues[step].edit or clues[step].ground == "unused" for step in named)
    if blames_its_data(search.bench.program, target.fault) and not shown:
        return []  # The traceback is given anyway, and the lines before it would be guesses.
    return [clue for step in named for clue in _line_by_line(search, clues[step])]


def _line_by_line(search: Search, clue: Clue) -> list[Clue]:
    """The first line of a long statement may hold nothing but a bracket."""
    lines = [] if clue.edit else search.doubts[clue.step].lines
    return [replace(clue, part=node, ground="feeds") for node in lines] or [clue]
