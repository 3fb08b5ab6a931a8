"""The audit can fail: each of its columns is shown a grader that deserves it."""

import ast
from dataclasses import replace

import pytest

from layerlab.authoring.audit import auditor
from layerlab.authoring.audit.auditor import Auditor, Depth
from layerlab.authoring.audit.mutants import mutants
from layerlab.authoring.course import Course
from tests.support import MLP, RELU, ROOT, edited

SHALLOW = Depth(mistake_seeds=0, right_seeds=1)


@pytest.fixture
def relu_only(monkeypatch):
    """Audit only ReLU, after `weaken` has had its way with the task."""

    def audit(weaken=lambda task: task, course=None):
        def freeze(*arguments, **options):
            pack = real(*arguments, **options)
            return replace(pack, tasks=[weaken(pack.task("ReLU"))])

        monkeypatch.setattr(auditor, "freeze", freeze)
        monkeypatch.setattr(Auditor, "_survivors", lambda self: {"equivalent": {}, "missed": {}})
        return Auditor(course or Course(ROOT), "mlp", SHALLOW).run()

    real = auditor.freeze
    return audit


def test_a_sound_task_holds(relu_only):
    found = relu_only()
    assert found.problems == []
    assert found.total("mutants").good >= 5 and found.total("named").good >= 5


def test_a_task_that_ignores_backward_fails(relu_only):
    def forward_only(task):
        cases = [replace(case, checks=case.checks[:1]) for case in task.cases]
        return replace(task, cases=cases, mistakes=[])

    problems = "\n".join(relu_only(forward_only).problems)
    assert "is not caught" in problems and "is named" in problems
    assert "A mutant survives" in problems and "under 98%" in problems


def test_a_refused_solution_is_reported(relu_only, tmp_path):
    course = Course(ROOT)
    (tmp_path / "other.py").write_text(edited(MLP, RELU, "return inputs"))
    course.alternatives = lambda name: [tmp_path / "other.py"]
    assert "ReLU: other.py fails" in relu_only(course=course).problems[0]


def test_mutants_are_valid_distinct_and_only_in_the_answers():
    found = mutants(MLP, "mlp.py")
    assert len({mutant.description for mutant in found}) == len(found) > 50
    original = ast.dump(ast.parse(MLP))
    for mutant in found:
        assert ast.dump(ast.parse(mutant.source)) != original
        assert "if not 0 <= momentum <= 1:" in mutant.source
