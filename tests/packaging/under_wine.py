"""`make wine`: the wheel on Windows Python, under Wine. It is too slow for the ordinary tests.

Python and its packages are kept in build/wine between runs; layerlab is installed afresh.
"""

import json
import shutil
import subprocess
import sys

import pytest

from layerlab.formats.result import read_result
from tests.support import MLP, PARTLY_RIGHT, ROOT, failures, run, scores, succeed

HOME = ROOT / "build/wine"
PYTHON = HOME / "python/python.exe"
WINE = {
    "WINEPREFIX": str(HOME / "prefix"),
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=",
}
# pip reads a requirement's platform marker as this machine's, so it would leave these out.
ONLY_ON_WINDOWS = ("colorama", "tzdata")

# Wine 8 lacks a DLL of Windows 10 that math-core needs, so formulas in lessons are not tested.
WITHOUT_FORMULAS = """
class LatexError(Exception): ...
class LatexToMathML:
    def __init__(self, **options): ...
    def convert_with_local_state(self, latex, displaystyle): return "<math></math>"
"""


def quietly(*command):
    """Wine's services outlive the command that starts them, and would hold a pipe open."""
    nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    subprocess.run(["env", *(f"{k}={v}" for k, v in WINE.items()), *command], **nowhere, check=True)


def install(*arguments):
    target = ("--target", PYTHON.parent / "Lib/site-packages", "--upgrade", "--no-compile")
    platform = ("--platform", "win_amd64", "--python-version", "3.12", "--only-binary=:all:")
    succeed(sys.executable, "-m", "pip", "install", "-q", *target, *platform, *arguments)


@pytest.fixture(scope="module", autouse=True)
def windows(tmp_path_factory):
    for program in ("wine", "micromamba"):
        assert shutil.which(program), f"Install {program} first."
    built = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", built)
    (wheel,) = built.glob("*.whl")
    if not (HOME / "ready").exists():
        shutil.rmtree(HOME, ignore_errors=True)
        create = ("create", "-qy", "-p", PYTHON.parent, "--platform", "win-64", "-c", "conda-forge")
        succeed("micromamba", *create, "python=3.12", env={"CONDA_OVERRIDE_WIN": "10"})
        for folder in ("lib", "bin"):  # Linux's layout, and "lib" would hide "Lib".
            shutil.rmtree(PYTHON.parent / folder, ignore_errors=True)
        install(wheel, *ONLY_ON_WINDOWS)
        quietly("wineboot", "-i")
        quietly("wine", "winecfg", "-v", "win10")
        # NumPy needs more of the C library than Wine's own has.
        overrides = r"HKCU\Software\Wine\DllOverrides"
        quietly("wine", "reg", "add", overrides, "/v", "ucrtbase", "/d", "native,builtin", "/f")
        quietly("wineserver", "-w")
        (HOME / "ready").touch()
    install("--no-deps", wheel)
    (PYTHON.parent / "Lib/site-packages/math_core/__init__.py").write_text(WITHOUT_FORMULAS)
    quietly("wineserver", "-p")
    quietly("wine", "cmd", "/c", "exit")
    yield
    quietly("wineserver", "-k")


def python(*arguments, cwd):
    return run("wine", PYTHON, *arguments, cwd=cwd, env=WINE | {"PYTHONUTF8": "1"}, clean=True)


def layerlab(*arguments, cwd):
    return python("-m", "layerlab", *arguments, cwd=cwd)


def in_relu(step):
    head = "import os, pathlib\nclass ReLU(ReLU):\n    def forward_impl(self, inputs):\n"
    return f"{MLP}\n{head}        {step}\n        return super().forward_impl(inputs)\n"


@pytest.mark.parametrize(
    ("assignment", "task"), [("mlp", ()), ("vision", ("conv_speed",))], ids=["training", "speed"]
)
def test_the_reference_earns_full_marks(tmp_path, assignment, task):
    assert layerlab("init", "my work", cwd=tmp_path).returncode == 0
    for module in ("mlp", "cnn", assignment):
        shutil.copy(ROOT / f"solution/{module}.py", tmp_path / "my work/solution")
    done = layerlab("check", assignment, *task, "--json", cwd=tmp_path / "my work")
    assert done.returncode == 0, done.stdout + done.stderr
    assert sum(scores(done.stdout).values()) == json.loads(done.stdout)["max_score"] > 0


