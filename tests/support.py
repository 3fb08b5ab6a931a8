"""What the tests of the grader share."""

import json
import os
import subprocess
import sys
from pathlib import Path

from layerlab.formats.submission import SourceFile, Submission

ROOT = Path(__file__).resolve().parent.parent
MLP = (ROOT / "solution/mlp.py").read_text(encoding="utf-8")
CNN = (ROOT / "solution/cnn.py").read_text(encoding="utf-8")

WEIGHTS_GRAD = "self.forward_inputs.T @ grad_outputs"
RELU = "return np.maximum(inputs, 0)"
RELU_BACKWARD = "return grad_outputs * (self.forward_inputs > 0)"


def edited(source, old, new):
    assert source.count(old) == 1, f"{old!r} must occur once"
    return source.replace(old, new)


PARTLY_RIGHT = edited(MLP, WEIGHTS_GRAD, f"{WEIGHTS_GRAD} / len(grad_outputs)")


def handed_in(**modules):
    return Submission({m: SourceFile(f"solution/{m}.py", text) for m, text in modules.items()})


def line_of(source, text):
    return source[: source.index(text)].count("\n") + 1


def failures(result):
    return {task.name: task.status for task in result.tasks if task.failed}


def run(*command, cwd=ROOT, env=None, stdin="", clean=False):
    base = _without_python_settings() if clean else os.environ
    return subprocess.run(
        [str(part) for part in command],
        cwd=cwd,
        env={**base, **(env or {})},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )


def succeed(*command, **options):
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def layerlab(*arguments, **options):
    return run(sys.executable, "-P", "-m", "layerlab", *arguments, **options)


def scores(text):
    return {task["name"]: task["score"] for task in json.loads(text)["tasks"]}


def _without_python_settings():
    """The environment of a machine that has never seen this checkout, but can reach packages."""
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "VIRTUAL_ENV"))}
    folders = [f for f in kept["PATH"].split(os.pathsep) if not f.startswith(sys.prefix)]
    # Compiling every installed file is most of an installation's time.
    return kept | {"PATH": os.pathsep.join(folders), "PIP_NO_COMPILE": "0"}
