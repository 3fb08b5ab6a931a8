"""Whatever arrays a worker returns, judging and diagnosis give a result and no free points."""

import numpy as np
import pytest

from layerlab.catalog import assignment_names, public_pack
from layerlab.formats.limits import Limits
from layerlab.formats.report import CaseReport, Report
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis import advice
from layerlab.grading.diagnosis.advice import Advice
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from tests.support import PARTLY_RIGHT

NONSENSE = {
    "scalar": lambda like: np.array(7.0),
    "empty": lambda like: np.zeros((0, 2)),
    "zeros": np.zeros_like,
    "true": lambda like: np.ones(like.shape, bool),
    "bytes": lambda like: np.full(like.shape, 200, np.uint8),
    "negative": lambda like: np.full(like.shape, -(2**62)),
    "huge": lambda like: np.full(like.shape, 1e308),
    "half": lambda like: np.full(like.shape, 3, np.float16),
    "nan": lambda like: np.full(like.shape, np.nan),
    "extra axis": lambda like: like[None],
    "flat": lambda like: np.arange(like.size + 1.0),
}


class Echo:
    """Answers a probe with the same nonsense."""

    def __init__(self, make):
        self.make = make

    def run(self, task, **options):
        cases = []
        for case in task.cases:
            outputs = {check.output: self.make(like(check)) for check in case.checks}
            cases.append(CaseReport(outputs | {"slopes": self.make(np.ones((2, 2)))}, {}))
        return Report(cases)


def like(check):
    if check.expected is not None:
        return check.expected
    if {"repeats", "inputs"} <= check.options.keys():
        return np.zeros((check.options["repeats"], *check.options["inputs"].shape))
    return np.zeros(check.options.get("shape", (4, 3)))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", assignment_names())
def test_nonsense_is_judged_and_diagnosed(name, monkeypatch):
    monkeypatch.setenv("LAYERLAB_DEBUG", "1")
    pack = public_pack(name)
    explainer = Explainer(pack, Limits(), Places(Submission()), [])
    for task in (task for task in pack.tasks if not task.slow):
        for kind, make in NONSENSE.items():
            runner = Echo(make)
            result = Advice(task, runner.run(task), runner, explainer).result()
            assert result.score < result.max_score and result.message, (task.name, kind)


def test_a_fault_in_the_diagnosis_loses_no_result(grade_source, monkeypatch):
    monkeypatch.setattr(advice, "recognise", None)
    (task,) = grade_source(PARTLY_RIGHT, "Dense").tasks
    assert (task.status, task.score) == ("wrong", 1.5)
    assert task.message == "Your weights_grad is not the right one."
