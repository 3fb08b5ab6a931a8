"""The localiser: what it finds, how it shows it, and what it must never do."""

import json
from copy import deepcopy
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats.result import Result, read_result
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading import Grader, InProcessRunner
from layerlab.grading.locating import bench
from layerlab.grading.views import ci
from layerlab.grading.views.pages import render_result
from layerlab.grading.views.terminal import Style, render, render_leads
from tests.diagnosis.synthetic import ADAM, DENSE, LAYER_NORM, RECURRENT, RELU, marked, with_fault
from tests.support import edited, handed_in, line_of

WORK = {
    "Dense": ("mlp", DENSE),
    "ReLU": ("mlp", RELU),
    "Adam": ("optimizers", ADAM),
    "LayerNorm": ("sequences", LAYER_NORM),
    "LSTM": ("sequences", RECURRENT),
}
WRONG_AXIS, AXIS_LINE = with_fault(DENSE, "grad.sum(axis=0)", "grad.mean(axis=0)")


@pytest.mark.parametrize("task", WORK)
def test_right_work_has_no_suspects(feedback, task):
    result = feedback(WORK[task][0], task, WORK[task][1])
    assert (result.status, result.suspects) == ("passed", [])


@pytest.mark.parametrize(
    ("task", "old", "new", "doubtful"),
    [
        ("LSTM", "dc_later = dc * f", "dc_later = dc * i", "i"),
        ("LSTM", "dh = grad[:, t] + dh_later", "dh = grad[:, t]", "grad[:, t]"),
        ("Dense", "grad @ self.weights.T", "grad @ self.weights", "self.weights"),
        ("Dense", "self.biases_grad = grad", "self.biases_grad += grad", "+="),
        ("Dense", "+ self.biases\n", "+ 1.37 * self.biases\n", "1.37"),
        ("ReLU", "return grad * self.mask", "grad * self.mask", "grad * self.mask"),
        ("ReLU", "return x > 0", "return x < 0", "<"),
        ("Adam", "(1 - self.beta1) * g", "(1 - self.beta2) * g", "self.beta2"),
        ("Adam", "(0.9, 0.999)", "(0.9, 0.99)", "0.99"),
        ("Adam", "(np.sqrt(second) + self.eps)", "np.sqrt(second + self.eps)", None),
        ("LayerNorm", "x.mean(-1, keepdims=True))", "x.mean(0, keepdims=True))", "0"),
    ],
)
def test_one_slip_is_found_and_marked(feedback, task, old, new, doubtful):
    assignment, right = WORK[task]
    source, line = with_fault(right, old, new)
    result = feedback(assignment, task, source)
    assert result.suspects[0] == {"file": f"solution/{assignment}.py", "line": line}
    assert (result.file, result.line) == (f"solution/{assignment}.py", line)
    assert result.leads[0].reason.endswith("makes every case pass.")
    assert doubtful in (None, marked(result))


def test_code_with_no_space_after_a_keyword_is_searched_as_any_other(feedback):
    source, line = with_fault(RELU, "return grad * self.mask", "return-grad * self.mask")
    result = feedback("mlp", "ReLU", source)
    assert result.suspects[0]["line"] == line
    assert result.leads[0].reason.endswith("makes every case pass.")


LAMBDA_RELU = """
def relu(x):
    on = x > 0
    return x * on, lambda g: (g * on,)
"""
RELU_WITH_SHORTCUT = """
import numpy as np

def relu(x):
    on = x > 0

    def pullback(g):
        if g.ndim == 1:
            return (on * g,)
        return (g * on,)

    return x * on, pullback
"""


def test_a_lambdas_own_parameter_can_be_the_name_that_was_meant(feedback):
    source, line = with_fault(LAMBDA_RELU, "(g * on,)", "(x * on,)")
    result = feedback("autograd", "relu", source)
    assert (result.line, marked(result)) == (line, "x")
    assert result.leads[0].reason.endswith("makes every case pass.")


def test_a_shortcut_is_suspected_though_a_repair_can_steer_round_it(feedback):
    source, line = with_fault(RELU_WITH_SHORTCUT, "(on * g,)", "(np.cos(g) ** 3,)")
    result = feedback("autograd", "relu", source)
    assert [suspect["line"] for suspect in result.suspects[:2]] == [line - 1, line]


def test_two_faults_are_both_found(feedback):
    source, first = with_fault(WRONG_AXIS, "+ self.biases\n", "- self.biases\n")
    result = feedback("mlp", "Dense", source)
    assert {suspect["line"] for suspect in result.suspects[:2]} == {first, AXIS_LINE}
    assert f"one more change in line {result.suspects[1]['line']}" in result.leads[0].reason


