"""A course folder for nbgrader."""

from pathlib import Path

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import hidden_pack, verified_pack
from layerlab.catalog import interface_path
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.given import beside_packs
from layerlab.formats.pack import Pack
from layerlab.student.notebooks.hidden import hidden_path, read_hidden
from layerlab.student.notebooks.writing import notebook
from layerlab.student.workspace import BACKUPS, install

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
    for name in names:
        public = verified_pack(course, name)
        files |= {f"source/{name}/{path}": data for path, data in _files(course, public).items()}
        if not _hidden_is_current(directory, public):
            new_hidden[name] = hidden_pack(course, name)
    if (directory / "assignments").is_dir() and (directory / "solution").is_dir():
        raise LayerlabError(f"{directory} is the course itself. Choose another folder.")

    # The hidden packs go first: it is by the public ones that they are known to be current.
    lines = [line for pack in new_hidden.values() for line in _store_hidden(directory, pack)]
    changes = install(files, directory, course.template)
    lines += _configure(directory / CONFIG)
    for path, copy in changes.backed_up.items():
        lines.append(f"Updated {path}; your edited copy is in {copy}")
    for path, copy in changes.offered.items():
        lines.append(f"Kept your edited {path}, which is now out of date. The new one is {copy}")
    return [
        *lines,
        f"Wrote {', '.join(names)} to {directory}. Keep hidden/ and source/ from students.",
        f"In that folder, run: nbgrader generate_assignment {names[0]}",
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
