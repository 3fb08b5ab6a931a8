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
from layerlab.formats.submission import Submission
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.student.notebooks.earlier import imported_modules
from layerlab.student.notebooks.hidden import course_above, read_hidden
from layerlab.student.notebooks.history import history_of
from layerlab.student.notebooks.showing import Panel, bundle, current_shell, plain_errors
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
        submission = _submission(pack, shell, autograding)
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


def _submission(pack: Pack, shell: Any, autograding: bool) -> Submission:
    folder = Path.cwd()
    if autograding:
        # The whole hand-in counts, as in `layerlab grade`. nbgrader's copy lacks other notebooks.
        course = course_above(folder) or folder
        handed_in = course / "submitted" / folder.parent.name / folder.name
        return read_submission(handed_in if handed_in.is_dir() else folder, pack.modules)
    if shell is None:
        return read_submission(default_submission(), pack.modules)
    source = history_of(shell).source(f"{pack.assignment}.ipynb")
    return Submission(imported_modules(folder, pack.assignment, source))


@atexit.register
def _close_graders() -> None:
    while _graders:
        _graders.popitem()[1].close()