def test_one_slip_made_twice_is_found(feedback):
    source, first = with_fault(ADAM, "(1 - self.beta1**t)", "(1 - self.beta1) ** t")
    source, second = with_fault(source, "(1 - self.beta2**t)", "(1 - self.beta2) ** t")
    lines = [suspect["line"] for suspect in feedback("optimizers", "Adam", source).suspects]
    assert sorted(lines[:2]) == [first, second]


def test_the_forward_pass_shows_the_first_wrong_gradient(feedback, without_edits):
    source, line = with_fault(RECURRENT, "dc * i * (1 - g**2)", "dc * np.cos(i * g)")
    assert feedback("sequences", "LSTM", source).line == line


def test_a_value_that_could_mend_every_entry_is_suspected(feedback, without_edits):
    right = "np.sqrt(x.var(-1, keepdims=True) + self.eps)"
    source, line = with_fault(LAYER_NORM, right, "np.ptp(x, axis=-1, keepdims=True)")
    result = feedback("sequences", "LayerNorm", source)
    assert result.line == line and "another value" in result.leads[0].reason


def test_an_edit_that_never_ends_is_stopped_without_a_thread_or_a_signal(feedback, monkeypatch):
    """On the way to the fault, the search deletes `at += 1` and turns it into `at -= 1`."""
    stopped = []
    run = bench.Bench.run

    def watched(self, runs):
        outcomes = run(self, runs)
        stopped.extend(outcome for outcome in outcomes if outcome and outcome.unfinished)
        return outcomes

    monkeypatch.setattr(bench.Bench, "run", watched)
    source, line = with_fault(RELU, "return x * self.mask", "return x * self.mask * at")
    assert line in [suspect["line"] for suspect in feedback("mlp", "ReLU", source).suspects]
    assert stopped


def test_a_loop_that_never_ends_is_mended_like_any_fault():
    source, line = with_fault(RELU, "at += 1", "at *= 1")
    with Grader(public_pack("mlp"), timeout=0.2) as grader:
        (task,) = grader.grade(handed_in(mlp=source), tasks=["ReLU"]).tasks
    assert task.status == "timeout" and line in [suspect["line"] for suspect in task.suspects]


def test_a_syntax_error_is_its_own_suspect(feedback):
    source, line = with_fault(DENSE, "grad.sum(axis=0)", "grad.sum(axis=0))")
    assert [suspect["line"] for suspect in feedback("mlp", "Dense", source).suspects] == [line]


def test_unwritten_work_has_no_suspect(feedback):
    source = edited(RELU, "return grad * self.mask", "raise NotImplementedError")
    assert feedback("mlp", "ReLU", source).suspects == []


@pytest.fixture(scope="module")
def graded():
    """The same work before and after the search, in the confined worker."""
    with Grader(public_pack("mlp"), quick=True) as grader:
        before = grader.grade(handed_in(mlp=WRONG_AXIS), tasks=["Dense"], locate=False)
        after = deepcopy(before)
        grader.locate(handed_in(mlp=WRONG_AXIS), after)
    return before, after


def test_the_search_changes_no_grade_and_a_known_mistake_gets_suspects(graded):
    before, after = (result.tasks[0] for result in graded)
    assert before.suspects == [] and after.mistake and after.line == AXIS_LINE
    unchanged = replace(after, suspects=[], leads=[], located=False)
    assert replace(unchanged, line=before.line, place=before.place) == before


def test_both_runners_find_the_same_every_time(graded):
    with Grader(public_pack("mlp"), quick=True, runner=InProcessRunner()) as grader:
        for _ in range(2):
            assert grader.grade(handed_in(mlp=WRONG_AXIS), tasks=["Dense"]).tasks == graded[1].tasks


def test_a_suspect_is_stored_as_a_file_and_a_line(graded):
    stored = json.loads(graded[1].to_json())
    assert stored["tasks"][0]["suspects"][0] == {"file": "solution/mlp.py", "line": AXIS_LINE}
    assert Result.from_dict(stored) == graded[1]


def test_every_front_end_marks_the_part_and_none_shows_the_repair(graded):
    result = graded[1]
    (task,) = result.tasks
    texts = [render(result, Style()), render_leads(task, Style()), task.feedback()]
    texts += [ci.junit([result]), ci.markdown([result])]
    texts += [next(ci.annotations([result])).replace("%0A", "\n")]
    for text in texts:
        code, marks = next(pair for pair in pairwise(text.split("\n")) if "^" in pair[1])
        assert code[marks.index("^") : marks.rindex("^") + 1] == "mean"
    page = render_result(result)
    assert "grad.<mark>mean</mark>(axis=0)" in page
    for text in [*texts, page, result.to_json()]:
        assert "Calling another function here makes every case pass." in " ".join(text.split())
        assert ".sum" not in text


