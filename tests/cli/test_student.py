"""The student's commands, run as a student runs them."""

import json
import signal
import subprocess
import sys

import pytest

from tests.support import MLP, PARTLY_RIGHT, RELU, ROOT, edited, layerlab, run


def write(workspace, source):
    (workspace / "solution/mlp.py").write_text(source, encoding="utf-8")


def test_from_blank_to_full_marks(workspace):
    blank = layerlab("check", "mlp", "--json", cwd=workspace)
    assert blank.returncode == 1
    assert {task["status"] for task in json.loads(blank.stdout)["tasks"]} == {"not_started"}
    write(workspace, MLP)
    done = layerlab("check", "mlp", cwd=workspace / "solution")
    assert (done.returncode, done.stdout.split("\n")[0]) == (0, "mlp  10 / 10")
    assert "loss |" in done.stdout


def test_the_result_has_the_documented_keys(workspace):
    write(workspace, PARTLY_RIGHT)
    result = json.loads(layerlab("check", "mlp", "Dense", "--json", cwd=workspace).stdout)
    assert (
        result.items() >= {"format": 2, "assignment": "mlp", "score": 1.5, "max_score": 2}.items()
    )
    expected = {"name": "Dense", "status": "wrong", "file": "solution/mlp.py"}
    assert result["tasks"][0].items() >= expected.items()
    assert "self.weights_grad =" in PARTLY_RIGHT.split("\n")[result["tasks"][0]["line"] - 1]


def test_the_students_copy_of_the_interface_is_not_used(workspace):
    write(workspace, MLP)
    for name in ("interface.py", "numpy.py"):
        (workspace / name).write_text("raise SystemExit")
    assert layerlab("check", "mlp", "--quick", cwd=workspace).returncode == 0


def test_a_scratch_copy_does_not_displace_the_solution(workspace):
    write(workspace, MLP)
    (workspace / "tries").mkdir()
    (workspace / "tries/mlp.py").write_text(PARTLY_RIGHT, encoding="utf-8")
    done = layerlab("check", "mlp", "--quick", cwd=workspace)
    assert done.returncode == 0 and "not tries/mlp.py" in done.stdout


def test_prints_appear_capped_on_a_console_without_unicode(workspace):
    write(workspace, edited(MLP, RELU, "[print('é', i) for i in range(999)]; return inputs"))
    done = layerlab("check", "mlp", "--quick", cwd=workspace, env={"PYTHONIOENCODING": "ascii"})
    assert "| ? 3\n" in done.stdout and done.stdout.count("\n") < 45 and done.stdout.isascii()


def test_pytest_runs_one_test_for_each_task_and_aspect(workspace):
    write(workspace, PARTLY_RIGHT)
    done = run(
        sys.executable, "-m", "pytest", "-q", "tests/test_mlp.py", "-m", "not slow", cwd=workspace
    )
    assert "FAILED tests/test_mlp.py::test_mlp[Dense-parameter_gradients]" in done.stdout
    assert "divided by the batch size" in done.stdout and "1 failed, 15 passed" in done.stdout


@pytest.mark.parametrize(
    ("task", "source", "command", "shown"),
    [
        ("Dense", PARTLY_RIGHT, "p grad_outputs.shape", "(Pdb) (2, 4)"),
        (
            "SGD",
            edited(MLP, "parameter - self.lr *", "parameter +"),
            "p parameter.shape",
            "(Pdb) (3,)",
        ),
    ],
    ids=["layer", "optimizer"],
)
def test_pdb_stops_in_the_students_code(workspace, task, source, command, shown):
    write(workspace, source)
    done = layerlab("check", "mlp", task, "--pdb", cwd=workspace, stdin=f"{command}\nq\n")
    assert shown in done.stdout
    assert (done.returncode, done.stderr) == (1, "")


def test_watch_checks_again_on_save_and_names_the_next_task(workspace):
    command = [sys.executable, "-m", "layerlab", "check", "mlp", "--quick", "--watch"]
    with subprocess.Popen(command, cwd=workspace, stdout=subprocess.PIPE, text=True) as process:
        try:
            statuses = (
                line for line in process.stdout if line.startswith(("Next", "Every", "Not run"))
            )
            assert next(statuses).startswith("Next: SGD,")
            write(workspace, PARTLY_RIGHT)
            assert next(statuses).startswith("Next: Dense,")
            write(workspace, MLP)
            later = (line for line in statuses if not line.startswith("Next: Dense,"))
            assert next(later).startswith("Not run: train_mnist_model.")
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def test_the_whole_course_at_once(workspace):
    write(workspace, MLP)
    done = layerlab("check", "--quick", cwd=workspace)
    assert done.stdout.startswith("mlp  7.5 / 7.5") and "\ncnn  not started\n" in done.stdout


def test_list_shows_every_assignment_in_order():
    course = json.loads(layerlab("list", "--json").stdout)
    folders = {path.parent.name for path in ROOT.glob("assignments/*/tasks.py")}
    assert {entry["assignment"] for entry in course} == folders
    assert [entry["assignment"] for entry in course[:2]] == ["mlp", "cnn"]
    assert {"name": "ReLU", "points": 1} in course[0]["tasks"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "mpl"], "Did you mean 'mlp'?"),
        (["check", "mlp", "dense"], "Did you mean 'Dense'?"),
        (["check", "mlp", "--submission", "nowhere.py"], "nowhere.py"),
        (["check", "mlp", "--submission", "empty"], "empty"),
        (["check", "mlp", "--submission", "file", "--timeout", "-1"], "positive"),
        (["grade", "mlp", "empty", "--out", "out"], "empty"),
        (["grade", "mlp", ".", "--out", "out", "--pack", "file"], "damaged"),
        (["check", "Dnse"], "Did you mean 'Dense'?"),
        (["submit", "mlp"], "in your workspace"),
        (["init", "file"], "not a folder"),
        (["build"], "staff command"),
    ],
)
def test_bad_input_gets_one_line_and_exit_2(tmp_path, arguments, words):
    (tmp_path / "empty").mkdir()
    (tmp_path / "file").write_text("text")
    done = layerlab(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
