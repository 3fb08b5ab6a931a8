import os
from contextlib import closing
from itertools import product

import pytest

from layerlab.classroom.downloads import list_handins
from layerlab.classroom.stores import open_store
from layerlab.errors import LayerlabError
from tests.intake.making import write, zipped

MODULES = {"mlp": ["ReLU", "Dense"]}


def work(mark, task="ReLU"):
    return f"class {task}:\n    def f(self):\n        return {mark!r}\n"


def listed(path, out=None, layout=None):
    with closing(open_store(path)) as store:
        return {
            student: (identity, handin.read(store, MODULES).submission)
            for handin in list_handins(store, path, MODULES, out, layout)
            for student, identity in zip(handin.students, handin.identities, strict=True)
        }


@pytest.fixture(params=["folder", "zip", "zipped folder"])
def read(request, tmp_path):
    def read(files):
        if request.param == "folder":
            return listed(write(tmp_path / "download", files))
        if request.param == "zipped folder":
            files = {f"download/{name}": content for name, content in files.items()}
            files["__MACOSX/download/._x.py"] = "litter"
        return listed(write(tmp_path, {"download.zip": zipped(files)}) / "download.zip")

    return read


def marks(found):
    """Each student's work, by the mark that it returns."""
    return {
        student: submission.modules["mlp"].text.split("'")[1] if submission.modules else None
        for student, (_, submission) in found.items()
    }


def test_canvas(read):
    found = read(
        {
            "studenta_4821_990133_mlp.py": work("first"),
            "studenta_LATE_4821_1000140_mlp-1.py": work("second"),
            "studenta_4822_990134_2026_03_layers.py": work("namesake"),
            "team_1_late_4823_990135_work.zip": zipped({"a/mlp.py": work("team")}),
            "ученик_4824_990136_x_LATE_4821_1990137_mlp.py": work("borrowed name"),
            "LATE_anon_x7Kq2_990138_mlp.py": work("anonymous"),
            "studentb_4825_text.html": "<p>My dog ate it</p>",
            "studentc_4826_990139_part-1.py": work("part"),
            "studentc_4826_990140_part-2.py": work("part", "Dense"),
            "stray.py": work("stray"),
        }
    )
    assert marks(found) == {
        "4821": "second",
        "4822": "namesake",
        "4823": "team",
        "4824": "borrowed name",
        "x7Kq2": "anonymous",
        "4825": None,
        "4826": "part",
        "stray": "stray",
    }
    assert found["4821"][0] == {
        "platform": "canvas",
        "id": "4821",
        "name": "studenta",
        "late": True,
    }
    assert "mlp-1.py was uploaded after mlp.py" in found["4821"][1].notes[0]
    assert [s for s in sorted(found) if found[s][0].get("late")] == ["4821", "4823", "x7Kq2"]
    assert [s for s in sorted(found) if found[s][1].review] == ["4824", "4825", "stray"]
    assert len(found["4826"][1].modules) == 2


def test_dated_names_are_not_canvas(read):
    found = read({f"hw_2026_03_{name}.py": work(name) for name in "ab"})
    assert marks(found) == {"hw_2026_03_a": "a", "hw_2026_03_b": "b"}


def test_moodle(read):
    found = read(
        {
            "Student A_50217_assignsubmission_file/mlp.py": work("a"),
            "Student A_50217_assignsubmission_onlinetext/onlinetext.html": "Hello",
            "Student A_50218_assignsubmission_file_/deep/mlp.py": work("namesake"),
            "Student B_sb_2_50219_assignsubmission_file_my_mlp.py": work("flat"),
            "Participant_50220_assignsubmission_onlinetext_onlinetext.html": "Hello",
        }
    )
    assert marks(found) == {"50217": "a", "50218": "namesake", "50219": "flat", "50220": None}
    assert found["50219"][0] == {"platform": "moodle", "id": "50219", "name": "Student B"}


@pytest.mark.parametrize("receipts", [True, False])
def test_blackboard(read, receipts):
    files = {
        "HW_1_s_a_attempt_2026-03-02-21-14-09_old.py": work("first"),
        "HW_1_s_a_attempt_2026-03-03-08-00-00_mlp.py": work("second"),
        "HW_1_b_attempt_2026-03-01-10-00-00_x_c_attempt_2027-01-01-00-00-00_mlp.py": work("b"),
    }
    if receipts:
        files["HW_1_s_a_attempt_2026-03-03-08-00-00.txt"] = "Name: Student (A) (s_a)\r\nFiles:"
        files["HW_1_b_attempt_2026-03-04-10-00-00.txt"] = "Name: Student B (b)\n"
        files["HW_1_c_attempt_2026-03-04-10-00-00.txt"] = "Name: Student C (c)\n"
    found = read(files)
    assert marks(found) == {"s_a": "second", "b": "b"} | ({"c": None} if receipts else {})
    assert found["s_a"][0]["submitted_at"] == "2026-03-03T08:00:00"
    assert found["s_a"][0]["name"] == ("Student (A)" if receipts else "s_a")
    assert bool(found["b"][1].review) == receipts


