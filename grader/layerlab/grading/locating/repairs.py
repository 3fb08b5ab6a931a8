"""Spending the budget: one search, a second for another fault, and confirming what they found."""

import ast
import re
from collections import Counter
from dataclasses import dataclass, replace

from layerlab.grading.locating.bench import BUDGET, Bench, Run
from layerlab.grading.locating.edits.base import Change, Edit
from layerlab.grading.locating.flow import Flow, key, local_key
from layerlab.grading.locating.program import Splice
from layerlab.grading.locating.search import Repair, Search, splices_of
from layerlab.grading.locating.study import Study, study
from layerlab.grading.locating.trust import Trust

MOST_CONFIRMING = 350_000


@dataclass
class Findings:
    search: Search
    flow: Flow
    whole: list[Repair]
    """The repairs with which every case passes, cheapest first."""
    second: Search | None
    """The search for another fault, if one output could be mended."""


def find_repairs(first: Study, trusted: Trust) -> Findings:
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
    return Findings(search, flow, whole, second)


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


def by_merit(repair: Repair) -> tuple[bool, int, float]:
    return not repair.label_right, -repair.mended, repair.cost


def _first_halves(search: Search) -> list[tuple[Change, float]]:
    """Changes that may mend one of two faults."""
    partial = [(r.change, r.cost) for r in sorted(search.repairs, key=by_merit)[:1]]
    near = sorted(search.near_misses, key=lambda miss: miss.cost - 1.5 * min(miss.gain, 2.5))
    return partial + [(miss.change, miss.cost) for miss in near[:2] if miss.gain > 1]


def _whole(search: Search) -> list[Repair]:
    return [repair for repair in search.repairs if repair.whole]


def _confirmed(bench: Bench, search: Search, repairs: list[Repair]) -> list[Repair]:
    """The best repairs, likeliest first, less those that spoil a case that the search left out."""
    for repair in repairs:
        repair.cost += orphans(bench, repair.change)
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


def orphans(bench: Bench, change: Change) -> float:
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
