"""Near the limit equal code gets equal grades, and code that has hung is not waited for twice."""

import sys

import pytest

from layerlab.catalog import public_pack
from layerlab.grading.grader import Grader
from layerlab.grading.runners import clocks, conversation
from layerlab.student.checking import Checker
from tests.support import MLP, PARTLY_RIGHT, failures, handed_in

LIMIT = 0.5
TRAINING = "train_mnist_model"


def in_relu(step):
    return f"""import time
{MLP}
RightReLU = ReLU
class ReLU(RightReLU):
    def forward_impl(self, inputs):
        {step}
        return super().forward_impl(inputs)
"""


def taking(share):
    """Right code whose whole task takes this share of the limit, on a machine of any speed."""
    spin = f"while time.thread_time() < LOADED + {share * LIMIT}: pass"
    return in_relu(spin) + "LOADED = time.thread_time()\n"


@pytest.fixture(scope="module")
def grade():
    with Grader(public_pack("mlp"), timeout=LIMIT) as grader:
        yield lambda source, *tasks: grader.grade(handed_in(mlp=source), tasks=tasks, locate=False)


@pytest.mark.parametrize("slowdown", [1, 1.7])
def test_code_within_the_limit_passes_although_a_busy_machine_slows_it(grade, slowdown):
    result = grade(taking(0.75 * slowdown), "ReLU")
    assert (failures(result), result.review, result.final) == ({}, [], True)


def test_a_worker_times_itself_where_its_clock_cannot_be_read(grade, monkeypatch):
    """It is still CPU time, so a wait costs nothing."""
    monkeypatch.setattr(clocks, "cpu_seconds", lambda pid: None)
    napping = in_relu("NAPS and time.sleep(NAPS.pop())") + f"NAPS = [{1.8 * LIMIT}]\n"
    assert failures(grade(napping, "ReLU")) == {}
    assert failures(grade(taking(1.65), "ReLU")) == {"ReLU": "timeout"}


def test_a_timeout_that_load_might_explain_is_not_final(grade):
    result = grade(taking(1.65), "ReLU")
    assert (failures(result), result.final) == ({"ReLU": "timeout"}, False)


def test_code_that_is_given_no_core_is_not_blamed_for_waiting(grade, monkeypatch):
    queued = iter(range(0, 10**6, 100))
    monkeypatch.setattr(clocks, "queued_seconds", lambda pid: next(queued))
    result = grade(in_relu("time.sleep(99)"), "ReLU")
    assert (failures(result), result.final) == ({"ReLU": "timeout"}, False)


@pytest.mark.parametrize("loop", ["while True: pass", "sum(range(10**15))"])
def test_training_is_stopped_in_code_that_has_hung(grade, monkeypatch, loop):
    """If it were not, this test would take ten minutes and then find other words."""
    monkeypatch.setattr(conversation, "GRACE_SECONDS", 0.5)
    result = grade(in_relu(loop), TRAINING)
    (task,) = result.tasks
    assert (task.status, task.mistake, result.final) == ("timeout", "prerequisite", True)
    assert "ReLU" in task.message and "hung" in task.message and "Vectorize" not in task.hint


def test_training_that_avoids_the_hung_code_earns_its_points(grade):
    avoiding = f"""
def {TRAINING}(*data, train={TRAINING}):
    globals()["ReLU"] = RightReLU
    return train(*data)
"""
    result = grade(in_relu("while True: pass") + avoiding, "ReLU", TRAINING)
    assert (failures(result), result.final) == ({"ReLU": "timeout"}, True)


def test_quick_results_come_before_slow_ones():
    pack, shown = public_pack("mlp"), []
    pack.tasks.reverse()
    source = f"{MLP}\ndef {TRAINING}(*data):\n    raise NotImplementedError\n"
    with Grader(pack) as grader:
        result = grader.grade(handed_in(mlp=source), so_far=lambda r: shown.append(failures(r)))
    assert shown == [{}] * (len(pack.tasks) - 1) + [{TRAINING: "not_started"}]
    assert [task.name for task in result.tasks] == [task.name for task in pack.tasks]


def test_a_terminal_shows_the_quick_verdict_once_before_training(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    (tmp_path / "mlp.py").write_text(f"{PARTLY_RIGHT}\ndef {TRAINING}(*data): ...\n")
    with Checker(["mlp"], tmp_path / "mlp.py") as checker:
        checker.check()
    said = capsys.readouterr().err
    assert (said.count("so far. Mend Dense"), TRAINING in said) == (1, True)
