"""Feedback from a hidden pack reveals no hidden value, however the submission tries."""

import re
from dataclasses import replace

import pytest

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import hidden_pack
from layerlab.classroom import gradescope
from layerlab.grading.grader import Grader
from layerlab.grading.views import ci
from layerlab.grading.views.pages import render_result
from layerlab.grading.views.terminal import Style, render
from tests.support import MLP, RELU, ROOT, edited, handed_in

# Each puts digits of a hidden input wherever a result might repeat them.
SECRET = "secret = f'{0.1 + abs(inputs.flat[0]) % 0.9:.12f}'[2:8]"
LEAKS = {
    "print": "print(inputs, secret); return inputs",
    "stderr": "import sys; print(secret, file=sys.stderr); return inputs",
    "message": "raise ValueError(inputs, secret)",
    "type": "raise type('E' + secret, (Exception,), {})()",
    "name": "raise NameError('x', name='x' + secret)",
    "import": "import importlib; importlib.import_module('m' + secret)",
    "kind": "error = ValueError(); error.kind = secret; raise error",
    "syntax": "error = ValueError(secret); error.kind = 'syntax'; raise error",
    "shape": "return np.zeros((0, int(secret)))",
    "local shape": "big = np.zeros((0, int(secret))); big @ big",
    "factor": "type(self).k = getattr(self, 'k', int(secret)); return self.k * inputs.clip(0)",
    "value": "return np.full(inputs.shape, float(secret))",
    "class": "return type('C' + secret, (), {})()",
    "function": "exec(compile(f'def f{secret}(): 1/0\\nf{secret}()', 'solution/mlp.py', 'exec'))",
    "line": "exec(compile('\\n' * int(secret) + '1/0', 'solution/mlp.py', 'exec'))",
    "exit": "import sys; sys.exit(secret)",
    "warning": f"import warnings; warnings.warn(secret); {RELU}",
}


@pytest.fixture(scope="module")
def graders():
    packs = [hidden_pack(Course(ROOT), "mlp", seed) for seed in (11, 12)]
    with Grader(packs[0], quick=True) as first, Grader(packs[1], quick=True) as second:
        yield first, second


def everything_shown(grader, source, locate):
    result = replace(grader.grade(handed_in(mlp=source), tasks=["ReLU"], locate=locate), pack="")
    forms = [result.to_json(), render(result, Style()), render_result(result)]
    forms += [ci.junit([result]), ci.markdown([result])]
    return "\n".join([*forms, str(gradescope.results(grader.pack, result, "visible", 0))])


@pytest.mark.parametrize("leak", LEAKS)
def test_feedback_does_not_depend_on_the_hidden_values(graders, leak):
    source = edited(MLP, RELU, f"{SECRET}; {LEAKS[leak]}")
    locate = leak in ("message", "factor")  # The search is dear, and sees only public cases.
    first, second = (everything_shown(grader, source, locate) for grader in graders)
    assert first == second


def test_the_same_leak_does_show_on_a_public_pack(grade_source):
    (task,) = grade_source(edited(MLP, RELU, f"{SECRET}; {LEAKS['message']}"), "ReLU").tasks
    assert re.search(r"'\d{6}'", task.feedback())


def test_a_worker_is_sent_no_answer(graders):
    task = graders[0].pack.task("Dense")
    for check in task.cases[-1].checks:
        assert check.expected.tobytes() not in task.request or "update" in check.label
