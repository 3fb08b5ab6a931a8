"""A course that extends ours, gives modules of its own, and has a plug-in."""

import ast
import json
import re
import shutil
import sys

import pytest

from layerlab.authoring.freezing import freeze
from layerlab.errors import LayerlabError
from tests.support import ROOT, layerlab, scores, succeed

EXAMPLE = ROOT / "docs/examples/course"
EXTENDS = f"extends = '{ROOT}'\n"


def test_a_course_holds_only_the_files_that_it_changes(folder):
    (folder.root / "assignments/mlp/mistakes").mkdir(parents=True)
    handout = (ROOT / "assignments/mlp/handout.md").read_text()
    folder.write("assignments/mlp/handout.md", "# Ours\n" + handout.partition("\n")[2])
    folder.write(
        "assignments/mlp/mistakes/ours.py",
        "from layerlab.authoring import mistake\nfrom solution.mlp import ReLU\n"
        "@mistake(ReLU, 'ours', 'Seven.', hint='')\nclass Seven(ReLU):\n"
        "    def forward_impl(self, inputs): return inputs + 7\n",
    )
    course = folder.configured(EXTENDS + "assignments = ['mlp']\n[mlp]\npoints = 50")
    pack = freeze(course, "mlp")
    assert (pack.title, sum(task.max_score for task in pack.tasks)) == ("Ours", 50)
    known = [mistake.id for mistake in pack.task("ReLU").mistakes]
    assert "ours" in known and len(known) > 1
    assert course.figures("mlp")[0].is_relative_to(ROOT)


def test_settings_come_from_the_nearest_course_that_has_them(folder):
    base = folder.root.parent / "department"
    base.mkdir()
    (base / "course.toml").write_text(
        EXTENDS + "assignments = ['mlp']\n[mlp]\npoints = 30\n[limits]\ncpu_seconds = 3"
    )
    course = folder.configured("extends = '../department'\n[limits]\ncpu_seconds = 4")
    assignment = course.assignment("mlp")
    assert (course.names(), assignment.limits) == (["mlp"], {"cpu_seconds": 4})
    assert sum(task.max_score for task in freeze(course, "mlp", mistakes=False).tasks) == 30


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        ("'.'", "cannot extend itself"),
        ("'..'", "is no course"),
        ("'gone'", "does not exist"),
        ("3", "Expected text"),
    ],
)
def test_a_bad_path_is_named(folder, path, problem):
    with pytest.raises(LayerlabError, match=f"course.toml:1: extends: .*{problem}"):
        folder.configured(f"extends = {path}").names()


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    """The example course, built, and the environment in which its plug-in is installed."""
    home = tmp_path_factory.mktemp("example")
    root = shutil.copytree(EXAMPLE, home / "course")
    settings = (root / "course.toml").read_text()
    (root / "course.toml").write_text(settings.replace('"../../.."', f"'{ROOT}'"))
    options = ["--quiet", "--no-deps", "--no-build-isolation", "--target", home / "site"]
    succeed(sys.executable, "-m", "pip", "install", *options, root)
    env = {"PYTHONPATH": str(home / "site")}
    for command in (["build"], ["pack", "encoders", "--out", home / "secret/encoders.pack"]):
        done = layerlab(*command, cwd=root, env=env)
        assert done.returncode == 0, done.stderr
    return root, env


def test_the_example_is_graded_with_the_given_module_as_the_course_wrote_it(example, tmp_path):
    root, env = example
    reference = (root / "solution/encoders.py").read_text()
    for name, text in {
        "right": reference,
        "wrong": reference.replace("of_products.T", "of_products"),
    }.items():
        (tmp_path / "class" / name).mkdir(parents=True)
        (tmp_path / "class" / name / "encoders.py").write_text(text)
    (tmp_path / "class/wrong/course_tools.py").write_text("sigmoid = None")
    pack = root.parent / "secret/encoders.pack"
    command = ["grade", "encoders", "class", "--pack", pack, "--out", "graded", "--jobs", 2]
    done = layerlab(*command, cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    results = [json.loads(p.read_text()) for p in sorted(tmp_path.glob("graded/results/*.json"))]
    assert [result["score"] for result in results] == [10, 9]
    assert "pip install encoder-checks" in layerlab(*command, cwd=tmp_path).stderr
    command[4] = shutil.copy(pack, tmp_path)
    assert "given/course_tools" in layerlab(*command[:-3], "again", cwd=tmp_path, env=env).stderr


def test_a_student_and_the_author_can_check_the_example(example, tmp_path):
    root, env = example
    assert layerlab("init", tmp_path / "work", "--from", root / "student_template").returncode == 0
    assert sorted(p.stem for p in tmp_path.glob("work/packs/*.pack")) == ["encoders", "mlp"]
    succeed(sys.executable, "-c", "import solution.encoders", cwd=tmp_path / "work")
    stub = layerlab("check", "encoders", "--json", cwd=tmp_path / "work", env=env).stdout
    assert {task["status"] for task in json.loads(stub)["tasks"]} == {"not_started"}
    assert (
        sum(scores(layerlab("check", "mlp", "--quick", "--json", cwd=root).stdout).values()) == 15
    )


def test_the_example_uses_public_names_alone():
    public = (ROOT / "docs/reference.md").read_text()
    for path in EXAMPLE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("layerlab"):
                assert f"| `{node.module}` |" in public
                assert {alias.name for alias in node.names} <= set(
                    __import__(node.module, fromlist=["_"]).__all__
                )


def test_a_kind_of_its_own_runs_in_the_sandbox_as_the_guide_shows(tmp_path):
    guide = (ROOT / "docs/extending.md").read_text()
    assert layerlab("new", "unused", cwd=tmp_path).returncode == 0
    for path, code in re.findall(
        r"(?s)```\w+\n# ([\w/.]+)\n(.*?)```", guide.partition("## A kind")[2]
    ):
        (tmp_path / path).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / path).write_text(code)
    (tmp_path / "assignments/streams/handout.md").write_text(
        "# S\n## `running_mean`\n```python\nrunning_mean(values)\n```"
    )
    record = tmp_path / "stream_kinds-1.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Name: stream-kinds\nVersion: 1\n")
    (record / "entry_points.txt").write_text("[layerlab.kinds]\nstream = stream_kind\n")
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    assert (done := layerlab("build", "streams", **options)).returncode == 0, done.stderr
    (tmp_path / "eager.py").write_text(
        "import numpy as np\ndef running_mean(values):\n    x = list(values)\n"
        "    yield from np.cumsum(x) / np.arange(1, len(x) + 1)\n"
    )
    done = layerlab("check", "streams", "--submission", "eager.py", "--json", **options)
    (task,) = json.loads(done.stdout)["tasks"]
    assert (task["score"], task["message"]) == (1, "It reads ahead of what it has given.")