def test_a_class_gets_the_grades_that_it_gets_on_linux(tmp_path):
    work = {
        "right": (MLP, {}),
        "wrong": (PARTLY_RIGHT, {"Dense": "wrong"}),
        "uses home": (in_relu("(pathlib.Path.home() / 'log').write_text('x')"), {}),
        "loops": (in_relu("while True: pass"), {"ReLU": "timeout"}),
        "loops natively": (in_relu("sum(range(10**15))"), {"ReLU": "timeout"}),
        "exits": (in_relu("os._exit(0)"), {"ReLU": "error"}),
        "pries": (in_relu(f"open({'Z:' + str(ROOT / 'solution/mlp.py')!r})"), {"ReLU": "error"}),
    }
    (tmp_path / "class").mkdir()
    for student, (source, _) in work.items():
        (tmp_path / f"class/{student}.py").write_text(source, encoding="utf-8")
    command = ("grade", "mlp", "class", "--out", "out", "--quick", "--timeout", 1, "--no-locate")
    done = layerlab(*command, "--jobs", 2, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    results = [read_result(path) for path in (tmp_path / "out/results").glob("*.json")]
    found = {result.student.replace("_", " ").replace("-", " "): result for result in results}
    assert {name: failures(found[name]) for name in work} == {k: v[1] for k, v in work.items()}
    assert [name for name in work if not found[name].final] == ["loops natively"]


def test_a_worker_that_is_ended_from_outside_is_tried_again(tmp_path):
    program = """
import os, sys
from layerlab.catalog import public_pack
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading import Grader
work = Submission({"mlp": SourceFile("mlp.py", open("mlp.py", encoding="utf-8").read())})
with Grader(public_pack("mlp"), quick=True) as grader, grader.open(work) as session:
    worker = session.load()._process.pid
    os.kill(worker, 15)
    print(session.run(grader.pack.task("ReLU")).faults)
"""
    (tmp_path / "mlp.py").write_text(MLP, encoding="utf-8")
    done = python("-c", program, cwd=tmp_path)
    assert done.stdout.strip() == "[]", done.stderr


def test_ctrl_c_does_not_reach_a_worker(tmp_path):
    inner = """
import os, signal, time
from layerlab.catalog import public_pack
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading import Grader
heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(True))
with Grader(public_pack("mlp")) as grader:
    with grader.open(Submission({"mlp": SourceFile("mlp.py", "")})) as session:
        worker = session.load()
        os.kill(0, signal.CTRL_C_EVENT)
        time.sleep(2)
        session.run(grader.pack.task("ReLU"))
        print(heard, session.load() is worker)
"""
    # The event goes to a whole console, so the grader gets a hidden one of its own.
    outer = f"""
import subprocess, sys
command = [sys.executable, "-c", {inner!r}]
done = subprocess.run(command, creationflags=subprocess.CREATE_NO_WINDOW, capture_output=True)
print(done.stdout.decode(), done.stderr.decode())
"""
    assert python("-c", outer, cwd=tmp_path).stdout.strip() == "[True] True"


def test_a_file_that_is_open_elsewhere_is_named_and_kept(tmp_path):
    program = """
from pathlib import Path
from layerlab.files import write_atomically
with open("grades.csv"):
    write_atomically(Path("grades.csv"), "new")
"""
    (tmp_path / "grades.csv").write_text("old")
    assert "grades.csv: it is open in another program" in python("-c", program, cwd=tmp_path).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_path_in_advice_can_be_typed_into_cmd(tmp_path):
    program = """
import subprocess
from layerlab.files import as_typed
subprocess.run(f"type {as_typed('my work & play.py')}", shell=True)
"""
    (tmp_path / "my work & play.py").write_text("found")
    assert python("-c", program, cwd=tmp_path).stdout == "found"
