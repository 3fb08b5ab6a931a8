"""Which outputs each statement feeds, found by moving its value a little and looking.

The faulty statement feeds the wrong entries, and seldom an output that is right in every case.
"""

import ast
from dataclasses import dataclass, replace

import numpy as np

from layerlab.formats.codec import Array
from layerlab.grading.judge import Verdict
from layerlab.grading.locating.bench import Outcome, Run
from layerlab.grading.locating.flow import Flow, distances
from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.program import Splice, Step, overlap
from layerlab.grading.locating.study import Study

STEP = 1e-3
MOST_WORK = 400_000

Moved = dict[str, Array]
"""By output, the entries that changed."""


@dataclass
class Influence:
    on_target: float
    """The share of the target's wrong entries that the statement feeds."""
    on_wrong: float
    """The share of the case's wrong outputs."""
    on_right: float
    """The share of the right entries, in outputs that are wrong somewhere."""
    on_clean: float
    """1 if it feeds an output that is right in every case. Less if that is only another gradient,
    since a sum comes out right from entries in the wrong places."""
    measured: bool
    """If not, its value is no array of floats, and this is the influence of what it feeds."""
    lines: tuple[ast.expr, ...] = ()
    """Of a statement that is spread over lines, the parts that feed the wrong entries best."""

    @property
    def cost(self) -> float:
        missed = 4.0 if self.on_target == 0 else 1.2 * (1 - self.on_target)
        partly = 0.0 if self.on_wrong == 1 else 2.0 - self.on_wrong
        clean = self.on_clean * (3.5 if self.measured else 1.5)
        return min(5.0, missed + partly + clean + 1.2 * self.on_right)


def influences(study: Study, flow: Flow, steps: list[Step]) -> dict[Step, Influence]:
    """For those of `steps` of which anything is known."""
    bench, program = study.bench, study.bench.program
    tried = []
    # If there is not work enough for all, those that ran last say most about the others.
    last = {event.what: index for index, event in enumerate(study.until_the_target)}
    for step in sorted(steps, key=lambda step: -last.get(step, -1)):
        for node in dict.fromkeys(_values_of(step) + _lines_of(study, step)):
            splice = Splice(*program.span(node), f"{LAB}.nudge(({program.source(node)}), {STEP})")
            kind = study.trace.values[node].kind if node in study.trace.values else "float"
            if kind in ("float", "list") and not any(overlap(splice, s) for s in study.base):
                tried.append((step, node, Run(study.case, (*study.base, splice))))
    tried = tried[: int(MOST_WORK / bench.price(study.case))]
    moved: dict[Step, dict[ast.expr, Moved]] = {}
    for (step, node, _), outcome in zip(tried, bench.run([t[2] for t in tried]), strict=True):
        if outcome and outcome.nudges and (changes := _moved(study.outcome, outcome)):
            moved.setdefault(step, {})[node] = changes
    found = {}
    for step in steps:
        if step in moved:
            options = {node: _influence(study, own, True) for node, own in moved[step].items()}
            best = min(options.values(), key=lambda influence: influence.cost)
            lines = [node for node in _lines_of(study, step) if node in options]
            lines = [node for node in lines if options[node].cost <= best.cost + 1e-9]
            found[step] = replace(best, lines=tuple(sorted(lines, key=_size, reverse=True)))
            continue
        fed = distances([step], lambda other: [] if other in moved else flow.consumers(other))
        union: Moved = {}
        for changes in (changes for other in fed for changes in moved.get(other, {}).values()):
            union |= {name: mask | union.get(name, False) for name, mask in changes.items()}
        if union:
            found[step] = _influence(study, union, False)
    return found


def _values_of(step: Step) -> list[ast.expr]:
    """The parts that go their own ways: the entries of a tuple, or what a call is given."""
    value = step.expression
    if value is None or step.children:
        return []
    if isinstance(step.node, ast.Expr):
        value = value.args[-1] if isinstance(value, ast.Call) and value.args else None
    parts = value.elts if isinstance(value, ast.Tuple) else [value]
    parts = [part.body if isinstance(part, ast.Lambda) else part for part in parts]
    return [p for p in parts if p and not isinstance(p, ast.Starred | ast.GeneratorExp)][:8]


def _lines_of(study: Study, step: Step) -> list[ast.expr]:
    """The largest array on each line after the first, in a statement that has several."""
    found: dict[int, ast.expr] = {}
    for node, _ in [] if step.children else step.parts:
        is_array = node in study.trace.values and study.trace.values[node].kind == "float"
        if is_array and step.node.lineno < node.lineno == node.end_lineno:
            found[node.lineno] = max(found.get(node.lineno, node), node, key=_size)
    return list(found.values())[:8]


def _size(node: ast.expr) -> int:
    return (node.end_col_offset or 0) - node.col_offset


def _moved(before: Outcome, after: Outcome) -> Moved:
    changes = {}
    for name, old in before.report.outputs.items():
        new = after.report.outputs.get(name)
        if new is None or new.shape != old.shape:
            return {}
        with np.errstate(all="ignore"):
            mask = np.abs(np.subtract(new, old, dtype=float)) > 1e-11 * (1 + np.abs(old * 1.0))
        if mask.any():
            changes[name] = mask
    return changes


def _influence(study: Study, changes: Moved, measured: bool) -> Influence:
    wrong_outputs, right_entries, clean = [], [], 0.0
    for verdict in study.verdicts[study.case]:
        mask = changes.get(verdict.check.output)
        if verdict.check.label not in study.wrong_labels:
            is_first = verdict.check.role == next(iter(study.bench.task.points))
            if mask is not None:
                clean = max(clean, 1.0 if is_first else 0.45)
        elif verdict.actual is not None and not verdict.fault:
            wrong = _wrong(verdict)
            fed = mask if mask is not None and mask.shape == wrong.shape else np.zeros_like(wrong)
            if wrong.any():
                wrong_outputs.append(mask is not None)
            if not wrong.all():
                right_entries.append(fed[~wrong].mean())
    on_target = 1.0
    if study.target.actual is not None and not study.target.fault:
        wrong, mask = _wrong(study.target), changes.get(study.target.check.output)
        on_target = 0.0 if mask is None else float(mask[wrong].mean()) if wrong.any() else 1.0
    on_wrong = float(np.mean(wrong_outputs)) if wrong_outputs else 1.0
    on_right = float(np.mean(right_entries)) if right_entries else 0.0
    return Influence(on_target, on_wrong, on_right, clean, measured)


def _wrong(verdict: Verdict) -> Array:
    shape = () if verdict.actual is None else verdict.actual.shape
    if verdict.mismatch is None:
        return np.zeros(shape, bool)
    wrong = verdict.mismatch.wrong
    return np.asarray(wrong) if wrong is not None and wrong.shape == shape else np.ones(shape, bool)
