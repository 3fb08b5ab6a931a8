"""Faults that invite a false diagnosis, or none."""

from dataclasses import replace

import numpy as np
import pytest

from layerlab.authoring.audit import locating
from layerlab.authoring.audit.locating import read_faults
from layerlab.authoring.course import Course
from layerlab.catalog import public_pack
from layerlab.formats.pack import Case, Check, Task
from layerlab.formats.report import CaseReport, Report
from layerlab.grading import Grader, InProcessRunner
from layerlab.grading.diagnosis.conditions import find_condition
from layerlab.grading.diagnosis.known import is_certain
from layerlab.grading.diagnosis.patterns import find_pattern
from layerlab.grading.judge import judge, small_part
from layerlab.grading.locating.flow import Flow
from layerlab.grading.locating.program import Program
from tests.diagnosis.synthetic import ADAM, DENSE, LAYER_NORM, RECURRENT, marked, with_fault
from tests.support import ROOT, edited, handed_in


def practice(assignment):
    return (ROOT / f"assignments/{assignment}/faults/practice.py").read_text(encoding="utf-8")


def verdicts_on(*runs):
    """Each run is the traits of a check, the right output and the one that was given."""
    cases = [Case("", {}, [Check("y", "result", "result", y, traits=t)]) for t, y, _ in runs]
    for case in cases:
        case.checks[0].aspect = "result"
    replies = [CaseReport({"y": given}, {}) for _, _, given in runs]
    return judge(Task("f", "function", {"result": 1}, cases), Report(replies))


def test_a_missing_eps_is_not_blamed_on_the_batch(feedback):
    source, line = with_fault(LAYER_NORM, " + self.eps)", ")")
    task = feedback("sequences", "LayerNorm", source)
    assert "batch" not in task.feedback() and task.line == line


def test_the_batch_is_blamed_when_each_sample_alone_is_right(feedback):
    source = edited(DENSE, "grad.sum(axis=0)", "grad.max(axis=0)")
    task = feedback("mlp", "Dense", source, locate=False)
    assert task.message == "Your biases_grad is wrong only for a batch of more than one."
    assert "Right in every case: weights_grad. Not right: biases_grad." in task.details


def test_a_clipped_gradient_is_not_blamed_on_a_second_layer(feedback):
    cases = public_pack("sequences").task("RNN").cases
    sizes = [
        (np.abs(check.expected).max(), "interrupted" in check.traits["conditions"])
        for case in cases
        for check in case.checks
        if check.label == "biases_grad" and not case.realistic
    ]
    # Just below the largest gradient of a pass that a second layer interrupts.
    limit = 0.999 * max(size for size, interrupted in sizes if interrupted)
    clipped = f"self.biases_grad = np.clip(db, -{limit}, {limit})"
    source, line = with_fault(RECURRENT, "self.biases_grad = db\n", f"{clipped}\n")
    task = feedback("sequences", "RNN", source)
    assert "second layer" not in task.feedback() and task.line == line


def test_a_second_layer_is_blamed_when_the_case_passes_without_it(feedback):
    source = edited(DENSE, "return x @", "Dense.seen = x\n        return x @")
    source = edited(source, "self.forward_inputs.T", "Dense.seen.T")
    assert feedback("mlp", "Dense", source, locate=False).mistake == "shared-between-layers"


@pytest.mark.parametrize("edits", [True, False])
def test_a_cell_that_is_updated_in_place_is_found_in_the_forward(feedback, request, edits):
    if not edits:
        request.getfixturevalue("without_edits")
    source, line = with_fault(RECURRENT, "c = c * f", "c *= f")
    task = feedback("sequences", "LSTM", source)
    assert task.line == line and "forward_impl" in task.place
    assert "forward is right" not in task.feedback()


def test_a_sum_outside_its_loop_is_not_said_to_be_stored_wrongly(feedback):
    source, line = with_fault(RECURRENT, "    dU += self.states", "dU += self.states")
    task = feedback("sequences", "RNN", source)
    assert task.line == line and "Moving" in task.leads[0].reason
    assert "stored" not in task.feedback()


