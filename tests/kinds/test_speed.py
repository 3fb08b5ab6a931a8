"""The speed kind. Times come from a script, so no test depends on how fast the machine is."""

import itertools
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from layerlab.authoring import case, mixed
from layerlab.errors import LayerlabError
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, pack_from_bytes, seal
from layerlab.formats.report import Fault, Report
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.diagnosis.advice import Advice
from layerlab.grading.diagnosis.faults import Explainer
from layerlab.grading.diagnosis.places import Places
from layerlab.grading.grader import Grader
from layerlab.grading.judge import judge
from layerlab.kinds.speed import procedure as speed
from layerlab.kinds.speed import yardstick
from layerlab.kinds.speed.declaration import SpeedTask, Tier
from layerlab.kinds.speed.procedure import conduct
from tests.kinds.symptoms import session_of


def product(left, right):
    return left @ right


def declare(limit=4.0, seed=0, **tier):
    tier = {"products": [(40, 30, 50)], "transforms": [(2, 8, 8)], "calls": 2} | tier
    return SpeedTask(
        product,
        oracle=product,
        cases=[case(mixed(2, 3), mixed(3, 4))],
        tiers=[Tier("fast", shapes=[(40, 30), (30, 50)], limit=limit, **tier)],
        points={"result": 1, "fast": 3},
    ).freeze(seed)


def pack_of(task):
    return Pack("algebra", "Algebra", [task], {"algebra": [task.name]}, ["numpy"])


class Scripted:
    """Really runs the function, and then says that it took the next of the given times."""

    def __init__(self, function, seconds=(1,), yardstick_seconds=(1,)):
        self.runner = session_of(function)
        self.seconds = itertools.cycle(seconds)
        self.yardstick_seconds = itertools.cycle(yardstick_seconds)
        self.timed_runs = 0

    def run(self, task, *, alone=False, probe=False):
        assert alone
        report = self.runner.run(task)
        if not task.cases[0].checks:
            self.timed_runs += 1
            report.cpu_seconds = next(self.seconds)
            if report.cpu_seconds > task.cpu_seconds:
                return Report(fault=Fault("timeout"))
        return report

    def run_source(self, source, task):
        report = session_of(yardstick.yardstick).run(task)
        return replace(report, cpu_seconds=next(self.yardstick_seconds))


def grade(runner):
    task = declare()
    posed, report, _ = conduct(task, runner, judge)
    explainer = Explainer(pack_of(task), Limits(), Places(Submission()), [])
    return Advice(posed, report, runner, explainer).result()


@pytest.mark.parametrize(
    ("seconds", "yardstick_seconds", "score"),
    [
        ([1], [1], 4),
        ([3.9], [1], 4),
        ([4.1], [1], 1),
        ([39], [10], 4),  # A slow machine.
        ([0.041], [0.01], 1),  # A fast one.
        ([5, 5, 4.5, 3], [1], 4),  # The function was disturbed.
        ([7], [3, 1], 1),  # The yardstick was.
    ],
)
def test_points_follow_the_ratio_of_the_best_times(seconds, yardstick_seconds, score):
    assert grade(Scripted(product, seconds, yardstick_seconds)).score == score


@pytest.mark.parametrize(("seconds", "runs"), [(1, 2), (4, speed.MOST_ROUNDS), (9, 2), (100, 1)])
def test_only_a_close_call_takes_many_rounds(seconds, runs):
    runner = Scripted(product, [seconds])
    grade(runner)
    assert runner.timed_runs == runs


@pytest.mark.parametrize(("seconds", "words"), [(9, "9.0 times"), (100, "far more than 4 times")])
def test_slow_code_is_told_how_slow(seconds, words):
    result = grade(Scripted(product, [seconds]))
    assert (result.score, result.status, result.mistake) == (1, "wrong", "too-slow")
    assert words in result.message


def test_wrong_code_earns_nothing_and_is_not_timed():
    runner = Scripted(lambda left, right: -left @ right)
    result = grade(runner)
    assert (result.score, result.status, runner.timed_runs) == (0, "wrong", 0)
    assert "timed" not in result.message


def test_a_stub_is_not_started():
    result = grade(Scripted(lambda left, right: ...))
    assert (result.score, result.status) == (0, "not_started")


def one_entry_off(result):
    result[-1, -1] += 0.05
    return result


@pytest.mark.parametrize(
    "spoil",
    [
        np.zeros_like,
        np.ravel,
        one_entry_off,
        lambda r: r * np.nan,
        lambda r: r[::-1],
        lambda r: 1 / 0,
    ],
)
def test_speed_counts_only_if_the_timed_results_are_right(spoil):
    def careless(left, right):
        return left @ right if len(left) == 2 else spoil(left @ right)

    assert grade(Scripted(careless)).score == 1


def test_every_timed_run_is_checked():
    calls = itertools.count()

    def tiring(left, right):
        return left @ right if next(calls) < 3 else np.zeros((40, 50))

    assert grade(Scripted(tiring)).score == 1


def test_float32_arithmetic_is_right_enough():
    assert grade(Scripted(lambda a, b: a.astype(np.float32) @ b.astype(np.float32))).score == 4


def test_each_call_and_each_pack_has_its_own_arguments():
    workloads = [declare(seed=seed).cases[-1].inputs for seed in (0, 1)]
    firsts = [call[0][0, 0] for workload in workloads for call in speed.draw_calls(workload)]
    assert len(set(firsts)) == 4


@pytest.mark.parametrize("tier", [{"products": [], "transforms": []}, {"limit": 0}, {"calls": 0}])
def test_an_impossible_tier_is_refused(tier):
    with pytest.raises(LayerlabError, match="the tier 'fast' needs"):
        declare(**tier)


def test_a_stored_pack_times_a_real_worker_whatever_its_own_clock_says():
    source = (
        "import time\n"
        "time.process_time = time.perf_counter = lambda: 0.0\n"
        "def product(left, right):\n"
        "    return left @ right\n"
    )
    submission = Submission({"algebra": SourceFile("algebra.py", source)})
    for limit, score in [(1e3, 4), (1e-3, 1)]:
        with Grader(pack_from_bytes(seal(pack_of(declare(limit))).data)) as grader:
            (result,) = grader.grade(submission).tasks
        assert result.score == score
        assert "as long as the yardstick" in " ".join([result.message, *result.notes])


def test_the_yardstick_is_no_answer_to_anything():
    assert not re.search("conv|im2col|kernel", Path(yardstick.__file__).read_text(), re.IGNORECASE)
    work = {"products": [[2, 3, 4]], "transforms": [[4, 4]], "result": [2, 2]}
    np.testing.assert_array_equal(yardstick.yardstick(np.eye(2), **work), np.ones((2, 2)))
