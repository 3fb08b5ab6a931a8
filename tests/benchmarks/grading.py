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
from itertools import cycle
from pathlib import Path

import nbformat
import psutil

from assignments.demo import synthetic_class
from layerlab.authoring.audit.locating import read_faults
from layerlab.catalog import PACKAGE, public_pack
from layerlab.formats.result import read_result
from layerlab.grading import Grader
from layerlab.grading.sandbox import missing_protections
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
CLASS, LARGE_CLASS, ROUNDS = 300, 3000, 3
QUICK = ("--quick", "--no-locate")
TRAINED_SAMPLE = 60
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


def write_class(folder, sources):
    """With a roster beside it."""
    rows = ["id,name,email"]
    for number, source in enumerate(sources):
        write(folder / f"student-{number:04}.py", source)
        rows.append(f"student-{number:04},Student {number},{number}@example.org")
    write(folder.with_suffix(".csv"), "\n".join(rows))


def grade_command(folder, name, *options, again=False):
    if not again:
        shutil.rmtree(folder / "out", ignore_errors=True)
    return ["layerlab", "grade", "mlp", name, "--out", "out", *options]


def time_and_memory(folder, size):
    """Seconds, and the peak of the whole process tree's proportional set size in MB."""
    command = grade_command(
        folder, f"class-{size}", *QUICK, "--jobs=2", f"--roster=class-{size}.csv"
    )
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(command, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            tree = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in tree))
        except psutil.Error:
            continue  # A worker ended while it was being measured.
        time.sleep(0.1)
    assert process.returncode == 0
    return time.perf_counter() - start, peak / 2**20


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
        command = grade_command(folder, f"class-{CLASS}", *QUICK, f"--jobs={jobs}")
        runs[jobs].append(seconds(*command, cwd=folder))
    one, two = statistics.median(runs[1]), statistics.median(runs[2])
    ours = f"{1000 * one / CLASS:.1f} ms"
    if missing_protections(read_result(folder / "out/results/student-0000.json").protections):
        ours += ", NO FULL SANDBOX"
    for peer, timer, target in (("pytest", pytest_seconds, 15), ("nbgrader", nbgrader_seconds, 75)):
        theirs = timer(folder / peer, sources)
        label = f"Throughput against {peer} ({ours}, {1000 * theirs:.0f} ms)"
        yield label, theirs / (one / CLASS), "at least", target
    yield f"Two jobs against one ({two:.1f} s, {one:.1f} s)", one / two, "at least", 1.7


def scaling_rows(folder):
    small, large = time_and_memory(folder, CLASS), time_and_memory(folder, LARGE_CLASS)
    for index, (what, unit, target) in enumerate([("Time", "s", 11), ("Memory", "MB", 2)]):
        label = f"{what}, 3,000 against 300 ({large[index]:.1f} {unit}, {small[index]:.1f} {unit})"
        yield label, large[index] / small[index], "at most", target


def training_rows(folder):
    """On a class in which every third student has a fault from the localiser's sets."""
    faults = cycle(read_faults(ROOT / "assignments/mlp/faults/practice.toml"))
    sources = [f"{MLP if n % 3 else next(faults).source}\nSTUDENT = {n}\n" for n in range(CLASS)]
    write_class(folder / "faulty", sources)
    write_class(folder / "sample", sources[:TRAINED_SAMPLE])
    times = []
    for seed in (1, 2):
        pack = folder / f"hidden-{seed}.pack"
        seconds("layerlab", "pack", "mlp", "--out", pack, "--seed", seed, cwd=ROOT)
        command = grade_command(folder, "sample", "--no-locate", "--pack", pack, again=seed > 1)
        times.append(seconds(*command, cwd=folder))
    first, again = times
    label = f"First run against a regrade ({first:.1f} s, {again:.1f} s)"
    yield label, first / again, "at least", 5
    without = seconds(*grade_command(folder, "faulty", *QUICK), cwd=folder)
    added = seconds(*grade_command(folder, "faulty", "--quick"), cwd=folder) - without
    trained = first * CLASS / TRAINED_SAMPLE
    label = f"Locating against grading with training ({added:.0f} s, {trained:.0f} s)"
    yield label, added / trained, "at most", 1


def measure():
    """(what was measured, the ratio, "at least" or "at most", the target)."""
    compileall.compile_dir(PACKAGE, quiet=1)  # As installing a wheel does.
    with tempfile.TemporaryDirectory() as name:
        folder, sources = Path(name), list(synthetic_class(LARGE_CLASS))
        for size in (CLASS, LARGE_CLASS):
            write_class(folder / f"class-{size}", sources[:size])
        yield from throughput_rows(folder, sources)
        yield from scaling_rows(folder)
        yield from training_rows(folder)
        ours, theirs = check_seconds(folder)
        label = f"check against a trivial pytest ({1000 * ours:.0f} ms, {1000 * theirs:.0f} ms)"
        yield label, ours / theirs, "at most", 1
