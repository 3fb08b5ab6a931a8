"""Runs the `layerlab` command, and reads what it leaves."""

import os
import subprocess
import sys
import time

from layerlab.formats.result import read_result

COMMAND = (sys.executable, "-m", "layerlab")


def layerlab(*arguments, status=0, **variables):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | variables,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def results(out):
    return {path.stem: read_result(path) for path in (out / "results").glob("*.json")}


def scores(out):
    return {student: result.score for student, result in results(out).items()}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
