"""Writing up one task's result: the most specific true thing that can be said, and the evidence."""

import os
from dataclasses import dataclass, replace

import numpy as np

from layerlab.formats.pack import Check, KnownMistake, Task
from layerlab.formats.report import Fault, Frame, Report, Session
from layerlab.formats.result import Status, TaskResult
from layerlab.grading.diagnosis import evidence, parts, slopes
from layerlab.grading.diagnosis.conditions import find_condition
from layerlab.grading.diagnosis.controls import Controls
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.finding import Finding
from layerlab.grading.diagnosis.known import has_telling_numbers, is_certain, recognise, signature
from layerlab.grading.diagnosis.patterns import find_pattern
from layerlab.grading.judge import Verdict, judge, score, smallest
from layerlab.kinds.common.mismatch import Outputs
from layerlab.text import printable

_WARNINGS = ("overflow", "divide by zero", "invalid value")
# Patterns that say less than knowing in which cases the output is wrong.
VAGUE = ("varying-factor", "nearly-right", "constant-offset", "all-zero", "passed-through")


@dataclass
class Advice:
    task: Task
    report: Report
    session: Session
    explainer: Explainer

    def __post_init__(self) -> None:
        self._hidden = self.explainer.pack.hidden
        self._places = self.explainer.places
        self._verdicts = judge(self.task, self.report)
        self._probed: Outputs | None = None

    def result(self) -> TaskResult:
        aspects = score(self.task, self._verdicts)
        earned = round(sum(aspect.score for aspect in aspects), 4)
        result = TaskResult(self.task.name, "passed", earned, self.task.max_score, aspects=aspects)
        failed = [self._first_failure(aspect.name) for aspect in aspects if not aspect.passed]
        failed.sort(key=lambda verdict: verdict.case.realistic)
        # Work that was tried deserves advice before work that was not.
        failed.sort(key=lambda verdict: verdict.fault is not None and _unwritten(verdict.fault))
        if not self._hidden:
            result.curve = self._curve()
        if not failed:
            result.notes += self._warnings()
            return result
        if not self._hidden:
            result.output = printable(self.report.output).strip("\n")
        if failed[0].fault and _unwritten(failed[0].fault):
            self._not_written(result, failed[0])
            return result
        try:
            self._advise(result, failed)
        except Exception:
            # The points are settled. A fault of ours in wording the advice must not lose them.
            if os.environ.get("LAYERLAB_DEBUG"):
                raise
            result.status, result.message = "wrong", plainly_wrong(failed[0])
        return result

    def _first_failure(self, aspect: str) -> Verdict:
        return next(v for v in self._verdicts if v.check.aspect == aspect and v.credit < 1)

    def _not_written(self, result: TaskResult, verdict: Verdict) -> None:
        fault, name = verdict.fault, self.task.name
        assert fault is not None
        frames = self._places.real(fault.frames)
        owner = frames[-1].function.partition(".")[0] if frames else name
        broken = [item for item in self.explainer.left_out if item.defines == name]
        result.status = "not_started"
        if broken:
            result.status, result.message = "error", self.explainer.note(broken[-1])
            result.details = self.explainer.evidence(broken[-1].fault)[:1]
            frames = broken[-1].fault.frames or [Frame(broken[-1].path, broken[-1].line, "")]
            result.stopped = True
        elif fault.kind == "absent":
            result.message = self.explainer.absent(self.task)
        elif owner != name and self._places.defines(owner) and not self._places.is_stub(name):
            result.status, result.message = "error", f"It needs {owner}, which is not written yet."
        elif result.score > 0:
            result.status = "wrong"
            result.message = f"The part that gives the {verdict.check.label} is not written yet."
        self._point(result, frames or self._method(verdict))

    def _advise(self, result: TaskResult, failed: list[Verdict]) -> None:
        first = failed[0]
        result.case = next(i for i, case in enumerate(self.task.cases) if case is first.case)
        finding = self._finding(first)
        result.mistake, result.convention = finding.mistake, finding.convention
        result.message, result.hint = finding.message, finding.hint
        if first.fault:
            result.status = _status_of(first.fault)
            self._point(result, first.fault.frames or self._method(first))
            result.stopped = bool(self._places.real(first.fault.frames))
        else:
            result.status = "wrong"
            self._point(result, self._method(first))
            if not self._covers(finding.mistake, first):  # A named mistake says where it is.
                result.details += self._which_pass()
            result.details += parts.right_outputs(first, self._verdicts)
        if not self.report.fault and first.case.label:
            case = first.case.label + parts.moment(first)
            result.details.append(f"Smallest failing case: {case}")
        if first.fault:
            result.details += self.explainer.evidence(first.fault)
        elif not self._hidden:
            result.details += evidence.compare(first)
            result.details += parts.right_positions(first, smallest(self._verdicts))
            result.wrong_entries = evidence.wrong_entries(first)
        if not self.task.slow and not self._hidden:
            result.signature = signature(self._verdicts)
        said = {finding.message}
        for other in failed[1:]:
            if other.fault and _unwritten(other.fault):
                extra = f"The part that gives the {other.check.label} is not written yet."
            else:
                extra = "" if self._covers(finding.mistake, other) else self._second_mistake(other)
            if extra and extra not in said:
                said.add(extra)
                result.details.append(f"Also, in {other.check.aspect}: {extra}")

    def _covers(self, name: str | None, verdict: Verdict) -> bool:
        """Whether the mistake of this name is known to fail this check."""
        named = (m for m in self.task.mistakes if m.id == name)
        return any(verdict.position in mistake.fingerprints for mistake in named)

    def _second_mistake(self, verdict: Verdict) -> str:
        """One that shows first in this later aspect. The first fault may only be imitating it."""
        if (known := self._known(verdict)) is None:
            return ""
        aspect = verdict.check.aspect
        aspects = {v.check.aspect for v in self._verdicts if self._covers(known.id, v)}
        if aspect != next(name for name in self.task.points if name in aspects):
            return ""
        return _matching(known, verdict) if self._tells(known, aspect) else ""

    def _tells(self, known: KnownMistake, aspect: str) -> bool:
        own = [v for v in self._verdicts if v.check.aspect == aspect and self._covers(known.id, v)]
        return has_telling_numbers(own)

    def _known(self, verdict: Verdict) -> KnownMistake | None:
        if self.report.fault:
            return None
        return recognise(self.task, self._verdicts, verdict.check.aspect)

    def _finding(self, verdict: Verdict) -> Finding:
        if (known := self._known(verdict)) is None:
            return self._symptom(verdict)
        if is_certain(known, self._verdicts, verdict.check.aspect):
            return Finding(known.id, known.explanation, known.hint, known.convention)
        if self._tells(known, verdict.check.aspect):
            return Finding(known.id, _matching(known, verdict), known.hint, known.convention)
        message = f"{self._symptom(verdict).message} This may be {_quoted(known)}"
        return Finding(known.id, message, known.hint)

    def _symptom(self, verdict: Verdict) -> Finding:
        """What was seen, with no help from the catalogue."""
        if verdict.mismatch and verdict.mismatch.message:
            mismatch = verdict.mismatch
            return Finding(mismatch.mistake, mismatch.message, mismatch.hint)
        label = verdict.check.label
        every = [v for v in self._verdicts if v.check.label == label]
        if verdict.fault:
            return self._explain_fault(verdict.fault, every)
        alike = smallest(every)
        pattern = find_pattern(alike, self._hidden)
        if pattern and pattern.mistake not in VAGUE:
            return pattern
        # Zeros, as from a loop that never ran, are the same whatever comes from above.
        all_zero = any(v.mismatch and v.actual is not None and not v.actual.any() for v in alike)
        if not all_zero and (ignored := slopes.upstream_ignored(self._probe(), label)):
            return ignored
        if condition := find_condition(every, Controls(self.task, self.session)):
            said = [condition.of_an_output(label), *([pattern.message] if pattern else [])]
            return Finding(condition.words.mistake, " ".join(said), condition.words.hint)
        return pattern or Finding(None, plainly_wrong(verdict))

    def _explain_fault(self, fault: Fault, every: list[Verdict]) -> Finding:
        finding = self.explainer.explain(fault, self.task)
        # It must be the only way in which this output fails, and spare the other cases wholly.
        stopped = {id(verdict.case) for verdict in every if verdict.fault}
        comparable = all(verdict.passed or verdict.fault for verdict in every)
        comparable &= all(id(v.case) in stopped for v in self._verdicts if v.fault)
        comparable &= fault.kind != "overwritten"  # Which cases show that depends on their shapes.
        condition = find_condition(every, Controls(self.task, self.session)) if comparable else None
        if condition is None:
            return finding
        words = condition.words
        # Code that works once and then fails has a stale value, whatever the exception.
        hint = words.hint if words.mistake == "only-on-later-calls" else finding.hint
        message = f"{finding.message} {condition.of_an_exception()}"
        return Finding(finding.mistake or words.mistake, message, hint)

    def _probe(self) -> Outputs:
        """Ask the worker to compare the student's two passes, on a failing case free of kinks."""
        if self._probed is None:
            self._probed = {}
            failing = [v.case for v in smallest(self._verdicts) if not v.passed]
            smooth = (case for case in failing if not any(map(_is_rough, case.checks)))
            if (case := next(smooth, None)) and self.task.options.get("passes"):
                report = self.session.run(replace(self.task, cases=[case]), probe=True)
                self._probed = report.cases[0].outputs if report.cases else {}
        return self._probed

    def _which_pass(self) -> list[str]:
        first = next(iter(self.task.points))
        wrong = {
            v.check.role for v in self._verdicts if v.mismatch and v.check.role == v.check.aspect
        }
        right = all(v.passed for v in self._verdicts if v.check.role == first)
        if not wrong - {first} or "passes" not in self.task.options:
            return []
        if not right and first not in wrong:
            return []
        advice = slopes.which_pass(self._probe(), right, self.task.options["passes"])
        return [advice] if advice else []

    def _method(self, verdict: Verdict) -> list[Frame]:
        places = self.report.places
        start = places.get(verdict.check.method) or places.get("")
        if start is None or not self._places.real([start]):
            return []
        return [self._places.assignment_of(verdict.check.label, start)]

    def _point(self, result: TaskResult, frames: list[Frame]) -> None:
        for frame in self._places.real(frames)[-1:]:
            result.file, result.line = frame.path, frame.line
            result.place = self._places.describe(frame)

    def _warnings(self) -> list[str]:
        for case in self.report.cases:
            if case.warning and case.warning[0] in _WARNINGS:
                for frame in self._places.real(case.warning[1]):
                    where = self._places.describe(frame)
                    return [f"NumPy warns of {case.warning[0]} at {where}. It costs no points."]
        return []

    def _curve(self) -> list[float]:
        curve = self.report.cases[0].outputs.get("curve") if self.report.cases else None
        if curve is None or not self.task.slow:
            return []
        values = curve.ravel()[:200].astype(float)
        return [float(f"{value:.4g}") for value in values[np.isfinite(values)]]


def plainly_wrong(verdict: Verdict) -> str:
    return f"Your {verdict.check.label} is not the right one."


def _matching(known: KnownMistake, verdict: Verdict) -> str:
    """For a match in one aspect. The explanation may say more than holds of the others."""
    return f"In part, your {verdict.check.label} matches that of {_quoted(known)}"


def _quoted(known: KnownMistake) -> str:
    return f'a known {"convention" if known.convention else "mistake"}: "{known.explanation}"'


def _unwritten(fault: Fault) -> bool:
    return fault.kind in ("not-started", "absent")


def _status_of(fault: Fault) -> Status:
    if fault.kind in ("timeout", "waiting"):
        return "timeout"
    ran = ("modified-input", "output-shape", "too-large", "overwritten", "not-ndarray")
    return "wrong" if fault.kind in ran else "error"


def _is_rough(check: Check) -> bool:
    conditions = check.traits.get("conditions", ())
    return check.rule not in ("values.close", "values.untouched") or any(
        c in conditions for c in ("extreme", "zeros", "ties")
    )
