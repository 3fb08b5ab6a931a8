"""Trying edits, the likeliest first, until one mends the wrong output or the budget is spent."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from layerlab.grading.judge import Verdict
from layerlab.grading.locating.bench import Run
from layerlab.grading.locating.edits import (
    AGAIN,
    AGAIN_NEARBY,
    cheapest_larger,
    copied,
    edits,
    exchanged,
    larger_edits,
    repeated,
)
from layerlab.grading.locating.edits.base import Change, Context, Edit, Scope
from layerlab.grading.locating.fitting import fitted
from layerlab.grading.locating.flow import Flow
from layerlab.grading.locating.program import Splice, Step, overlap
from layerlab.grading.locating.study import Study
from layerlab.grading.locating.suspicion import doubts
from layerlab.grading.locating.trust import Trust

WORK_PER_EDIT = 11
BATCH, BATCH_WORK = 48, 30_000
# After a repair is found, rivals on other lines are looked for: this much dearer, for this long.
RIVALS_WITHIN, RIVALS_WORK = 2.0, 220_000
WHOLE_WITHIN, WHOLE_WORK = 3.0, 350_000
FIT_AT = 4.2
MOST_PARTIAL = 8
PATIENCE = 50_000
_CHEAPEST_EDIT, _CHEAPEST_GAP = 1.0, 3.4


@dataclass(eq=False)
class Repair:
    """A change that brings the target right, and spoils nothing that was."""

    change: Change
    cost: float
    mended: int = 0
    """How many checks it brings right."""
    whole: bool = True
    """Whether every case of the study passes."""
    label_right: bool = True
    """Whether the target's output is right in every case of the study."""
    cases: frozenset[int] = frozenset()
    """Those that it was run on."""
    confirmed: bool = False
    """Whether the large cases were run too, and passed."""


@dataclass
class NearMiss:
    change: Change
    cost: float
    gain: float
    """The logarithm of how much nearer it brings the target."""


Later = Callable[[], Iterable[Edit]]
"""Edits that are not made until the search has come to the cheapest that they could hold."""


def splices_of(change: Change) -> tuple[Splice, ...]:
    return tuple(splice for edit in change for splice in edit.splices)


