"""Running cases on edited code, within a budget. The worker runs them, and this side judges.

Work is counted, not timed, so that a search always ends at the same candidate. One unit of work is
about a microsecond.
"""

import math
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import process_time
from typing import Any, NamedTuple

import numpy as np

from layerlab.formats.pack import Check, Task
from layerlab.formats.report import CaseReport, Report
from layerlab.grading.judge import Verdict, judge
from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.patching import UnitText
from layerlab.grading.locating.program import Program, Splice, Step, Unit
from layerlab.grading.locating.trace import Trace, Tracer, in_sight
from layerlab.grading.runners.base import OpenSubmission

BUDGET = 4_200_000
# For work that the count does not see, such as a product of huge matrices.
MOST_SECONDS = 4.0
LONGEST_RUN, ENDLESS_RUN = 400_000, 8000
LARGEST_SMALL_CASE = 20_000
FUEL_PER_WORK = 25
WORK_PER_RUN, WORK_PER_CALL, WORK_PER_ENTRY, WORK_PER_OUTPUT = 150, 0.35, 0.01, 40
# A call into torch does far more than one into NumPy.
TORCH_CALL = 2.8
WORK_PER_CHARACTER = 2.0
LONGEST_BATCH_SECONDS = 1.5
# A run's allowance has room for a pause of the garbage collector, or it would seem never to end.
LEAST_RUN_SECONDS, MOST_RUN_SECONDS = 0.3, 1.0
_BATCH_WORK = 60_000
_MALFORMED = (ValueError, KeyError, TypeError, IndexError, AttributeError, OverflowError)
# What means something else, or nothing, when it is evaluated apart from its function.
_NEEDS_ITS_FUNCTION = re.compile(r"\b(lambda|yield|await|super|locals|vars)\b|:=|\.__(?!\w*__)")


class Run(NamedTuple):
    case: int
    splices: tuple[Splice, ...] = ()
    until: Check | None = None
    """Stop once this check's output is settled."""
    traced: bool = False
    priced: bool = False
    """Count what the run costs, so that later ones of its kind are charged the same."""
    patience: int = 1500
    """How much more work it may take than the code as it stands makes likely."""


@dataclass
class Outcome:
    report: CaseReport
    nudges: int = 0
    trace: Trace = field(default_factory=Trace)

    @property
    def unfinished(self) -> bool:
        return any(fault.kind == "timeout" for fault in self.report.faults.values())


