import ast
import zipfile

from layerlab.authoring.audit.auditor import Auditor, Depth
from layerlab.authoring.release import github, gradescope, nbgrader
from layerlab.authoring.template import build, remarks
from layerlab.formats.pack import pack_from_bytes, read_pack
from layerlab.formats.stubs import cut
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.grader import Grader


def stub(course, name):
    return cut(course.source(name), name)


def defined(source):
    return {getattr(node, "name", "") for node in ast.parse(source).body} - {""}


def test_an_unused_task_disappears_with_its_helpers(folder):
    folder.copy("activations")
    course = folder.configured("activations.drop = ['AxisSoftmax', 'LogSoftmax', 'Sigmoid']")
    build(course, [])
    gone = {"AxisSoftmax", "LogSoftmax", "Sigmoid"}
    written = (course.template / "solution/activations.py").read_text()
    assert defined(stub(course, "activations")) == defined(written)
    assert not defined(written) & {*gone, "_check_axis", "_sigmoid"}
    assert not gone & {t.name for t in read_pack(course.template / "packs/activations.pack").tasks}
    assert "## `Sigmoid`" not in (course.template / "handouts/activations/README.md").read_text()
    depth = Depth(mistake_seeds=0, right_seeds=0, mutants=3)
    assert Auditor(course, "activations", depth).run().problems == []


def test_a_needed_task_is_given_unless_it_answers_a_graded_one(folder):
    folder.copy("mlp", "cnn")
    course = folder.configured("mlp.drop = ['Dense', 'SGDMomentum']")
    assert course.drop_outcomes("mlp") == {"SGDMomentum": "removed", "Dense": "given"}
    assert "inputs @ self.weights + self.biases" in stub(course, "mlp")
    assert "SGDMomentum" not in stub(course, "mlp") + stub(course, "cnn")
    assert "Already written for you: `Dense`" in course.handout("mlp")
    assert "Why does `Dense`" not in course.handout("mlp")
    assert "Dense" not in course.assignment("mlp").tasks[-1].needs
    assert remarks(course, [])[0].startswith("mlp: Dense is dropped")
    build(course, ["mlp"])
    with Grader(read_pack(course.template / "packs/mlp.pack")) as grader:
        assert grader.grade(Submission({"mlp": SourceFile("mlp.py", course.source("mlp"))})).passed


def test_a_needed_task_that_resembles_a_graded_one_stays_an_exercise(folder):
    folder.copy("mlp", "objectives", "optimizers", "sequences")
    course = folder.configured("optimizers.drop = ['Adam']\nsequences.drop = ['LayerNorm', 'RNN']")
    assert course.drop_outcomes("optimizers") == {"Adam": "ungraded"}
    assert course.drop_outcomes("sequences") == {"LayerNorm": "ungraded", "RNN": "removed"}
    assert stub(course, "optimizers") == cut(course.reference_source("optimizers"), "")
    assert "layerlab check sequences LayerNorm" not in course.handout("sequences")
    figures = {path.name for path in course.figures("sequences")}
    assert figures & {"mask.svg", "unrolled.svg"} == {"mask.svg"}


def test_what_is_needed_of_an_assignment_that_is_not_taught_is_given(folder):
    folder.copy("mlp", "objectives", "optimizers", "sequences")
    course = folder.configured("assignments = ['sequences']")
    assert defined(stub(course, "mlp")) == {"Dense", "ReLU"}
    assert {"SoftmaxCrossentropy", "_log_softmax"} <= defined(stub(course, "objectives"))
    for name in ("mlp", "objectives", "optimizers"):
        assert "NotImplementedError" not in stub(course, name)


def test_earlier_files_are_not_asked_for_once_nothing_uses_them(folder):
    folder.copy("mlp", "cnn")
    course = folder.configured("cnn.drop = ['train_fashion_model']")
    assert list(course.modules("cnn")) == ["cnn"]


def test_every_release_follows_the_settings(folder, tmp_path_factory):
    folder.copy("mlp")
    course = folder.configured('[mlp]\ndrop = ["SGD"]\n')
    out = tmp_path_factory.mktemp("released")
    for platform in (nbgrader, gradescope, github):
        platform.release(course, out / platform.__name__.rpartition(".")[2], ["mlp"])
    for path in ("nbgrader/source/mlp/mlp.ipynb", "github/handouts/mlp/README.md"):
        text = (out / path).read_text(encoding="utf-8")
        assert "## `SGDMomentum`" in text and "## `SGD`" not in text
    with zipfile.ZipFile(out / "gradescope/mlp/autograder.zip") as archive:
        assert pack_from_bytes(archive.read("hidden.pack")).tasks[0].name == "SGDMomentum"
