"""What a graded folder survives: a source that vanishes, damage, a half regrade, old versions."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from layerlab.classroom import grade_class, stores
from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook import Adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.outputs import write_class_outputs
from layerlab.classroom.pins import pin_work, unpin_work
from layerlab.errors import LayerlabError
from layerlab.grading.grader import Grader
from tests.classroom.running import layerlab, results, scores
from tests.classroom.small import PACK, RIGHT, WRONG_SGD, grade, small_pack
from tests.gradebook.synthetic import grades
from tests.intake.making import write, zipped

SAMPLES = Path(__file__).with_name("samples")
CLASS = {"ann.py": WRONG_SGD, "bob/mlp.py": RIGHT, "cy.py": RIGHT}
SCORES = {"ann": 4, "bob": 8, "cy": 8}
OTHER_PACK = small_pack(slice(2))
SHEET = "Student,ID,SIS Login ID,Section,mlp (1)\nA,1,ann,,\nB,2,bob,,\nC,3,cy,,\n"


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    root = tmp_path_factory.mktemp("first")
    write(write(root, {"sheet.csv": SHEET, "class.zip": zipped(CLASS)}) / "class", CLASS)
    grade(root)
    assert scores(root / "out") == SCORES
    return root


@pytest.fixture
def root(first_run, tmp_path):
    return shutil.copytree(first_run, tmp_path / "root")


def after(count, action):
    return lambda done, total: action() if done == count else None


def book(root):
    return {one.result.student: one for one in Gradebook(root / "out", Adjustments())}


@pytest.mark.parametrize("source", ["class", "class.zip"])
@pytest.mark.parametrize("pack", [PACK, OTHER_PACK], ids=["rerun", "regrade"])
def test_a_source_that_vanishes_stops_the_run_and_costs_nothing(root, source, pack):
    with pytest.raises(LayerlabError, match=f"{source} was moved, removed or replaced"):
        grade(root, pack, source, progress=after(1, lambda: (root / source).rename(root / "gone")))
    assert scores(root / "out") == SCORES


@pytest.mark.parametrize("name", ["ann.py", "mlp.py"])
def test_a_file_that_cannot_be_read_for_a_moment_costs_nothing(root, monkeypatch, name):
    def failing(path, mode):
        if Path(path).name == name:
            raise OSError(5, "Input/output error", str(path))
        return open(path, mode)

    write(root, {"class/cy.py": WRONG_SGD})
    with monkeypatch.context() as patch:
        patch.setattr(stores, "open", failing, raising=False)
        with pytest.raises(LayerlabError, match=f"{name}: Input/output error"):
            grade(root)
    assert scores(root / "out") == SCORES | {"cy": 4}
    assert grade(root).reused == 3


def test_half_a_regrade_cannot_be_exported(root):
    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grade(root, OTHER_PACK, progress=after(1, stop))
    assert "not finished" in layerlab(
        "export", "canvas", root / "out", root / "sheet.csv", status=2
    )
    assert grade(root, OTHER_PACK).graded == 2
    assert {student: one.score for student, one in book(root).items()} == SCORES


@pytest.mark.parametrize("by_an_earlier_version", [False, True])
@pytest.mark.parametrize(
    "old, new",
    [
        ('"wrong", "score": 0.0', '"wrong", "score": null'),
        ('"wrong", "score": 0.0', '"wrong", "score": 3.0'),
        ('"max_score": 8.0', '"max_score": 9.0'),
        ('"status": "passed"', '"status": null'),
        ('"student": "ann"', '"student": "anm"'),
    ],
)
def test_a_damaged_result_is_named_and_then_regraded(root, old, new, by_an_earlier_version):
    path = root / "out/results/ann.json"
    text = results(root / "out")["ann"].to_json() if by_an_earlier_version else path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))
    opened = Gradebook(root / "out", Adjustments())
    assert [one.result.student for one in opened] == ["bob", "cy"]
    assert str(path) in opened.unreadable["ann"]
    assert grade(root).graded == 1
    assert scores(root / "out") == SCORES


def test_a_result_that_is_not_final_is_never_reused(root, monkeypatch):
    real = Grader.grade
    write(root, {"class/ann.py": RIGHT})
    with monkeypatch.context() as patch:
        patch.setattr(Grader, "grade", lambda *a, **k: replace(real(*a, **k), final=False))
        assert grade(root).graded == 1
    assert [grade(root).graded, grade(root).graded] == [1, 0]


@pytest.mark.parametrize("removed, score", [("ann.py", 8), ("ann", 4)])
def test_of_two_entries_with_one_id_the_one_that_is_left_counts(root, removed, score):
    write(root, {"class/ann/mlp.py": RIGHT})
    assert grade(root).summary.need_a_person == 2
    (root / "class" / removed).rename(root / "removed")
    run = grade(root)
    assert (len(run.retired), run.absent, run.summary.need_a_person) == (1, [], 0)
    assert scores(root / "out") == SCORES | {"ann": score}
    assert sorted(path.stem for path in root.glob("out/feedback/*")) == sorted(SCORES)


def test_another_layout_replaces_the_results_of_the_misread_one(tmp_path):
    write(tmp_path / "class", {"ann_2026_10301_mlp.py": RIGHT, "bob_2027_10302_mlp.py": RIGHT})
    assert grade(tmp_path).platform == "canvas"
    assert grade(tmp_path, layout="folder").retired == ["2026", "2027"]
    assert sorted(grades(tmp_path / "out")) == ["ann_2026_10301_mlp", "bob_2027_10302_mlp"]


def test_who_left_the_download_is_named_and_regraded_with_the_others(root):
    (root / "class/cy.py").unlink()
    assert grade(root, OTHER_PACK).absent == ["cy"]
    assert results(root / "out")["cy"].pack == OTHER_PACK.digest
    assert "Not in the latest download" in grades(root / "out")["cy"]["reason"]
    assert "earlier work counts: cy." in (root / "out/report.html").read_text("utf-8")


def test_a_regrade_that_a_rerun_undoes_is_flagged_and_can_be_pinned(root):
    write(root, {"class/ann.py": RIGHT})
    grade(root)
    grade(root, source="class.zip")
    assert "gone back to earlier work. What it replaced earned 8" in book(root)["ann"].review[0]
    pin_work(root / "out", "ann", None, "Staff A", "Accepted regrade", previous=True)
    with pytest.raises(LayerlabError, match="not finished"):
        book(root)
    for pack in (PACK, OTHER_PACK):
        grade(root, pack, "class.zip")
        row = grades(root / "out")["ann"]
        assert (row["score"], row["needs_review"]) == ("8", "")
        assert "Pinned by Staff A" in row["reason"] and "Accepted regrade" in row["reason"]
    unpin_work(root / "out", "ann")
    (move,) = [m for m in grade(root, OTHER_PACK, "class.zip").moved if m.student == "ann"]
    assert move.after < move.before == 8
    assert not book(root)["ann"].pin


def test_a_file_sent_by_email_is_pinned_and_outlives_the_file(root):
    write(root, {"mail/work.py": WRONG_SGD, "mail/empty.py": ""})
    with pytest.raises(LayerlabError, match=r"was not pinned.*is empty"):
        pin_work(root / "out", "dee", root / "mail/empty.py", "Staff A", "Email")
    with pytest.raises(LayerlabError, match="No student matches 'dee'"):
        pin_work(root / "out", "dee", None, "Staff A", "Email")
    assert "new student" in pin_work(root / "out", "dee", root / "mail/work.py", "A", "Email")[0]
    shutil.rmtree(root / "mail")
    assert grade(root).graded == 1
    assert scores(root / "out") == SCORES | {"dee": 4}
    unpin_work(root / "out", "dee")
    grade(root)
    assert scores(root / "out") == SCORES


def test_a_decision_settles_a_flag_until_the_work_changes(root):
    write(root, {"class/ann.py": "", "class/cy.py": WRONG_SGD})
    write(root, {"late.csv": "student,points,score\nann,1,\ncy,,5\ndee,,7"})
    run = grade(root, adjustments=root / "late.csv")
    assert run.summary.need_a_person == 0 and "'dee', so a student" in run.summary.warnings[0]
    assert [row["score"] for row in grades(root / "out").values()] == ["1", "8", "5", "7"]
    write(root, {"class/cy.py": RIGHT})
    assert grade(root).summary.need_a_person == 1
    assert "tasks earned 4, and they now earn 8" in grades(root / "out")["cy"]["reason"]
    write(root, {"late.csv": "student,score,reason\nann,1,\ncy,5,Still copied"})
    assert grade(root).summary.need_a_person == 0


@pytest.mark.parametrize("sample", sorted(path.name for path in SAMPLES.iterdir()))
def test_a_folder_of_each_stored_format_opens_with_its_grades(tmp_path, sample):
    out = shutil.copytree(SAMPLES / sample, tmp_path / "out")
    before = grades(out)
    summary = write_class_outputs(out)
    assert not [warning for warning in summary.warnings if " is gone, " not in warning]
    for column in ("score", "max_score", "raw_score", "late_penalty", "needs_review"):
        assert [row[column] for row in grades(out).values()] == [r[column] for r in before.values()]


def test_an_earlier_versions_folder_is_regraded_or_if_half_done_refused(tmp_path):
    out = shutil.copytree(SAMPLES / "results-only", tmp_path / "out")
    write(out, {".regrade/ann.json": json.dumps({"score": 1, "max_score": 7.5})})
    with pytest.raises(LayerlabError, match="not finished"):
        book(tmp_path)
    grade_class(PACK, write(tmp_path / "class", {"ann.py": RIGHT}), out, jobs=1)
    assert GradedFolder(out).is_finished()
    assert [bool(one.withheld) for one in book(tmp_path).values()] == [False, True]
