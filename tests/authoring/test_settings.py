import re
import tomllib
from importlib.resources import files
from pathlib import Path

import pytest

from layerlab.authoring.freezing import freeze
from layerlab.authoring.points import share_out
from layerlab.authoring.settings import Settings
from layerlab.errors import LayerlabError
from layerlab.formats.course_folders import CourseFolders
from layerlab.formats.pack import seal

HERE = Path(__file__).parent
SHIPPED = (HERE.parents[1] / "course.toml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("\nasignments = []", r":2: asignments: .* Did you mean 'assignments'"),
        ("assignments = [\n'mlp',\n'mpl',\n]", r":3: assignments: .* Did you mean 'mlp'"),
        ("assignments = 'mlp'", r":1: assignments: Expected a list"),
        ("format = 3", r":1: format: .* upgrade"),
        ("# a\n[mlp\n", r":2: Expected '\]'"),
        ("[limits]\ncpu_second = 1", r":2: limits.cpu_second: .* 'cpu_seconds'"),
        ("[limits]\nmemory_mb = true", r":2: limits.memory_mb: Expected a whole number"),
        ("[mlp]\npoints = 5\n[mlp.Dence]\npoints = 1", r":3: mlp.Dence: .* 'Dense'"),
        ("[mlp]\ndrop = ['relu']", r":2: mlp.drop: .* 'ReLU'"),
        ("[mlp]\ntasks = []", r":2: mlp.tasks: No task is left"),
        ("[mlp]\ntasks = ['SGD']\ndrop = ['ReLU']", r":3: mlp.drop: Give either"),
        ("[mlp]\npoints = 2\nDense.points = 3", r":2: mlp.points: Tasks are given 3 of these 2"),
        ("[mlp.Dense]\n\npoints = nan", r":3: mlp.Dense.points: Expected a number"),
        ("[mlp.Dense]\npoints = {forwards = 1}", r":2: mlp.Dense.points.forwards: .* 'forward'"),
        ("[mlp.Dense]\nbar = 0.5", r":2: mlp.Dense.bar: Unknown setting"),
        ("[mlp.train_mnist_model]\nbar = 90", r":2: mlp.train_mnist_model.bar: .* 0.1 to 1"),
        ("[mlp.train_mnist_model]\ndata = 'mnst'", r":2: .*data: .* 'mnist'"),
        ("\n[data.mnst]\nfile = 'a.npz'", r":2: data.mnst: No task uses it.* 'mnist'"),
        ("[data.mnist]\ntrain_images = 'a'", r":1: data.mnist: Give either file"),
        ("[data.mnist]\nfile = 'a.npz'", r":2: data.mnist.file: Cannot use a.npz: No such file"),
    ],
)
def test_a_mistake_is_named_by_key_and_line(folder, settings, message):
    folder.copy("mlp")
    with pytest.raises(LayerlabError, match=f"^course.toml{message}"):
        folder.configured(settings).assignment("mlp")


def test_points_limits_and_bars_reach_the_pack_and_the_handout(folder):
    folder.copy("mlp")
    course = folder.configured(
        "limits = {cpu_seconds = 3, memory_mb = 500}\n"
        "[mlp]\npoints = 100\nlimits.cpu_seconds = 4\nDense.points = 30\n"
        "ReLU.points.forward = 2\n"
        "train_mnist_model = {bar = 0.85, cpu_seconds = 50, data = 'fashion_mnist'}"
    )
    pack = freeze(course, "mlp", seed=1, mistakes=False)
    assert sum(task.max_score for task in pack.tasks) == pytest.approx(100, abs=1e-9)
    assert list(pack.task("Dense").points.values()) == [11.25, 11.25, 7.5]
    assert pack.task("ReLU").points == {"forward": 2, "input gradient": 0.5}
    assert pack.limits == {"cpu_seconds": 4, "memory_mb": 500}
    training = pack.task("train_mnist_model")
    (case,) = training.cases
    assert (case.checks[0].options["bar"], training.cpu_seconds) == (0.85, 50)
    assert case.inputs["name"] == "fashion_mnist"
    assert "Full marks need 85%, and the credit falls to nothing at 75%" in course.handout("mlp")
    assert course.declared("mlp").tasks[-1].bar == 0.9


def test_the_list_chooses_assignments_and_their_order(folder):
    folder.copy("mlp", "activations", "optimizers")
    course = folder.configured("assignments = ['optimizers', 'mlp']")
    assert [course.assignment(name).order for name in course.names()] == [1, 2]
    with pytest.raises(LayerlabError, match="'activations' is not among them"):
        course.assignment("activations")


def test_the_shipped_file_changes_nothing_and_its_examples_are_the_stored_samples(tmp_path):
    assert tomllib.loads(SHIPPED) == {"format": 2}
    assert (files("layerlab.authoring") / "starter/course.toml.txt").read_text() == SHIPPED
    shown = tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", SHIPPED))
    assert shown == tomllib.loads((HERE / "samples/course-2.toml").read_text())
    for part in ("course", "layerlab/solution", "layerlab/assignments"):
        (tmp_path / part).mkdir(parents=True)
    for sample in (HERE / "samples").glob("course-*.toml"):
        (tmp_path / "course/course.toml").write_bytes(sample.read_bytes())
        stored = Settings(CourseFolders(tmp_path / "course"), ["cnn", "mlp", "optimizers"])
        assert stored.chosen == ["mlp", "cnn", "optimizers"]


def test_questions_get_points_and_only_a_hidden_pack_has_the_rubric(folder):
    folder.copy("mlp")
    course = folder.configured("[mlp.questions.2]\npoints = 1.5\nrubric = 'Names the mean.'")
    assert "question 2 is marked out of 1.5" in course.handout("mlp")
    for seed, rubric in [(None, ""), (1, "Names the mean.")]:
        [question] = seal(freeze(course, "mlp", seed, mistakes=False)).questions
        assert (question.number, question.points, question.rubric) == (2, 1.5, rubric)
        assert question.text.split()[0] in course.handout("mlp")
    with pytest.raises(LayerlabError, match=r":1: mlp.questions.99: Unknown question"):
        folder.configured("[mlp.questions.99]\npoints = 1").handout("mlp")


def test_shares_add_up():
    assert share_out(1, dict.fromkeys("abc", 1)) == {"a": 0.34, "b": 0.33, "c": 0.33}
    assert share_out(0.01, {"a": 1, "b": 3, "c": 0}) == {"a": 0.0025, "b": 0.0075, "c": 0}
