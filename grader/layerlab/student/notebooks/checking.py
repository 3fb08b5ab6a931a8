"""`layerlab.check`: the judge of `layerlab grade`, called from a notebook."""

import atexit
import os
from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path
from typing import Any

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.intake.outline import defined_names
from layerlab.student.notebooks.earlier import imported_modules
from layerlab.student.notebooks.hidden import course_above, read_hidden
from layerlab.student.notebooks.history import history_of
from layerlab.student.notebooks.showing import Panel, bundle, current_shell, plain_errors
from layerlab.student.work import read_work
from layerlab.student.workspace import default_submission

_graders: dict[tuple[str, bool], Grader] = {}


def check(assignment: str, *tasks: Any, quick: bool = False) -> float:
    """Check the named tasks, or all, show what is wrong, and return the score.

    In a notebook this judges the cells that have been run, and elsewhere the workspace's files.
    The code runs in a separate, confined process. `quick` skips training and speed tasks.
    """
    shell = current_shell()
    # nbgrader gives nothing for a cell that writes to stderr, be it only a warning.
    with plain_errors(), redirect_stderr(StringIO()):
        autograding = os.environ.get("NBGRADER_EXECUTION") == "autograde"
        pack = _hidden_pack(assignment) if autograding else public_pack(str(assignment))
        names = [pack.task(str(getattr(task, "__name__", task))).name for task in tasks]
        submission = _handed_in(pack) if autograding else current_submission(pack)
        panel = Panel()
        progress = panel.progress if shell and not pack.hidden else None
        key = pack.digest, quick
        if key not in _graders:
            _graders[key] = Grader(pack, quick=quick)
        try:
            result = _graders[key].grade(submission, tasks=names, progress=progress)
        except BaseException:
            # An interrupt may have come in the middle of an exchange with the fork server.
            _graders.pop(key).close()
            raise
        if shell and not autograding:
            _point_to_cells_not_run(result, submission)
        if shell:
            panel.show(bundle(result))
        else:
            print(bundle(result)["text/plain"])
    # Exactly a float: nbgrader gives full marks for any value that does not print as one.
    return float(result.score)


def _hidden_pack(assignment: str) -> Pack:
    course = course_above(Path.cwd())
    if course is None:
        raise LayerlabError(f"No course with hidden packs lies above {Path.cwd()}.")
    return read_hidden(course, assignment)


def current_submission(pack: Pack) -> Submission:
    """In a notebook, the cells that have been run. Elsewhere, the workspace's files."""
    shell = current_shell()
    if shell is None:
        return read_work(default_submission(), pack)
    history = history_of(shell)
    source = history.source(f"{pack.assignment}.ipynb")
    return Submission(imported_modules(Path.cwd(), pack.assignment, source), history.notes())


def _handed_in(pack: Pack) -> Submission:
    """The whole hand-in counts, as in `layerlab grade`. nbgrader's copy lacks other notebooks."""
    folder = Path.cwd()
    handed_in = (course_above(folder) or folder) / "submitted" / folder.parent.name / folder.name
    return read_submission(handed_in if handed_in.is_dir() else folder, pack.modules)


def _point_to_cells_not_run(result: Result, submission: Submission) -> None:
    """After a restart the work is still on the page, but no longer in the kernel."""
    defined = set().union(*(defined_names(file.text) for file in submission.modules.values()))
    for task in result.tasks:
        if task.status == "not_started" and task.name not in defined:
            task.message = (
                f"No cell that defines {task.name} has been run since the kernel started. "
                "Run all the cells above this one, and check again."
            )


@atexit.register
def _close_graders() -> None:
    while _graders:
        _graders.popitem()[1].close()
