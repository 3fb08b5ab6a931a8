"""Written answers, from a hand-in to a grade, and comments for all who made one mistake."""

import csv
import re
import shutil

import pytest

from layerlab.classroom.gradebook import Adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.marking.answers import find_answers
from layerlab.classroom.outputs import write_class_outputs
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Question
from layerlab.grading.intake.files import File
from layerlab.grading.intake.reading import read_files
from tests.classroom.small import RIGHT, WRONG_RELU, grade, small_pack
from tests.gradebook.synthetic import grades
from tests.intake.making import notebook, write, zipped

PACK = small_pack(
    questions=[Question(1, "Why?", 2, "Names the <b>sum</b>."), Question(3, "How?", 1)]
)


def answers(first, third="Thus."):
    return (
        f"# Answers\n\n## Question 1\n\n> Why?\n\n{first}\n\n## Question 3\n\n> How?\n\n{third}\n"
    )


def text_cell(source, **more):
    return {"cell_type": "markdown", "metadata": {}, "source": source, **more}


def cells(with_ids):
    parts = {
        "questions": "## Questions",
        "question-1": "**1.** Why?",
        "reply-1": "Because.",
        "own": "And so.",
        "question-2": "**2.** When?",
        "reply-2": "*Write your answer here.*",
        "question-3": "**3.** How?\n\nThus.",
        "text-9": "## Going further",
    }
    return [text_cell(text, id=name if with_ids else "a1b2") for name, text in parts.items()]


WRITTEN = answers("Because.\n\nAnd so.")


@pytest.mark.parametrize(
    "files",
    [
        {"solution/mlp.py": RIGHT, "answers/mlp.md": WRITTEN, "answers/cnn.md": answers("Other.")},
        {"mlp.py": RIGHT, "mlp-1.md": WRITTEN.replace("\n", "\r\n").encode("utf-16")},
        {"mlp.py": RIGHT, "my thoughts.txt": WRITTEN, "cnn.md": answers("Other.")},
        {"work.zip": zipped({"a/solution/mlp.py": RIGHT, "a/answers/mlp.md": WRITTEN})},
        {"Copy of work.ipynb": notebook(RIGHT, *cells(with_ids=True))},
        {"work.zip": zipped({"mine.ipynb": notebook(RIGHT, *cells(with_ids=False))})},
        {"mlp.ipynb": notebook(RIGHT, *cells(True)), "answers/mlp.md": answers("", "")},
    ],
    ids=range(7),
)
def test_answers_are_found_in_a_workspace_or_a_notebook(files):
    data = {
        path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()
    }
    listed = [File(path, len(content), lambda c=content: c) for path, content in data.items()]
    found = find_answers(listed, "mlp", read_files(listed, PACK.modules, []))
    assert found == {1: "Because.\n\nAnd so.", 3: "Thus."}


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("marking")
    files = {"roster.csv": "id,group\nann,G\nbob,G\ncy,\ndee,\neve,\nfay,"}
    other = WRONG_RELU.replace("> 0.7", "> -0.7")
    same = WRONG_RELU.replace("grad_outputs * (", "1.0 * grad_outputs * (")
    for student, code in {"ann": RIGHT, "cy": WRONG_RELU, "dee": same, "eve": other}.items():
        files[f"class/{student}/mlp.py"] = code
        files[f"class/{student}/answers/mlp.md"] = answers(f"=1+1 <img src=x> says {student}")
    grade(write(root, files), PACK, roster=root / "roster.csv", markers=["TA One", "Two"])
    return root


@pytest.fixture
def root(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "root")


