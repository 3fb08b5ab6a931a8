"""Both workflows: linted, and their commands run on real repositories."""

import os
import shutil
import sys
from contextlib import chdir
from xml.etree import ElementTree

import pytest
import yaml

from layerlab import cli
from layerlab.formats.pack import read_pack
from tests.support import MLP, PARTLY_RIGHT, RELU, ROOT, edited, layerlab, line_of, scores, succeed

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the workflows run on Linux")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    out = tmp_path_factory.mktemp("github")
    for platform in ("github", "github-staff"):
        with chdir(ROOT):  # In this process, which has already imported torch.
            cli.run(["release", platform, str(out / platform), "mlp"])
    succeed(sys.executable, "-m", "venv", out / "runner", clean=True)
    return out


def run_steps(released, folder, workflow, **variables):
    """Every `run` step, in the shell that Actions uses, with a Python that has no layerlab yet."""
    (job,) = yaml.safe_load((folder / ".github/workflows" / workflow).read_text())["jobs"].values()
    variables["PATH"] = os.pathsep.join([str(released / "runner/bin"), "/usr/bin", "/bin"])
    steps = [step["run"] for step in job["steps"] if "run" in step]
    return "".join(succeed("bash", "-ec", s, cwd=folder, env=variables, clean=True) for s in steps)


def student_repository(released, folder, source, **other_files):
    shutil.copytree(released / "github", folder)
    for name, text in {"solution/mlp.py": source, **other_files}.items():
        (folder / name).write_text(text, encoding="utf-8")
    succeed("git", "init", "-q", cwd=folder)
    succeed("git", "add", ".", cwd=folder)
    succeed(
        "git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm.", cwd=folder
    )
    return folder


def test_the_workflows_pass_actionlint(released):
    if not shutil.which("actionlint") and not os.environ.get("CI"):
        pytest.skip("actionlint is not installed")
    workflows = sorted(released.glob("github*/.github/workflows/*.yml"))
    assert len(workflows) == 2
    succeed("actionlint", *workflows)


def test_students_get_only_public_packs_and_the_chosen_assignments(released):
    assert [read_pack(path).hidden for path in released.glob("github/**/*.pack")] == [False]
    assert [read_pack(path).hidden for path in released.glob("github-staff/**/*.pack")] == [True]
    assert sorted(p.name for p in released.glob("github/solution/*")) == ["__init__.py", "mlp.py"]
    refused = layerlab("release", "github-staff", released / "github", "mlp")
    assert refused.returncode == 2


def test_a_push_is_checked(released, tmp_path):
    source = edited(PARTLY_RIGHT, RELU, "print('\\n::error::forged'); return inputs")
    student_repository(released, tmp_path / "pushed", source)
    succeed("git", "clone", "-q", "pushed", "checkout", cwd=tmp_path)
    summary = tmp_path / "summary.md"
    log = run_steps(released, tmp_path / "checkout", "check.yml", GITHUB_STEP_SUMMARY=str(summary))
    token = log.partition("::stop-commands::")[2].split("\n")[0]
    obeyed = log.partition(f"\n::{token}::\n")[2]
    line = line_of(source, "self.weights_grad = self.forward_inputs")
    assert f"::error file=solution/mlp.py,line={line},title=Dense%3A 1.5 / 2::" in obeyed
    assert "forged" in log.partition(f"\n::{token}::\n")[0]
    # The suspect line is quoted, but only inside the message of a command of ours.
    quoting = [line for line in obeyed.splitlines() if "forged" in line]
    assert all(line.startswith("::error file=solution/mlp.py,") for line in quoting)
    assert "| `Dense` | wrong | 1.5 / 2 |" in summary.read_text()
    assert len(ElementTree.parse(tmp_path / "checkout/junit.xml").findall(".//testcase")) == 7


def test_staff_grade_many_repositories_from_their_solution_files_alone(released, tmp_path):
    tampering = {
        "interface.py": MLP,
        "tests/test_mlp.py": MLP,
        "conftest.py": "raise SystemExit",
        "packs/mlp.pack": "",
        ".github/workflows/check.yml": "",
    }
    addresses = {
        "right": student_repository(released, tmp_path / "a", MLP).as_uri(),
        "honest": student_repository(released, tmp_path / "b", PARTLY_RIGHT).as_uri(),
        "tampered": student_repository(
            released, tmp_path / "c", PARTLY_RIGHT, **tampering
        ).as_uri(),
        "gone": (tmp_path / "d").as_uri(),
    }
    staff = shutil.copytree(released / "github-staff", tmp_path / "staff")
    roster = "\ufeff# From Notepad\r\n" + "\r\n".join(map(" ".join, addresses.items()))
    (staff / "repositories.txt").write_bytes(roster.encode())
    run_steps(released, staff, "grade.yml", ASSIGNMENT="mlp")
    found = {
        name: scores((staff / f"grades/results/{name}.json").read_text()) for name in addresses
    }
    assert found["tampered"] == found["honest"] and found["honest"]["Dense"] == 1.5
    assert (sum(found["right"].values()), sum(found["gone"].values())) == (10, 0)
