"""Judging a report, check by check, and adding up the points."""

from dataclasses import dataclass, replace
from itertools import takewhile

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Task
from layerlab.formats.report import CaseReport, Fault, Report
from layerlab.formats.result import AspectResult
from layerlab.kinds import rule
from layerlab.kinds.common.mismatch import Mismatch

# Wrong values say more than these do.
_FLAWS = ("overwritten", "not-ndarray")
_NO_VALUE = ("missing-return", "not-an-array")


@dataclass(slots=True)
class Verdict:
    position: str
    """Of the check in its task, as fingerprints are keyed."""
    case: Case
    check: Check
    actual: Array | None
    mismatch: Mismatch | None = None
    fault: Fault | None = None
    excused: bool = False
    """It failed only through a fault that another aspect already pays for."""

    @property
    def passed(self) -> bool:
        return self.mismatch is None and self.fault is None

    @property
    def credit(self) -> float:
        if self.passed or self.excused:
            return 1.0
        return self.mismatch.credit if self.mismatch else 0.0


def judge(task: Task, report: Report) -> list[Verdict]:
    verdicts: list[Verdict] = []
    with np.errstate(all="ignore"):
        for index, case in enumerate(task.cases):
            own = [
                Verdict(str(position), case, check, None, fault=report.fault)
                for position, check in enumerate(case.checks, len(verdicts))
            ]
            if not report.fault:
                _judge_case(own, report.cases[index])
            verdicts += own
    _excuse(task, verdicts)
    return verdicts


def smallest(verdicts: list[Verdict]) -> list[Verdict]:
    """The verdicts to explain a failure by: those of the small cases, if any of them failed."""
    small = [verdict for verdict in verdicts if not verdict.case.realistic]
    return verdicts if all(verdict.passed for verdict in small) else small


def small_part(task: Task) -> Task:
    """The task up to its first realistic case: quick to run, with its checks where they were."""
    return replace(task, cases=list(takewhile(lambda case: not case.realistic, task.cases)))


def _judge_case(verdicts: list[Verdict], reply: CaseReport) -> None:
    right = []
    for verdict in verdicts:
        check = verdict.check
        verdict.actual = reply.outputs.get(check.output)
        verdict.fault = reply.faults.get(check.output)
        if verdict.actual is None:
            verdict.fault = verdict.fault or reply.faults.get("") or Fault("garbled")
        elif not (mismatch := rule(check.rule)(verdict.actual, check, reply.outputs)):
            right.append(verdict)
        elif verdict.fault is None or verdict.fault.kind in _FLAWS:
            verdict.mismatch, verdict.fault = mismatch, None
    if reply.faults:
        _charge_once(verdicts, right, list(reply.faults.values()))


def _charge_once(verdicts: list[Verdict], right: list[Verdict], faults: list[Fault]) -> None:
    """A fault always costs, but spares an output that was already right if another pays for it."""
    positions = {verdict.position for verdict in right}
    paid = [verdict.fault for verdict in verdicts if verdict.position not in positions]
    for verdict in right:
        if verdict.fault in paid:
            verdict.fault = None
    if verdicts and all(verdict.passed for verdict in verdicts):
        # It came from a call that no check looks at. What such a call returns does not matter.
        verdicts[0].fault = next((f for f in faults if f.type or f.kind not in _NO_VALUE), None)


def _excuse(task: Task, verdicts: list[Verdict]) -> None:
    """A backward pass that is wrong everywhere is not also unstable."""
    first = next(iter(task.points))
    paid = {v.check.role for v in verdicts if not v.passed and v.check.role == v.check.aspect}
    paid.discard(first)
    # An aspect with nothing else to show for itself earns nothing by being excused.
    shown = {v.check.aspect for v in verdicts if v.check.role not in paid} if paid else set()
    for verdict in verdicts if paid else []:
        check = verdict.check
        verdict.excused = check.role in paid and check.aspect in shown - {check.role}


def score(task: Task, verdicts: list[Verdict]) -> list[AspectResult]:
    credit = dict.fromkeys(task.points, 1.0)
    for verdict in verdicts:
        if not verdict.passed:
            credit[verdict.check.aspect] = min(credit[verdict.check.aspect], verdict.credit)
    return [
        AspectResult(name, round(points * credit[name], 4), points, credit[name] == 1)
        for name, points in task.points.items()
    ]
