"""Whatever befalls a run, a rerun ends with the grades of an undisturbed one.

LAYERLAB_FAULT_SEEDS=200 runs more rounds.
"""

import contextlib
import os
import random
import signal
import subprocess
import sys
import time

import pytest

from layerlab.classroom.gradebook import Adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.errors import LayerlabError
from tests.classroom.running import COMMAND, results
from tests.classroom.small import RIGHT, WRONG_RELU, WRONG_SGD, grade, small_pack
from tests.intake.making import write

psutil = pytest.importorskip("psutil")
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals")

SEEDS = range(int(os.environ.get("LAYERLAB_FAULT_SEEDS", "4")))
OLD, NEW = small_pack(slice(1), trains=True), small_pack(trains=True)
# The pauses keep the workers alive for long enough to be hit, at no cost in CPU time.
NAPS = "import time\ntime.sleep(0.05)\n"
SOURCES = [
    NAPS + source.replace("    centres =", "    time.sleep(0.05)\n    centres =")
    for source in (RIGHT, WRONG_RELU, WRONG_SGD)
]
CLASS = {f"class/s{n}{('.py', '/mlp.py')[n % 2]}": SOURCES[n % 3] for n in range(5)}
GENERATIONS = {"run": 0, "job process": 1, "fork server": 2, "worker": 3}
FAULTS = [
    *(("kill", whom) for whom in (*GENERATIONS, "worker")),
    *(("pause", whom) for whom in ("run", "worker", "all")),
    ("interrupt", "run"),
    *(("hide", what) for what in ("class", "class/s3", "class/s4.py")),
]


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = write(tmp_path_factory.mktemp("undisturbed"), CLASS | {"new.pack": NEW.data})
    grade(root, OLD, out="old")
    grade(root, NEW)
    assert len({result.score for result in results(root / "out").values()}) == 3
    return root


def family(run, whom):
    """Only the process that this test started, and its descendants."""
    generations = [[run]]
    with contextlib.suppress(psutil.NoSuchProcess):
        while children := [child for one in generations[-1] for child in one.children()]:
            generations.append(children)
    if whom == "all":
        return [process for generation in generations for process in generation]
    return [*generations, [], [], []][GENERATIONS[whom]]


def send(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)  # psutil makes sure that the id is still that process's.


def strike(run, root, chance):
    action, target = chance.choice(FAULTS)
    if action == "hide":
        (root / target).rename(root / "hidden")
        time.sleep(chance.uniform(0, 0.3))
        (root / "hidden").rename(root / target)
        return
    while not (victims := family(run, target)) and run.poll() is None:
        time.sleep(0.02)
    victims = victims if target == "all" else victims and [chance.choice(victims)]
    if action == "pause":
        send(victims, signal.SIGSTOP)
        time.sleep(chance.choice([0.1, 0.1, 2.5]))  # Idle code counts as hung after 2 s.
        send(victims, signal.SIGCONT)
    else:
        send(victims, signal.SIGKILL if action == "kill" else signal.SIGINT)


def graded(out):
    return sum(NEW.digest in path.read_text() for path in out.glob("results/*.json"))


def outcome(out):
    return {
        student: (result.tasks, result.review, result.notes, result.final)
        for student, result in results(out).items()
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_after_a_rerun_no_fault_has_changed_a_grade(undisturbed, tmp_path, seed):
    chance, out = random.Random(seed), tmp_path / "out"
    write(tmp_path, CLASS)
    if seed % 2:
        stored = {path for path in (undisturbed / "old").rglob("*") if path.is_file()}
        write(out, {path.relative_to(undisturbed / "old"): path.read_bytes() for path in stored})
    arguments = ["grade", "mlp", "class", "--out", out, "--pack", undisturbed / "new.pack"]
    arguments += ["--jobs", "2", "--timeout", "2", "--no-locate"]
    with psutil.Popen([*COMMAND, *arguments], cwd=tmp_path, stderr=subprocess.PIPE) as run:
        while not family(run, "fork server") and run.poll() is None:
            time.sleep(0.05)
        # Moments are counted in results, so that they cover the whole run on any machine.
        for moment in sorted(chance.choices(range(len(CLASS) + 1), k=chance.randint(1, 4))):
            while graded(out) < moment and run.poll() is None:
                time.sleep(0.02)
            time.sleep(chance.uniform(0, 0.1))
            if run.poll() is None:
                strike(run, tmp_path, chance)
        errors = run.communicate(timeout=300)[1].decode()
    assert "Traceback" not in errors and "internal error" not in errors

    # What can be exported in between is all of one pack, and wrong only where it says so.
    with contextlib.suppress(LayerlabError):
        grades = list(Gradebook(out, Adjustments()))
        [pack] = {one.result.pack for one in grades}
        right = results(undisturbed / ("out" if pack == NEW.digest else "old"))
        assert {one.result.student for one in grades} == set(right)
        assert all(g.score == right[g.result.student].score for g in grades if g.result.final)

    grade(tmp_path, NEW, timeout=2)
    assert outcome(out) == outcome(undisturbed / "out")
    assert (out / "grades.csv").read_bytes() == (undisturbed / "out/grades.csv").read_bytes()
