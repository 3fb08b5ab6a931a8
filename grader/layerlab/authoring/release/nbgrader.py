"""A course folder for nbgrader."""

import json
from pathlib import Path
from typing import Any

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import hidden_pack, verified_pack
from layerlab.authoring.release.nbgrader_gradebook import fixed_cells
from layerlab.catalog import interface_path
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.given import beside_packs
from layerlab.formats.pack import Pack
from layerlab.student.notebooks.cells import checked_by
from layerlab.student.notebooks.hidden import hidden_path, read_hidden
from layerlab.student.notebooks.writing import notebook
from layerlab.student.workspace import BACKUPS, install
from layerlab.text import listing, points

CONFIG = "nbgrader_config.py"
# The path that courses' settings already hold; old_paths.py serves it.
PLUGIN = "layerlab.release.nbgrader_plugin"

_CONFIGURE = f"""\
from {PLUGIN} import configure  # noqa: E402

configure(get_config())  # noqa: F821
"""
_NEW_CONFIG = """\
# This file is yours: releasing again leaves it as it is.
c = get_config()  # noqa: F821
c.CourseDirectory.course_id = "layerlab"
"""
_FOR_STAFF = "\n# Lets layerlab's notebooks be released, validated and graded.\n" + _CONFIGURE
_FOR_STUDENTS = "# Gives `nbgrader validate` time for the training checks.\n" + _CONFIGURE


def release(course: Course, directory: Path, names: list[str]) -> list[str]:
    """Write or update the named assignments. Nothing that is already in `directory` is lost."""
    files: dict[str, bytes] = {}
    new_hidden: dict[str, Pack] = {}
    in_use: list[Pack] = []
    for name in names:
        public = verified_pack(course, name)
        files |= {f"source/{name}/{path}": data for path, data in _files(course, public).items()}
        if (fixed := fixed_cells(directory, name)) is not None:
            in_use.append(public)
            if _marked_cells(json.loads(files[_source(name)])).keys() != fixed:
                _require_a_cell_for_each_task(directory, public, fixed)
                del files[_source(name)]
        if not _hidden_is_current(directory, public):
            new_hidden[name] = hidden_pack(course, name)
    if (directory / "assignments").is_dir() and (directory / "solution").is_dir():
        raise LayerlabError(f"{directory} is the course itself. Choose another folder.")

    # The hidden packs go first: it is by the public ones that they are known to be current.
    lines = [line for pack in new_hidden.values() for line in _store_hidden(directory, pack)]
    changes = install(files, directory, course.template)
    lines += _configure(directory / CONFIG)
    for pack in in_use:
        lines += _change_points(directory, pack, is_kept=_source(pack.assignment) not in files)
    for path, copy in changes.backed_up.items():
        lines.append(f"Updated {path}; your edited copy is in {copy}")
    for path, copy in changes.offered.items():
        lines.append(f"Kept your edited {path}, which is now out of date. The new one is {copy}")
    return [
        *lines,
        f"Wrote {', '.join(names)} to {directory}. Keep hidden/ and source/ from students.",
        f"In that folder, run: nbgrader generate_assignment {names[0]}",
    ]


def _source(name: str) -> str:
    return f"source/{name}/{name}.ipynb"


def _marked_cells(document: dict[str, Any]) -> dict[str, dict[str, Any]]:
    marked = [cell for cell in document["cells"] if "nbgrader" in cell["metadata"]]
    return {cell["metadata"]["nbgrader"].get("grade_id", ""): cell for cell in marked}


def _check_cells(directory: Path, name: str) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The source notebook, and in it nbgrader's marks on each task's check cell."""
    path = directory / _source(name)
    try:
        document = json.loads(path.read_bytes())
        cells = _marked_cells(document).values()
        checks = [(checked_by("".join(c["source"])), c["metadata"]["nbgrader"]) for c in cells]
    except (OSError, ValueError, LookupError, TypeError):
        raise LayerlabError(f"{path} is missing or damaged. Restore it first.") from None
    return document, {found[1]: marks for found, marks in checks if found}


def _require_a_cell_for_each_task(directory: Path, pack: Pack, fixed: set[str]) -> None:
    name = pack.assignment
    cells = _check_cells(directory, name)[1]
    if new := [t.name for t in pack.tasks if cells.get(t.name, {}).get("grade_id") not in fixed]:
        raise LayerlabError(
            f"Nothing was written: {name} has submissions, so nbgrader cannot add {listing(new)} "
            "to it. Leave that out, or grade with `layerlab grade` and without --gradebook."
        )


def _change_points(directory: Path, pack: Pack, is_kept: bool) -> list[str]:
    """Points are all that may change once there are submissions, so a dropped task gets none."""
    name = pack.assignment
    document, cells = _check_cells(directory, name)
    worth = dict.fromkeys(cells, 0.0) | {task.name: task.max_score for task in pack.tasks}
    changed = [task for task, marks in cells.items() if marks.get("points") != worth[task]]
    for task in changed:
        cells[task]["points"] = worth[task]
    if changed:
        write_atomically(directory / _source(name), json.dumps(document, indent=1) + "\n")
    if not (changed or is_kept):
        return []
    news = "".join(f" {task} is now worth {points(worth[task])}." for task in changed)
    return [
        f"Warning: {name} has submissions, so its notebook keeps the cells that it had.{news} "
        f"To regrade, run `nbgrader generate_assignment {name} --force`, and then "
        f"`nbgrader autograde {name} --force` or `layerlab grade --gradebook`."
    ]


def _files(course: Course, pack: Pack) -> dict[str, bytes]:
    """nbgrader hands every file but the notebook to students as it is."""
    name = pack.assignment
    handout, figures = course.handout(name), course.figures(name)
    source = notebook(pack, course.source(name), handout, figures, for_nbgrader=True)
    return {
        f"{name}.ipynb": source,
        "interface.py": interface_path().read_bytes(),
        CONFIG: _FOR_STUDENTS.encode(),
        f"packs/{name}.pack": pack.data,
        **{f"{module}.py": text.encode() for module, text in pack.given_sources.items()},
        **beside_packs(pack.given_sources, "packs/"),
        f"handouts/{name}/README.md": handout.encode(),
        **{f"handouts/{name}/figures/{path.name}": path.read_bytes() for path in figures},
    }


def _hidden_is_current(directory: Path, public: Pack) -> bool:
    """A class that is partly graded should keep its cases, for as long as the tasks do."""
    name = public.assignment
    released = directory / "source" / name / "packs" / f"{name}.pack"
    try:
        read_hidden(directory, name)
        return released.read_bytes() == public.data
    except (LayerlabError, OSError):
        return False


def _store_hidden(directory: Path, pack: Pack) -> list[str]:
    path = hidden_path(directory, pack.assignment)
    lines = []
    if path.is_file():
        old = f"{BACKUPS}/hidden/{pack.assignment}-before-{pack.digest[:8]}.pack"
        write_atomically(directory / old, path.read_bytes(), mode=0o600)
        lines.append(f"{pack.assignment} has changed and has a new hidden pack. The old is {old}")
    for name, data in beside_packs(pack.given_sources).items():
        write_atomically(path.parent / name, data)
    write_atomically(path, pack.data, mode=0o600)
    return lines


def _configure(path: Path) -> list[str]:
    if not path.exists():
        write_atomically(path, _NEW_CONFIG + _FOR_STAFF)
    elif PLUGIN.encode() not in path.read_bytes():
        with path.open("ab") as config:
            config.write(b"\n" + _FOR_STAFF.encode())
        return [f"Added layerlab's settings to the end of {path}"]
    return []
