import csv
import io
import json
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from layerlab.classroom.downloads import list_handins
from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.records import Record
from layerlab.classroom.stores import open_store
from layerlab.cli import command
from layerlab.errors import LayerlabError
from tests.gradebook.synthetic import grades, result, store

SAMPLES = Path(__file__).with_name("samples")
GRADE_COLUMN = {"canvas": 6, "moodle": 4, "blackboard": 7, "brightspace": 4}
SCORES = ["7.5", "10", "0.25", ""]


def sample(platform):
    return (SAMPLES / f"{platform}.csv").read_text(encoding="utf-8")


def rows(text, separator=","):
    return list(csv.reader(io.StringIO(text), delimiter=separator))


def resaved(text, separator):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows(text))
    return buffer.getvalue()


def usual_class(platform):
    ids = ["alpha", "beta", "gamma"] if platform == "blackboard" else ["4821", "4822", "4823"]
    return [
        result(student, score, platform=platform, name=f"{name} Synthetic")
        for student, name, score in zip(
            ids, ["Alpha", "Béta", "Gamma"], [7.5, 10, 0.25], strict=True
        )
    ]


@pytest.fixture
def run(tmp_path):
    """Export, and give the last four rows' grades and what was printed."""

    def run(platform, sheet=None, *options, results=None):
        out = store(tmp_path / "out", results or usual_class(platform))
        sheet = sheet or sample(platform)
        path = tmp_path / "sheet.csv"
        path.write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        arguments = [platform, str(out), str(path), *map(str, options)]
        printed = CliRunner().invoke(command("export"), arguments, catch_exceptions=False).output
        data = (out / f"{platform}-upload.csv").read_bytes()
        text = data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig")
        run.rows = rows(text, max(",;\t", key=text.splitlines()[0].count))
        return [row[GRADE_COLUMN[platform]] for row in run.rows[-4:]], printed

    return run


@pytest.mark.parametrize("platform", GRADE_COLUMN)
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("cp1252"),
        lambda text: resaved(text, "\t").encode("utf-16"),
        lambda text: "sep=;\n" + resaved(text, ";"),
        lambda text: "Grades, spring term\n\n" + text + ",,,\n",
    ],
)
def test_only_the_grade_column_changes(run, platform, save):
    _, printed = run(platform, save(sample(platform)))
    expected = rows(sample(platform))
    for row, score in zip(expected[-4:], SCORES, strict=True):
        row[GRADE_COLUMN[platform]] = score
    assert run.rows == expected
    assert "3 of 4 rows" in printed
    assert "Delta" in printed


def test_decimal_commas_are_kept(run):
    sheet = resaved(sample("canvas"), ";").replace(".", ",")
    assert run("canvas", sheet)[0] == ["7,5", "10", "0,25", ""]


@pytest.mark.parametrize("cell", ["4821.0", '"4,821"', "4 821", "4.821E+03", "'4821", "４８２１"])
def test_reformatted_ids_match_and_are_restored(run, cell):
    assert run("canvas", sample("canvas").replace("4821", cell))[0] == SCORES
    assert run.rows[-4][1] == "4821"


@pytest.mark.parametrize("cell", ["4.82E+03", "4822", "04821"])
def test_a_lost_or_shared_id_gets_no_grade(run, cell):
    filled, printed = run("canvas", sample("canvas").replace("4821", cell))
    assert filled[0] == ""
    assert "Alpha Synthetic (4821): no row has the id" in printed


def translated(headings):
    english = ["Identifier", "Full name", "Maximum Grade", "Grade can be changed"]
    sheet = sample("moodle").replace("Participant ", "Teilnehmer/in")
    for old, new in zip([*english, ",Grade,"], headings.split("|"), strict=True):
        sheet = sheet.replace(old, f",{new}," if "," in old else new)
    return sheet


@pytest.mark.parametrize(
    ("headings", "no"),
    [
        ("ID|Vollständiger Name|Bestwertung|Bewertung kann geändert werden|Bewertung", "Nein"),
        ("Identifiant|Nom complet|Note maximale|La note peut être modifiée|Note", "Non"),
        ("Identificador|Nome completo|Nota máxima|A nota pode ser alterada.|Avaliação", "Não"),
    ],
)
def test_a_translated_moodle_sheet(run, headings, no):
    filled, printed = run("moodle", translated(headings).replace("Yes", no, 1))
    assert filled == ["", *SCORES[1:]]
    assert "modified more recently in Moodle" in printed


