"""The public checks as pytest tests: one for each task and aspect."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats.result import TaskResult
from layerlab.grading.grader import Grader
from layerlab.student.work import read_work
from layerlab.text import printable


def checks_of(assignment: str, test_file: str) -> Callable[..., None]:
    """A parametrized test, for a file in the `tests/` folder of a workspace."""
    workspace = Path(test_file).resolve().parent.parent
    pack = public_pack(assignment, workspace)
    graders: list[Grader] = []

    @cache
    def graded(task: str) -> TaskResult:
        return graders[0].grade(read_work(workspace, pack), tasks=[task]).tasks[0]

    def parameters() -> Iterator[Any]:
        for task in pack.tasks:
            for aspect in task.points:
                name = f"{task.name}-{aspect.replace(' ', '_')}"
                yield pytest.param(task.name, aspect, id=name, marks=[pytest.mark.slow] * task.slow)

    @pytest.mark.parametrize(("task", "aspect"), list(parameters()))
    def test(task: str, aspect: str, request: pytest.FixtureRequest) -> None:
        if missing := [package for package in pack.packages if find_spec(package) is None]:
            pytest.skip(f"{assignment} needs {missing[0]}")
        try:
            if not graders:
                graders.append(Grader(pack))
                request.config.add_cleanup(graders[0].close)
            result = graded(task)
        except LayerlabError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if not next(item.passed for item in result.aspects if item.name == aspect):
            status = "Not started.\n" if result.status == "not_started" else ""
            pytest.fail(printable(status + result.feedback()), pytrace=False)

    return test
