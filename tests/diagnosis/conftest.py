"""Grading synthetic work in this process, with the catalogue of known mistakes switched off."""

from dataclasses import replace
from functools import cache

import pytest

from layerlab.catalog import public_pack
from layerlab.grading import Grader, InProcessRunner
from layerlab.grading.judge import small_part
from layerlab.grading.locating import bench
from tests.support import handed_in


@pytest.fixture(autouse=True, scope="module")
def _untimed():
    """Only the counted budget ends a search here, so that no test depends on the machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bench, "MOST_SECONDS", 120)
        for name in ("LONGEST_BATCH_SECONDS", "LEAST_RUN_SECONDS", "MOST_RUN_SECONDS"):
            patch.setattr(bench, name, 20)
        yield


@cache
def _small_pack(assignment):
    pack = public_pack(assignment)
    return replace(pack, tasks=[replace(small_part(task), mistakes=[]) for task in pack.tasks])


@pytest.fixture
def feedback(monkeypatch):
    monkeypatch.setenv("LAYERLAB_DEBUG", "1")

    def grade(assignment, task, source, locate=True):
        with Grader(_small_pack(assignment), runner=InProcessRunner()) as grader:
            result = grader.grade(handed_in(**{assignment: source}), tasks=[task], locate=locate)
        return result.tasks[0]

    return grade


@pytest.fixture
def without_edits(monkeypatch):
    """Leave the localiser only its other evidence, as when no small edit would do."""
    from layerlab.grading.locating.search import Search

    monkeypatch.setattr(Search, "advance", lambda self, work: None)
