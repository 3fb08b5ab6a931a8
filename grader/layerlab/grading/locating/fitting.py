"""Solving for one number, where no list of candidates would hold it: a constant, or a factor."""

import ast
from dataclasses import dataclass

import numpy as np

from layerlab.formats.codec import Array
from layerlab.grading.locating.edits.base import Edit
from layerlab.grading.locating.program import Splice, Step, is_value, overlap
from layerlab.grading.locating.study import Study

ROUNDS = 7
MOST_WORK = 150_000


@dataclass
class _Fit:
    """The secant method, on the factor by which one expression is multiplied."""

    step: Step
    node: ast.expr
    factor: float
    earlier_factor: float
    earlier_error: Array


def fitted(study: Study, steps: list[Step]) -> list[Edit]:
    """Edits that bring the target to its right value. Whether they mend it is still to be tried."""
    bench, target = study.bench, study.target
    expected, actual = target.check.expected, target.actual
    if expected is None or actual is None or actual.shape != expected.shape or target.fault:
        return []
    first = np.subtract(actual, expected, dtype=float).ravel()
    if not np.isfinite(first).all():
        return []
    fits = [_Fit(s, node, 1.01, 1.0, first) for s in steps for node in _places(study, s)]
    fits = fits[: int(MOST_WORK / 2 / (bench.price(study.case, target.check) + 250))]
    found = []
    for _ in range(ROUNDS):
        edits = [_edit(study, fit) for fit in fits]
        outcomes, going = bench.run([study.attempt(edit.splices) for edit in edits]), []
        for fit, edit, outcome in zip(fits, edits, outcomes, strict=True):
            output = outcome.report.outputs.get(target.check.output) if outcome else None
            if output is None or output.shape != expected.shape:
                continue
            with np.errstate(all="ignore"):
                error = np.subtract(output, expected, dtype=float).ravel()
                if (np.abs(error) <= 1e-3 * target.check.tolerance.ravel()).all():
                    found.append(edit)
                elif _improve(fit, error):
                    going.append(fit)
        fits = going
    return found


def _improve(fit: _Fit, error: Array) -> bool:
    slope = (error - fit.earlier_error) / (fit.factor - fit.earlier_factor)
    step = -float(slope @ error / (slope @ slope))
    if not np.linalg.norm(error + step * slope) < 0.5 * np.linalg.norm(error):
        return False
    fit.earlier_factor, fit.earlier_error, fit.factor = fit.factor, error, fit.factor + step
    return True


def _places(study: Study, step: Step) -> list[ast.expr]:
    """Its numbers, its terms, and what it hands to a function."""
    found, span = [], study.bench.program.span
    for node, parent in step.parts:
        if isinstance(node, ast.Constant):
            within = study.trace.values.get(parent)  # type: ignore[call-overload]
            in_a_formula = isinstance(parent, ast.BinOp) and within and within.kind == "float"
            wanted = node.value and (type(node.value) is float or in_a_formula)
        else:
            value = study.trace.values.get(node)
            term = not isinstance(parent, ast.BinOp | ast.Attribute | ast.UnaryOp | ast.Subscript)
            term = term or isinstance(getattr(parent, "op", None), ast.Add | ast.Sub)
            wanted = term and value and value.kind == "float" and is_value(node, parent)
        if wanted and not any(overlap(Splice(*span(node), ""), other) for other in study.base):
            found.append(node)
    return found


def _edit(study: Study, fit: _Fit) -> Edit:
    program = study.bench.program
    span = program.span(fit.node)
    splice = Splice(*span, f"(({program.source(fit.node)}) * {fit.factor!r})")
    if not isinstance(fit.node, ast.Constant):
        return Edit(5.0, "factor", fit.step, span, (splice,))
    return Edit(2.4 if type(fit.node.value) is float else 3.6, "number", fit.step, span, (splice,))
