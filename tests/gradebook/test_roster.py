"""A roster gives everyone a row, groups one result, and late work its time."""

import io
from datetime import datetime

import openpyxl
import pytest

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook.roster import read_roster, remember_roster
from layerlab.classroom.outputs import write_class_outputs
from layerlab.errors import LayerlabError
from tests.gradebook.synthetic import grades, result, store

PLAIN = (
    "id,name,email,group,submitted_at\n"
    "0123,Søren Example,s@example.edu,Team A,2026-03-13 21:14\n"
    "4822,Student B,,,\n"
)
PEOPLE = [
    ("0123", "Søren Example", "s@example.edu", "Team A", "2026-03-13T21:14:00"),
    ("4822", "Student B", "", "", ""),
]
MOODLE = (
    "Identifier,Full name,Email address,Group,Grade,Last modified (submission)\n"
    'Participant 0123,Søren Example,s@example.edu,Team A,,"Friday, 13 March 2026, 9:14 PM"\n'
    "Participant 4822,Student B,,Default group,,-\n"
)
GERMAN = (
    "ID;Vollständiger Name;E-Mail-Adresse;Gruppe;Zuletzt geändert (Abgabe)\n"
    "Teilnehmer/in0123;Søren Example;s@example.edu;Team A;Freitag, 13. März 2026, 21:14\n"
    "Teilnehmer/in4822;Student B;;;-\n"
)


def workbook():
    book, data = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["Class list"])
    book.active.append(["Student ID", "First name", "Last name", "E-mail", "Team", "Submitted at"])
    time = datetime(2026, 3, 13, 21, 14)
    book.active.append([123, "Søren", "Example", "s@example.edu", "Team A", time])
    book.active["A3"].number_format = "0000"
    book.active.append([4822.0, "Student", "B"])
    book.save(data)
    return data.getvalue()


def roster_of(tmp_path, *sheets):
    paths = [tmp_path / f"roster-{number}.csv" for number in range(len(sheets))]
    for path, sheet in zip(paths, sheets, strict=True):
        path.write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
    return read_roster(paths)


def run(tmp_path, sheets, results, adjustments=None):
    out = store(tmp_path / "out", results)
    remember_roster(GradedFolder(out), roster_of(tmp_path, *sheets))
    if adjustments:
        (tmp_path / "late.csv").write_text(adjustments)
    summary = write_class_outputs(out, adjustments and tmp_path / "late.csv")
    return summary, grades(out)


def column(rows, name):
    return {student: row[name] for student, row in rows.items()}


@pytest.mark.parametrize(
    "sheet",
    [
        PLAIN,
        PLAIN.replace(",", ";").encode("cp1252"),
        PLAIN.replace(",", "\t").encode("utf-16"),
        "Spring term,,\n\n" + PLAIN.replace(",", ", ").replace("4822", "4822.0") + ",,,,\n",
        PLAIN.replace("2026-03-13 21:14", "3/13/2026 9:14:09 PM").replace("0123", '="0123"'),
        PLAIN.replace("2026-03-13", "13/03/2026") + PLAIN.splitlines()[2],
        "```csv\n" + PLAIN.replace("2026-03-13 21:14", "46094.8847222222") + "```\n",
        MOODLE,
        MOODLE.replace("Friday, 13 March 2026, 9:14 PM", "viernes, 13 de marzo de 2026, 21:14"),
        GERMAN.encode("utf-8-sig"),
        workbook(),
    ],
    ids=range(11),
)
def test_a_roster_reads_the_same_however_it_is_saved(tmp_path, sheet):
    people = roster_of(tmp_path, sheet).people
    assert [(p.ids[0], p.name, p.email, p.group, p.submitted_at) for p in people] == PEOPLE


@pytest.mark.parametrize(
    "sheet, words",
    [
        ("name,group\nAnn,1", "no row of headings with an id"),
        ("id,name\n", "no students"),
        ("id,name\n,Ann", "line 2: 'Ann' has no id"),
        ("id,name\n1,Ann\n1,Bob", "line 3: the id '1' is also in .*line 2"),
        ("id,name\n1.23457E+11,Ann", "has rounded the id"),
        ("id,gruop\n1,A", "meant to be 'group'"),
        ("id,group,Group\n1,A,B", "two columns"),
        ("id,submitted_at\n1,3/2/2026 10:00", r"submitted_at \(day first\)"),
        ("id,submitted_at\n1,yesterday", "line 2: 'yesterday' is not a date"),
        (workbook()[:900], "damaged"),
    ],
    ids=range(10),
)
def test_an_unclear_roster_is_refused_by_line(tmp_path, sheet, words):
    with pytest.raises(LayerlabError, match=words):
        roster_of(tmp_path, sheet)


