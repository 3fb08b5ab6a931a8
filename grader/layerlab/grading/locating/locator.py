"""Giving each failing task of a result its suspects."""

from collections.abc import Callable

from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.runners.base import Runner


def is_due(task: TaskResult) -> bool:
    """Whether `locate` has anything to do for this task."""
    return task.status in ("wrong", "error", "timeout") and not task.located


def locate(
    submission: Submission,
    result: Result,
    pack: Pack,
    runner: Runner,
    limits: Limits,
    done: Callable[[TaskResult], None] | None = None,
) -> None:
    """Fill in the suspects of `result`, in place. `done` is told of each task in turn."""
    for task in filter(is_due, result.tasks):
        task.located = True
        if task.status == "error" and task.file and task.line:
            task.suspects = [{"file": task.file, "line": task.line}]
        if done:
            done(task)
