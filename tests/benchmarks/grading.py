"""Time grading beside pytest and nbgrader.

Every figure is wall time of whole commands, start-up included unless it says otherwise.
"""

import compileall
import os
import pickle
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import nbformat

from assignments.demo import synthetic_class
from layerlab.catalog import PACKAGE, public_pack
from layerlab.formats.result import read_result
from layerlab.grading import Grader
from layerlab.grading.sandbox import missing_protections
from tests.benchmarks import submission_profile
from tests.support import MLP, handed_in

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
# The peers at their best: one BLAS thread, compiled modules, and pytest without any plugin.
ENVIRONMENT = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"} | {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
}
PYTEST = ["pytest", "-q", "-p", "no:cacheprovider", "--tb=no"]
CLASS, ROUNDS = 300, 3
PYTEST_SAMPLE, NBGRADER_SAMPLE, CHECK_ROUNDS = 15, 6, 21

TESTS = """import pytest
import assertions
from solution import mlp

@pytest.mark.parametrize("name", assertions.TASKS)
def test_task(name):
    assertions.assert_right(name, getattr(mlp, name))
"""


def seconds(*command, cwd, codes=(0,)):
    start = time.perf_counter()
    done = subprocess.run(list(map(str, command)), cwd=cwd, env=ENVIRONMENT, capture_output=True)
    assert done.returncode in codes, done.stdout.decode() + done.stderr.decode()
    return time.perf_counter() - start


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content, encoding="utf-8")


def grade_command(folder, jobs):
    shutil.rmtree(folder / "out", ignore_errors=True)
    options = ["--out", "out", "--quick", "--no-locate", f"--jobs={jobs}"]
    return ["layerlab", "grade", "mlp", "class", *options]


def give_peer_files(folder):
    """The pack keeps only a projection of a large answer, so the peers get the reference's."""
    tasks = {}
    with Grader(public_pack("mlp")) as grader, grader.open(handed_in(mlp=MLP)) as session:
        for task in (task for task in grader.pack.tasks if not task.slow):
            cases = [
                (case.inputs, {check.output: got.outputs[check.output] for check in case.checks})
                for case, got in zip(task.cases, session.run(task).cases, strict=True)
            ]
            tasks[task.name] = (task.driver, cases)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cases.pickle").write_bytes(pickle.dumps(tasks))
    shutil.copy(ROOT / "interface.py", folder)
    shutil.copy(Path(__file__).with_name("assertions.py"), folder)
    return list(tasks)


def pytest_seconds(folder, sources):
    """For each submission, in a folder that stays warm."""
    give_peer_files(folder)
    write(folder / "test_mlp.py", TESTS)
    write(folder / "solution/mlp.py", MLP)
    seconds(*PYTEST, cwd=folder)
    times = []
    for source in sources[:PYTEST_SAMPLE]:
        write(folder / "solution/mlp.py", source)
        times.append(seconds(*PYTEST, cwd=folder, codes=(0, 1)))
    return statistics.median(times)


def nbgrader_seconds(folder, sources):
    """For each further submission, so without nbgrader's own start-up."""

    def cell(source, name, **roles):
        flags = {"grade": False, "solution": False, "locked": False} | roles
        metadata = {"nbgrader": {"schema_version": 3, "grade_id": name, **flags}}
        return nbformat.v4.new_code_cell(source, metadata=metadata)

    cells = [cell("### BEGIN SOLUTION\npass\n### END SOLUTION", "answer", solution=True)]
    for name in give_peer_files(folder / "source/mlp"):
        test = f"import assertions\nassertions.assert_right({name!r}, {name})"
        cells.append(cell(test, name, grade=True, locked=True, points=1))
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "source/mlp/mlp.ipynb"
    )
    write(
        folder / "nbgrader_config.py", "c = get_config()\nc.CourseDirectory.course_id = 'bench'\n"
    )
    seconds("nbgrader", "generate_assignment", "mlp", cwd=folder)
    notebook = nbformat.read(folder / "release/mlp/mlp.ipynb", 4)

    def autograde(count):
        for number, source in enumerate(sources[:count]):
            notebook.cells[0].source = source
            write(folder / f"submitted/s{number}/mlp/mlp.ipynb", nbformat.writes(notebook))
        return seconds("nbgrader", "autograde", "mlp", "--force", cwd=folder)

    autograde(1)
    one = autograde(1)
    return (autograde(1 + NBGRADER_SAMPLE) - one) / NBGRADER_SAMPLE


def check_seconds(folder):
    """Medians for `layerlab check` in a solved workspace, and for one trivial NumPy test."""
    seconds("layerlab", "init", "work", cwd=folder)
    shutil.copy(ROOT / "solution/mlp.py", folder / "work/solution")
    write(
        folder / "trivial/test_one.py",
        "import numpy\n\ndef test():\n    assert numpy.ones(2).all()\n",
    )
    ours, theirs = [], []
    for _ in range(CHECK_ROUNDS):
        ours.append(seconds("layerlab", "check", "mlp", "--quick", cwd=folder / "work"))
        theirs.append(seconds(*PYTEST, cwd=folder / "trivial"))
    return statistics.median(ours), statistics.median(theirs)


def throughput_rows(folder, sources):
    runs = {1: [], 2: []}
    for jobs in [1, 2] * ROUNDS:
        command = grade_command(folder, jobs)
        runs[jobs].append(seconds(*command, cwd=folder))
    one, two = statistics.median(runs[1]), statistics.median(runs[2])
    ours = f"{1000 * one / CLASS:.1f} ms"
    if missing_protections(read_result(folder / "out/results/student-0000.json").protections):
        ours += ", NO FULL SANDBOX"
    for peer, timer, target in (("pytest", pytest_seconds, 15), ("nbgrader", nbgrader_seconds, 75)):
        theirs = timer(folder / peer, sources)
        label = f"Throughput against {peer} ({ours}, {1000 * theirs:.0f} ms)"
        yield label, theirs / (one / CLASS), "at least", target
        yield f"  with two jobs against {peer}'s one", theirs / (two / CLASS), "", None
    yield f"Two jobs against one ({two:.1f} s, {one:.1f} s)", one / two, "at least", 1.7
    steps = submission_profile.steps(sources)
    steps["The rest: start-up, reading, storing, pages"] = one / CLASS - sum(steps.values())
    for step, spent in steps.items():
        yield f"  {step} ({1000 * spent:.1f} ms)", spent / (one / CLASS), "", None


def measure():
    """(what was measured, the ratio, "at least" or "at most", the target)."""
    compileall.compile_dir(PACKAGE, quiet=1)  # As installing a wheel does.
    with tempfile.TemporaryDirectory() as name:
        folder, sources = Path(name), list(synthetic_class(CLASS))
        for number, source in enumerate(sources):
            write(folder / f"class/student-{number:04}.py", source)
        yield from throughput_rows(folder, sources)
        ours, theirs = check_seconds(folder)
        label = f"check against a trivial pytest ({1000 * ours:.0f} ms, {1000 * theirs:.0f} ms)"
        yield label, ours / theirs, "at most", 1
