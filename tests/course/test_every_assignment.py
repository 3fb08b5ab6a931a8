"""The reference earns full marks and the template none, on public packs and on hidden ones."""

import pytest

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import freeze
from layerlab.catalog import public_pack
from layerlab.formats.pack import seal
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from tests.support import ROOT, failures

COURSE = Course(ROOT)
pytestmark = pytest.mark.parametrize("name", COURSE.names())


def test_the_reference_on_a_hidden_pack_with_training(name):
    pack = seal(freeze(COURSE, name, seed=2026, mistakes=False))
    with Grader(pack) as grader:
        result = grader.grade(read_submission(ROOT / "solution", pack.modules))
    assert failures(result) == {}
    assert (result.score, result.notes, result.review) == (10, [], [])


def test_the_reference_and_the_template_on_the_public_pack(name):
    pack = public_pack(name)
    with Grader(pack, quick=True) as grader:
        assert grader.grade(read_submission(ROOT / "solution", pack.modules)).passed
    with Grader(pack) as grader:
        blank = grader.grade(read_submission(ROOT / "student_template", pack.modules))
    assert (blank.score, {task.status for task in blank.tasks}) == (0, {"not_started"})


def test_each_unit_task_has_known_mistakes_and_a_second_solution(name):
    assert all(len(task.mistakes) >= 2 for task in public_pack(name).tasks if not task.slow)
    assert COURSE.alternatives(name)


def test_the_syllabus_lists_every_task(name):
    syllabus = (ROOT / "docs/syllabus.md").read_text(encoding="utf-8")
    assert [task.name for task in public_pack(name).tasks if f"`{task.name}`" not in syllabus] == []