GRADESCOPE = """---
submission_1:
  :submitters:
  - &a
    :name: Student A
    :sid: 0123
    :email: a@example.edu
  - :name: No
    :sid:
    :email: b@example.edu
  - :name: Student C
    :sid: '7'
    :email: c@example.edu
  :created_at: 2026-03-02 21:14:09.123456000 -08:00
  :results: !ruby/hash:ActiveSupport::HashWithIndifferentAccess {tests: [{score: 1}]}
submission_2:
  :submitters: [{":name": Student C, ":sid": 7, ":email": c@example.edu}]
  :created_at: 2026-03-03 06:00:00.000000000 Z
submission_3:
  :submitters: [*a]
  :created_at: 2026-03-03 05:00:00.000000000 Z
submission_4:
  :submitters: [{":name": Student D, ":sid": 7, ":email": d@example.edu}]
"""


def test_gradescope(read):
    files = {f"submission_{number}/mlp.py": work(str(number)) for number in (1, 2, 3, 5)}
    files["submission_metadata.yml"] = GRADESCOPE
    found = read({f"assignment_9_export/{name}": content for name, content in files.items()})
    (same_sid,) = [student for student in found if student.startswith("7-")]
    expected = {"0123": "1", "b@example.edu": "1", "7": "2", same_sid: None, "submission_5": "5"}
    assert marks(found) == expected
    assert found["0123"][0] == {
        "platform": "gradescope",
        "id": "0123",
        "sid": "0123",
        "name": "Student A",
        "email": "a@example.edu",
        "submitted_at": "2026-03-02T21:14:09-08:00",
        "group": ["0123", "b@example.edu"],
    }
    assert found["b@example.edu"][0]["name"] == "No"
    assert {s for s in found if found[s][1].review} == {"7", same_sid, "submission_5"}


@pytest.mark.parametrize("text", ["", "a: [", "- a list"])
def test_damaged_gradescope_metadata_is_refused(read, text):
    with pytest.raises(LayerlabError, match="is damaged"):
        read({"submission_metadata.yml": text, "submission_1/mlp.py": work("a")})


@pytest.mark.parametrize("course", [{}, {"nbgrader_config.py": "", "source/mlp/mlp.py": ""}])
def test_nbgrader(read, course):
    found = read(
        course
        | {
            "submitted/a/mlp/mlp.py": work("a"),
            "submitted/a/mlp/timestamp.txt": "2026-03-02 21:14:09.123456 UTC",
            "submitted/a/cnn/mlp.py": work("for another assignment"),
            "submitted/b/cnn/mlp.py": work("for another assignment"),
        }
    )
    assert marks(found) == {"a": "a", "b": None}
    assert found["a"][0]["submitted_at"] == "2026-03-02T21:14:09+00:00"


def test_a_plain_folder_and_cloned_repositories(read):
    found = read(
        {
            "a.b.py": work("a"),
            "Student B.py.txt": work("b"),
            "c.zip": zipped({"mlp.py": work("c")}),
            "mlp-d.e/solution/mlp.py": work("d"),
            "mlp-d.e/.git/mlp.py": work("history"),
            "unpushed/.git/HEAD": "",
            "e.pdf": "%PDF",
            ".DS_Store": "",
        }
    )
    expected = {"a.b": "a", "Student B": "b", "c": "c", "mlp-d.e": "d", "unpushed": None, "e": None}
    assert marks(found) == expected


def test_a_class_of_one_is_not_unwrapped(read):
    assert marks(read({"a/mlp.py": work("a"), "a/helper.py": ""})) == {"a": "a"}


def test_every_id_becomes_a_safe_name_of_its_own(tmp_path):
    ids = [
        "same",
        "SAME",
        "é",
        "e\u0301",
        "a:b",
        "a?b",
        "a_b",
        "con",
        "x" * 300,
        "a\x1b\nb",
        "end.",
    ]
    files = {f"{raw}.py": work("x") for raw in ids} | {"same/mlp.py": work("y"), "../up.py": ""}
    found = listed(write(tmp_path, {"class.zip": zipped(files)}) / "class.zip")
    assert len({student.casefold() for student in found}) == len(files)
    for student in found:
        assert student.isprintable() and len(student) < 120 and student != "con"
        assert not set(student) & set('<>:"/\\|?*') and "." not in (student[0], student[-1])
    assert all(sub.review for who, sub in found.values() if who["id"].lower() == "same")
    assert any("leaves the download" in (sub.problem or "") for _, sub in found.values())


