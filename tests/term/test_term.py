import re
import shutil
from pathlib import Path

import pytest

from layerlab.errors import LayerlabError
from tests.gradebook.synthetic import result, store
from tests.term.test_whole_term import run, table

SAMPLES, SHEETS = Path(__file__).with_name("samples"), Path(__file__).parents[1] / "gradebook"


@pytest.fixture
def term(tmp_path, monkeypatch):
    """Each assignment is its settings and its results, which are out of 10."""
    monkeypatch.chdir(tmp_path)

    def term(top, *assignments, save=str.encode):
        for name, (settings, results) in zip("abcd", assignments, strict=False):
            store(tmp_path / name, results)
            top += f'\n[assignments.{name}]\nfolder = "{name}"\n{settings}'
        Path("term.toml").write_bytes(save(top))
        term.printed = run("term", "term.toml")
        return {row["student"]: row["score"] for row in table("term/term.csv")}

    return term


def test_dropping_and_excusing(term):
    scores = term(
        "drop_lowest = 1",
        ("weight = 1", [result("1", 10), result("2", 5), result("3", 4), result("4", 2)]),
        ("weight = 2\nexcused = [3]", [result("1", 2), result("2", 5), result("4", 10)]),
        ("weight = 3", [result("1", 6), result("2", 8), result("3", 9)]),
        ("weight = 4\nalways_counts = true", [result(student, 5) for student in "1234"]),
    )
    # 1: 60 * (1 + 1.8) / 4 + 20.  2: the heavier of two equals goes, so 60 * (0.5 + 2.4) / 4 + 20.
    # 3: b is out, which leaves 50 for 0.9 and 50 for 0.5.  4: the 0 goes, so 60 * 2.2 / 3 + 20.
    assert scores == {"1": "62", "2": "63.5", "3": "70", "4": "64"}
    assert "c: no result and no row in a roster for 4" in term.printed


def test_slip_days_are_spent_only_where_they_save_points(term):
    def late(student, score, day):
        return result(student, score, submitted_at=f"2026-03-{day:02}T10:00:00")

    scores = term(
        'slip_days = 2\nlate_penalty = "50%"',
        ("weight = 1\ndue = 2026-03-02", [late("1", 10, 5), late("2", 0, 3), late("3", 10, 4)]),
        ("weight = 1\ndue = 2026-03-10", [late("1", 10, 12), late("2", 10, 12), late("3", 10, 11)]),
    )
    assert scores == {"1": "75", "2": "50", "3": "75"}
    assert term(
        'slip_days = 5\npenalty_per_day = "1 point"',
        ("weight = 1\ndue = 2026-03-02\nmax_slip_days = 1", []),
    ) == {"1": "80", "2": "0", "3": "90"}


def test_moodles_numbers_do_not_join_assignments(term):
    def moodle(number, score, name):
        return result(number, score, platform="moodle", name=name)

    first = ("weight = 1", [moodle("7", 10, "Ann One"), moodle("8", 2, "Ben Two")])
    second = ("weight = 1", [moodle("8", 8, "Ann One"), moodle("7", 4, "Ben Two")])
    assert term("", first, second) == {"Ann One": "90", "Ben Two": "30"}
    with pytest.raises(LayerlabError, match="'Ann One' could be several students"):
        term("", first, ("weight = 1", [moodle("9", 1, "Ann One")]))


def test_an_email_joins_two_platforms(term):
    first = result("4821", 10, email="ann@example.edu")
    second = result("ann", 5, platform="gradescope", email="Ann@example.edu")
    assert term("", ("weight = 1", [second]), ("weight = 1", [first])) == {"4821": "75"}


def test_a_damaged_result_is_not_a_zero(term):
    assignments = [("weight = 1", [result("1"), result("2")])] * 2
    term("", *assignments)
    Path("b/results/2.json").write_text("{")
    assert term("", *[("weight = 1", [])] * 2) == {"1": "80", "2": ""}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_settings_as_windows_saves_them(term, encoding):
    def save(text):
        return text.replace("\n", "\r\n").encode(encoding)

    assert term('title = "Réseaux"', ("weight = 1", [result("1")]), save=save) == {"1": "80"}
    assert "Réseaux" in Path("term/students/1.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("top", "settings", "message"),
    [
        ("slipdays = 1", "weight = 1", "term.toml:1: slipdays"),
        ("format = 2", "weight = 1", "newer layerlab"),
        ("drop_lowest = 1", "weight = 1", "less than 1, the number"),
        ("penalty_per_day = 10", "weight = 1", "has no unit"),
        ("[extra_slip_days]\nnobody = 1", "weight = 1", "term.toml:2: extra_slip_days.nobody"),
        ("", "", "term.toml:2: assignments.a: Needs both"),
        ("", 'weight = "30%"', "term.toml:4: assignments.a.weight"),
        ("", 'weight = 1\ndue = "3/2/2026"', "year first"),
        ("", "weight = 1\ndue = 2026-03-02", "term.toml:5: assignments.a.due: the submissions'"),
        ("", 'weight = 1\nexcused = ["9"]', "No student matches '9'"),
        ("", 'weight = 1\n[assignments.b]\nfolder = "a/"\nweight = 1', "also the folder of a"),
        ("", 'weight = 1\n[assignments.b]\nfolder = "x"\nweight = 1', "term.toml:6: "),
    ],
)
def test_unusable_settings_name_their_line(term, top, settings, message):
    with pytest.raises(LayerlabError, match=re.escape(message)):
        term(top, (settings, [result("1", submitted_at="2026-03-01T10:00:00+01:00")]))


@pytest.mark.parametrize(("platform", "column"), [("canvas", "MLP (7731)"), ("moodle", "Grade")])
def test_version_1_of_the_sheet_is_exported(tmp_path, platform, column):
    out, sheet = tmp_path / "up.csv", SHEETS / "samples" / f"{platform}.csv"
    options = ["--out", out, "--scale", "--column", column]
    text = (SAMPLES / "term-1.csv").read_text(encoding="utf-8")
    resaved = tmp_path / "resaved.csv"
    resaved.write_text(text.replace("4822", "4822.0").replace(",", ";"), encoding="utf-16")
    for totals in (SAMPLES / "term-1.csv", resaved):
        printed = run("export", platform, totals, sheet, *options)
        assert [row[column] for row in table(out)[-4:]] == ["7.55", "10", "", ""]
        assert "no grade yet. mlp: Question 1" in printed


def test_an_earlier_versions_folder_adds_up_to_its_own_grades(tmp_path):
    folder = shutil.copytree(SHEETS.parent / "classroom/samples/results-only", tmp_path / "old")
    (tmp_path / "term.toml").write_text('[assignments.old]\nfolder = "old"\nweight = 1')
    run("term", tmp_path / "term.toml")
    totals = [float(row["score"]) for row in table(tmp_path / "term" / "term.csv")]
    grades = [float(row["score"]) / float(row["max_score"]) for row in table(folder / "grades.csv")]
    assert totals == pytest.approx([100 * grade for grade in grades], abs=0.006)
