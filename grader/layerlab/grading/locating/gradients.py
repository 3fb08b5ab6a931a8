"""The student's own forward pass, as the oracle for each value of their backward pass.

Moving one intermediate value along a fixed direction gives its true gradient along that direction.
A value of the backward pass whose weighted sum is that number is right, and so are its sources.
"""

from bisect import bisect_left
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.grading.locating.bench import Run
from layerlab.grading.locating.flow import Flow
from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.program import Splice, Step, overlap
from layerlab.grading.locating.study import Study
from layerlab.grading.locating.trace import Event

STEP, TOLERANCE, SMALLEST_SLOPE = 1e-7, 2e-5, 1e-4
TURNS = 3
"""How many turns of a loop are examined: the forward's last, and the backward's first."""
MOST_WORK = 300_000


@dataclass
class GradientCheck:
    right: set[Step]
    """Each value of these is a true gradient, or goes into one."""
    doubtful: list[Step]
    """These have values that are not, though all that goes into them is. Earliest first."""


def check_gradients(study: Study, flow: Flow) -> GradientCheck | None:
    """None unless the target is the gradient of an output that is right."""
    if (pair := _forward_of(study)) is None:
        return None
    forward, output, upstream = pair
    events = study.trace.events
    marks = [event.what for event in events]
    if forward.output not in marks or study.target.check.output not in marks:
        return None
    turn, end = marks.index(forward.output), marks.index(study.target.check.output)
    earlier = [event.what for event in events[:turn] if isinstance(event.what, Step)]
    seen = set(earlier)
    backward = [e for e in events[turn:end] if isinstance(e.what, Step) and e.what not in seen]
    sizes = {size for event in backward for size, _ in event.sums}
    slopes = _slopes(study, earlier, sizes, forward, float(np.vdot(output, upstream)), upstream)
    return _compare(backward, slopes, flow) if slopes else None


def _forward_of(study: Study) -> tuple[Check, Array, Array] | None:
    """The right output that comes before the target, its value, and the gradient from above."""
    target, first_aspect = study.target.check, next(iter(study.bench.task.points))
    if study.target.fault or target.role == first_aspect:
        return None
    verdicts = study.verdicts[study.case]
    before = verdicts[: [verdict.check is target for verdict in verdicts].index(True)]
    forwards = [verdict for verdict in before if verdict.check.role == first_aspect]
    if not forwards or not forwards[-1].passed or (output := forwards[-1].actual) is None:
        return None
    upstream = target.traits.get("upstream", np.ones(()))
    usable = output.dtype == np.float64 and np.shape(upstream) == output.shape
    return (forwards[-1].check, output, upstream) if usable else None


def _slopes(
    study: Study, earlier: list[Step], sizes: set[int], forward: Check, loss: float, upstream: Array
) -> dict[int, list[float]]:
    """By size, the true gradient of every intermediate value along the direction of that size."""
    bench, program, tried = study.bench, study.bench.program, []
    for step in dict.fromkeys(earlier):
        visits = earlier.count(step) // step.notes
        for node, _ in step.parts:
            value = study.trace.values.get(node)
            if value is None or value.kind != "float" or int(np.prod(value.shape)) not in sizes:
                continue
            for visit in range(max(0, visits - TURNS), visits):
                text = f"{LAB}.nudge(({program.source(node)}), {STEP}, {visit})"
                splice = Splice(*program.span(node), text)
                if not any(overlap(splice, other) for other in study.base):
                    run = Run(study.case, (*study.base, splice), forward)
                    tried.append((int(np.prod(value.shape)), run))
    bench.run([Run(study.case, study.base, forward, priced=True)])
    if len(tried) * (bench.price(study.case, forward) + 250) > MOST_WORK:
        return {}
    slopes = defaultdict(list)
    for (size, _), outcome in zip(tried, bench.run([run for _, run in tried]), strict=True):
        moved = outcome.report.outputs.get(forward.output) if outcome else None
        if moved is not None and moved.shape == np.shape(upstream):
            slopes[size].append((float(np.vdot(moved, upstream)) - loss) / STEP)
    return {size: sorted(found) for size, found in slopes.items()}


def _compare(
    backward: list[Event], slopes: dict[int, list[float]], flow: Flow
) -> GradientCheck | None:
    steps: list[Step] = [event.what for event in backward]  # type: ignore[misc]
    inputs: list[set[int]] = []
    latest: dict[str, int] = {}
    for index, step in enumerate(steps):
        inputs.append({latest[name] for name in flow.reads[step] if name in latest})
        latest |= dict.fromkeys(flow.writes[step], index)
    matched = {i for i, event in enumerate(backward) if _is_a_gradient(event, slopes)}
    if not matched:
        return None
    right = set(matched)
    for index in reversed(range(len(steps))):
        if index in right:
            right |= inputs[index]
    turns: dict[Step, list[int]] = defaultdict(list)
    for index, step in enumerate(steps):
        # A running sum is no gradient until its last turn, so its terms speak for it.
        if not (step.notes == 2 and turns[step][-1:] == [index - 1]):
            turns[step].append(index)
        elif index in right:
            right.add(index - 1)
    unknown = {
        index
        for indices in turns.values()
        for index in indices[:TURNS]
        if index not in right and any(total for _, total in backward[index].sums)
    }
    first = [steps[i] for i in sorted(unknown) if not inputs[i] & unknown and inputs[i] & matched]
    cleared = {step for step, own in turns.items() if right.issuperset(own[:TURNS])}
    # A copy of a right gradient matches, whatever should have been done to it.
    cleared = {s for s in cleared if backward[turns[s][0]].sums and not s.only_passes_on}
    first = [step for step in first if not step.only_passes_on]
    return GradientCheck(cleared, list(dict.fromkeys(first)))


def _is_a_gradient(event: Event, slopes: dict[int, list[float]]) -> bool:
    def matches(size: int, total: float) -> bool:
        near = slopes.get(size, [])
        room = TOLERANCE * abs(total) + 2e-7
        place = bisect_left(near, total - room)
        return abs(total) > SMALLEST_SLOPE and place < len(near) and near[place] <= total + room

    return bool(event.sums) and all(matches(*pair) for pair in event.sums)
