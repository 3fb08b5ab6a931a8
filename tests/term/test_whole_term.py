"""A synthetic term, from the downloads to Canvas's sheet, with totals worked out on paper."""

import csv
import shutil
import zipfile
from pathlib import Path

from click.testing import CliRunner

from layerlab.cli import command
from layerlab.formats.pack import Question
from tests.classroom.small import HEAD, RELU, RIGHT, grade, small_pack
from tests.similarity.classes import disguised, independent

SETTINGS = Path(__file__).with_name("samples") / "term-1.toml"
NAMES = {"101": "Ann", "102": "Ben", "103": "Cy", "104": "Dee", "105": "Eve", "106": "Fay"}
# ReLU and SGD give 4 points each.
FULL, HALF = RIGHT, f"{HEAD}\n{RELU}"
ORIGINAL = independent("mlp")["own08"]


def run(name, *arguments):
    done = CliRunner().invoke(command(name), list(map(str, arguments)), catch_exceptions=False)
    return done.output


def table(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def hand_in(root, name, work, group=(), answers=()):
    """A Canvas download and its roster. `work` has each student's code and when it came."""
    (root / name).mkdir()
    rows = ["id,name,group,submitted_at"]
    for student, first_name in NAMES.items():
        code, time = work.get(student, ("", ""))
        prefix = root / name / f"synthetic{first_name.lower()}_{student}_"
        if code:
            Path(f"{prefix}9{student}0_mlp.py").write_text(code)
        if code and student in answers:
            Path(f"{prefix}9{student}1_mlp.md").write_text(f"## Question 1\n\nSays {first_name}.\n")
        rows.append(f"{student},{first_name} Synthetic,{'pair' if student in group else ''},{time}")
    (root / f"{name}.csv").write_text("\n".join(rows))
    return {"source": name, "out": f"graded/{name}", "roster": [root / f"{name}.csv"]}


def test_a_term_of_three_assignments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plain, with_question = small_pack(), small_pack(questions=[Question(1, "Why?", 2)])

    # Dee is absent, Ben is a day late, and Fay has copied from Eve.
    work = {
        "101": (FULL, "2026-03-02 23:59"),
        "102": (FULL, "2026-03-03 00:00"),
        "103": (HALF, "2026-03-01 10:00"),
        "105": (f"{ORIGINAL}\n{FULL}", "2026-03-02 09:00"),
        "106": (f"{disguised(ORIGINAL)}\n{FULL}", "2026-03-02 22:00"),
    }
    grade(tmp_path, plain, **hand_in(tmp_path, "first", work))
    run("similar", "graded/first")
    copies = table("graded/first/similar.csv")
    assert [(row["student_a"], row["student_b"]) for row in copies] == [("105", "106")]

    # Cy has an extension and misses it by a day. Dee's regrade is accepted.
    work = {
        "101": (HALF, "2026-04-06 20:00"),
        "102": (HALF, "2026-04-05 20:00"),
        "103": (FULL, "2026-04-11 08:00"),
        "104": (HALF, "2026-04-06 12:00"),
        "105": (FULL, "2026-04-06 12:00"),
        "106": (HALF, "2026-04-06 12:00"),
    }
    Path("late.csv").write_text("student,due,reason\n103,2026-04-10,Illness\n")
    second = hand_in(tmp_path, "second", work) | {"adjustments": Path("late.csv")}
    grade(tmp_path, plain, **second)
    Path("mlp.py").write_text(FULL)
    run("pin", "graded/second", "104", "mlp.py", "--by", "Staff", "--why", "The wrong file.")
    grade(tmp_path, plain, **second)

    # Ann and Ben work together, three days late. Fay is four days late.
    work = {
        "101": (FULL, "2026-05-07 11:00"),
        "103": (HALF, "2026-05-04 12:00"),
        "104": (FULL, "2026-05-03 12:00"),
        "105": (FULL, "2026-05-03 12:00"),
        "106": (FULL, "2026-05-07 12:01"),
    }
    project = hand_in(tmp_path, "project", work, group=("101", "102"), answers=work)
    grade(tmp_path, with_question, **project)
    shutil.copy(SETTINGS, "term.toml")
    assert "0 of 6 students have a total" in run("term", "term.toml")
    marks = "student,question,points\n101,1,2\n103,1,1.5\n104,1,0\n105,1,1\n106,1,2\n"
    Path("graded/project/marks/done.csv").write_text(marks)
    assert "6 of 6 students have a total" in run("term", "term.toml")

    # The better of the first two gives up to 50 points, and so does the project, out of 10.
    expected = {
        "101": "95",  # 8/8, and 10 less one day beyond two slip days: 50 + 45
        "102": "90",  # 8/8 with a slip day, and 10 less two days beyond the other: 50 + 40
        "103": "77.5",  # 8/8 with the extension and a slip day, and 4 + 1.5: 50 + 27.5
        "104": "90",  # 8/8 after the regrade, and 8 + 0: 50 + 40
        "105": "95",  # 8/8, and 8 + 1: 50 + 45
        "106": "95",  # 8/8, copied or not, and 10 less one day beyond three slip days: 50 + 45
    }
    rows = table("term/term.csv")
    assert {row["student"]: row["score"] for row in rows} == expected
    assert [row["slip_days_used"] for row in rows] == ["2", "2", "1", "0", "0", "3"]
    page = Path("term/students/102.html").read_text(encoding="utf-8")
    for shown in ("Slip days used: 1", "Late by 2 days: -2", "Dropped", "2 of your 2 slip days"):
        assert shown in page

    lines = ["Student,ID,Section,mlp (1),Term (2)", "Points Possible,,,10,100"]
    lines += [f'"Synthetic, {name}",{student},A,,' for student, name in NAMES.items()]
    Path("Grades.csv").write_text("\n".join(lines))
    run("export", "canvas", "term", "Grades.csv")
    assert {row["ID"]: row["Term (2)"] for row in table("term/canvas-upload.csv")[1:]} == expected
    run("export", "canvas", "graded/project", "Grades.csv")
    with zipfile.ZipFile("graded/project/canvas-feedback.zip") as archive:
        assert "Question 1: 1.5 / 2" in archive.read("CySynthetic_103_91030_feedback.py").decode()
