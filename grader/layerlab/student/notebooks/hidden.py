"""Where an nbgrader course keeps its hidden packs: outside source/, which students receive."""

from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack, read_pack


def hidden_path(course: Path, assignment: str) -> Path:
    return course / "hidden" / f"{assignment}.pack"


def read_hidden(course: Path, assignment: str) -> Pack:
    """Never falls back on the public pack: a grade from that would look like any other."""
    path = hidden_path(course, assignment)
    if not path.is_file():
        raise LayerlabError(
            f"The hidden pack {path} is missing, so nothing was graded. "
            f"`layerlab release nbgrader {course} {assignment}` writes it."
        )
    pack = read_pack(path)
    if pack.assignment != assignment or not pack.hidden:
        raise LayerlabError(f"{path} is not a hidden pack for {assignment}.")
    return pack


def course_above(folder: Path) -> Path | None:
    """The nbgrader course that `folder` lies in. A student's own files cannot pass for one."""
    signs = ("nbgrader_config.py", "gradebook.db", "hidden")
    for parent in folder.resolve().parents:
        if (parent / "source").is_dir() and any((parent / sign).exists() for sign in signs):
            return parent
    return None
