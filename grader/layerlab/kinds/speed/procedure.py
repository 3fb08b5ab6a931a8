"""Timing a function against a yardstick.

The clock is the kernel's count of the worker's CPU time, read by the judge. Every timed run has
a new worker, so nothing can be remembered from the last, and its results are checked.
"""

import math
from dataclasses import replace
from importlib.resources import files
from typing import TypedDict

import numpy as np

from layerlab.errors import LayerlabError
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Task
from layerlab.formats.report import CaseReport, Fault, Report, Session
from layerlab.kinds.common.mismatch import Judge, malformed
from layerlab.kinds.common.trial import Arguments, Shape
from layerlab.kinds.speed.rules import same_sketch, sketch, summary

# A disturbance only ever adds time, so each side counts its best round. More rounds are spent
# only on a ratio within a factor CLOSE of the limit.
LEAST_ROUNDS, MOST_ROUNDS, CLOSE = 2, 7, 1.6
# A run is cut short at this many times its limit, but has at least SHORTEST_SECONDS.
HOPELESS, SHORTEST_SECONDS = 3, 1.0


class Workload(TypedDict):
    shapes: list[Shape]
    calls: int
    seed: int
    yardstick: dict[str, list[Shape]]
    result: Shape


def conduct(task: Task, session: Session, judge: Judge) -> tuple[Task, Report, list[str]]:
    """The ordinary cases come first, and only a function that passes them all is timed."""
    ordinary = replace(task, cases=[case for case in task.cases if "shapes" not in case.inputs])
    report = session.run(ordinary, alone=True)
    if report.fault:
        return task, report, []
    failed = next((verdict for verdict in judge(ordinary, report) if not verdict.passed), None)
    notes = []
    for case in task.cases[len(ordinary.cases) :]:
        if failed is None:
            outcome, seconds = _race(task, case, session)
            report.cpu_seconds += seconds
        else:
            outcome = _failure(failed.fault) if failed.fault else _outcome(np.empty(0), math.nan)
        report.cases.append(outcome)
        if math.isfinite(ratio := outcome.outputs.get("ratio", math.nan)):
            notes.append(summary(float(ratio), case.checks[1]))
    return task, report, notes


def draw_calls(workload: Workload) -> list[list[Array]]:
    """The arguments of each call. They are too large to store, so a pack holds their seed."""
    # Unlike a Generator, RandomState gives the same numbers in every version of NumPy.
    random = np.random.RandomState(workload["seed"])
    shapes = workload["shapes"]
    return [[random.standard_normal(shape) for shape in shapes] for _ in range(workload["calls"])]


def _race(task: Task, case: Case, session: Session) -> tuple[CaseReport, float]:
    """What the checks of one workload need, and the function's best time."""
    workload, (right, fast) = case.inputs, case.checks
    calls, limit = draw_calls(workload), fast.options["limit"]
    timed = _posed(task, calls, {})
    busy_work = workload["yardstick"] | {"result": workload["result"]}
    rival = replace(_posed(task, calls, busy_work), name="yardstick")
    theirs = ours = math.inf
    for round_number in range(1, MOST_ROUNDS + 1):
        theirs = min(theirs, _yardstick_seconds(rival, session))
        timed.cpu_seconds = max(SHORTEST_SECONDS, HOPELESS * limit * theirs)
        report = session.run(timed, alone=True)
        if report.fault and report.fault.kind == "timeout":
            # Its results were never seen, so only its slowness is held against it.
            return _outcome(np.array(right.expected), math.inf), timed.cpu_seconds
        if fault := report.fault or _first_fault(report):
            return _failure(fault), report.cpu_seconds
        results = [reply.outputs["result"] for reply in report.cases]
        if any(malformed(result, tuple(workload["result"])) for result in results):
            return _outcome(np.zeros(1), math.nan), report.cpu_seconds
        found = sketch(results, workload["seed"])
        if same_sketch(found, right, {}):
            return _outcome(found, math.nan), report.cpu_seconds
        ours = min(ours, report.cpu_seconds)
        if round_number >= LEAST_ROUNDS and not limit / CLOSE < ours / theirs < limit * CLOSE:
            break
    return _outcome(found, ours / theirs), ours


def _posed(task: Task, calls: list[list[Array]], keywords: Arguments) -> Task:
    inputs = [{"arguments": call, "keywords": keywords, "results": ["result"]} for call in calls]
    return replace(task, cases=[Case("", given, []) for given in inputs])


def _yardstick_seconds(rival: Task, session: Session) -> float:
    source = (files(__package__) / "yardstick.py").read_text(encoding="utf-8")
    report = session.run_source(source, rival)
    if fault := report.fault or _first_fault(report):
        raise LayerlabError(f"The speed yardstick could not run: {fault.type or fault.kind}.")
    return report.cpu_seconds


def _first_fault(report: Report) -> Fault | None:
    for reply in report.cases:
        if reply.faults or "result" not in reply.outputs:
            return next(iter(reply.faults.values()), Fault("garbled"))
    return None


def _outcome(found: Array, ratio: float) -> CaseReport:
    return CaseReport({"sketch": found, "ratio": np.array(ratio)}, {})


def _failure(fault: Fault) -> CaseReport:
    return CaseReport({}, {"": fault})
