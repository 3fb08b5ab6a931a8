"""The audit can fail: each of its columns is shown a grader that deserves it."""

import ast
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from layerlab.authoring.audit import auditor
from layerlab.authoring.audit.auditor import Auditor, Depth
from layerlab.authoring.audit.mutants import mutants, realistic_faults
from layerlab.authoring.audit.traffic import traffic
from layerlab.authoring.course import Course
from layerlab.authoring.freezing import freeze
from layerlab.catalog import public_pack
from layerlab.grading.judge import small_part
from solution import mlp
from tests.support import MLP, RELU, ROOT, edited

SHALLOW = Depth(mistake_seeds=0, right_seeds=1)
frozen = cache(partial(freeze, Course(ROOT)))


@pytest.fixture
def relu_only(monkeypatch):
    """Audit only ReLU, after `weaken` has had its way with the task."""

    def audit(weaken=lambda task: task, course=None):
        def weakened(course, *arguments, **options):
            pack = frozen(*arguments, **options)
            return replace(pack, tasks=[weaken(pack.task("ReLU"))])

        monkeypatch.setattr(auditor, "freeze", weakened)
        monkeypatch.setattr(Auditor, "_survivors", lambda self: {"equivalent": {}, "missed": {}})
        return Auditor(course or Course(ROOT), "mlp", SHALLOW).run()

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


def test_a_task_without_realistic_cases_gets_advice(relu_only):
    found = relu_only(small_part)
    assert found.problems == []
    assert "in ReLU, code that clips" in found.notes[0]


def test_realistic_cases_that_are_tame_fail(relu_only):
    def tame(task):
        cases = small_part(task).cases
        return replace(task, cases=[*cases, replace(cases[0], realistic=True)])

    problems = "\n".join(relu_only(tame).problems)
    for words in ("backward_impl: clips", "a batch above", "a last axis above", "calls"):
        assert words in problems


def test_a_fault_applies_only_to_what_a_function_handles():
    seen = traffic(mlp, [small_part(task) for task in public_pack("mlp").tasks if not task.slow])
    assert seen["CategoricalCrossentropy.value_impl"] == {"takes arrays", "takes floats"}
    assert "gives floats" in seen["SGD.updater"] & seen["SGD.get_parameter_updater"]


def test_a_refused_solution_is_reported(relu_only, tmp_path):
    course = Course(ROOT)
    (tmp_path / "other.py").write_text(edited(MLP, RELU, "return inputs"))
    course.alternatives = lambda name: [tmp_path / "other.py"]
    assert "ReLU: other.py fails" in relu_only(course=course).problems[0]


def test_a_realistic_fault_changes_nothing_in_one_small_call():
    for mutant in realistic_faults(MLP, "mlp.py"):
        if mutant.definition == "SGD" and "raises" not in mutant.description:
            definitions = {}
            exec(mutant.source, definitions)
            updater = definitions["SGD"](0.5).get_parameter_updater((2,))
            assert updater(np.ones(2), np.array([2.0, 4.0])).tolist() == [0, -1]


def test_mutants_are_valid_distinct_and_only_in_the_answers():
    found = mutants(MLP, "mlp.py")
    assert len({mutant.description for mutant in found}) == len(found) > 50
    original = ast.dump(ast.parse(MLP))
    for mutant in found:
        assert ast.dump(ast.parse(mutant.source)) != original
        assert "if not 0 <= momentum <= 1:" in mutant.source