def sheet(root, name):
    with open(root / "out/marks" / name, newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def fill(root, name, points, comment=""):
    rows = [row | {"points": points, "comment": comment} for row in sheet(root, name)]
    with open(root / "out/marks" / name, "w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=",")
        writer.writeheader()
        writer.writerows(rows)


def book(root):
    return {one.result.student: one for one in Gradebook(root / "out", Adjustments())}


def test_markers_get_equal_shares_the_rubric_and_text_as_text(root):
    shares = [sheet(root, name) for name in ("marks-TA-One.csv", "marks-Two.csv")]
    assert [[row["question"] for row in share] for share in shares] == [["1", "1", "3", "3"]] * 2
    assert {row["student"] for share in shares for row in share} == {"ann", "cy", "dee", "eve"}
    assert shares[0][0]["answer"].startswith("'=1+1")
    page = (root / "out/marks/question-1.html").read_text("utf-8")
    assert "Names the &lt;b&gt;sum" in page and "says eve" in page and "<img" not in page
    assert "Names the" not in (root / "out/feedback/ann.html").read_text("utf-8")


def test_an_unmarked_answer_withholds_the_grade_and_marks_are_part_of_the_maximum(root):
    assert [student for student, one in book(root).items() if not one.withheld] == ["fay"]
    assert [grades(root / "out")["ann"][name] for name in ("score", "max_score")] == ["", "11"]
    fill(root, "marks-TA-One.csv", "0.5", "Half of it")
    fill(root, "marks-Two.csv", "0.5")
    assert write_class_outputs(root / "out").unmarked == 0
    rows = grades(root / "out")
    assert [rows[student]["score"] for student in ("ann", "bob", "fay")] == ["9", "9", "0"]
    assert "Half of it" in (root / "out/feedback/bob.html").read_text("utf-8")


def test_a_changed_answer_is_marked_again_and_no_sheet_in_use_is_rewritten(root):
    for name in ("marks-TA-One.csv", "marks-Two.csv"):
        fill(root, name, "1")
    before = {path: path.read_bytes() for path in root.glob("out/marks/*.csv")}
    write(root, {"class/ann/answers/mlp.md": answers("Better.")})
    run = grade(root, PACK)
    assert (run.graded, run.summary.unmarked) == (0, 1)
    assert book(root)["bob"].withheld == [
        "The answer to question 1 has changed since it was marked."
    ]
    [new] = set(root.glob("out/marks/*.csv")) - set(before)
    assert [row["answer"] for row in sheet(root, new.name)] == ["Better."]
    assert all(path.read_bytes() == data for path, data in before.items())


def test_other_markers_share_only_what_nobody_has_begun(root):
    fill(root, "marks-Two.csv", "", "Begun")
    write_class_outputs(root / "out", markers=["Three"])
    assert sorted(path.name for path in root.glob("out/marks/*.csv")) == [
        "marks-Three.csv",
        "marks-Two.csv",
    ]
    assert len(sheet(root, "marks-Three.csv")) == 4


def test_two_marks_that_disagree_are_flagged(root):
    write(root, {"out/marks/own.csv": "student;question;points\nann;1;1,5\nbob;1;2\nnobody;1;1"})
    assert "no student matches 'nobody'" in write_class_outputs(root / "out").warnings[0]
    assert "1.5 (marks/own.csv, line 2) and 2 (" in grades(root / "out")["ann"]["reason"]


@pytest.mark.parametrize(
    "row, words",
    [("ann,1,2.5,", "not from 0 to 2"), ("ann,1,1,5", "write 1.5"), ("ann,1,ok,", "not a number")],
)
def test_an_impossible_mark_is_refused_by_line(root, row, words):
    write(root, {"out/marks/own.csv": f"student,question,points,comment\n{row}"})
    with pytest.raises(LayerlabError, match=f"own.csv, line 2: .*{words}"):
        book(root)


def test_one_comment_reaches_all_whose_code_computes_the_same_wrong_thing(root):
    report = (root / "out/report.html").read_text("utf-8")
    [label] = re.findall(r'2 students.*\n.*class="label">(ReLU:output-\w+)<', report)
    write(root, {"late.csv": f"student,points,comment\n{label},1,Look at the threshold\nSGD:x,1,"})
    summary = write_class_outputs(root / "out", root / "late.csv")
    assert "nobody has the mistake 'SGD:x'" in summary.warnings[0]
    pages = sorted(root.glob("out/feedback/*.html"))
    assert [p.stem for p in pages if "the threshold" in p.read_text("utf-8")] == ["cy", "dee"]
    assert [row["adjustment"] for row in grades(root / "out").values()] == list("001100")
