"""A regrade skips the runs that would be the same, and still gives a fresh run's results.

LAYERLAB_REUSE_SEEDS=40 tries more histories.
"""

import os
import random

import pytest

from layerlab.classroom.jobs import GradeJob, Options, Workbench
from layerlab.classroom.reuse import runs
from layerlab.classroom.reuse.reach import Code
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.locating import locator
from layerlab.grading.runners.confined import ConfinedSession
from tests.classroom.running import results
from tests.classroom.small import RIGHT, WRONG_RELU, WRONG_SGD, grade, small_pack
from tests.intake.making import write

TRAINING = "train_mnist_model"
PACKS = [
    small_pack(trains=True),
    small_pack(slice(1, 4), trains=True, hidden=True),
    small_pack(bar=1.0, trains=True),
]


@pytest.fixture
def made(monkeypatch):
    """The names of the tasks whose cases were really run."""
    names, real = [], ConfinedSession.run

    def run(self, task, **options):
        if task.cases and not options.get("probe"):
            names.append(task.name)
        return real(self, task, **options)

    monkeypatch.setattr(ConfinedSession, "run", run)
    return names


def test_training_is_repeated_only_when_it_could_differ(tmp_path, made):
    def trains(source, pack=PACKS[0], name="ann/mlp.py", **options):
        for old in tmp_path.glob("class/ann/*"):
            old.unlink()
        made.clear()
        assert grade(write(tmp_path, {f"class/{name}": source}), pack, **options).graded == 1
        return TRAINING in made

    assert trains(RIGHT)
    assert not trains(RIGHT, PACKS[1])
    assert not trains(RIGHT, PACKS[2], timeout=5)
    assert not trains("# Second try\n\n" + WRONG_SGD, name="ann/mlp-1.py")
    assert trains(WRONG_RELU)
    assert trains(WRONG_RELU, memory_mb=900)
    stored = tmp_path / "out/.runs/ann"
    stored.write_bytes(stored.read_bytes()[:-1] + b"!")
    assert trains(WRONG_RELU, PACKS[1], memory_mb=900)


def test_a_costly_ordinary_task_is_repeated_only_when_it_could_differ(tmp_path, made, monkeypatch):
    monkeypatch.setattr(runs, "COSTLY_SECONDS", 0)
    for source, expected in [
        (RIGHT, {"ReLU", "SGD", TRAINING}),
        (WRONG_SGD, {"SGD"}),
        (WRONG_SGD + "\nseen = []", {"ReLU", "SGD", TRAINING}),
        (RIGHT + "\nseen = []", {"ReLU", "SGD"}),
    ]:
        made.clear()
        grade(write(tmp_path, {"class/ann.py": source}), PACKS[0])
        assert set(made) == expected


# Each is made or undone. Some reach a task only indirectly, and some leave state for the next.
EDITS = [
    ("import numpy as np\n", "# A remark.\n\nimport numpy as np\n"),
    ("    centres =", "    # Another.\n    centres ="),
    ("SHIFT = 0", "SHIFT = -19"),
    ("np.maximum(inputs, 0)", "np.minimum(inputs, 9)"),
    ("inputs > 0)", "inputs > 0.7)"),
    ("parameter - self.lr", "parameter + self.lr"),
    ("y_train.T @ x_train", "y_train.T @ x_train[::-1] / np.zeros(1)"),
    ("centres.T + SHIFT", "centres.T * helper() + SHIFT"),
    ("centres.T", "centres.T * globals()['hel' + 'per']()"),
    ("return 1", "return -1"),
    ("def spare(value=0)", "def spare(value=setattr(np, 'maximum', np.fmin))"),
    ("        self.lr = lr", "        self.lr = lr * getattr(Layer, 'mark', 1)"),
    ("        return grad_outputs", "        Layer.mark = 2\n        return grad_outputs"),
    ("class SGD(Optimizer):", "class SGD(Optimizer) :: "),
]
START = RIGHT + "\n\ndef helper():\n    return 1\n\n\ndef spare(value=0):\n    pass\n"


@pytest.fixture(scope="module")
def benches():
    made = [Workbench(pack, Options()) for pack in PACKS]
    yield made
    for bench in made:
        bench.close()


