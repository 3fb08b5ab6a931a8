import shutil
from pathlib import Path

import pytest

from layerlab.classroom.gradebook import read_adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.outputs import write_class_outputs
from layerlab.errors import LayerlabError
from layerlab.formats.result import read_result
from tests.gradebook.synthetic import grades, result, store

SAMPLES = Path(__file__).with_name("samples")
SAMPLE = (SAMPLES / "adjustments.csv").read_text()
SAMPLE_SCORES = {"4821": "6", "4822": "8", "4823": "5.5", "4824": "8.5", "4825": "7.25"}


@pytest.fixture
def out(tmp_path):
    results = [result(student, submitted_at="2026-03-04T10:00:00") for student in SAMPLE_SCORES]
    return store(tmp_path / "out", results)


def scores(out):
    return {student: row["score"] for student, row in grades(out).items()}


def book_of(tmp_path, text, *results):
    (tmp_path / "late.csv").write_text(text, encoding="utf-8")
    return Gradebook(store(tmp_path, results), read_adjustments(tmp_path / "late.csv"))


@pytest.mark.parametrize(
    "data",
    [
        SAMPLE.encode(),
        SAMPLE.replace("-0.5", "-5.00E-01").encode(),
        SAMPLE.replace("\n", "\r").encode("utf-8-sig"),
        SAMPLE.replace(",", "\t").encode("utf-16"),
        ("sep=;\n" + SAMPLE.replace(",", ";").replace(".", ",")).encode(),
        ("Late work,,\n\n" + SAMPLE.replace(",", ", ") + '# 5" of snow\n,,,,,,\n').encode(),
        SAMPLE.replace("4823", '"4,823"').replace("4824", "4824.0").encode(),
        SAMPLE.replace("penalty_per_day", "Penalty per day").replace("10%", "10.00 %").encode(),
        SAMPLE.replace("2026-03-02 23:59", "02.03.2026").replace("-0.5", "−0.5").encode(),
        SAMPLE.replace("2026-03-02 23:59", '"March 2, 2026 11:59 PM"').encode(),
        SAMPLE.replace("due", "due (month first)").replace("2026-03-02", "3/2/2026").encode(),
    ],
)
def test_sample_gives_the_same_grades_however_it_is_saved(out, tmp_path, data):
    (tmp_path / "late.csv").write_bytes(data)
    assert write_class_outputs(out, tmp_path / "late.csv").warnings == []
    assert scores(out) == SAMPLE_SCORES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student,pionts\n1,2", "line 1: unknown column 'pionts'. Did you mean 'points'"),
        ("student,points,points\n1,2,3", "line 1: two columns"),
        ("student,points,\n1,,2", "line 2: column 3 has a value but no heading"),
        ("student,points\n\n1,two", "line 3: under points, 'two' is not a number"),
        ("student,points\n1,nan", "not a number"),
        ("student;points\n1;1,250", "three decimals or a thousands separator"),
        ("student,points\n1,1,5", "line 2: 3 cells under 2 headings"),
        ("student,points,reason\n1,1,5", "write 1.5 rather than 1,5"),
        ("student,points,notes\n1,-1,5", "write 1.5 rather than 1,5"),
        ("student,score,# mine\n1,7,25", "write 1.5 rather than 1,5"),
        ("student,score\nDense:averaged,7", "a row for a mistake can have only"),
        ('student,points,reason\n1,1,"open\n2,1,', "line 2: .*quotation mark"),
        ("student,points\n,1", "no student is named"),
        ("student,late_penalty\n*,0.1", "has no unit"),
        ("student,late_penalty\n*,-10%", "out of range"),
        ("student,due\n*,3/2/2026", "day or the month first"),
        ("student,due\n*,2026-02-30", "not in the calendar"),
        ("student,due\n*,2026-03-02 00:00", "start or the end"),
        ("student,due\n*,2026-03-02 17:00 CST", "not a time zone"),
        ("student,due\n*,2026-03-02 17:00 UTC", "times have none"),
        ("student,days_late\n1,1.5", "whole number"),
        ("student,score\neveryone,3", "for single students"),
        ("student,score,points\n1,3,1", "Keep one"),
        ("student,score,points\n1,3,\n1,,1", "line 3: with line 2"),
        ("student,score\n1,3\none@example.edu,4", "line 3: line 2 gives the same student"),
        ("student,points\n1,3\n1,3", "line 3: repeats line 2"),
        ("student,points\nStudent A,1", "fits 1 and 2"),
        ("1,3", "no row of headings"),
    ],
)
def test_errors_name_the_line_and_the_fix(tmp_path, text, message):
    first = result("1", name="Student A", email="one@example.edu", submitted_at="2026-03-04T10:00")
    with pytest.raises(LayerlabError, match=message):
        list(book_of(tmp_path, text, first, result("2", name="Student A")))


