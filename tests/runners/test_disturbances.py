"""What is done to the grader's processes from outside costs a student nothing."""

import itertools
import os
import random
import signal
import sys
import threading
import time
from contextlib import suppress
from types import SimpleNamespace

import psutil
import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.grading.grader import Grader
from layerlab.grading.runners import conversation, fork_server
from tests.support import MLP, PARTLY_RIGHT, failures, handed_in

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs the fork server")

TRAINING = "train_mnist_model"
# A subclass, or a wrapper, runs STEP at one moment of grading and is otherwise right.
MOMENTS = {
    "class statement": "class ReLU(ReLU):\n    STEP\n",
    "task": (
        "class ReLU(ReLU):\n    def forward_impl(self, inputs):\n"
        "        STEP\n        return super().forward_impl(inputs)\n"
    ),
    "training": (f"def {TRAINING}(*data, train={TRAINING}):\n    STEP\n    return train(*data)\n"),
}


def at(moment, step):
    source = f"import os, signal, time\n{MLP}\n{MOMENTS[moment].replace('STEP', step)}"
    return handed_in(mlp=source)


@pytest.fixture(scope="module")
def grader():
    with Grader(public_pack("mlp"), timeout=2) as grader:
        yield grader


@pytest.fixture
def started(monkeypatch):
    """Each worker that is started during the test, with its fork server."""
    seen, start = [], fork_server.ForkServer.start

    def watched(self):
        process = start(self)
        server = psutil.Process(self._server.process.pid)
        seen.append(SimpleNamespace(worker=psutil.Process(process.pid), server=server))
        return process

    monkeypatch.setattr(fork_server.ForkServer, "start", watched)
    return seen


def is_stopped(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_STOPPED


def grade_disturbed(grader, started, folder, moment, disturb):
    """The code stops itself once, so that the disturbance comes at exactly that moment."""
    flag = folder / "first try"
    flag.touch()
    work = at(moment, f"os.path.exists({str(flag)!r}) and os.kill(os.getpid(), signal.SIGSTOP)")
    graded = threading.Event()

    def wait_and_disturb():
        while not graded.wait(0.005):
            if started and is_stopped(started[-1].worker):
                flag.unlink()
                return disturb(started[-1])

    thread = threading.Thread(target=wait_and_disturb)
    thread.start()
    try:
        result = grader.grade(work, tasks=[TRAINING if moment == "training" else "ReLU"])
    finally:
        graded.set()
        thread.join()
    assert not flag.exists()
    return result


def assert_untouched(result):
    assert (failures(result), result.notes, result.review, result.final) == ({}, [], [], True)


def interrupt(them):
    them.worker.send_signal(signal.SIGINT)
    with suppress(psutil.NoSuchProcess):
        them.worker.resume()


DISTURBANCES = {
    "worker killed": lambda them: them.worker.kill(),
    "server killed": lambda them: them.server.kill(),
    "worker interrupted": interrupt,
    "worker left paused": lambda them: None,
    "both left paused": lambda them: them.server.suspend(),
}


@pytest.mark.parametrize(
    ("moment", "what"),
    [*itertools.product(["class statement", "task"], DISTURBANCES), ("training", "worker killed")],
)
def test_a_disturbed_run_is_tried_again(grader, started, tmp_path, monkeypatch, moment, what):
    if "paused" in what:
        monkeypatch.setattr(conversation, "idle_seconds", lambda limit: 0.25)
        monkeypatch.setattr(fork_server, "EXIT_SECONDS", 0.1)
        grader.grade(handed_in(mlp=MLP), tasks=["ReLU"])
        grader._runner._fork_server._server.control.settimeout(1)
    assert_untouched(grade_disturbed(grader, started, tmp_path, moment, DISTURBANCES[what]))
    assert len(started) >= 2


@pytest.mark.parametrize("victim", ["worker", "server"])
@pytest.mark.parametrize("message", [1, 2])
def test_a_death_before_the_first_statement(grader, started, monkeypatch, victim, message):
    """Before the worker is confined, or between that and the end of loading."""
    grader.grade(handed_in(mlp=MLP), tasks=["ReLU"])
    receive, count = conversation.Conversation.receive, itertools.count(1)

    def killing(self):
        if next(count) == message:
            getattr(started[-1], victim).kill()
        return receive(self)

    monkeypatch.setattr(conversation.Conversation, "receive", killing)
    assert_untouched(grader.grade(handed_in(mlp=MLP), tasks=["ReLU"]))


def test_a_server_that_is_killed_as_it_starts_is_replaced(monkeypatch):
    launch, deaths = fork_server.launch, iter([True, True])

    def killing():
        process, control = launch()
        if next(deaths, False):
            process.kill()
        return process, control

    monkeypatch.setattr(fork_server, "launch", killing)
    with Grader(public_pack("mlp")) as grader:
        assert_untouched(grader.grade(handed_in(mlp=MLP), tasks=["ReLU"]))
    deaths = itertools.repeat(True)
    with Grader(public_pack("mlp")) as grader, pytest.raises(LayerlabError, match="not start"):
        grader.grade(handed_in(mlp=MLP))


def test_a_grader_can_be_used_again_after_ctrl_c(grader, monkeypatch):
    """As a notebook's is. The interrupt comes between a request and the server's answer."""
    grader.grade(handed_in(mlp=MLP), tasks=["ReLU"])

    def interrupted(self):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fork_server._Interpreter, "answer", interrupted)
        grader.grade(handed_in(mlp=MLP), tasks=["ReLU"])
    with grader.open(handed_in(mlp=MLP)) as session:
        assert psutil.Process(session.load()._process.pid).status() != psutil.STATUS_ZOMBIE


