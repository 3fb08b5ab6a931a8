"""How much each statement is to be doubted, before any edit has been tried."""

import ast
import math
from dataclasses import dataclass, field
from typing import Literal

from layerlab.grading.locating.flow import Flow, distances
from layerlab.grading.locating.gradients import check_gradients
from layerlab.grading.locating.influence import Influence, influences
from layerlab.grading.locating.program import Step
from layerlab.grading.locating.study import Study
from layerlab.grading.locating.trace import Value
from layerlab.grading.locating.trust import PASSING_TASK, Trust

Ground = Literal[
    "raises", "endless", "overwrites", "not finite", "gradient", "feeds exactly", "feeds",
    "may feed", "before the exception", "lets through", "unused", "could be another value",
]  # fmt: skip

_SETTING_UP = ("__init__", "build")
# A statement that is only thought to feed the wrong entries comes after one that was seen to.
_UNMEASURED = 0.3


@dataclass
class Doubt:
    beforehand: float
    """What the statement's place alone says."""
    cost: float = 0.0
    """Minus the logarithm of how likely the fault is here, up to a constant."""
    grounds: list[Ground] = field(default_factory=list)
    """What was shown about it, the most telling first."""
    lines: tuple[ast.expr, ...] = ()
    """If it is spread over lines, the parts that were seen to feed the wrong entries best."""

    def __post_init__(self) -> None:
        self.cost += self.beforehand

    def add(self, cost: float, ground: Ground | None = None) -> None:
        self.cost += cost
        if ground:
            self.grounds.append(ground)


def doubts(study: Study, flow: Flow, trusted: Trust) -> dict[Step, Doubt]:
    """For each statement that the failing case ran."""
    ran = _statements_run(study, flow)
    found = {step: Doubt(_beforehand(study, step, trusted)) for step in ran}
    if study.target.check.rule.endswith(".refused") and not study.target.fault:
        for step in filter(_is_a_guard, ran):
            found[step].add(-1.0, "lets through")
    worth = [step for step in ran if trusted[step] < PASSING_TASK]
    fed = influences(study, flow, worth)
    if study.stack:
        _around_the_exception(study, flow, found, fed)
    else:
        if origin := _first_not_finite(study):
            found[origin].add(-0.7, "not finite")
        if study.target.fault and (last := _last_return(study)):
            found[last].add(-2.0)  # The caller could not use what it was given.
        _by_gradients(study, flow, found)
    if (in_passing := study.run_in_passing_cases()) is not None:
        for step in study.trace.scopes.keys() - in_passing:
            if not study.stack or step.parent is None or step.parent.functions:
                found[step].add(-0.8)
    if not study.stack:
        _by_influence(found, fed, study.target.fault is None)
    too_late = {e.what for e in study.trace.events} - {e.what for e in study.until_the_target}
    for step, doubt in found.items():
        if step in too_late and not study.bench.in_sequence:
            doubt.cost, doubt.grounds = doubt.cost + 4.0, []
        elif flow.is_wasted(step):
            doubt.cost, doubt.grounds = min(doubt.cost, doubt.beforehand + 0.3), ["unused"]
        elif (
            isinstance(step.node, ast.Expr)
            and study.trace.values.get(step.node.value, Value("")).rank
        ):
            doubt.cost = min(doubt.cost, doubt.beforehand + 0.6)  # An array that goes nowhere.
    for step in study.trace.overwriters[:1] if not study.stack else []:
        found[step].cost = min(doubt.cost for doubt in found.values())
        found[step].grounds.insert(0, "overwrites")
    least = min((doubt.cost for doubt in found.values()), default=0.0)
    for doubt in found.values():
        doubt.cost -= least
    return found


def _statements_run(study: Study, flow: Flow) -> list[Step]:
    """With each one's `def`, for its defaults, any skipped `elif`, and the constants they read."""
    ran = set(study.trace.scopes)
    ran |= {step.parent for step in ran if step.parent}
    ran |= {child for step in ran for child in step.children if _is_an_elif(study, child)}
    ran |= {source for step in ran for source in flow.sources(step) if source.unit.constant}
    return sorted(ran, key=lambda step: step.number)


