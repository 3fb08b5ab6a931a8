"""layerlab as users get it: built, installed outside the checkout, and with no torch."""

import ast
import json
import shutil
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

from layerlab.authoring.release.wheel import WHEEL, wheel
from layerlab.formats.stubs import regions
from layerlab.student.workspace import template_files
from tests.support import MLP, PARTLY_RIGHT, ROOT, run, scores, succeed


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the files as they are now, committed or not."""
    copy = tmp_path_factory.mktemp("repository")
    for name in succeed("git", "ls-files", "-co", "--exclude-standard", "-z").split("\0"):
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    succeed("git", "init", "-q", cwd=copy)
    succeed("git", "add", ".", cwd=copy)
    succeed(
        "git", "-c", "user.name=t", "-c", "user.email=t@example.org", "commit", "-qm.", cwd=copy
    )
    return copy


@pytest.fixture(scope="module")
def built(repository, tmp_path_factory):
    out = tmp_path_factory.mktemp("dist")
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", out, repository)
    return out


def answers():
    """Every telling line of every answer, and of every executable mistake."""
    lines = set()
    given = {line.strip() for line in (ROOT / "interface.py").read_text("utf-8").split("\n")}
    for path in ROOT.glob("solution/*.py"):
        source = path.read_text(encoding="utf-8")
        inside = {n for r in regions(source, path.name) for n in range(r.first, r.last + 1)}
        for number, line in enumerate(source.split("\n"), 1):
            (lines if number in inside else given).add(line.strip())
    for path in [
        *ROOT.glob("assignments/*/mistakes.py"),
        *ROOT.glob("assignments/*/mistakes/*.py"),
    ]:
        source = path.read_text(encoding="utf-8")
        returns = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Return))
        lines |= {source.split("\n")[node.lineno - 1].strip() for node in returns}
    return {line for line in lines - given if len(line) >= 50 and not line.startswith("def ")}


def leaks(files):
    secret = answers()
    return [
        (name, line.strip())
        for name, data in files.items()
        for line in data.decode("utf-8", "replace").split("\n")
        if line.strip() in secret
    ]


def test_no_reference_code_is_shipped(built):
    with zipfile.ZipFile(next(built.glob("*.whl"))) as archive:
        in_wheel = {name: archive.read(name) for name in archive.namelist()}
    with tarfile.open(next(built.glob("*.tar.gz"))) as archive:
        in_sdist = {m.name: archive.extractfile(m).read() for m in archive if m.isfile()}
    assert len(leaks({"mlp.py": MLP.encode()})) > 5
    for files in (in_wheel, in_sdist, template_files(ROOT / "student_template")):
        assert leaks(files) == []
        assert not [name for name in files if "assignments/" in name or "alternatives" in name]
    for files in (in_wheel, in_sdist):
        assert sum(name.endswith("/mnist.npz") for name in files) == 1


def test_a_bundles_wheel_holds_what_the_built_one_does(built, tmp_path):
    (tmp_path / WHEEL).write_bytes(wheel(template_files(ROOT / "student_template")))
    with zipfile.ZipFile(tmp_path / WHEEL) as ours, zipfile.ZipFile(built / WHEEL) as theirs:
        assert set(ours.namelist()) == set(theirs.namelist())


def test_an_editable_install_exposes_neither_solution_nor_interface(tmp_path):
    for name in ("solution", "interface", "assignments"):
        assert (
            "ModuleNotFoundError"
            in run(sys.executable, "-Ic", f"import {name}", cwd=tmp_path).stderr
        )


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """A copy of this Python with nothing installed, and no virtual environment.

    As with conda and CI services, its packages go inside the standard library's folder.
    """
    folder = tmp_path_factory.mktemp("python").resolve()
    library = Path(sysconfig.get_path("stdlib"))
    unneeded = ("site-packages", "test", "config-*", "*.opt-?.pyc", "EXTERNALLY-MANAGED")
    copy = folder / library.relative_to(sys.base_prefix)
    shutil.copytree(library, copy, ignore=shutil.ignore_patterns(*unneeded))
    for shared in library.parent.glob("lib*.so*"):
        (copy.parent / shared.name).symlink_to(shared)
    (folder / "bin").mkdir()
    python = shutil.copy(Path(sys.executable).resolve(), folder / "bin/python")
    where = (
        "import sys, sysconfig; print(sys.base_prefix, sysconfig.get_path('purelib'), sep='\\n')"
    )
    for path in succeed(python, "-c", where, clean=True).splitlines():
        assert Path(path).is_relative_to(folder), "pip would install outside the copy"
    return python


def test_installing_from_git_gives_what_the_wheel_does(built, repository, tmp_path):
    def installed(address, folder):
        pip = (sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--target", folder)
        succeed(*pip, address, cwd=tmp_path, clean=True)
        origin = ("RECORD", "direct_url.json")
        files = (path for path in folder.rglob("*") if path.is_file() and path.name not in origin)
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    from_git = installed(f"git+{repository.as_uri()}", tmp_path / "git")
    from_wheel = installed(built / WHEEL, tmp_path / "wheel")
    assert "layerlab/template/packs/mlp.pack" in from_git and from_git.keys() == from_wheel.keys()
    assert [name for name in from_git if from_git[name] != from_wheel[name]] == []


def test_init_check_grade_and_the_demo_without_torch(python, built, repository, tmp_path):
    where = "import sysconfig; print(sysconfig.get_path('scripts'))"
    scripts = Path(succeed(python, "-c", where, clean=True).strip())
    programs = {"python": python, "layerlab": scripts / "layerlab"}

    def in_folder(program, *arguments, cwd=tmp_path):
        return run(programs[program], *arguments, cwd=cwd, clean=True)

    pip = (sys.executable, "-m", "pip", "--python", python)
    succeed(*pip, "install", "-q", built / WHEEL, cwd=tmp_path, clean=True)
    for name in ("torch", "solution", "interface"):
        assert "ModuleNotFoundError" in in_folder("python", "-c", f"import {name}").stderr

    for student, work in (("right", MLP), ("partly", PARTLY_RIGHT)):
        assert in_folder("layerlab", "init", f"class/{student}").returncode == 0
        (tmp_path / f"class/{student}/solution/mlp.py").write_text(work, encoding="utf-8")
    checked = in_folder("layerlab", "check", "mlp", "--json", cwd=tmp_path / "class/right")
    assert (checked.returncode, sum(scores(checked.stdout).values())) == (0, 10)
    installed = in_folder(
        "python",
        "-c",
        "import click, layerlab; print(click.__file__, layerlab.__path__[0], sep='\\n')",
    )
    other_package, own = map(Path, installed.stdout.splitlines())
    secrets = [other_package, own / "template/packs/mlp.pack"]
    (tmp_path / "mlp.py").write_text(MLP + "".join(f"open({str(s)!r})\n" for s in secrets))
    prying = in_folder("layerlab", "check", "mlp", "SGD", "--json", "--submission", "mlp.py")
    assert ["PermissionError" in note for note in json.loads(prying.stdout)["notes"]] == [True] * 2
    graded = in_folder("layerlab", "grade", "mlp", "class", "--out", "out", "--quick")
    assert graded.returncode == 0, graded.stderr
    assert scores((tmp_path / "out/results/partly.json").read_text())["Dense"] == 1.5
    refused = in_folder("layerlab", "check", "torch_functions", cwd=tmp_path / "class/right")
    assert (refused.returncode, "needs torch" in refused.stderr) == (2, True)
    demo = in_folder("python", "-m", "assignments.demo", tmp_path / "demo", cwd=repository)
    assert demo.returncode == 0, demo.stderr
    assert demo.stdout.endswith("report.html\n") and "24 graded" in demo.stdout
