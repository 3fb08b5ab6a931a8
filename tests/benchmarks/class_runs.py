"""Time whole class runs: a regrade, the search for suspect lines, and a class ten times the size.

Every figure is wall time of whole commands, with two jobs. For a trial, give a smaller class:
`python -m tests.benchmarks.class_runs 6`.
"""

import subprocess
import sys
import tempfile
import time
from functools import cache
from itertools import cycle
from pathlib import Path

import psutil

from layerlab.authoring.audit.locating import read_faults
from layerlab.catalog import public_pack
from layerlab.formats.result import read_result
from layerlab.grading.grader import Grader
from tests.benchmarks.grading import CLASS, ENVIRONMENT, ROOT, seconds, write
from tests.support import handed_in

FAULTS = ROOT / "assignments/mlp/faults/practice.toml"


@cache
def uncatalogued():
    """The practice faults that are none of the known mistakes."""
    pack, sources = public_pack("mlp"), []
    with Grader(pack, quick=True) as grader:
        for fault in read_faults(FAULTS):
            submission = handed_in(mlp=fault.source)
            [task] = grader.grade(submission, tasks=[fault.task], locate=False).tasks
            if task.failed and task.mistake not in [m.id for m in pack.task(task.name).mistakes]:
                sources.append(fault.source)
    return sources


def write_class(folder, size):
    """A third have an uncatalogued fault. No two files are the same, so none shares a search."""
    right = FAULTS.with_suffix(".py").read_text(encoding="utf-8")
    faulty = cycle(uncatalogued())
    reference = (ROOT / "solution/mlp.py").read_text(encoding="utf-8")
    training = reference[reference.index("def train_mnist_model") :]
    rows = ["id,name,group,submitted_at"]
    for number in range(size):
        source = next(faulty) if number % 3 == 0 else right
        source += f"\n\n{training}\nNUMBER = {number}\n"
        write(folder / f"class-{size}/s{number:04}/mlp.py", source)
        rows.append(f"s{number:04},Student {number},g{number},2026-03-02 12:{number % 60:02}")
        if number % 10 == 0:
            rows.append(f"p{number:04},Partner {number},g{number},")
    write(folder / f"roster-{size}.csv", "\n".join(rows))


def grade(size, out, *options):
    return ["layerlab", "grade", "mlp", f"class-{size}", "--out", out, "--jobs=2", *options]


def time_and_memory(folder, *commands):
    """Seconds in all, and the peak of the process tree's proportional set size in MB."""
    start, peak = time.perf_counter(), 0
    for command in commands:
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


def regrade_and_locate(folder, size):
    for pack in ("first", "second"):
        seconds("layerlab", "pack", "mlp", "--out", folder / f"{pack}.pack", cwd=ROOT)
    first = seconds(*grade(size, "out", "--pack=first.pack", "--no-locate"), cwd=folder)
    again = seconds(*grade(size, "out", "--pack=second.pack", "--no-locate"), cwd=folder)
    assert read_result(folder / "out/results/s0001.json").passed
    label = f"Regrade with a new hidden pack ({again:.1f} s, {first:.1f} s)"
    yield label, first / again, "at least", 5
    # Every grade is stored by now, so this run only locates.
    locating = seconds(*grade(size, "out", "--pack=second.pack"), cwd=folder)
    label = f"Locating against grading ({locating:.1f} s, {first:.1f} s)"
    yield label, locating / first, "at most", 1


def scaling(folder, size):
    small, large = (
        time_and_memory(
            folder,
            grade(count, f"out-{count}", "--quick", "--no-locate", f"--roster=roster-{count}.csv"),
            ["layerlab", "similar", f"out-{count}"],
        )
        for count in (size, 10 * size)
    )
    for index, (what, unit, target) in enumerate([("Time", "s", 11), ("Memory", "MB", 2)]):
        figures = f"{large[index]:.1f} {unit}, {small[index]:.1f} {unit}"
        label = f"{what}, {10 * size:,} against {size:,} ({figures})"
        yield label, large[index] / small[index], "at most", target


def measure(size=CLASS):
    """(what was measured, the ratio, "at least" or "at most", the target)."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_class(folder, size)
        write_class(folder, 10 * size)
        yield from regrade_and_locate(folder, size)
        yield from scaling(folder, size)


if __name__ == "__main__":
    for row in measure(*map(int, sys.argv[1:])):
        print("{:<58} {:>5.2f}  {} {:g}".format(*row), flush=True)