def test_marks_count_characters_and_a_notebook_has_cells():
    source = edited(WRONG_AXIS, "self.biases_grad = grad.mean", "ΔΣ = self.biases_grad = grad.mean")
    start = line_of(source, "class Dense")
    notebook = Submission({"mlp": SourceFile("work.ipynb", source, ((1, 1), (start, 4)))})
    with Grader(public_pack("mlp"), quick=True, runner=InProcessRunner()) as grader:
        (task,) = grader.grade(notebook, tasks=["Dense"]).tasks
    assert marked(task) == "mean" and task.place.startswith("work.ipynb, cell 4")


def test_a_hidden_pack_is_searched_on_the_public_cases(monkeypatch):
    public = public_pack("mlp")
    dense = public.task("Dense")
    hidden = replace(public, hidden=True, tasks=[replace(dense, cases=dense.cases[1:3])])
    searched, start = [], bench.Bench.__init__

    def watched(self, session, task, program):
        searched.append(task.request)
        start(self, session, task, program)

    monkeypatch.setattr(bench.Bench, "__init__", watched)
    with Grader(hidden, runner=InProcessRunner()) as grader:
        (task,) = grader.grade(handed_in(mlp=WRONG_AXIS)).tasks
    assert searched == [dense.request]
    assert task.line == AXIS_LINE and "every public case" in task.leads[0].reason


def test_the_same_wrong_numbers_have_one_signature(feedback):
    other = edited(DENSE, "grad.sum(axis=0)", "np.ones(len(grad)) @ grad / len(grad)")
    third = edited(DENSE, "grad.sum(axis=0)", "grad.max(axis=0)")
    sources = (WRONG_AXIS, other, third, DENSE)
    first, same, different, right = (feedback("mlp", "Dense", s, False).signature for s in sources)
    assert first == same != different and first and not right


def test_a_result_of_format_2_opens_whole():
    """The sample is of synthetic work."""
    path = Path(__file__).with_name("result-format-2.json")
    stored, opened = json.loads(path.read_text()), read_result(str(path))
    assert opened.tasks[0].leads[0].excerpt().endswith("^")
    for old, new in zip(stored.pop("tasks"), opened.to_dict()["tasks"], strict=True):
        assert new.items() >= old.items()


def test_a_result_whose_score_was_changed_is_refused(tmp_path):
    stored = json.loads(Path(__file__).with_name("result-format-2.json").read_text())
    for score in (None, 9.0):
        stored["tasks"][0]["score"] = score
        (tmp_path / "ann.json").write_text(json.dumps(stored))
        with pytest.raises(LayerlabError, match=r"ann\.json is damaged"):
            read_result(tmp_path / "ann.json")


def test_a_long_statement_is_suspected_at_the_line_that_feeds_the_wrong_block(
    feedback, without_edits
):
    spread = (
        "[\n" + "".join(f"                {part},\n" for part in ("di", "df", "dg", "do")) + "]"
    )
    source, line = with_fault(edited(RECURRENT, "[di, df, dg, do]", spread), " dg,\n", " dg**3,\n")
    assert line in [suspect["line"] for suspect in feedback("sequences", "LSTM", source).suspects]


@pytest.mark.parametrize(
    ("task", "old", "new"),
    [
        ("LSTM", "dc * i * (1 - g**2)", "dc * i * g * (1 - g)"),
        ("ReLU", "return x * self.mask", "return max(x, 0)"),
    ],
)
def test_one_idiom_for_another_is_repaired(feedback, task, old, new):
    assignment, right = WORK[task]
    source, line = with_fault(right, old, new)
    result = feedback(assignment, task, source)
    assert result.line == line and result.leads[0].reason.endswith("makes every case pass.")


def test_a_line_that_raises_over_what_it_was_given_is_no_suspect_for_that(feedback, without_edits):
    source, _ = with_fault(DENSE, "return x @", "x = x[:, :0]\n        return x @")
    task = feedback("mlp", "Dense", source)
    assert task.suspects == [] and task.line == line_of(source, "return x @")
    source, line = with_fault(DENSE, "return x @", "return x() @")
    assert feedback("mlp", "Dense", source).suspects[0]["line"] == line
