"""Judging a report, check by check, and adding up the points."""

from dataclasses import dataclass

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Task
from layerlab.formats.report import Fault, Report
from layerlab.formats.result import AspectResult
from layerlab.kinds import rule
from layerlab.kinds.common.mismatch import Mismatch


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
            reply = None if report.fault else report.cases[index]
            for check in case.checks:
                verdict = Verdict(str(len(verdicts)), case, check, None)
                verdicts.append(verdict)
                if reply is None:
                    verdict.fault = report.fault
                    continue
                verdict.actual = reply.outputs.get(check.output)
                verdict.fault = reply.faults.get(check.output)
                if verdict.actual is None:
                    verdict.fault = verdict.fault or reply.faults.get("") or Fault("garbled")
                elif not (mismatch := rule(check.rule)(verdict.actual, check, reply.outputs)):
                    verdict.fault = None  # It was already right when something else went wrong.
                elif verdict.fault is None:
                    verdict.mismatch = mismatch
    _excuse(task, verdicts)
    return verdicts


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