@pytest.mark.parametrize(
    ("due", "submitted", "score"),
    [
        ("2026-03-02", "2026-03-02T23:59:59", 8),
        ("2026-03-02", "2026-03-03T00:00:00", 6.5),
        ("2026-03-02", "2026-03-03T23:59:59", 6.5),
        ("2026-03-02", "2026-03-04T00:00:00", 5.5),
        ("2026-03-02", "2026-04-04T00:00:00", 0),
        ("2026-03-02 12:00 PM", "2026-03-02T11:00:00", 8),
        ("2026-03-02 23:59 -08:00", "2026-03-03T07:59:00Z", 8),
        ("2026-03-02 23:59 +0530", "2026-03-02T18:30:00Z", 6.5),
        ("2026-03-28 23:59 Europe/Berlin", "2026-03-30T00:30:00+02:00", 5.5),
    ],
)
def test_days_begun_are_charged(tmp_path, due, submitted, score):
    text = f"student,due,late_penalty,penalty_per_day\neveryone,{due},0.5 points,10%"
    [grade] = book_of(tmp_path, text, result("1", submitted_at=submitted))
    assert grade.score == score


def test_a_due_date_without_a_zone_is_not_compared_with_utc(tmp_path):
    late = result("1", submitted_at="2026-03-03T02:00Z")
    with pytest.raises(LayerlabError, match=r"line 2: .*this due date has none"):
        list(book_of(tmp_path, "student,due\n*,2026-03-02", late))


def test_canvas_late_flag_takes_a_flat_penalty_but_cannot_count_days(tmp_path):
    results = [result(str(n), late=n != 1) for n in (1, 2, 3, 4, 5)]
    text = "student,late_penalty,penalty_per_day,days_late,due\n*,20%\n3,,,0\n4,,1 point\n"
    book = book_of(tmp_path, text + "5,,,,2026-03-05", *results)
    assert [(grade.score, bool(grade.review)) for grade in book] == [
        (8, False),
        (6, False),
        (8, False),
        (8, True),
        (8, True),
    ]


def test_what_could_not_be_applied_is_reported(tmp_path):
    text = "student,due,late_penalty,points\n*,2026-03-02,10%\n99,,,-1\n1,,,15\n1"
    book = book_of(tmp_path, text, result("1"))
    assert [grade.score for grade in book] == [23]
    expected = ["line 5: the row", "line 3: no student matches '99'", "No late penalty", "above"]
    assert all(part in warning for part, warning in zip(expected, book.warnings, strict=True))


def test_rows_sorted_above_the_headings_are_reported(tmp_path):
    book = book_of(tmp_path, "1,2\nstudent,points\nz,1", result("1"))
    assert "line 1: this row is above the headings" in book.warnings[0]


def test_groups_floors_and_final_scores(tmp_path):
    team = [result("1", group="Team A"), result("2", group="Team A", score=1)]
    text = "student,points,score\nteam a,-2\n123,,9"
    book = book_of(tmp_path, text, *team, result("0123", 0, review=["Unreadable zip."]))
    assert [(grade.score, grade.review) for grade in book] == [(9, []), (6, []), (0, [])]


def test_a_number_that_may_have_lost_its_zeros_must_fit_one_student(tmp_path):
    with pytest.raises(LayerlabError, match="fits 0123 and 123"):
        list(book_of(tmp_path, "student,points\n123,1", result("0123"), result("123")))


def test_adjustments_survive_a_regrade_an_edit_and_a_move(out, tmp_path):
    file = tmp_path / "late.csv"
    file.write_text(SAMPLE)
    write_class_outputs(out, file)
    store(out, [result("4821", 10, submitted_at="2026-03-04T10:00:00")])
    write_class_outputs(out)
    row = grades(out)["4821"]
    assert [row[name] for name in ("score", "raw_score", "late_penalty")] == ["8", "10", "2"]
    assert read_result(out / "results/4821.json").score == 10

    file.write_text(SAMPLE.replace("10%", "20%"))
    write_class_outputs(out)
    assert scores(out)["4821"] == "6"
    file.unlink()
    assert "is gone" in write_class_outputs(out).warnings[0]
    assert scores(out)["4821"] == "6"


def test_the_first_stored_format_still_opens(out):
    shutil.copy(SAMPLES / "adjustments-1.json", out / "adjustments.json")
    write_class_outputs(out)
    assert scores(out) == SAMPLE_SCORES