@pytest.mark.skipif(os.name != "posix", reason="needs links")
def test_links_are_not_followed_and_our_own_output_is_skipped(tmp_path):
    write(tmp_path, {"secret/mlp.py": work("x"), "class/a.py": work("a"), "class/out/x.csv": ""})
    (tmp_path / "class/b.py").symlink_to("../secret/mlp.py")
    (tmp_path / "class/c").symlink_to("../secret")
    found = listed(tmp_path / "class", out=tmp_path / "class/out")
    assert marks(found) == {"a": "a", "b": None, "c": None}


@pytest.mark.parametrize(
    "name, words",
    [
        ("missing", "does not exist"),
        ("empty", "holds no submissions"),
        ("cut.zip", "is damaged"),
        ("workspace", "layerlab check"),
        ("workspace/solution/mlp.py", "layerlab check"),
    ],
)
def test_what_is_no_class_is_refused(tmp_path, name, words):
    files = ["empty/.DS_Store", "cut.zip", "workspace/interface.py", "workspace/solution/mlp.py"]
    with pytest.raises(LayerlabError, match=words):
        listed(write(tmp_path, dict.fromkeys(files, "PK")) / name)


ODD_ENTRIES = [
    {"ann/mlp.py": work("ann"), "ann/plots/loss.png": ""},
    {"ann/mlp/mlp.py": work("ann"), "ann/mlp/timestamp.txt": "2026-03-02 21:14:09.1 UTC"},
    {"ann/ps1/mlp.py": work("ann"), "ann/ps1/timestamp.txt": "2026-03-02 21:14:09.1 UTC"},
    {"ann_4821_990133_mlp.py": work("ann")},
    {"Ann_50217_assignsubmission_file/mlp.py": work("ann")},
    {"HW_ann_attempt_2026-03-02-21-14-09_mlp.py": work("ann")},
    {"submission_metadata.yml": "bob:\n  :submitters: [{':name': Ann}]"},
    {"submission_metadata.yml": "a: ["},
    {"397063-2557369 - Ann - Sep 24, 2026 926 PM/mlp.py": work("ann")},
    {"submitted/x/mlp/mlp.py": work("ann")},
    {"mlp.py": work("ann")},
    {"solution/mlp.py": work("ann")},
]


@pytest.mark.parametrize("odd", ODD_ENTRIES, ids=lambda files: list(files)[-1])
@pytest.mark.parametrize("shape", ["{}.py", "{}/mlp.py", "{}/solution/mlp.py", "{}/mlp/mlp.py"])
def test_no_entry_changes_what_is_graded_for_another(tmp_path, odd, shape):
    for size, name in product((1, 2, 3), ("download", "submitted")):
        others = {student: student for student in ("bob", "cy", "dee")[:size]}
        files = odd | {shape.format(student): work(student) for student in others}
        root = tmp_path / str(size)
        wrapped = zipped({f"{name}/{path}": content for path, content in files.items()})
        write(root, {f"{name}.zip": wrapped})
        for source in (write(root / name, files), root / f"{name}.zip"):
            found = {student: read for student, read in listed(source).items() if student in others}
            assert marks(found) == others
            assert not any(submission.review for _, submission in found.values())


def test_one_students_many_files_do_not_outvote_the_platform(read):
    files = {f"ann_4821_99013{n}_x_{n}_assignsubmission_file_a.txt": "" for n in range(9)}
    found = read(files | {"bob_4822_990144_mlp.py": work("bob")})
    assert marks(found) == {"4821": None, "4822": "bob"}


def test_the_layout_can_be_named(tmp_path):
    files = {"ann_4821_990133_mlp.py": work("a"), "b/ps/mlp.py": work("b"), "c.py": work("c")}
    write(tmp_path, files)
    assert set(listed(tmp_path)) == {"ann_4821_990133_mlp", "b", "c"}
    assert set(listed(tmp_path, layout="canvas")) == {"4821", "b", "c"}
    assert listed(tmp_path, layout="nbgrader")["b"][0]["platform"] == "nbgrader"
    for layout, words in [("moodle", "laid out as moodle"), ("canvs", "Did you mean 'canvas'")]:
        with pytest.raises(LayerlabError, match=words):
            listed(tmp_path, layout=layout)