def test_the_root_of_a_negative_number_is_among_the_causes_of_nan(feedback):
    source, line = with_fault(ADAM, "self.beta2**t", "self.beta2*t")
    task = feedback("optimizers", "Adam", source)
    assert (task.line, marked(task)) == (line, "*") and "negative number" in task.hint


def test_the_wrong_branch_of_a_graph_is_not_called_a_factor(feedback):
    source, line = with_fault(practice("graphs"), "back[:, i]", "back[:, sources.index(source)]")
    task = feedback("graphs", "GraphModel", source)
    assert "factor" not in task.feedback() and task.line == line


def test_swapped_gate_blocks_are_marked_and_named(feedback):
    source, line = with_fault(RECURRENT, "[di, df, dg, do]", "[di, df, do, dg]")
    task = feedback("sequences", "LSTM", source)
    assert (task.line, marked(task)) == (line, "do, dg")
    assert "blocks 3 and 4 of 4" in task.feedback()


def test_a_running_statistic_is_found_from_evaluation_mode(feedback):
    old = "self.running_var = m * self.running_var"
    source, line = with_fault(practice("cnn"), old, "self.running_var = m * self.running_mean")
    task = feedback("cnn", "BatchNorm", source)
    assert (task.line, task.mistake) == (line, "only-in-evaluation")


def test_cases_that_differ_in_two_things_are_explained_by_neither():
    right, wrong = np.arange(6.0), np.ones(6)

    def condition(padding):
        plain = {"conditions": [], "arguments": {"padding": 0}}
        other = {"conditions": ["non-square"], "arguments": {"padding": padding}}
        runs = [(plain, right, right), (other, right, wrong)] * 2
        return find_condition(verdicts_on(*runs), controls=None)

    assert condition(padding=2) is None
    said = condition(padding=0).of_an_output("result")
    assert "not square" in said and "only" not in said


def test_a_crop_that_ignores_the_padding_is_not_blamed_on_the_batch(feedback):
    source = edited(
        practice("vision"), "canvas[:, :, ph:ph + h, pw:pw + w]", "canvas[:, :, :h, :w]"
    )
    task = feedback("vision", "ConvTranspose2D", source, locate=False)
    assert task.failed and "batch" not in task.feedback()


def test_a_whole_number_is_never_nearly_right():
    def mistake(given):
        pattern = find_pattern(verdicts_on(({}, np.array(2560), np.array(given))), hidden=False)
        return pattern and pattern.mistake

    assert mistake(2561) == "off-by-one" and mistake(2563) is None


def test_a_hidden_pack_does_not_give_the_expected_shape():
    verdicts = verdicts_on(({}, np.ones(7), np.ones(3)))
    assert "(7,)" in find_pattern(verdicts, hidden=False).message
    assert "7" not in find_pattern(verdicts, hidden=True).message


def test_a_loop_that_skips_the_only_step_is_not_said_to_ignore_the_upstream(feedback):
    old = "range(x.shape[1])):\n            delta"
    source = edited(RECURRENT, old, "range(1, x.shape[1])):\n            delta")
    assert feedback("sequences", "RNN", source, locate=False).mistake != "upstream-ignored"


TRAINING = """
from interface import Model
from solution.layers import *

def train_mnist_model(x, y, x_valid, y_valid):
    model = Model(CategoricalCrossentropy(), SGD(lr={lr}))
    model.add(Dense(10, input_shape=(784,)))
    for _ in range({softmaxes}):
        model.add(Softmax())
    model.fit(x[:640], y[:640], batch_size=32, epochs=1, verbose=False)
    return model
"""


def trained(assignment, name, **modules):
    pack = public_pack(assignment)
    pack = replace(pack, tasks=[replace(pack.task(name), needs=[])])
    with Grader(pack, runner=InProcessRunner()) as grader:
        return grader.grade(handed_in(**modules)).tasks[0]


@pytest.mark.parametrize(
    ("lr", "softmaxes", "mistake"),
    [
        (0.01, 0, "last-activation-missing"),
        (0.01, 2, "last-activation-doubled"),
        (0.003, 1, "still-improving"),
    ],
)
def test_a_low_score_is_explained_by_the_model_or_its_curve(lr, softmaxes, mistake):
    source = TRAINING.format(lr=lr, softmaxes=softmaxes)
    task = trained("mlp", "train_mnist_model", mlp=source, layers=practice("mlp"))
    assert task.mistake == mistake


