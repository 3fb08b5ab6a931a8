"""Lessons as pages, and what `layerlab init` adds to a workspace and keeps in it."""

import json
import re
import shutil
import sys

import pytest

from layerlab.catalog import bundled_template, public_packs
from layerlab.student.lessons import render_lesson
from layerlab.student.workspace import RECORD, install, template_files
from tests.cli.work import write
from tests.support import MLP, run


def test_every_lesson_is_typeset_and_needs_no_other_file(pristine):
    for pack in public_packs(pristine):
        page = (pristine / "handouts" / pack.assignment / "index.html").read_text("utf-8")
        prose = re.sub(r"(?s)<(script|style|code)\b.*?</\1>", "", page)
        assert "<math" in prose and "$" not in prose and 'class="latex"' not in page
        assert set(re.findall(r'(?:src="|url\()(.{5})', page)) == {"data:"}
        anchors = set(re.findall(r' id="([^"]+)"', page))
        assert anchors >= {*re.findall(r'href="#([^"]+)"', page), *(t.name for t in pack.tasks)}


def test_formulas():
    lesson = render_lesson(
        "# T\n\n$\\text{a<b}$ and $\\nonsense<i>$\n\n$$a \\qquad b$$\n\n$$\\frac{a \\qquad b}{c}$$",
        {},
    )
    assert lesson.title == "T" and lesson.html.count('<math display="block">') == 3
    assert "a&lt;b" in lesson.html and "nonsense&lt;i&gt;" in lesson.html
    assert len(lesson.problems) == 1


def test_read_opens_the_lesson_at_the_task(workspace, command, monkeypatch):
    opened = []
    monkeypatch.setattr("webbrowser.open", opened.append)
    page = workspace / "handouts/cnn/index.html"
    page.unlink()
    command("read", "Conv2D")
    command("read")
    assert opened[0] == f"{page.as_uri()}#Conv2D" and page.is_file()
    assert opened[1].endswith("handouts/mlp/index.html")


def test_an_older_workspace_gains_everything_and_keeps_its_work(workspace, command, tmp_path):
    record = json.loads((workspace / RECORD).read_text())
    new = ["answers/*", "solution/interface.py", "handouts/*/*.py", "handouts/*/*.toml"]
    paths = [path for pattern in (*new, "handouts/*/*.html") for path in workspace.glob(pattern)]
    for path in paths:
        path.unlink()
        record["files"].pop(path.relative_to(workspace).as_posix(), None)
    del record["other_courses"]
    write(workspace, json.dumps(record), RECORD)
    write(workspace, MLP)
    command("init", ".")
    assert all(path.is_file() for path in paths)
    write(workspace, "My answer", "answers/mlp.md")
    command("init", ".")
    assert (workspace / "solution/mlp.py").read_text("utf-8") == MLP
    assert (workspace / "answers/mlp.md").read_text() == "My answer"

    with open(workspace / "solution/cnn.py", "a") as file:
        file.write("\nimport interface\nprint(issubclass(Dense, Layer), interface.__file__)")
    done = run(sys.executable, workspace / "solution/cnn.py", cwd=tmp_path)
    assert done.stdout.strip() == f"True {(workspace / 'interface.py').resolve()}", done.stderr


@pytest.mark.parametrize("shared", ["mlp", "theirs"])
def test_a_second_course_takes_nothing_from_the_first(workspace, shared, tmp_path):
    before = template_files(workspace)
    other = {f"packs/{shared}.pack": b"other", "README.md": b"other"}
    for _ in range(2):
        changes = install(other, workspace, tmp_path / "theirs")
        assert "cnn" in changes.other_course
    kept = {path.read_bytes() for path in workspace.rglob("*") if path.is_file()}
    assert kept >= set(before.values())
    assert (workspace / "packs/cnn.pack").read_bytes() == before["packs/cnn.pack"]


def test_a_withdrawn_assignment_is_set_aside_and_announced(workspace, command):
    template = shutil.copytree(bundled_template(), workspace.parent / "theirs")
    command("init", ".", "--from", template)
    pack = (template / "packs/vision.pack").read_bytes()
    (template / "packs/vision.pack").unlink()
    text = command("init", ".", "--from", template)
    copy = re.search(r"Withdrew packs/vision.pack; a copy is in (\S+)", text)[1]
    assert (workspace / copy).read_bytes() == pack
    assert not (workspace / "packs/vision.pack").exists()