def _is_an_elif(study: Study, step: Step) -> bool:
    program = study.bench.program
    return program.text.startswith("elif ", program.span(step.node)[0])


def _beforehand(study: Study, step: Step, trusted: Trust) -> float:
    cost = trusted[step]
    if step.unit.name in _SETTING_UP and step.unit.definition == study.bench.task.name:
        cost += 0.8
    if isinstance(step.node, ast.FunctionDef) or step.unit.constant:
        cost += 0.8
    if step.only_passes_on and isinstance(step.node, ast.Assign):
        is_local = isinstance(step.targets[0], ast.Name)
        cost -= 0.5 if is_local else 0.0  # A second name is seldom all that was meant.
    guards = _is_a_guard(step)
    about_errors = study.target.check.rule.endswith(".refused")
    if guards and not (about_errors or any(other.parent is step for other in study.stack)):
        cost += 2.5
    elif about_errors and not guards:
        cost += 1.5
    return cost


def _is_a_guard(step: Step) -> bool:
    return isinstance(step.node, ast.If) and isinstance(step.node.body[-1], ast.Raise)


def _around_the_exception(
    study: Study, flow: Flow, found: dict[Step, Doubt], fed: dict[Step, Influence]
) -> None:
    innermost = study.stack[0]
    if isinstance(innermost.node, ast.Raise) and innermost.parent:
        innermost = innermost.parent
    endless = study.outcome.unfinished
    start = [innermost, *(innermost.children if endless else [])]
    upstream = distances(start, flow.sources)
    for step, doubt in found.items():
        if (step.unit, step.node.lineno) == (innermost.unit, innermost.node.lineno):
            doubt.add(-0.8, "endless" if endless else "raises")
        elif step in upstream or step in study.stack:
            doubt.add(min(1.5, 0.3 * upstream.get(step, 1)), "before the exception")
        else:
            doubt.add(2.5)
        if step in fed and fed[step].on_clean == 1 and fed[step].measured and step is not innermost:
            doubt.add(2.0)


def _last_return(study: Study) -> Step | None:
    steps = [event.what for event in study.trace.events if isinstance(event.what, Step)]
    return steps[-1] if steps and isinstance(steps[-1].node, ast.Return) else None


def _first_not_finite(study: Study) -> Step | None:
    mismatch = study.target.mismatch
    if mismatch is None or mismatch.symptom != "not-finite":
        return None
    program = study.bench.program
    for event in study.trace.events:
        step = event.what
        if not isinstance(step, Step) or all(math.isfinite(total) for _, total in event.sums):
            continue
        # An infinity that is written out, as in a mask, is meant.
        return None if "inf" in program.source(step.expression or step.node) else step
    return None


def _by_gradients(study: Study, flow: Flow, found: dict[Step, Doubt]) -> None:
    if check := check_gradients(study, flow):
        for step in check.right:
            found[step].add(1.4)
        for rank, step in enumerate(check.doubtful[:4]):
            found[step].add(-0.8 + 0.1 * rank, "gradient")


def _by_influence(found: dict[Step, Doubt], fed: dict[Step, Influence], compared: bool) -> None:
    """Unless the target could be `compared` with its answer, nothing was seen to move it."""
    if not any(influence.on_target for influence in fed.values()):
        return
    for step, doubt in found.items():
        if (influence := fed.get(step)) is None:
            doubt.add(1.8)
        elif influence.measured and influence.on_target:
            exact = influence.on_wrong == 1 and not influence.on_clean
            seen: Ground = "feeds exactly" if exact else "feeds"
            doubt.add(influence.cost, seen if compared else "may feed")
            doubt.lines = influence.lines if compared else ()
        else:
            # A wrong loop or condition leaves entries wrong that nothing in it has touched.
            most = 1.2 if step.children else 5.0 if influence.measured else 3.0
            cost = min(most, influence.cost + (0 if influence.measured else _UNMEASURED))
            doubt.add(cost, "may feed" if influence.on_target else None)