def test_the_headings_of_another_language_can_be_named(run):
    sheet = translated("Tunniste|Nimi|Maksimi|Muutettavissa|Arvosana")
    options = ["--id-column", "Tunniste", "--column", "Arvosana", "--max-column", "Maksimi"]
    for given, missing in [(0, "--id-column"), (2, "--column, choose"), (4, "--max-column")]:
        with pytest.raises(LayerlabError, match=missing):
            run("moodle", sheet, *options[:given])
    assert run("moodle", sheet, *options)[0] == SCORES


@pytest.mark.parametrize(
    ("in_sheet", "in_download"),
    [("team_01", "team 01"), ("Tom & Jerry", "Tom amp; Jerry"), ("A/B's", "AB#039;s")],
)
def test_moodles_rewritten_team_names(run, tmp_path, in_sheet, in_download):
    sheet = sample("moodle").replace("Email address", "Group")
    sheet = sheet.replace("beta@example.edu", in_sheet).replace("gamma@example.edu", in_sheet)
    results = [result("4821", 3, platform="moodle", name=in_download)]
    filled, printed = run("moodle", sheet, results=results)
    assert filled == ["", "3", "3", ""]
    assert "another name" not in printed
    with zipfile.ZipFile(tmp_path / "out" / "moodle-feedback.zip") as archive:
        assert archive.namelist() == [
            "Béta Synthetic_4822_assignsubmission_file/feedback.html",
            "Gamma Synthetic_4823_assignsubmission_file/feedback.html",
        ]
        assert b"Feedback on mlp" in archive.read(archive.namelist()[0])


def test_canvas_feedback_suits_the_name_under_which_it_arrives(run, tmp_path):
    results = [*usual_class("canvas"), result("4824", 1, name="group_7")]
    uploads = [
        ["a_LATE_4821_990_mlp.py", "a_LATE_4821_991_mlp-1.py", "a_LATE_4821_992_plot.png"],
        ["b_4822_993_hw_4822_1_mlp.ipynb"],
        ["c_4823_text.html"],
        ["group_7_4824_994_work.zip"],
    ]
    results[0].notes.append("Printed\rraise SystemExit")
    for item, entries in zip(results, uploads, strict=True):
        GradedFolder(tmp_path / "out").store(Record(item, entries=entries))
    _, printed = run("canvas", results=results[2:3])
    with zipfile.ZipFile(tmp_path / "out" / "canvas-feedback.zip") as archive:
        script, notebook, zipped = map(archive.read, archive.namelist())
        assert archive.namelist() == [
            "AlphaSynthetic_4821_991_feedback.py",
            "BétaSynthetic_4822_993_feedback.ipynb",
            "group_4824_994_feedback.zip",
        ]
    assert b"7.5 / 10" in script and all(line[:1] == b"#" for line in script.splitlines())
    assert "10 / 10" in json.loads(notebook)["cells"][0]["source"][0]
    assert zipfile.ZipFile(io.BytesIO(zipped)).namelist() == ["feedback.html"]
    assert "No feedback was zipped for 4823" in printed


def test_canvas_leaves_n_a_alone_and_warns_of_a_double_penalty(run, tmp_path):
    sheet = sample("canvas").replace("3.00,,", "3.00,N/A,")
    filled, printed = run("canvas", sheet)
    assert filled == ["7.5", "N/A", "0.25", ""] and "twice" not in printed
    (tmp_path / "late.csv").write_text("student,late_penalty,days_late\n4821,10%,1\n")
    filled, printed = run("canvas", sheet, "--adjustments", tmp_path / "late.csv")
    assert filled[0] == "6.5" and "taken twice" in printed


@pytest.mark.parametrize("between", ["/", " - "])
def test_a_brightspace_download_finds_its_rows(run, tmp_path, between):
    names = [
        "397063-2557369 - Alpha Synthetic - Sep 9, 2026 1126 AM|old.py",
        "397063-2557369 - Alpha Synthetic - Sep 24, 2026 926 PM|my - mlp.py",
        "397063-2557369 - Alpha Synthetic - Sep 25, 2026 101 AM|report.pdf",
        "397064-2557369 - Béta Synthetic - Oct 1, 2026 1205 AM|mlp.py",
        "index.html",
    ]
    with zipfile.ZipFile(tmp_path / "download.zip", "w") as archive:
        for name in names:
            archive.writestr(name.replace("|", between), "x = 1\n")
    with closing(open_store(tmp_path / "download.zip")) as download:
        handins = list_handins(download, tmp_path / "download.zip", {"mlp": ["Dense"]})
    people = [handin.identities[0] for handin in handins]
    assert [(who["id"], who["submitted_at"]) for who in people] == [
        ("397063", "2026-09-24T21:26:00"),
        ("397064", "2026-10-01T00:05:00"),
    ]
    results = [result(who["id"], 4, **who) for who in people]
    assert run("brightspace", results=results)[0] == ["4", "4", "", ""]
    namesakes = sample("brightspace").replace("Delta", "Alpha")
    assert run("brightspace", namesakes, results=results)[0] == ["", "4", "", ""]