@pytest.mark.parametrize("causal", [True, False])
def test_a_causal_mask_that_was_left_on_is_noticed(causal):
    source = f"""{practice("sequences").split("from solution")[0]}
from solution.layers import Embedding, MultiHeadAttention

class Squares(Loss):
    takes_indices = True
    value_impl = gradient_impl = lambda self, y, scores: 0.0

def train_transformer(x, y, x_valid, y_valid):
    model = Model(Squares(), Nothing())
    model.add(Embedding(10, 10, input_shape=x.shape[1:]))
    model.add(MultiHeadAttention(heads=2, causal={causal}))
    return model

from interface import Optimizer

class Nothing(Optimizer):
    get_parameter_updater = lambda self, shape: None
"""
    task = trained("sequences", "train_transformer", sequences=source, layers=practice("sequences"))
    assert task.mistake == ("blind-to-later-inputs" if causal else "chance-level")


@pytest.mark.parametrize(
    ("curve", "facts", "mistake"),
    [
        (np.linspace(2, -60, 40), {}, "negative-loss"),
        (np.full(40, 2.3), {}, "constant-loss"),
        (np.linspace(1, 9, 40), {}, "diverged"),
        (np.r_[2.0, np.full(39, 0.5)], {}, "levelled-off"),
        (np.geomspace(2, 0.01, 40), {"score on training data": np.array(1.0)}, "overfitting"),
    ],
)
def test_curves(curve, facts, mistake):
    from layerlab.kinds.training.curves import Training, read

    assert read(Training(0.7, 0.9, 0.1, np.ones((5, 10)), {"curve": curve} | facts))[0] == mistake


def test_a_fault_whose_line_has_moved_is_refused(tmp_path):
    from layerlab.errors import LayerlabError

    (tmp_path / "own.py").write_text("a = 1\nb = 2\n")
    entry = (
        "[[fault]]\ntask = 'f'\nnote = ''\nedits = [{{line = {}, old = 'b = 2', new = 'b = 3'}}]"
    )
    (tmp_path / "own.toml").write_text(entry.format(2))
    (fault,) = read_faults(tmp_path / "own.toml")
    assert (fault.source, fault.lines) == ("a = 1\nb = 3\n", {2})
    (tmp_path / "own.toml").write_text(entry.format(1))
    with pytest.raises(LayerlabError, match="line 1 is not"):
        list(read_faults(tmp_path / "own.toml"))


@pytest.mark.parametrize(("in_evaluation", "named"), [("1 - p", True), ("1", False)])
def test_a_convention_is_named_only_if_all_of_it_was_followed(in_evaluation, named):
    source = f"""
import numpy as np

def dropout(x, p, training=True):
    factors = np.random.random(x.shape) >= p if training else {in_evaluation}
    return x * factors, lambda grad: (grad * factors,)
"""
    with Grader(public_pack("autograd"), quick=True, runner=InProcessRunner()) as grader:
        (task,) = grader.grade(handed_in(autograd=source), tasks=["dropout"], locate=False).tasks
    assert task.failed and (task.mistake == "scaled-in-evaluation") == named


def with_the_catalogue(assignment, name, source):
    pack = public_pack(assignment)
    pack = replace(pack, tasks=[small_part(pack.task(name))])
    with Grader(pack, runner=InProcessRunner()) as grader:
        (task,) = grader.grade(handed_in(**{assignment: source}), locate=False).tasks
    return task, {mistake.id: mistake for mistake in pack.tasks[0].mistakes}.get(task.mistake)


def test_a_known_mistake_is_stated_when_its_numbers_match():
    source = edited(DENSE, "grad.sum(axis=0)", "grad.mean(axis=0)")
    task, known = with_the_catalogue("mlp", "Dense", source)
    assert task.message == known.explanation


def test_a_known_mistake_is_only_offered_when_just_its_symptom_matches():
    """A label that names no class becomes a row of ones here, and not one of zeros."""
    source = """
import numpy as np

def one_hot(labels, num_classes):
    rows = np.asarray(labels)[..., None] == np.arange(num_classes)
    return 1.0 * (rows | ~rows.any(-1, keepdims=True))
"""
    task, known = with_the_catalogue("training", "one_hot", source)
    assert task.mistake == "unknown-label-gives-zeros" and not task.convention
    assert task.message.startswith("It accepts arguments that it must refuse")
    assert task.message.endswith(f'This may be a known convention: "{known.explanation}"')


