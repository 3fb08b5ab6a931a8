"""The bundle, run in Gradescope's documented layout under a temporary root."""

import json
import shutil
import sys
import zipfile
from contextlib import chdir
from dataclasses import replace

import pytest

from layerlab import cli
from layerlab.formats.pack import pack_from_bytes, seal
from tests.support import MLP, PARTLY_RIGHT, RELU, ROOT, edited, layerlab, run, scores, succeed

TOP_KEYS = {
    *("score", "execution_time", "output", "output_format", "test_output_format", "tests"),
    *("test_name_format", "visibility", "stdout_visibility", "extra_data", "leaderboard"),
}
TEST_KEYS = {"score", "max_score", "status", "name", "number", "output", "visibility", "tags"}
BARE = {"PATH": "/usr/bin:/bin"}


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    out = tmp_path_factory.mktemp("release")
    with chdir(ROOT):
        cli.run(["release", "gradescope", str(out), "mlp"])
    return out / "mlp/autograder.zip"


def unpack(bundle, root):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(root / "source")
    shutil.copy(root / "source/run_autograder", root)
    (root / "run_autograder").chmod(0o755)
    return root


@pytest.fixture(scope="module")
def root(bundle, tmp_path_factory):
    root = unpack(bundle, tmp_path_factory.mktemp("autograder"))
    succeed("bash", root / "source/setup.sh", cwd="/", clean=True)
    return root


def autograde(root, files, script="./run_autograder"):
    for folder in ("submission", "results"):
        shutil.rmtree(root / folder, ignore_errors=True)
        (root / folder).mkdir()
    for name, text in files.items():
        (root / "submission" / name).write_text(text, encoding="utf-8")
    succeed("env", "-i", *(f"{k}={v}" for k, v in BARE.items()), "bash", script, cwd=root)
    results = json.loads((root / "results/results.json").read_text())
    assert results.keys() <= TOP_KEYS and isinstance(results["score"], int | float)
    for test in results.get("tests", []):
        assert test.keys() <= TEST_KEYS and isinstance(test["number"], str)
        assert test["status"] in ("passed", "failed") and 0 <= test["score"] <= test["max_score"]
    assert results["score"] == pytest.approx(sum(t["score"] for t in results.get("tests", [])))
    return results


def test_the_zip_has_the_documented_top_level_and_no_torch(bundle):
    with zipfile.ZipFile(bundle) as archive:
        assert len(archive.namelist()) == 5 and not any("/" in n for n in archive.namelist())
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert b"torch" not in archive.read("requirements.txt")


def test_a_wrongly_named_file_gets_the_points_of_layerlab_check(root):
    results = autograde(root, {"My Homework (1).PY": PARTLY_RIGHT})
    checked = layerlab("check", "mlp", "--json", "--submission", root / "submission")
    assert {test["name"]: test["score"] for test in results["tests"]} == scores(checked.stdout)
    assert "divided by the batch size" in results["tests"][4]["output"]
    assert (results["visibility"], results["output_format"]) == ("visible", "text")


def test_a_hang_costs_one_task(bundle, root, tmp_path):
    impatient = unpack(bundle, tmp_path)
    (impatient / "venv").symlink_to(root / "venv")
    stored = impatient / "source/hidden.pack"
    pack = pack_from_bytes(stored.read_bytes())
    stored.write_bytes(seal(replace(pack, limits={"cpu_seconds": 1})).data)
    results = autograde(
        impatient, {"mlp.py": edited(MLP, "parameter - self.lr *", "sum(iter(int, 1)) *")}
    )
    assert results["score"] == 9.5 and "did not finish" in results["tests"][0]["output"]


def test_a_missing_submission_is_told_so(root):
    results = autograde(root, {})
    assert (results["score"], len(results["tests"])) == (0, 7) and results["tests"][0]["output"]


def test_the_deadline_keeps_what_was_earned(root):
    script = (root / "run_autograder").read_text()
    (root / "hurried").write_text(edited(script, "DEADLINE_SECONDS=570", "DEADLINE_SECONDS=5"))
    results = autograde(root, {"mlp.py": edited(MLP, RELU, "while True: pass")}, "./hurried")
    assert results["score"] == 1.5 and "time ran out" in results["tests"][-1]["output"]


def test_a_broken_installation_still_leaves_valid_results(bundle, tmp_path):
    assert "course staff" in autograde(unpack(bundle, tmp_path), {"mlp.py": MLP})["output"]


def test_setup_fetches_a_newer_python_for_an_old_image(bundle, tmp_path):
    """The image is simulated: its only Python is too old, and its `uv` makes a stand-in."""
    root, tools = unpack(bundle, tmp_path), tmp_path / "bin"
    tools.mkdir()
    for name in ("dirname", "id", "chmod", "mkdir", "ln"):
        (tools / name).symlink_to(shutil.which(name))
    (tools / "python3").write_text(
        '#!/bin/sh\ncase "$1 $2" in "-m pip") ;;\n'
        f'"-m uv") mkdir -p {root}/venv/bin\n'
        f"ln -s {shutil.which('echo')} {root}/venv/bin/python ;;\n"
        "*) exit 1 ;; esac\n"
    )
    (tools / "python3").chmod(0o755)
    done = run(shutil.which("bash"), root / "source/setup.sh", env={"PATH": str(tools)})
    assert (done.returncode, done.stdout.split()[-1]) == (0, "requirements.txt")


pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Gradescope runs Linux")
