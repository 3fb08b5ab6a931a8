"""Stock nbgrader's commands on a released course, from generate_assignment to export."""

import copy
import csv
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir

import pytest
from nbgrader.api import Gradebook
from nbgrader.converters import Autograde, GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from nbgrader.plugins import CsvExportPlugin
from traitlets.config import PyFileConfigLoader

from layerlab import check
from layerlab.authoring.course import Course
from layerlab.authoring.release.nbgrader import release
from layerlab.cli.grade import grade
from layerlab.errors import LayerlabError
from layerlab.formats.pack import read_pack
from layerlab.formats.result import read_result
from layerlab.student.notebooks.cells import marks
from tests.notebooks.editing import (
    ROOT,
    answer,
    averaging_dense,
    cell,
    own_cell,
    read,
    solve,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:::nbgrader")

STUDENTS = ("right", "partly", "blank", "untidy")


def nbgrader(folder, *arguments):
    private = {name: str(folder.parent / ".home") for name in ("JUPYTER_CONFIG_DIR", "IPYTHONDIR")}
    command = [sys.executable, "-m", "nbgrader", *arguments]
    run = subprocess.run(
        command, cwd=folder, env=os.environ | private, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    return run.stdout + run.stderr


def partly_right(document):
    solve(document, "mlp", ["SGD", "ReLU"])
    cell(document, "answer-Dense")["source"] = averaging_dense()
    noisy = answer("mlp", "ReLU").replace(
        "        return np.max", "        print('SEEN', inputs, np.log(0.0))\n        return np.max"
    )
    cell(document, "answer-ReLU")["source"] = noisy
    cell(document, "reply-1")["source"] = "Because the rows sum to one."
    document["cells"].insert(3, own_cell("raise ValueError('scratch work')"))
    as_text = {"cell_type": "markdown", "id": "own-text", "metadata": {}}
    document["cells"].append(as_text | {"source": answer("mlp", "Softmax")})


def untidy(document):
    """Each of these would stop the run, lose the student's marks, or give marks away."""
    solve(document, "mlp", ["SGD", "ReLU"])
    cells = document["cells"]
    cells += [copy.deepcopy(cell(document, name)) for name in ("answer-ReLU", "check-ReLU")]
    cells[-1]["id"], cells[-2]["id"] = "copy-1", "copy-2"
    pasted = own_cell("pass")
    pasted["metadata"] = copy.deepcopy(cells[-1]["metadata"])
    pasted["metadata"]["nbgrader"]["grade_id"] = "check-Conv2D"
    cells += [pasted, own_cell(answer("mlp", "Softmax"))]
    cells.remove(cell(document, "check-SGD"))
    cell(document, "check-Dense")["metadata"]["tags"] = ["skip-execution"]
    cell(document, "check-SGDMomentum")["source"] = "1.0"
    cells[3:3] = [own_cell("import os\nos._exit(1)"), own_cell("import time\ntime.sleep(1e5)")]


def hand_in(course, student, change):
    folder = course / "submitted" / student / "mlp"
    shutil.copytree(course / "release/mlp", folder)
    document = read(folder / "mlp.ipynb")
    change(document)
    write(folder / "mlp.ipynb", document)
    (folder / "timestamp.txt").write_text("2030-01-02 12:00:00.000000 UTC")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    course = tmp_path_factory.mktemp("released") / "course"
    release(Course(ROOT), course, ["mlp"])
    nbgrader(course, "generate_assignment", "mlp")
    changes = [lambda document: solve(document, "mlp"), partly_right, lambda _: None, untidy]
    for student, change in zip(STUDENTS, changes, strict=True):
        hand_in(course, student, change)
    return course


@pytest.fixture
def course(released, tmp_path):
    return shutil.copytree(released, tmp_path / "course")


@pytest.fixture(scope="module")
def graded(released, tmp_path_factory):
    """What `layerlab grade` makes of the class."""
    out = tmp_path_factory.mktemp("graded")
    grade("mlp", released / "submitted", out, released / "hidden/mlp.pack", jobs=1)
    return out


def expected(graded, student):
    result = read_result(graded / "results" / f"{student}.json")
    return {task.name: task.score for task in result.tasks}


def gradebook(course):
    return Gradebook(f"sqlite:///{course / 'gradebook.db'}", "layerlab")


def recorded(course, student):
    with gradebook(course) as book:
        grades = book.find_submission_notebook("mlp", "mlp", student).grades
        return {g.name[6:]: g.auto_score for g in grades if g.name.startswith("check-")}


def convert(converter, course, student="*"):
    """What one of nbgrader's commands does, without the seconds that it takes to start."""
    config = PyFileConfigLoader("nbgrader_config.py", str(course)).load_config()
    folders = CourseDirectory(config=config, root=str(course), assignment_id="mlp")
    folders.student_id = student
    converter(coursedir=folders, config=config, force=True).start()


def exported(course):
    with open(course / "grades.csv") as file:
        return {row["student_id"]: float(row["score"]) for row in csv.DictReader(file)}


def test_from_release_to_export_the_scores_are_those_of_layerlab_grade(course, graded):
    nbgrader(course, "autograde", "mlp")
    nbgrader(course, "generate_feedback", "mlp")
    nbgrader(course, "export")
    totals = exported(course)
    for student in STUDENTS:
        assert recorded(course, student) == expected(graded, student)
        assert totals[student] == pytest.approx(sum(expected(graded, student).values()))
    assert totals["right"] == 10 and totals["blank"] == 0
    pack = read_pack(course / "hidden/mlp.pack")
    assert 0 < recorded(course, "partly")["Dense"] < pack.task("Dense").max_score
    assert recorded(course, "partly")["ReLU"] == pack.task("ReLU").max_score
    earned = {name for name, score in recorded(course, "untidy").items() if score}
    assert earned == {"SGD", "ReLU", "Softmax"}
    with gradebook(course) as book:
        assert book.find_grade("reply-1", "mlp", "mlp", "partly").needs_manual_grade
        assert not book.find_grade("reply-1", "mlp", "mlp", "blank").needs_manual_grade

        flags = {s: book.find_submission_notebook("mlp", "mlp", s).flagged for s in STUDENTS}
        assert flags["partly"] and not flags["right"]
    cells = read(course / "autograded/partly/mlp/mlp.ipynb")["cells"]
    assert "is a Markdown cell" in " ".join("".join(cells[0]["source"]).split())
    number = cell({"cells": cells}, "answer-Dense")["execution_count"]
    assert f"cell {number}, line" in str(cell({"cells": cells}, "check-Dense")["outputs"])

    feedback = (course / "feedback/partly/mlp/mlp.html").read_text()
    assert f"[{number}]" in feedback
    assert "divided by the batch size" in feedback and "SEEN [" not in feedback
    shown, _ = cell(read(course / "autograded/partly/mlp/mlp.ipynb"), "check-Dense")["outputs"]
    for form in shown["data"].values():
        assert not re.search(r"\d\.\d{3}", "".join(form).rpartition("</style>")[2])
    for folder in ("source", "release", "feedback"):
        packs = list((course / folder).rglob("*.pack"))
        assert packs and not any(read_pack(path).hidden for path in packs)


def test_without_the_plugin_the_kernel_finds_the_hidden_pack_and_agrees(course, graded):
    (course / "nbgrader_config.py").write_text("c.CourseDirectory.course_id = 'layerlab'")
    convert(Autograde, course, "partly")
    assert recorded(course, "partly") == expected(graded, "partly")
    assert "SEEN [" not in (course / "autograded/partly/mlp/mlp.ipynb").read_text()


def test_an_instructors_own_test_cell_sees_the_students_code(course, graded):
    source = read(course / "source/mlp/mlp.ipynb")
    extra = own_cell("assert SGD(0.5).get_parameter_updater(())(1.0, 1.0) == 0.5")
    extra["metadata"]["nbgrader"] = marks("extra", solution=False, points=2)
    source["cells"].append(extra)
    write(course / "source/mlp/mlp.ipynb", source)
    convert(GenerateAssignment, course)
    convert(Autograde, course, "partly")
    assert recorded(course, "partly") == expected(graded, "partly")
    with gradebook(course) as book:
        assert book.find_grade("extra", "mlp", "mlp", "partly").score == 2
    executed = read(course / "autograded/partly/mlp/mlp.ipynb")["cells"][-1]
    assert executed["execution_count"] and not executed["outputs"]


def test_a_missing_hidden_pack_stops_grading_and_not_validation(course, monkeypatch, caplog):
    (course / "hidden/mlp.pack").unlink()
    with pytest.raises(NbGraderException):
        convert(Autograde, course, "right")
    assert "mlp.pack is missing" in caplog.text
    assert "NBGRADER_EXECUTION" not in os.environ
    assert not list(course.glob("autograded/*/mlp"))

    # No check could finish in this time, were it not given longer than the other cells.
    config = course / "submitted/right/mlp/nbgrader_config.py"
    config.write_text(config.read_text() + "get_config().Execute.timeout = 5\n")
    document = read(config.with_name("mlp.ipynb"))
    slow = answer("mlp", "train_mnist_model").replace(
        "    return model", "    import time\n    time.sleep(6)\n    return model"
    )
    cell(document, "answer-train_mnist_model")["source"] = slow
    for reply in document["cells"]:
        reply["source"] = "Because." if reply["id"].startswith("reply") else reply["source"]
    write(config.with_name("mlp.ipynb"), document)
    assert "Success!" in nbgrader(config.parent, "validate", "mlp.ipynb")

    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with chdir(config.parent), pytest.raises(LayerlabError, match=r"mlp\.pack is missing"):
        check("mlp", "SGD")


def test_layerlab_grade_fills_the_gradebook_and_keeps_what_was_given_by_hand(
    course, graded, tmp_path
):
    out = shutil.copytree(graded, tmp_path / "out")
    grade("mlp", course / "submitted", out, jobs=1, gradebook=True)
    with gradebook(course) as book:
        book.find_grade("reply-1", "mlp", "mlp", "partly").manual_score = 0.5
        book.find_grade("check-SGD", "mlp", "mlp", "blank").manual_score = 0.25
        book.update_or_create_assignment("mlp", duedate="2030-01-01 12:00:00 UTC")
        for student in ("partly", "blank", "untidy"):
            book.grant_extension("mlp", student, days=2)
        book.db.commit()
    with open(course / "nbgrader_config.py", "a") as config:
        config.write("c.LateSubmissionPlugin.penalty_method = 'zero'\n")
    (course / "submitted/absent").mkdir()
    grade("mlp", course / "submitted", out, jobs=1, gradebook=True)

    for student in STUDENTS:
        assert recorded(course, student) == expected(graded, student)
    with gradebook(course) as book:
        CsvExportPlugin(to=str(course / "grades.csv")).export(book)
    partly, untidy = (sum(expected(graded, name).values()) for name in ("partly", "untidy"))
    assert exported(course) == pytest.approx(
        {"right": 0, "partly": partly + 0.5, "blank": 0.25, "untidy": untidy}
    )


def test_the_gradebook_refuses_what_does_not_fit_before_grading(course, tmp_path):
    def refused(complaint, submissions=course / "submitted", **options):
        with pytest.raises(LayerlabError, match=complaint):
            grade("mlp", submissions, tmp_path / "out", gradebook=True, **options)
        assert not (tmp_path / "out").exists()

    refused("cannot be --quick", quick=True)
    refused("submitted/ folder", course / "release")
    with gradebook(course) as book:
        book.update_or_create_grade_cell("check-SGD", "mlp", "mlp", max_score=7)
    refused("points for mlp differ")
    (course / "gradebook.db").unlink()
    refused("generate_assignment mlp")


def test_a_task_can_be_dropped_after_submissions_but_not_added(tmp_path):
    home, course = tmp_path / "home", tmp_path / "course"
    shutil.copytree(ROOT / "assignments/mlp", home / "assignments/mlp")
    (home / "solution").mkdir()
    shutil.copy(ROOT / "solution/mlp.py", home / "solution")

    def release_with(*tasks):
        (home / "course.toml").write_text(f"[mlp]\ntasks = {list(tasks)}")
        return "\n".join(release(Course(home), course, ["mlp"]))

    assert "Warning" not in release_with("ReLU", "SGD")
    convert(GenerateAssignment, course)
    hand_in(course, "right", lambda document: solve(document, "mlp", ["ReLU", "SGD"]))
    grade("mlp", course / "submitted", tmp_path / "out", jobs=1, gradebook=True)
    with pytest.raises(LayerlabError, match="cannot add Dense"):
        release_with("ReLU", "Dense")
    assert "SGD is now worth 0." in release_with("ReLU")
    convert(GenerateAssignment, course)
    left = {"ReLU": read_pack(course / "hidden/mlp.pack").task("ReLU").max_score, "SGD": 0}
    grade("mlp", course / "submitted", tmp_path / "out", jobs=1, gradebook=True)
    assert recorded(course, "right") == left
    convert(Autograde, course)
    assert recorded(course, "right") == left


def test_releasing_again_loses_nothing(course):
    def files():
        return {path: path.read_bytes() for path in course.rglob("*") if path.is_file()}

    source, config = course / "source/mlp/mlp.ipynb", course / "nbgrader_config.py"
    generated = source.read_bytes()
    source.unlink()
    config.write_text("c.Execute.timeout = 99")
    before = files()
    release(Course(ROOT), course, ["mlp"])
    assert config.read_text().startswith("c.Execute.timeout = 99\n")
    assert "configure(" in config.read_text()
    assert files() == before | {source: generated, config: config.read_bytes()}

    source.write_bytes(generated.replace(b"multilayer", b"small"))
    before = files()
    release(Course(ROOT), course, ["mlp"])
    assert files() == before