def test_everyone_on_canvas_has_a_row_and_a_group_shares_its_result(tmp_path):
    sheet = "Student,ID,SIS Login ID,Section\n    Points Possible,,,\n"
    sheet += "".join(f'"{name}, Student",{n},login{n},1\n' for n, name in enumerate("ABCDE", 1))
    groups = "name,canvas_user_id,login_id,group_name\nA,1,login1,Red Team\nB,2,login2,Red Team\n"
    results = [result("1", name="redteam", late=True), result("3", 5, name="cstudent", late=False)]
    adjustments = "student,late_penalty,points,score\n*,1 point,0.5\nlogin5,,,6"
    summary, rows = run(tmp_path, [sheet, groups], results, adjustments)
    assert column(rows, "score") == {"1": "7.5", "2": "7.5", "3": "5.5", "4": "0", "5": "6"}
    assert (rows["2"]["name"], rows["4"]["reason"]) == ("B, Student", "Nothing handed in.")
    assert (summary.students, summary.without_work, summary.warnings) == (5, 2, [])
    assert (tmp_path / "out/feedback/2.html").exists()


def test_moodles_worksheet_gives_times_and_a_teams_number_is_nobodys(tmp_path):
    sheet = (
        "Identifier,Full name,Group,Last modified (submission)\n"
        'Participant 31,Student A,,"Monday, 2 March 2026, 9:14 PM"\n'
        'Participant 32,Student B,Tom & Jerry,"Wednesday, 4 March 2026, 12:05 AM"\n'
        "Participant 33,Student C,Tom & Jerry,-\n"
        "Participant 34,Student D,,-\n"
    )
    results = [
        result("31", 5, platform="moodle", name="Student A"),
        result("34", 9, platform="moodle", name="Tom amp; Jerry"),
    ]
    _, rows = run(tmp_path, [sheet], results, "student,due,penalty_per_day\n*,2026-03-02,10%")
    assert {row["id"]: row["score"] for row in rows.values()} == {
        "31": "5",
        "32": "7",
        "33": "7",
        "34": "0",
    }


def test_a_number_of_another_system_is_not_believed_against_the_name(tmp_path):
    results = [
        result("7", 5, platform="moodle", name="Mara Quill"),
        result("9", 2, platform="moodle", name="Nobody Listed"),
    ]
    summary, rows = run(tmp_path, ['id,name\n7,Student Other\n8,"Quill, Mara"'], results)
    assert {row["name"]: (row["score"], row["needs_review"]) for row in rows.values()} == {
        "Quill, Mara": ("5", ""),
        "Student Other": ("0", "yes"),
        "Nobody Listed": ("2", ""),
    }
    assert ["name alone" in summary.warnings[0], "Not on the roster" in summary.warnings[1]] == [
        1,
        1,
    ]


@pytest.mark.parametrize(
    "times, score, flagged",
    [(("2026-03-01 10:00", "2026-03-02 10:00"), "3", ""), (("", ""), "9", "yes")],
)
def test_of_a_groups_submissions_the_latest_counts_or_a_person_looks(
    tmp_path, times, score, flagged
):
    sheet = f"id,group,submitted_at\nann,G,{times[0]}\nbob,g,{times[1]}"
    results = [result("ann", 9, platform="folder"), result("bob", 3, platform="folder")]
    _, rows = run(tmp_path, [sheet], results)
    assert {(row["score"], row["needs_review"]) for row in rows.values()} == {(score, flagged)}


def test_sheets_are_joined_by_id_or_name_but_not_by_a_number_that_coincides(tmp_path):
    plain = "id,name,group\n31,Mara Quill,G\n7,Bo Birch,H"
    moodle = "Identifier,Full name\nParticipant 31,Bo Birch\nParticipant 32,Mara Quill"
    people = roster_of(tmp_path, plain, moodle).people
    assert [(p.ids, p.group) for p in people] == [(["32", "31"], "G"), (["31", "7"], "H")]


def test_a_number_that_is_two_peoples_goes_by_the_platform_or_to_neither(tmp_path):
    sheet = "Student,ID,SIS User ID,Section\nA,1,2,\nB,2,9,"
    _, rows = run(tmp_path, [sheet], [result("2", name="b")])
    assert (rows["2"]["name"], rows["1"]["score"]) == ("B", "0")
    summary, _ = run(tmp_path, [sheet], [result("2", platform="folder")])
    assert "Not on the roster" in summary.warnings[0]


def test_the_roster_is_read_again_and_survives_a_move(tmp_path):
    run(tmp_path, ["id\nann"], [result("ann", platform="folder")])
    (tmp_path / "roster-0.csv").write_text("id\nann\nbob")
    assert write_class_outputs(tmp_path / "out").students == 2
    (tmp_path / "roster-0.csv").unlink()
    summary = write_class_outputs(tmp_path / "out")
    assert summary.students == 2 and "is gone" in summary.warnings[0]