def test_one_students_file_name_does_not_make_a_class_brightspaces(tmp_path):
    for name in ("ann.py", "ben.py", "1-2 - Ann - Sep 24, 2026 926 PM - mlp.py"):
        (tmp_path / name).write_text("x = 1\n")
    with closing(open_store(tmp_path)) as download:
        handins = list_handins(download, tmp_path, {"mlp": ["Dense"]})
    assert {handin.identities[0]["platform"] for handin in handins} == {"folder"}


def test_a_moodle_teams_id_is_not_a_participants(run):
    results = [*usual_class("moodle")[:1], result("4824", 3, platform="moodle", name="Team 2")]
    assert run("moodle", results=results)[0] == ["7.5", "", "", ""]
    assert run("moodle", None, "--trust-ids", results=results)[0] == ["7.5", "", "", "3"]
    sheet = sample("moodle").replace("Email address", "Group")
    sheet = sheet.replace("beta@example.edu", "Team 2").replace("gamma@example.edu", "Team 2")
    assert run("moodle", sheet, results=results)[0] == ["7.5", "3", "3", ""]


DOWNLOADS = {
    "canvas": ["syntheticalpha_LATE_4821_990133_mlp.py", "syntheticbéta_4822_990134_mlp-1.py"],
    "moodle": [
        "Alpha OSynthetic_4821_assignsubmission_file/mlp.py",
        "Béta Synthetic_4822_assignsubmission_file_/mlp.py",
    ],
    "blackboard": [
        "Layers_alpha_attempt_2026-03-03-21-14-09_mlp.py",
        "Layers_beta_attempt_2026-03-02-20-02-41_mlp.py",
    ],
}


@pytest.mark.parametrize("platform", DOWNLOADS)
def test_the_people_in_a_download_find_their_rows(run, tmp_path, platform):
    download = tmp_path / "download.zip"
    with zipfile.ZipFile(download, "w") as archive:
        for name in DOWNLOADS[platform]:
            archive.writestr(name, "class Dense: ...")
    with closing(open_store(download)) as store:
        handins = list_handins(store, download, {"mlp": ["Dense"]}, tmp_path / "out")
    results = [result(handin.students[0], **handin.identities[0]) for handin in handins]
    (tmp_path / "late.csv").write_text("student,due,late_penalty\n*,2026-03-02,10%")
    sheet = sample(platform).replace("Alpha Synthetic", "Alpha O'Synthetic")
    filled, _ = run(platform, sheet, "--adjustments", tmp_path / "late.csv", results=results)
    # Moodle's download does not say who was late.
    untouched = "Needs Grading" if platform == "blackboard" else ""
    assert filled == ["8" if platform == "moodle" else "7", "8", untouched, ""]


def test_an_anonymous_canvas_id_is_not_a_user_id(run):
    filled, printed = run("canvas", results=[result("4821"), result("4822", name="")])
    assert filled == ["8", "", "", ""]
    assert "4822: the download is anonymous" in printed


def test_blind_marking_in_moodle(run):
    sheet = sample("moodle").replace("Full name", "Marker")
    results = [result("4822", 3, platform="moodle", name="Participant")]
    assert run("moodle", sheet, results=results)[0] == ["", "3", "", ""]


def test_results_from_elsewhere_match_by_login_or_student_number(run):
    results = [
        result("alpha", 1, platform="folder"),
        result("s9", 2, platform="gradescope", sid="00124"),
        result("4823", 3, platform="moodle", name="Delta Synthetic"),
    ]
    sheet = sample("canvas").replace(",0012", ",12")
    filled, printed = run("canvas", sheet, results=results)
    assert filled == ["1", "2", "", ""]
    assert "--match-names" in printed
    assert run("canvas", sheet, "--match-names", results=results)[0] == ["1", "2", "", "3"]


