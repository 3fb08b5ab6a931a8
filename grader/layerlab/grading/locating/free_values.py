"""Whether some other value of one statement would bring the outputs right.

This finds a formula that needs more than a small edit. The value's entries are solved for by
Newton's method, so the fewer they are beside the outputs' entries, the more a solution tells.
"""

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.grading.locating.bench import Run
from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.program import Splice, Step, overlap
from layerlab.grading.locating.study import Study

STEP, ROUNDS = 1e-6, 8
FEW, MOST_UNKNOWNS = 12, 64
MOST_WORK = 350_000


def surpluses(study: Study, steps: list[Step]) -> dict[Step, int | None]:
    """By how many the entries that a statement can mend exceed those of its value.

    None where no value would do. A statement that could not be tried is left out.
    """
    checks, earlier = _made_with_the_target(study)
    error = _error(study.outcome.report.outputs, checks) if checks else None
    if error is None:
        return {}
    found: dict[Step, int | None] = {}
    end = study.bench.spent + MOST_WORK
    for step in steps:
        value = study.trace.values.get(step.expression) if step.expression else None
        if value is None or value.kind != "float" or step not in earlier:
            continue
        unknowns = int(np.prod(value.shape)) * earlier.count(step) // step.notes
        work = (unknowns + 3 * ROUNDS) * (study.bench.price(study.case) + 500)
        if 0 < unknowns <= MOST_UNKNOWNS and study.bench.spent + work < end:
            found |= _solve(study, step, checks, error, unknowns)
    return found


def _made_with_the_target(study: Study) -> tuple[list[Check], list[Step]]:
    """The outputs up to those of the same call as the target, and the statements run until then."""
    marks = [event.what for event in study.trace.events]
    if study.target.fault or study.target.check.output not in marks:
        return [], []
    end = marks.index(study.target.check.output)
    while end < len(marks) and not isinstance(marks[end], Step):
        end += 1
    checks = [verdict.check for verdict in study.verdicts[study.case]]
    checks = [c for c in checks if c.output in marks[:end] and c.rule == "values.close"]
    usable = any(check is study.target.check for check in checks)
    return checks if usable else [], [mark for mark in marks[:end] if isinstance(mark, Step)]


def _error(outputs: dict[str, Array], checks: list[Check]) -> Array | None:
    parts = []
    for check in checks:
        output = outputs.get(check.output)
        if output is None or check.expected is None or output.shape != check.expected.shape:
            return None
        parts.append((output * 1.0 - check.expected).ravel() / (check.typical_size or 1.0))
    error = np.concatenate(parts)
    return error if np.isfinite(error).all() else None


def _solve(
    study: Study, step: Step, checks: list[Check], first: Array, unknowns: int
) -> dict[Step, int | None]:
    program = study.bench.program
    assert step.expression is not None
    span, source = program.span(step.expression), program.source(step.expression)
    if any(overlap(Splice(*span, ""), other) for other in study.base):
        return {}

    def errors(shifts: Array) -> list[Array | None]:
        texts = (f"{LAB}.shift(({source}), '{shift.tobytes().hex()}')" for shift in shifts)
        runs = [Run(study.case, (*study.base, Splice(*span, text))) for text in texts]
        return [_error(o.report.outputs, checks) if o else None for o in study.bench.run(runs)]

    shift, error, jacobian = np.zeros(unknowns), first, None
    surplus: int | None = None
    for _ in range(ROUNDS):
        if jacobian is None:
            columns = errors(shift + STEP * np.eye(unknowns))
            if any(column is None for column in columns):
                return {}
            jacobian = (np.array(columns) - error).T / STEP
        move = -np.linalg.lstsq(jacobian, error, rcond=1e-6)[0]
        if np.linalg.norm(error + jacobian @ move) > 0.7 * np.linalg.norm(error):
            return {step: None} if surplus is None and jacobian.any() else {}
        if surplus is None:
            rank = np.linalg.matrix_rank(jacobian, 1e-6 * np.abs(jacobian).max())
            surplus = int((np.abs(jacobian).max(axis=1) > 1e-7).sum() - rank)
        moves = np.outer([1, 0.5, 0.15], move)
        tried = [(m, e) for m, e in zip(moves, errors(shift + moves), strict=True) if e is not None]
        if not tried:
            return {}
        move, after = min(tried, key=lambda pair: np.linalg.norm(pair[1]))
        if np.linalg.norm(after) < 1e-4 * np.linalg.norm(first):
            return {step: surplus}
        # Broyden's update spares measuring many slopes again.
        jacobian += np.outer(after - error - jacobian @ move, move) / (move @ move)
        shift, error, jacobian = shift + move, after, jacobian if unknowns > FEW else None
    return {}
