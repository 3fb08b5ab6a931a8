"""Judging an implementation in this process, for the tests of a kind of task."""

import types

from layerlab.authoring.local import LocalRunner
from layerlab.judge.verdicts import judge


def symptoms(task, implementation):
    """How it fails each aspect: a rule's symptom or a fault's kind. Empty if it passes."""
    report = LocalRunner(implementation, types.ModuleType("empty")).run(task)
    found = {}
    for verdict in judge(task, report):
        if not verdict.passed:
            symptom = verdict.fault.kind if verdict.fault else verdict.mismatch.symptom
            found.setdefault(verdict.check.aspect, symptom)
    return found