@pytest.mark.parametrize("seed", range(int(os.environ.get("LAYERLAB_REUSE_SEEDS", "3"))))
def test_any_history_of_edits_and_packs_ends_as_a_fresh_run_does(benches, monkeypatch, made, seed):
    monkeypatch.setattr(runs, "COSTLY_SECONDS", 0)
    chance, applied, memory, spared = random.Random(seed), [], b"", 0
    for _ in range(12):
        if chance.random() < 0.7:
            edit = chance.choice(EDITS + applied * 3)
            kept = [other for other in applied if other != edit]
            applied = kept if edit in applied else [*kept[-2:], edit]
        source = START
        for old, new in applied:
            source = source.replace(old, new)
        submission = Submission({"mlp": SourceFile(chance.choice(["a.py", "b.py"]), source)})
        bench = chance.choice(benches)
        made.clear()
        remembered, memory = GradeJob(submission, memory).run(bench)
        count = len(made)
        assert remembered == GradeJob(submission).run(bench).result, source
        spared += len(made) - 2 * count
    assert spared


def reach(source, **others):
    files = {
        name: SourceFile(f"{name}.py", text) for name, text in (others | {"a": source}).items()
    }
    return Code(Submission(files)).reach({"task"}).digest


@pytest.mark.parametrize(
    "rest",
    [
        "def task(): return other()",
        "def task(): return middle()\ndef middle(): return other()",
        "alias = other\ndef task(): return alias()",
        "def task(): return eval('oth' + 'er()')",
        "def task(): return task.__globals__['oth' + 'er']()",
        "def task(): return getattr(task, '__globals__')['oth' + 'er']()",
        "import sys\ndef task(): return sys._getframe().f_globals['oth' + 'er']()",
        "import a\ndef task(): return getattr(a, 'oth' + 'er')()",
        "from solution import a\ndef task(): return getattr(a, 'oth' + 'er')()",
        "@other\ndef unused(): pass\ndef task(): pass",
        "class Unused:\n    x = other()\ndef task(): pass",
        "def unused(x: other()): pass\ndef task(): pass",
        "class Base:\n    def __init_subclass__(cls): other()\nclass Unused(Base): pass",
    ],
)
def test_every_way_to_a_definition_counts(rest):
    assert reach(f"def other(*_): return 1\n{rest}") != reach(f"def other(*_): return 2\n{rest}")


def test_another_modules_definition_counts_only_if_it_is_used():
    source = "from solution.b import used\ndef task(): return used()"
    digests = [
        reach(source, b=f"def used(): return {used}\ndef unused(): return {unused}")
        for used, unused in [(1, 1), (1, 2), (2, 1)]
    ]
    assert digests[0] == digests[1] != digests[2]


def test_identical_code_is_located_once_and_after_every_grade_is_written(tmp_path, monkeypatch):
    searches = []

    def search(submission, result, *_):
        searches.append((tmp_path / "out/grades.csv").read_text().count("\n"))
        for task in filter(locator.is_due, result.tasks):
            task.located = True
            task.suspects = [{"file": submission.modules["mlp"].path, "line": 12}]

    monkeypatch.setattr(locator, "locate", search)
    files = {"ann.py": WRONG_RELU, "bob/mlp.py": WRONG_RELU, "cy.py": WRONG_SGD, "dee.py": RIGHT}
    write(tmp_path / "class", files)
    hidden = small_pack(hidden=True)
    grade(tmp_path, hidden, locate=False)
    assert not searches
    assert grade(tmp_path, hidden, locate=True).graded == 0
    assert searches == [5, 5]
    write(tmp_path, {"class/eve.py": WRONG_RELU})
    assert grade(tmp_path, small_pack(hidden=True, title="New"), locate=True).graded == 5
    assert len(searches) == 2
    found = {
        student: result.tasks[0].suspects for student, result in results(tmp_path / "out").items()
    }
    for student, path in [("ann", "ann.py"), ("bob", "mlp.py"), ("eve", "eve.py")]:
        assert found[student] == [{"file": path, "line": 12}]
    page = (tmp_path / "out/staff/bob.html").read_text("utf-8")
    assert 'suspect" id="line-0-12"><pre>12</pre><pre>\n        return grad_outputs * (' in page