def test_time_spent_suspended_is_not_counted(grader, monkeypatch):
    """As after Ctrl-Z or a closed lid: a day passes between any two looks at the clock."""
    days = itertools.count()
    clock = SimpleNamespace(perf_counter=lambda: time.perf_counter() + 86_400 * next(days))
    monkeypatch.setattr(conversation, "time", clock)
    assert_untouched(grader.grade(at("class statement", "time.sleep(0.5)"), tasks=["ReLU"]))


def test_a_worker_that_waits_for_a_paused_judge_has_not_hung(started):
    """Its reports of progress fill the socket, and it sits idle for longer than code may."""
    pack = public_pack("mlp")
    pack.task(TRAINING).cpu_seconds = 2
    pause = iter([2.5])
    source = f"""{MLP}
import sys
def {TRAINING}(*data):
    frame = sys._getframe()
    while "trial" not in frame.f_locals:
        frame = frame.f_back
    for _ in range(2000):
        frame.f_locals["trial"].setting.progress({{"batches": 1, "loss": 1.0}})
    raise NotImplementedError
"""
    with Grader(pack) as grader:
        result = grader.grade(
            handed_in(mlp=source),
            tasks=[TRAINING],
            progress=lambda *news: time.sleep(next(pause, 0)),
        )
    assert failures(result) == {TRAINING: "not_started"}
    assert len(started) == 3  # The proof, the tasks that training needs, and one try at it.


@pytest.mark.parametrize("definition", ["class Dense:\n    KILL", "def Dense(*_, **__):\n    KILL"])
def test_a_death_at_every_try_is_not_final(grader, definition):
    killing = definition.replace("KILL", "os.kill(os.getpid(), 9)")
    work = handed_in(mlp=f"import os\n{MLP.replace('class Dense(', 'class Unused(')}\n{killing}\n")
    result = grader.grade(work, tasks=["ReLU", "Dense", "SGD"], locate=False)
    (lost,) = failures(result)
    assert not result.final
    assert any("Not final" in reason and lost in reason for reason in result.review)


def test_a_crash_of_the_codes_own_is_final(grader, started):
    grader.grade(handed_in(mlp=MLP), tasks=["ReLU"])
    started.clear()
    result = grader.grade(at("task", "os.abort()"), tasks=["ReLU"], locate=False)
    assert (failures(result), result.final, len(started)) == ({"ReLU": "error"}, True, 2)


def test_kills_and_pauses_at_random_moments_change_no_grade(grader, started):
    """For a longer trial, set LAYERLAB_ROUNDS."""
    work = handed_in(mlp=PARTLY_RIGHT)
    quick = [task.name for task in grader.pack.tasks if not task.slow]

    def points(result):
        return [(task.name, task.status, task.aspects) for task in result.tasks]

    def disturb(chance, graded):
        for _ in range(3):
            if graded.wait(chance.uniform(0, 0.04)):
                return
            victim = started[-1].server if chance.random() < 0.2 else started[-1].worker
            with suppress(psutil.NoSuchProcess):
                if chance.random() < 0.7:
                    victim.kill()
                else:
                    victim.suspend()
                    time.sleep(chance.uniform(0, 0.3))
                    victim.resume()

    undisturbed = grader.grade(work, tasks=quick, locate=False)
    assert failures(undisturbed) == {"Dense": "wrong"}
    for seed in range(int(os.environ.get("LAYERLAB_ROUNDS", "6"))):
        graded = threading.Event()
        thread = threading.Thread(target=disturb, args=(random.Random(seed), graded))
        thread.start()
        result = grader.grade(work, tasks=quick, locate=False)
        graded.set()
        thread.join()
        assert (points(result), result.final) == (points(undisturbed), True), seed
