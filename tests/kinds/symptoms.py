"""Judging an implementation in this process, for the tests of a kind of task."""

from collections import defaultdict

from layerlab.grading.judge import judge
from layerlab.grading.runners.in_process import InProcessSession


def session_of(implementation):
    """Runs any task on this implementation."""
    return InProcessSession.of(defaultdict(lambda: implementation))


def symptoms(task, implementation):
    """How it fails each aspect: a rule's symptom or a fault's kind. Empty if it passes."""
    report = session_of(implementation).run(task)
    found = {}
    for verdict in judge(task, report):
        if not verdict.passed:
            symptom = verdict.fault.kind if verdict.fault else verdict.mismatch.symptom
            found.setdefault(verdict.check.aspect, symptom)
    return found