def test_two_results_for_one_row_fill_in_neither(run):
    results = [result(name, 1, platform="folder") for name in ("alpha", "00123", "beta")]
    filled, printed = run("canvas", results=results)
    assert filled == ["", "1", "", ""]
    assert "00123 and alpha all fit" in printed


@pytest.mark.parametrize("platform", GRADE_COLUMN)
def test_another_maximum_needs_a_decision(run, platform):
    sheet = sample(platform).replace(",10.00", ",100.00").replace("Pts: 10", "Pts: 100")
    sheet = sheet.replace("MaxPoints:10 ", "MaxPoints:100 ")
    with pytest.raises(LayerlabError, match="out of 100, and our scores are out of 10"):
        run(platform, sheet)
    assert run(platform, sheet, "--scale")[0] == ["75", "100", "2.5", ""]
    assert run(platform, sheet, "--no-scale")[0] == SCORES
    assert run(platform, sheet, "--out-of", 20)[0] == ["15", "20", "0.5", ""]


def test_an_unclear_column_must_be_chosen(run):
    sheet = sample("canvas").replace("MLP", "Homework 1")
    with pytest.raises(LayerlabError, match=r"'Quiz 1 \(7730\)' and 'Homework 1 \(7731\)'"):
        run("canvas", sheet)
    for name in ("homework 1", "7731", "Homework 1 (7731)"):
        assert run("canvas", sheet, "--column", name)[0] == SCORES


def test_a_lone_column_of_other_grades_is_not_replaced(run):
    with pytest.raises(LayerlabError, match="--column, choose among 'Quiz 1"):
        run("canvas", sample("canvas").replace("MLP (7731)", "Notes"), "--scale")


def test_existing_grades(run):
    sheet = sample("canvas").replace("4.50,,", "4.50,EX,").replace("3.00,,", "3.00,1.00,")
    sheet = sheet.replace("5.00,,", "5.00,0.250,")
    filled, printed = run("canvas", sheet)
    assert filled == ["EX", "10", "0.25", ""]
    assert "now replaced (1)" in printed
    assert "'1.00' is now 10" in printed
    assert run("canvas", sheet, "--keep-existing")[0] == ["EX", "1.00", "0.250", ""]
    assert run("moodle", sample("moodle").replace("Yes", "No", 1))[0] == ["", *SCORES[1:]]


def test_submissions_that_need_a_person_are_listed(run):
    results = [result("4821", 0, review=["The zip is damaged."]), result("4822")]
    filled, printed = run("canvas", results=results)
    assert filled == ["0", "8", "", ""]
    assert "with 0: The zip is damaged." in printed
    assert run("canvas", None, "--skip-review", results=results)[0] == ["", "8", "", ""]


def test_adjustments_reach_the_sheet_and_grades_csv(run, tmp_path):
    file = tmp_path / "late.csv"
    file.write_text("student,points\n4821,1")
    assert run("canvas", None, "--adjustments", file)[0][0] == "8.5"
    file.write_text("student,points\n4821,2")
    assert run("canvas")[0][0] == grades(tmp_path / "out")["4821"]["score"] == "9.5"


def test_the_input_is_not_overwritten(run, tmp_path):
    with pytest.raises(LayerlabError, match="--overwrite"):
        run("canvas", None, "--out", tmp_path / "out/../sheet.csv")
    assert (tmp_path / "sheet.csv").read_text(encoding="utf-8") == sample("canvas")


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        (b"PK\x03\x04", "Save the sheet as CSV"),
        (b"\n", "is empty"),
        (sample("moodle"), "no column 'ID'"),
        (sample("canvas").splitlines()[0], "no students"),
        (sample("canvas").replace(",482", ",999"), "None of the 3 results"),
        (sample("canvas").replace("10.00", '"1,000"'), "thousands"),
    ],
)
def test_unusable_sheets_are_refused(run, tmp_path, sheet, message):
    with pytest.raises(LayerlabError, match=message):
        run("canvas", sheet)
    assert not (tmp_path / "out/canvas-upload.csv").exists()


def test_hostile_names_stay_text_in_the_terminal(run):
    hostile = "[red]\x1b[2J\n::error::x\u202e"
    results = [result("4821", review=[hostile]), result("1", name=hostile)]
    sheet = sample("canvas").replace("Delta", hostile)
    _, printed = run("canvas", sheet, results=results)
    assert printed.count("[red]\\x1b[2J ::error::x") == 3
    assert not {"\x1b", "\u202e"} & set(printed)
