"""The syllabus says what `layerlab list` says."""

import json
import re
import subprocess
import sys

import pytest

from tests.support import ROOT

SYLLABUS = (ROOT / "docs/syllabus.md").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def course():
    command = [sys.executable, "-m", "layerlab", "list", "--json"]
    return json.loads(subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout)


def test_assignments_tasks_and_points_agree_and_are_in_order(course):
    written = []
    for section in SYLLABUS.split("\n## ")[2:]:
        rows = re.findall(r"^\| `(\w+)` \| ([\d.]+) \|$", section, re.MULTILINE)
        written.append((section.split()[0], [(name, float(points)) for name, points in rows]))
    assert written == [
        (entry["assignment"], [(task["name"], task["points"]) for task in entry["tasks"]])
        for entry in course
    ]


def test_the_files_that_a_training_task_needs_are_those_that_its_reference_imports(course):
    for name in (entry["assignment"] for entry in course):
        row = re.search(rf"^\| \d+ \| \[`{name}`\].*", SYLLABUS, re.MULTILINE).group()
        source = (ROOT / f"solution/{name}.py").read_text(encoding="utf-8")
        imported = re.findall(r"^from solution\.(\w+) import", source, re.MULTILINE)
        assert sorted(re.findall(r"`(\w+)\.py`", row)) == sorted(imported), name
