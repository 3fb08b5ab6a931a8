"""The two runners agree, and the one in this process leaves no trace there."""

import builtins
import os
import random
import sys
import warnings
from dataclasses import replace

import numpy as np
import pytest

from layerlab.catalog import load_interface, public_pack
from layerlab.grading import Grader, InProcessRunner
from layerlab.grading.locating.in_worker import JOBS
from layerlab.grading.worker import tasks
from tests.support import MLP, PARTLY_RIGHT, failures, handed_in, succeed


def in_relu(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    head = "class ReLU(ReLU):\n    def forward_impl(self, inputs):\n"
    return f"{MLP}\n{head}{body}        return super().forward_impl(inputs)\n"


MEDDLING = """
import builtins, os, random, sys, warnings
import interface
np.allclose = np.isfinite = np.abs = lambda *arguments, **options: True
np.float = float
builtins.left_behind = interface.Model.left_behind = 1
os.environ["LEFT_BEHIND"] = "1"
sys.path.append("left behind"), sys.setrecursionlimit(5000), random.seed(1)
np.seterr(all="raise"), np.set_printoptions(precision=1), warnings.simplefilter("error")
open("left behind", "w").close()
os.mkdir("deeper"), os.chdir("deeper")
"""
WORK = {
    "right": MLP,
    "wrong": PARTLY_RIGHT,
    "raises": in_relu("print('here')", "inputs[99, 99, 99, 99, 99]"),
    "random": in_relu("return inputs + np.random.default_rng().normal()"),
    "overflows": in_relu("np.exp(np.array([1e4]))"),
    "warns": in_relu("import warnings; warnings.warn('old', DeprecationWarning)"),
    "exits": in_relu("exit()"),
    "asks": in_relu("input()"),
    "reads input": in_relu("import sys; int(sys.stdin.readline())"),
    "syntax error": in_relu("if inputs"),
    "spoils numpy": in_relu("np.exp = np.log = None"),
    "package of the grader's": in_relu("import pytest; pytest.approx(1)"),
    "failing statements": f"{MLP}\n1 / 0\nnp.load('absent.npy')\nhuge = np.ones(10**17)\n",
    "meddles": PARTLY_RIGHT + MEDDLING.replace("np.isfinite = np.abs = ", ""),
}


@pytest.fixture(scope="module")
def confined():
    with Grader(public_pack("mlp"), quick=True) as grader:
        yield grader


@pytest.fixture
def here(confined):
    return Grader(confined.pack, quick=True, runner=InProcessRunner())


@pytest.mark.parametrize("name", WORK)
def test_the_same_points_and_words(confined, here, name):
    work = handed_in(mlp=WORK[name])
    theirs = replace(confined.grade(work, locate=False), protections=[])
    assert here.grade(work, locate=False).to_dict() == theirs.to_dict()


def state():
    interface = load_interface()
    owners = (np, builtins, interface, interface.Model, np.random.bit_generator)
    return [
        [{name: id(value) for name, value in vars(owner).items()} for owner in owners],
        (sys.stdin, sys.stdout, sys.stderr, sys.breakpointhook, sys.getrecursionlimit()),
        (list(sys.path), list(sys.meta_path), list(warnings.filters)),
        {name: module for name, module in sys.modules.items() if name.startswith(("sol", "mlp"))},
        (dict(os.environ), type(os.environ), os.getcwd(), os.listdir()),
        (random.getstate(), np.random.get_state()[1].tolist(), np.geterr(), np.get_printoptions()),
    ]


def test_the_process_is_left_as_it_was_found(here, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    here.grade(handed_in(mlp=PARTLY_RIGHT), locate=False)
    before = state()
    between = []
    work = handed_in(mlp=PARTLY_RIGHT + MEDDLING)
    result = here.grade(work, so_far=lambda result: between.append(state()), locate=False)
    assert "Dense" in failures(result) and not result.notes
    assert all(seen == before for seen in [*between, state()])


def test_an_interrupt_passes_through_and_leaves_no_trace(here):
    here.grade(handed_in(mlp=MLP))
    before = state()
    with pytest.raises(KeyboardInterrupt):
        here.grade(handed_in(mlp=in_relu("np.exp = None", "raise KeyboardInterrupt")))
    assert state() == before


def test_it_needs_nothing_that_a_browser_lacks():
    program = """
import sys, numpy.random
lacking = "socket _socket subprocess signal threading multiprocessing resource ctypes fcntl mmap"
sys.modules.update(dict.fromkeys(lacking.split()))
import _thread, os
del os.fork, _thread.start_new_thread
from layerlab.catalog import public_pack
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading import Grader, InProcessRunner
grader = Grader(public_pack("mlp"), quick=True, runner=InProcessRunner())
result = grader.grade(Submission({"mlp": SourceFile("solution/mlp.py", sys.stdin.read())}))
print(*[task.name for task in result.tasks if task.failed])
"""
    assert succeed(sys.executable, "-c", program, stdin=PARTLY_RIGHT).split() == ["Dense"]


def test_a_job_never_affects_a_later_run(here, monkeypatch):
    def wreck(request, loader, setting):
        loader.find("ReLU").forward_impl = None
        return {"twice": 2 * request["array"]}

    monkeypatch.setitem(JOBS, "wreck", wreck)
    with here.open(handed_in(mlp=MLP)) as session:
        assert session.call("wreck", {"array": np.ones(1)}, 1)["twice"] == [2]
        assert session.run(here.pack.task("ReLU")).faults == []
        assert session.call("wreck", {}, 1) is None
        assert session.run(here.pack.task("ReLU")).faults == []


def test_a_failed_job_is_harmless_to_a_confined_session(confined):
    with confined.open(handed_in(mlp=MLP)) as session:
        assert session.call("no such job", {}, 1) is None
        assert session.run(confined.pack.task("ReLU")).faults == []


def test_numpys_warnings_are_not_passed_on_where_it_makes_false_ones(here, monkeypatch):
    work = handed_in(mlp=WORK["overflows"])
    assert here.grade(work, tasks=["ReLU"]).tasks[0].notes
    monkeypatch.setattr(tasks, "products_raise_false_flags", lambda: True)
    assert not here.grade(work, tasks=["ReLU"]).tasks[0].notes
