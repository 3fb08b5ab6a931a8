import subprocess
import sys

import pytest

from layerlab.grading.worker.statements import split
from tests.support import MLP, RELU, edited, failures


@pytest.mark.parametrize(
    "broken",
    [
        "return np.maximum(inputs, 0",
        "return np.maximum(inputs, 0))",
        '"""never closed',
        "print 'python 2'",
        "x = 1\n\treturn x",
        "x = 1\nreturn x",
        "x = (1,\n2\n        return x",
        "break",
        "x = \0",
        "x = " + "(" * 500,
        "x = 1 +\\",
        "<<<<<<< HEAD\n=======\n>>>>>>> theirs",
    ],
)
def test_a_syntax_error_costs_only_its_definition(grade_source, broken):
    result = grade_source(edited(MLP, RELU, broken))
    assert failures(result) == {"ReLU": "error"}
    assert "syntax error" in result.tasks[2].feedback() + " ".join(result.notes)


def test_recovery_keeps_text_and_brackets_that_start_in_the_first_column():
    text = 'def bad(:\n    pass\nA = """\ndef not_code():\n"""\n'
    text += "B = [\n1,\n]\n@wrap\ndef good(): pass\n"
    statements = split(text, "x.py")
    assert [(s.defines, s.error is None) for s in statements] == [
        ("bad", False),
        ("A", True),
        ("B", True),
        ("good", True),
    ]


@pytest.mark.parametrize(
    "imports",
    [
        "import torch, math",
        "from scipy.signal import convolve2d",
        "import matplotlib.pyplot as plt\nplt.style.use('x')",
        "from pandas import *",
        "from interface import Layer, no_such_name",
        "from .interface import *",
        "from solution.interface import Layer",
        "from layerlab import load_data",
        "import torch\ndef f(x: torch.Tensor | None): pass",
        "from __future__ import annotations",
    ],
)
def test_an_unused_import_costs_nothing(grade_source, imports):
    assert failures(grade_source(f"{imports}\n{MLP}")) == {}


def test_a_fallback_for_a_missing_package_is_taken(grade_source):
    head = (
        "try:\n    from scipy import maximum\nexcept ImportError:\n    from numpy import maximum\n"
    )
    assert failures(grade_source(head + edited(MLP, RELU, "return maximum(inputs, 0)"))) == {}


@pytest.mark.parametrize(
    "use",
    [
        "import torch; return torch.relu(torch.tensor(inputs)).numpy()",
        "import importlib; return importlib.import_module('torch').relu(inputs)",
        "from interface import convolve_pytorch; return convolve_pytorch(inputs, inputs, 0)",
    ],
)
def test_a_task_cannot_be_handed_to_torch(grade_source, use):
    result = grade_source(edited(MLP, RELU, use))
    assert failures(result) == {"ReLU": "error"}
    assert "It uses torch, which is not available" in result.tasks[2].message


@pytest.mark.parametrize("form", ["solution.helper", ".helper", "helper"])
def test_own_modules_are_found_however_they_are_imported(grade_source, form):
    source = f"from {form} import relu\n" + edited(MLP, RELU, "return relu(inputs)")
    assert failures(grade_source(source, helper="def relu(x):\n    return x * (x > 0)\n")) == {}


def test_the_own_module_comes_first_and_a_tie_is_not_guessed(grade_source):
    wrong = edited(MLP, RELU, "return inputs")
    assert failures(grade_source(wrong, old=MLP)) == {"ReLU": "wrong"}
    assert failures(grade_source("", other=MLP)) == {}
    tied = grade_source("", "ReLU", one=MLP, two=wrong)
    assert "not clear which counts" in tied.tasks[0].message
    assert tied.review


def test_a_renamed_class_is_not_started_and_the_name_is_suggested(grade_source):
    (task,) = grade_source(edited(MLP, "class ReLU(", "class Relu("), "ReLU").tasks
    assert task.status == "not_started"
    assert "Is Relu meant to be it?" in task.message


def test_an_older_training_stub_is_not_started():
    from layerlab.catalog import public_pack
    from layerlab.grading.grader import Grader
    from tests.support import handed_in

    stub = f"{MLP}\ndef train_mnist_model(a, b, c, d):\n    model = Model(...)\n    return model\n"
    with Grader(public_pack("mlp")) as grader:
        assert failures(grader.grade(handed_in(mlp=stub))) == {"train_mnist_model": "not_started"}


def test_the_watchdog_runs_before_a_task_could_be_blamed_for_its_thread():
    program = """if True:
        import sys
        from layerlab.grading.worker.watchdog import Watchdog

        sys.setswitchinterval(60)  # As when the new thread is given no core.
        before = len(sys._current_frames())
        Watchdog({}, print, bool)
        assert len(sys._current_frames()) == before + 1
    """
    subprocess.run([sys.executable, "-c", program], check=True)