class Search:
    def __init__(self, study: Study, flow: Flow, trusted: Trust) -> None:
        self.study, self.bench = study, study.bench
        self.doubts = doubts(study, flow, trusted)
        self.repairs: list[Repair] = []
        self.near_misses: list[NearMiss] = []
        self._context = Context(self.bench.program, flow, study.trace, study.misshapen)
        self._distance = _distance(study.target)
        self._queue: list[tuple[float, int, Change | Later]] = []
        self._order, self._tried = count(), set[tuple[Splice, ...]]()
        self._dearest, self._until = math.inf, math.inf
        self._exposed = Counter[int]()
        self._start()

    @property
    def done(self) -> bool:
        """Whether a repair has been found and its rivals tried, or nothing is left to try."""
        dear = not self._queue or self._queue[0][0] > self._dearest
        return dear or self.bench.spent >= self._until

    def resume(self) -> None:
        """Look on for a whole repair, after a partial one has led nowhere."""
        if not any(repair.whole for repair in self.repairs):
            self._dearest = self._until = math.inf

    def advance(self, work: float) -> None:
        """Try candidates for about this much work."""
        bench, study = self.bench, self.study
        end = bench.spent + min(work, bench.left)
        size = int(min(BATCH, max(4, BATCH_WORK / bench.price(study.case, study.target.check))))
        while bench.left > 0 and bench.spent < end and not self.done:
            batch: list[tuple[float, Change]] = []
            while len(batch) < size and not self.done:
                cost, _, item = heapq.heappop(self._queue)
                if callable(item):
                    self._push((edit,) for edit in item())
                elif self._is_new(item):
                    batch.append((cost, item))
            self._try(batch)

    def _start(self) -> None:
        """Edits to the likeliest statements are made now, and to the others in their turn."""
        first = self._likeliest(2.2)[:24]
        every: list[Edit] = []
        for step, doubt in self.doubts.items():
            scope = Scope(self._context, step)
            self._put_off(partial(larger_edits, scope), doubt.cost + cheapest_larger(scope))
            if step in first:
                every += edits(scope)
            else:
                gap = doubt.beforehand + _CHEAPEST_GAP
                self._put_off(partial(edits, scope), min(doubt.cost + _CHEAPEST_EDIT, gap))
        self._push((edit,) for edit in every)
        self._push(repeated(every))
        self._push(c for c in copied(self._context, every) if c[1].step in self.doubts)
        self._push(exchanged(self._context))
        self._put_off(partial(fitted, self.study, self._likeliest(2.5)), FIT_AT)

    def _put_off(self, later: Later, cost: float) -> None:
        heapq.heappush(self._queue, (cost, next(self._order), later))

    def _likeliest(self, within: float) -> list[Step]:
        steps = [step for step, doubt in self.doubts.items() if doubt.cost <= within]
        return sorted(steps, key=lambda step: self.doubts[step].cost)

    def _push(self, changes: Iterable[Change]) -> None:
        for change in changes:
            heapq.heappush(self._queue, (self._cost(change), next(self._order), change))
            self.bench.spent += WORK_PER_EDIT

    def _cost(self, change: Change, as_repair: bool = False) -> float:
        """A repair shows by itself most of what the other evidence had only made likely."""
        own = [self.doubts[edit.step] for edit in change]
        doubt = min(0.3 * d.cost + 0.7 * d.beforehand if as_repair else d.cost for d in own)
        if change[0].kind == "gap":  # What is missing need have nothing to do with its neighbour.
            doubt = min(doubt, own[0].beforehand + 0.6)
        elif change[0].kind == "storing":  # A value that is stored wrongly may feed nothing.
            doubt = min(doubt, own[0].beforehand + 1.2)
        if len(change) > 1:
            doubt += AGAIN_NEARBY if all(e.step is change[0].step for e in change) else AGAIN
        return max(edit.cost for edit in change) + doubt

    def _is_new(self, change: Change) -> bool:
        splices = splices_of(change)
        if splices in self._tried or any(overlap(a, b) for a in splices for b in self.study.base):
            return False
        self._tried.add(splices)
        return not self._is_settled(change)

    def _is_settled(self, change: Change) -> bool:
        """Whether a whole repair already points to one of these statements."""
        places = {(e.step, e.kind == "gap") for r in self.repairs if r.whole for e in r.change}
        return any((edit.step, edit.kind == "gap") in places for edit in change)

    def _try(self, batch: list[tuple[float, Change]]) -> None:
        bench, study = self.bench, self.study
        cheap = min(study.passing, key=lambda case: abs(bench.price(case) - 800), default=None)
        if cheap is not None and 4 * bench.price(cheap) < bench.price(
            study.case, study.target.check
        ):
            # The failing case is dear, and most edits spoil a cheap one that passes.
            runs = [Run(cheap, study.base + splices_of(change)) for _, change in batch]
            verdicts = map(bench.verdicts, runs, bench.run(runs))
            batch = [
                item for item, v in zip(batch, verdicts, strict=True) if all(x.passed for x in v)
            ]
        runs = [study.attempt(splices_of(change)) for _, change in batch]
        for (cost, change), run, outcome in zip(batch, runs, bench.run(runs), strict=True):
            if outcome is None or study.target.check.output not in outcome.report.outputs:
                continue
            (verdict,) = bench.verdicts(run, outcome)
            if verdict.passed:
                if bench.left > 0 and not self._is_settled(change):
                    self.verify(Repair(change, self._cost(change, as_repair=True)), cost)
            elif (distance := _distance(verdict)) < min(0.6 * self._distance, self._near()):
                gain = math.log(self._distance / max(distance, 1e-9))
                self.near_misses.append(NearMiss(change, cost, gain))

    def _near(self) -> float:
        """An output of zeros is at a distance of 1, and is no progress on a wrong value."""
        return 0.5 if self._distance <= _WRONG_VALUES else _WRONG_VALUES

    def verify(self, repair: Repair, place_in_queue: float = 0.0) -> None:
        """Run every case of the study, and keep the repair unless it spoils a check."""
        study, bench = self.study, self.bench
        splices = study.base + splices_of(repair.change)
        patient = sum(not other.whole for other in self.repairs) < MOST_PARTIAL
        # A case that has exposed one edit will most likely expose the next.
        cases = sorted(
            study.verdicts,
            key=lambda case: (-self._exposed[case], case != study.case, case in study.passing),
        )
        for group in (cases[:1], cases[1:3], *(cases[i : i + 4] for i in range(3, len(cases), 4))):
            runs = [Run(case, splices, patience=PATIENCE) for case in group]
            for run, outcome in zip(runs, bench.run(runs), strict=True):
                if outcome is None or (outcome.unfinished and not bench.endless):
                    self._exposed[run.case] += 1
                    return
                pairs = zip(study.verdicts[run.case], bench.verdicts(run, outcome), strict=True)
                for before, after in pairs:
                    if before.passed and not after.passed:
                        self._exposed[run.case] += 1
                        return
                    repair.mended += after.passed and not before.passed
                    repair.whole &= after.passed
                    repair.label_right &= (
                        after.passed or after.check.label != study.target.check.label
                    )
            if not repair.whole and not patient:
                return
        repair.cases = frozenset(cases)
        self.repairs.append(repair)
        if repair.whole and sum(other.whole for other in self.repairs) == 1:
            self._dearest, self._until = place_in_queue + RIVALS_WITHIN, bench.spent + RIVALS_WORK
        elif repair.label_right and sum(other.label_right for other in self.repairs) == 1:
            self._dearest, self._until = place_in_queue + WHOLE_WITHIN, bench.spent + WHOLE_WORK


_WRONG_VALUES = 10.0


def _distance(verdict: Verdict) -> float:
    """How wrong an output is. No output is worse than a wrong shape, and that than wrong values."""
    actual, expected, mismatch = verdict.actual, verdict.check.expected, verdict.mismatch
    if mismatch is None or actual is None:
        return 10 * _WRONG_VALUES
    if mismatch.symptom in ("shape", "not-finite"):
        return 5 * _WRONG_VALUES
    if expected is None or mismatch.wrong is None or actual.shape != expected.shape:
        return 1.0
    with np.errstate(all="ignore"):
        yours, right = actual.ravel() * 1.0, expected.ravel() * 1.0
        relative = float(np.linalg.norm(yours - right) / (np.linalg.norm(right) or 1.0))
        # To be right but for one factor is to be near.
        fit = (yours @ right) ** 2 / (yours @ yours) / (right @ right)
        if len(right) > 2 and fit > 1 - 1e-9:
            relative = min(relative, 0.05)
    return min(relative, 0.9 * _WRONG_VALUES) * float(np.mean(mismatch.wrong))