class Bench:
    def __init__(self, session: OpenSubmission, task: Task, program: Program) -> None:
        self.task, self.program = task, program
        self.spent = 0.0
        self.in_sequence = False
        """Whether each case comes after the earlier ones, for a fault in what they leave behind."""
        self.endless = False
        """Whether a small case that does not end is the fault itself."""
        self.sizes = [_size(c.inputs) + _size([k.expected for k in c.checks]) for c in task.cases]
        self.large = [
            index
            for index, case in enumerate(task.cases)
            if case.realistic or self.sizes[index] > LARGEST_SMALL_CASE
        ]
        """Cases that are run only to confirm a repair, or when no other shows the fault."""
        self._session, self._tracer = session, Tracer(program)
        self._ready, self._with_torch = False, False
        self._start, self._elsewhere = process_time(), 0.0
        self._prices: dict[tuple[int, str | None], tuple[float, float]] = {}
        self._entries: dict[int, int] = {}
        self._work_per_fuel = 1 / FUEL_PER_WORK
        self._swappable = sorted(
            (*program.span(step.expression), step.number)
            for step in program.steps
            if step.functions and step.expression
            if not _NEEDS_ITS_FUNCTION.search(program.source(step.expression))
        )
        self._units = sorted((*unit.span, unit.number) for unit in program.units)

    @property
    def seconds(self) -> float:
        """CPU time so far, here and in the worker."""
        return process_time() - self._start + self._elsewhere

    @property
    def left(self) -> float:
        return BUDGET - self.spent if self.seconds < MOST_SECONDS else 0

    def price(self, case: int, until: Check | None = None) -> float:
        """What one run is expected to cost."""
        rest, fuel = self._price(case, until)
        return rest + fuel * self._work_per_fuel

    def run(self, runs: Sequence[Run]) -> list[Outcome | None]:
        """None for a run that could not be made."""
        outcomes: list[Outcome | None] = []
        while len(outcomes) < len(runs) and self.seconds < MOST_SECONDS:
            batch, work = [], 0.0
            for run in runs[len(outcomes) :]:
                batch.append(run)
                if (work := work + self.price(run.case, run.until)) > _BATCH_WORK:
                    break
            outcomes += self._send(batch)
        return outcomes + [None] * (len(runs) - len(outcomes))

    def verdicts(self, run: Run, outcome: Outcome | None) -> list[Verdict]:
        """On every check of the run's case, or on the one that it was run until."""
        case = self.task.cases[run.case]
        case = replace(case, checks=[run.until]) if run.until else case
        reply = outcome.report if outcome else CaseReport({}, {})
        return judge(Task("", "", self.task.points, [case]), Report([reply]))

    def _price(self, case: int, until: Check | None) -> tuple[float, float]:
        """The work apart from the student's statements, and the fuel that those take."""
        guess = (4 * WORK_PER_RUN + 20 * WORK_PER_ENTRY * self.sizes[case], 0.0)
        whole = self._prices.get((case, None), guess)
        return self._prices.get((case, until.output), whole) if until else whole

    def _send(self, batch: list[Run]) -> list[Outcome | None]:
        orders, seconds = [self._order(run) for run in batch], MOST_SECONDS - self.seconds
        request: dict[str, Any] = {"runs": orders}
        if not self._ready:
            request["setup"] = self._setup()
        # The worker stops by itself. This limit is for code that hangs where fuel is not counted.
        limit = min(seconds, LONGEST_BATCH_SECONDS)
        reply = self._session.call("experiment", request | {"seconds": limit}, limit + 0.3)
        try:
            # If the worker is this process, its time has been counted already.
            if reply["process"] != os.getpid():  # type: ignore[index]
                self._elsewhere += max(0.0, float(reply["seconds"]))  # type: ignore[index]
            replies = zip(batch, orders, reply["replies"], strict=False)  # type: ignore[index]
            outcomes = [self._outcome(*item) for item in replies]
        except _MALFORMED:
            outcomes = []
        self._ready = reply is not None
        if not outcomes:
            self._elsewhere += limit + 0.3
            self.spent += _BATCH_WORK
        return outcomes or [None] * len(batch)

    def _outcome(self, run: Run, order: dict[str, Any], reply: Any) -> Outcome | None:
        compiled = sum(len(text) for _, text in order["units"] + order["expressions"])
        self.spent += WORK_PER_RUN + WORK_PER_CHARACTER * compiled / (4 if run.traced else 1)
        if reply is None:
            return None
        outcome = Outcome(CaseReport.parse(reply), int(reply["nudges"]))
        fuel = max(0, order["fuel"] - int(reply["fuel"]))
        if run.traced:
            outcome.trace = self._tracer.parse(reply["trace"])
            self._entries[run.case] = max(0, outcome.trace.entries)
            self._with_torch = any(value.tensor for value in outcome.trace.values.values())
            # A statement on arrays takes several times as long as one on plain numbers.
            self._work_per_fuel = min(1.0, 0.2 + 2 * outcome.trace.share_of_arrays) / FUEL_PER_WORK
        ticked = fuel * self._work_per_fuel
        if run.priced:
            entries = self._entries.get(run.case, 0) + 4 * self.sizes[run.case]
            calls = int(reply["calls"]) * (TORCH_CALL if self._with_torch else 1)
            work = WORK_PER_CALL * calls + WORK_PER_ENTRY * entries
            # In coarse steps, so that a few calls more or less change nothing.
            rest = 1.25 ** round(math.log(max(work - ticked, 50), 1.25))
            self._prices[run.case, order["until"]] = (rest, fuel)
        self.spent += self._price(run.case, run.until)[0] + ticked * (3 if run.traced else 1)
        arrays = outcome.report.outputs.values()
        self.spent += sum(WORK_PER_OUTPUT + 6 * WORK_PER_ENTRY * array.size for array in arrays)
        return outcome

    def _order(self, run: Run) -> dict[str, Any]:
        splices = [*run.splices, *(self._tracer.splices(run.splices) if run.traced else [])]
        by_unit: dict[int, list[Splice]] = defaultdict(list)
        for splice in splices:
            _, _, number = self._units[bisect_right(self._units, (splice.start, math.inf)) - 1]
            by_unit[number].append(splice)
        program, units, expressions = self.program, [], []
        for number, own in by_unit.items():
            if not run.traced and (swaps := self._swaps(own)):
                expressions += swaps
            else:
                units.append([number, program.edited(program.units[number].span, own)])
        work = (
            ENDLESS_RUN + run.patience
            if self.endless and run.case not in self.large
            else LONGEST_RUN
        )
        if (run.case, None) in self._prices:
            work = min(
                work, 5 * round(self._price(run.case, None)[1] / FUEL_PER_WORK) + run.patience
            )
        return {
            "case": run.case,
            "after": list(range(run.case)) if self.in_sequence else [],
            "units": units,
            "expressions": expressions,
            # Any other rule may look at outputs that come later.
            "until": run.until.output
            if run.until and run.until.rule.startswith("values.")
            else None,
            "fuel": work * FUEL_PER_WORK,
            "seconds": min(
                MOST_RUN_SECONDS, LEAST_RUN_SECONDS + 6e-6 * (work + self.price(run.case))
            ),
            "traced": run.traced,
            "priced": run.priced,
        }

    def _swaps(self, splices: list[Splice]) -> list[list[Any]]:
        """Edits within expressions need no function to be compiled anew. Empty for any others."""
        found: dict[tuple[int, int, int], list[Splice]] = defaultdict(list)
        for splice in splices:
            index = bisect_right(self._swappable, (splice.start, math.inf)) - 1
            # An insertion adds to the statement, and not to its expression.
            if index < 0 or not splice.start < splice.end <= self._swappable[index][1]:
                return []
            found[self._swappable[index]].append(splice)
        return [
            [n, self.program.edited((start, end), own)] for (start, end, n), own in found.items()
        ]

    def _setup(self) -> dict[str, Any]:
        program = self.program
        hooks: dict[Unit, list[Splice]] = defaultdict(list)
        for start, end, number in self._swappable:
            step: Step = program.steps[number]
            call = f"{LAB}.edited({in_sight(step, str(number))})"
            opening = f"({call} if {number} in {LAB}.edits else ("
            hooks[step.unit] += [Splice(start, start, opening), Splice(end, end, "))")]
        units = [
            UnitText(
                path=unit.file.path,
                line=unit.line,
                owner=unit.owner,
                name=unit.name,
                text=program.edited(unit.span, hooks[unit]),
                constant=unit.constant,
            )
            for unit in program.units
        ]
        return {"task": np.frombuffer(self.task.request, np.uint8), "units": units}


def _size(tree: Any) -> int:
    if isinstance(tree, dict | list | tuple):
        return sum(map(_size, tree.values() if isinstance(tree, dict) else tree))
    return tree.size if isinstance(tree, np.ndarray) else 1