def test_a_known_mistake_is_only_offered_when_part_of_it_is_missing():
    """An explanation may speak of each check that its mistake fails."""
    source = edited(
        DENSE, "self.forward_inputs.T @ grad", "self.forward_inputs.T @ grad / len(grad)"
    )
    pack = public_pack("mlp")
    _, known = with_the_catalogue("mlp", "Dense", source)
    with (
        Grader(pack, runner=InProcessRunner()) as grader,
        grader.open(handed_in(mlp=source)) as run,
    ):
        dense = small_part(pack.task("Dense"))
        verdicts = judge(dense, run.run(dense))
    aspect = next(verdict.check.aspect for verdict in verdicts if not verdict.passed)
    passed = next(verdict.position for verdict in verdicts if verdict.passed)
    wider = replace(known, fingerprints=known.fingerprints | {passed: ["shape"]})
    assert is_certain(known, verdicts, aspect) and not is_certain(wider, verdicts, aspect)


def test_a_convention_that_only_one_aspect_follows_is_said_to_match_there():
    source = edited(RECURRENT, "zg, zo = np.split", "zo, zg = np.split")
    source = edited(source, "dc_later = dc * f", "dc_later = dc * i")
    task, known = with_the_catalogue("sequences", "LSTM", source)
    quoted = f'a known convention: "{known.explanation}"'
    assert task.message == f"In part, your output matches that of {quoted}"
    assert task.convention


def test_a_condition_is_not_said_to_be_the_only_one_if_a_large_case_fails_without_it():
    right, wrong = np.arange(6.0), np.ones(6)
    plain, tied = {"conditions": []}, {"conditions": ["ties"]}
    verdicts = verdicts_on(
        *[(plain, right, right), (tied, right, wrong)] * 2, (plain, right, wrong)
    )
    verdicts[-1].case.realistic = True
    said = find_condition(verdicts, controls=None).of_an_output("result")
    assert "in some small cases" in said and "only" not in said


def test_an_array_of_ones_own_that_is_read_only_is_not_said_to_be_given(feedback):
    old = "return grad @ self.weights.T"
    own = "np.broadcast_to(0.0, (2, 2))[0] = 1\n        "
    task = feedback("mlp", "Dense", edited(DENSE, old, own + old), locate=False)
    assert task.message == "Your code writes into a read-only array."


def flow_of(source):
    program = Program(handed_in(mlp=source), None)
    return Flow(program), {step.node.lineno: step for step in program.steps}


def test_a_comprehensions_variable_is_not_the_functions():
    flow, at = flow_of("def f(a):\n  u = 1\n  b = [u for u in a]\n  c = [u for u in u]\n")
    assert flow.consumers(at[2]) == [at[4]] and flow.consumers(at[3]) == []


def test_a_name_that_only_an_f_string_reads_is_not_unused():
    flow, at = flow_of("def f(a):\n  u = 1\n  v = 2\n  raise ValueError(f'{u}')\n")
    assert not flow.is_wasted(at[2]) and flow.is_wasted(at[3])


@pytest.mark.parametrize(("version", "words"), [("2", "Upgrade"), ("'one'", "format must be 1")])
def test_a_set_of_faults_in_another_format_is_refused(tmp_path, version, words):
    from layerlab.errors import LayerlabError

    (tmp_path / "own.toml").write_text(f"format = {version}\n")
    with pytest.raises(LayerlabError, match=words):
        list(read_faults(tmp_path / "own.toml"))


def test_the_sample_of_faults_does_not_grow_with_the_sets(monkeypatch):
    monkeypatch.setattr(locating, "measure_faults", lambda course, pack, faults, status: faults)
    course, pack = Course(ROOT), public_pack("mlp")
    assert len(locating.fault_sets(course, "mlp")) > 2
    assert sum(map(len, locating.measure(course, pack, sample=2).values())) == 2
    assert list(locating.measure(course, pack, only=["second"])) == ["second"]
