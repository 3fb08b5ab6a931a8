"""Naming work, status, hints and handing in."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats import answers
from layerlab.formats.handouts import tasks_of_stages
from layerlab.formats.hints import format_hints, parse_hints
from layerlab.formats.result import AspectResult, TaskResult
from layerlab.student.hints import next_hint
from layerlab.student.record import FILE, Record
from tests.cli.work import relu, write
from tests.support import MLP

SAMPLES = Path(__file__).parent / "samples"
HINTS = (SAMPLES / "hints-1.toml").read_text(encoding="utf-8")


def test_help_lists_the_students_commands_first(command):
    students, staff = command("--help").split("For staff", 1)
    for name in ("init", "status", "read", "check", "hint", "show", "submit"):
        assert f" {name} " in students.partition("For students")[2]
    assert " grade " in staff and " grade " not in students


def test_check_takes_a_task_or_a_file(workspace, command):
    write(workspace, "from helpers import bend\n" + relu("return bend(inputs)"))
    write(workspace, "def bend(x):\n    return x * (x > 0)\n", "solution/helpers.py")
    assert [t["name"] for t in json.loads(command("check", "ReLU", "--json"))["tasks"]] == ["ReLU"]
    assert json.loads(command("check", "solution/mlp.py", "ReLU", "--json"))["score"] == 1
    write(workspace, relu("return -inputs"), "tries/mlp.py")
    assert "tries/mlp.py" in command("check", "tries/mlp.py", "ReLU", status=1)


def test_a_task_of_two_assignments_must_be_told_apart(workspace, command):
    shutil.copy(workspace / "packs/mlp.pack", workspace / "packs/again.pack")
    assert "Several assignments have a task ReLU" in command("check", "ReLU", status=2)


def test_status_follows_the_work(workspace, command):
    def status():
        found = json.loads(command("status", "--json"))
        return found["next"]["task"], {t["name"]: t for t in found["assignments"][0]["tasks"]}

    assert status()[0] == "SGD"
    write(workspace, relu(backward="return grad"))
    following, tasks = status()
    assert (following, tasks["SGD"]["status"]) == ("ReLU", "passed")
    assert tasks["train_mnist_model"]["status"] == "unchecked"
    write(workspace, MLP)
    assert "Next: train_mnist_model" in command("status")
    shutil.copy(SAMPLES / "progress-1.json", workspace / FILE)
    text = command("status")
    assert "10 / 10 done*" in text and "before your last edit" in text
    assert f"Next: {public_pack('cnn').tasks[0].name}, in cnn" in text


@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "checked": {"a": 3}}', '{"format": 9}'])
def test_a_record_that_cannot_be_read_is_no_error(tmp_path, text):
    write(tmp_path, text, FILE)
    record = Record(tmp_path)
    record.save()
    assert record.checked == {}
    assert ((tmp_path / FILE).read_text() == text) == ("9" in text)


def test_hints_start_from_the_failure_and_are_remembered(workspace, command):
    lists = {"forward": ["F1", "F2"], "input gradient": ["B1", "B2"]}
    write(workspace, format_hints({"ReLU": lists}), "handouts/mlp/hints.toml")
    write(workspace, relu(backward="return grad"))
    first = command("hint")
    assert "ReLU: input gradient" in first and "B1" in first and "B2" not in first
    assert "B2" not in command("hint", "ReLU", "--again")
    assert "B2 That was the last hint" in command("hint", "ReLU")
    write(workspace, relu(forward="return inputs"))
    assert "Hint 1 of 2 F1" in command("hint", "ReLU")


def test_which_hints_are_chosen():
    def chosen(status, passed, given):
        names = ("forward", "input gradient", "stability")
        aspects = [AspectResult(n, 0, 1, n in passed) for n in names]
        found = next_hint(
            parse_hints(HINTS), TaskResult("Dense", status, 0, 3, aspects=aspects), given
        )
        return found.aspect, len(found.hints)

    assert chosen("not_started", [], {}) == ("forward", 1)
    assert chosen("not_started", ["forward"], {"forward": 3}) == ("input gradient", 1)
    assert chosen("wrong", ["forward", "input gradient"], {"forward": 7}) == ("forward", 3)
    assert chosen("passed", [], {}) == ("", 0)
    assert parse_hints(format_hints(parse_hints(HINTS))) == parse_hints(HINTS)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[Dense]", "[Dnse]", r"hints.toml:3: .*Did you mean 'Dense'"),
        ("forward =", "froward =", r"hints.toml:4: .*Did you mean 'forward'"),
        ('"All of its row."', "3", r"hints.toml:5: .*list of hints"),
        ("format = 1", "", "must start with format"),
        ("format = 1", "format = 2", "newer"),
    ],
)
def test_faulty_hints_are_refused(old, new, words):
    with pytest.raises(LayerlabError, match=words):
        parse_hints(HINTS.replace(old, new), aspects={"Dense": ["forward", "input gradient"]})


def test_stages_stand_before_their_task(command):
    handout = "## `A`\n### First, `a`\n## `b`\n## `B`\nUse `a` and `b`."
    assert tasks_of_stages(handout, ["a", "b"], ["A", "B"]) == {"a": "A", "b": "B"}
    for text in (command("list"), command("status", "sequences")):
        assert text.index("lstm_step") < text.index("a step towards LSTM")


def test_submit_gathers_what_is_needed_and_grades_the_zip(workspace, command):
    write(workspace, "from helpers import bend\n" + relu("return bend(inputs)"))
    write(workspace, "def bend(x):\n    return x * (x > 0)\n", "solution/helpers.py")
    write(workspace, "print('scratch')\n", "solution/unused.py")
    shutil.copy(SAMPLES / "answers-1.md", workspace / "answers/mlp.md")
    text = command("submit", "mlp", "--quick")
    assert "earns 7.5 of 7.5" in text and "train_mnist_model (2.5 points)" in text
    assert "no answer to question 2." in text or "no answer to questions 2" in text
    with zipfile.ZipFile(workspace / "mlp.zip") as archive:
        assert set(archive.namelist()) == {
            "solution/mlp.py",
            "solution/helpers.py",
            "answers/mlp.md",
        }
    write(workspace, MLP)
    assert "Note" not in command("submit", "cnn", "--quick", "--out", workspace.parent)
    with zipfile.ZipFile(workspace.parent / "cnn.zip") as archive:
        assert set(archive.namelist()) == {"solution/cnn.py", "solution/mlp.py", "answers/cnn.md"}


def test_out_never_replaces_work(workspace, command):
    write(workspace, MLP)
    for name in ("submit", "read"):
        assert "ends in" in command(name, "mlp", "--out", "solution/mlp.py", status=2)
    assert (workspace / "solution/mlp.py").read_text(encoding="utf-8") == MLP


def test_answers_are_read_as_they_were_typed():
    text = (SAMPLES / "answers-1.md").read_text()
    expected = {1: "Because of the chain rule.", 3: "> An editor went on with the quote."}
    assert answers.read_answers(text) == expected
    assert answers.read_answers("\ufeff" + text.replace("\n", "\r\n")) == expected
    handout = "# T\n\n## Questions\n\n1. Why\n   so?\n2. How?\n\n## Further reading\n\n1. A paper"
    assert answers.questions(handout) == ["Why so?", "How?"]
    assert answers.read_answers(answers.blank(handout)) == {}
