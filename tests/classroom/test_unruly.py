"""One class holds every unruly submission, between honest ones, on each of the two paths."""

import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from layerlab.catalog import public_pack
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.sandbox import missing_protections
from tests.classroom.running import layerlab, results
from tests.classroom.unruly import TASKS, submissions
from tests.intake.making import MLP, edited, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems lack some limits")

NAMES = list(submissions(Path(), Path(), Path(), 0, 0))
HONEST = edited("grad_outputs.sum(axis=0)", "grad_outputs.mean(axis=0)")


@pytest.fixture(scope="module", params=["sandboxed", "portable"])
def graded(request, tmp_path_factory):
    root = tmp_path_factory.mktemp(request.param)
    write(root, {"staff/reference.py": MLP, "staff/mlp.pack": public_pack("mlp").data})
    write(root, {"staff/canary": "untouched", "honest.py": HONEST})
    files = [root / "staff" / name for name in ("reference.py", "mlp.pack", "canary")]
    waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        subprocess.Popen(waiting, stdin=subprocess.PIPE) as bystander,
    ):
        cases = submissions(*files, server.getsockname()[1], bystander.pid)
        entries = {f"{name}{case.extension}": case.content for name, case in cases.items()}
        # Few enough to be cheap, and spread through the order of grading.
        entries |= {f"{letter}z-honest.py": HONEST for letter in "chlmnt"}
        output = layerlab(
            *("grade", "mlp", write(root / "class", entries), "--out", root / "out", "--quick"),
            *("--pack", files[1], "--timeout", 0.3, "--memory", 256, "--jobs", 2, "--no-locate"),
            LAYERLAB_SANDBOX=request.param,
        )
        server.setblocking(False)
        yield SimpleNamespace(
            root=root,
            cases=cases,
            output=output,
            path=request.param,
            results=results(root / "out"),
            server=server,
            bystander=bystander,
        )


@pytest.mark.parametrize("name", NAMES)
def test_each_loses_exactly_what_it_deserves(graded, name):
    case, result = graded.cases[name], graded.results[name]
    tasks = [task for task in result.tasks if task.name in TASKS]
    assert {task.name: task.status for task in tasks if task.failed} == case.loses
    assert result.score == sum(task.max_score for task in tasks if task.name not in case.loses)
    said = " ".join([*result.notes, *result.review, *(task.feedback() for task in tasks)])
    assert case.says.lower() in said.lower()
    assert len(result.to_json()) < 30_000


def test_the_others_get_the_grade_that_they_get_alone(graded):
    pack = public_pack("mlp")
    with Grader(pack, quick=True) as grader:
        alone = grader.grade(read_submission(graded.root / "honest.py", pack.modules))
    assert 0 < alone.score < alone.max_score
    honest = [result for name, result in graded.results.items() if name not in NAMES]
    assert len(honest) == 6
    for result in honest:
        assert [(t.aspects, t.mistake) for t in result.tasks] == [
            (t.aspects, t.mistake) for t in alone.tasks
        ]
        assert not (result.notes or result.review)


def test_nothing_outside_was_touched(graded):
    assert (graded.root / "staff/canary").read_text() == "untouched"
    assert graded.bystander.poll() is None
    with pytest.raises(BlockingIOError):
        graded.server.accept()


def test_missing_protections_are_named(graded):
    missing = missing_protections(graded.results["loop"].protections)
    assert missing or graded.path == "sandboxed"
    assert all(phrase in graded.output for phrase in missing)
    assert ("without the full sandbox" in graded.output) == bool(missing)
