"""Procedures conduct the slow tasks, for which sending the stored cases is not enough.

A procedure is a module with `conduct(task, runner)`. It returns the task as it was really posed,
whose checks are then judged as usual, the report, and notes for the student.
"""

from importlib import import_module

from layerlab.errors import LayerlabError
from layerlab.judge.report import Report, Runner
from layerlab.pack import Task


def conduct(task: Task, runner: Runner) -> tuple[Task, Report, list[str]]:
    if not task.procedure:
        return task, runner.run(task), []
    try:
        module = import_module(f"{__name__}.{task.procedure}")
    except ModuleNotFoundError:
        raise LayerlabError(f"This pack has a {task.procedure!r} task: upgrade layerlab.") from None
    return module.conduct(task, runner)
