import csv
import subprocess
import sys

import pytest

from layerlab.authoring.scaffold import course_to_extend, scaffold
from layerlab.authoring.template import build, remarks
from layerlab.errors import LayerlabError


def run(folder, *command):
    return subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
    )


def layerlab(folder, *arguments):
    done = run(folder, "layerlab", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_from_an_empty_folder_to_grades(folder):
    root, student = folder.root, folder.root.parent / "student"
    layerlab(root, "new", "extras")
    build(folder.course(), [])
    layerlab(root, "pack", "extras", "--out", "extras.pack")
    assert run(root, "solution.extras").returncode == 0
    layerlab(root.parent, "init", "student", "--from", "course")
    readme = (student / "README.md").read_text()
    assert "layerlab check extras Softsign" in readme and "mlp" not in readme
    assert run(student, "layerlab", "check").returncode == 1

    right = (root / "solution/extras.py").read_text()
    (student / "solution/extras.py").write_text(right)
    assert "2 passed" in run(student, "pytest", "-q").stdout
    (root / "class").mkdir()
    folder.write("class/right.py", right)
    folder.write("class/wrong.py", right.replace("abs(inputs)", "inputs"))
    layerlab(root, "grade", "extras", "class", "--out", "out", "--pack", "extras.pack")
    with (root / "out/grades.csv").open(encoding="utf-8-sig") as file:
        scores = {row["student"]: float(row["score"]) for row in csv.DictReader(file)}
    assert scores == {"right": 1, "wrong": 0.5}
    assert '"no-abs"' in (root / "out/results/wrong.json").read_text()


def test_an_activation_takes_under_30_lines(extras):
    paths = [extras.root / "solution/extras.py", *extras.root.glob("assignments/extras/*.py")]
    assert len(paths) == 3
    assert sum(len(path.read_text().splitlines()) for path in paths) < 30


@pytest.mark.parametrize(
    "name", ["", "Big", "2nd", "a-b", "../up", "class", "random", "numpy", "data", "extras", "mine"]
)
def test_a_bad_or_taken_name_changes_nothing(extras, name):
    extras.write("solution/mine.py", "# work")

    def contents():
        return {path: path.read_bytes() for path in extras.root.rglob("*") if path.is_file()}

    before = contents()
    with pytest.raises(LayerlabError, match=repr(name)):
        scaffold(extras.course(), name)
    assert contents() == before


def test_a_new_assignment_joins_the_chosen_ones(extras):
    settings = "# 'Ours'\nassignments = [\n  'extras',  # week [1]\n]\n"
    scaffold(extras.configured(settings), "more")
    assert extras.course().names() == ["extras", "more"]
    assert "# week [1]" in (extras.root / "course.toml").read_text()


def test_an_edited_interface_is_kept_and_remarked_on(extras):
    assert remarks(extras.course(), []) == []
    extras.write("interface.py", "# mine")
    scaffold(extras.course(), "more")
    assert "not what students and grading use" in remarks(extras.course(), [])[0]


def test_a_workspace_is_no_place_for_a_course(folder):
    for name in ("packs", "handouts", "solution"):
        (folder.root / name).mkdir()
    with pytest.raises(LayerlabError, match="student's workspace"):
        course_to_extend()
