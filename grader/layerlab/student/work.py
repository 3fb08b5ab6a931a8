"""Reading a student's own work."""

from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.formats.course_folders import is_course
from layerlab.formats.pack import Pack
from layerlab.formats.submission import Submission
from layerlab.grading.intake import read_submission
from layerlab.grading.intake.files import walk
from layerlab.grading.intake.reading import read_files
from layerlab.student.workspace import default_submission, find_workspace, is_workspace


def read_work(path: Path, pack: Pack) -> Submission:
    """Like `read_submission`. In a workspace, the course's code and zips handed in are no work."""
    if not is_workspace(path):
        return read_submission(path, pack.modules)
    notes: list[str] = []
    files = (
        file
        for file in walk(path, notes)
        if not file.path.startswith("handouts/") and not file.path.lower().endswith(".zip")
    )
    return read_files(files, pack.modules, notes)


def own_work() -> Path:
    """The workspace that we are in or, in a course, its reference."""
    here = Path.cwd().resolve()
    if not find_workspace() and not any(map(is_course, (here, *here.parents))):
        raise LayerlabError("Run this in your workspace. `layerlab init DIR` makes one.")
    return default_submission()
