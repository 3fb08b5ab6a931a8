"""Starting a new assignment, and if need be a new course around it."""

import os
import re
import tomllib
from contextlib import suppress
from importlib.resources import files
from pathlib import Path
from string import Template

from layerlab.authoring.course import Course
from layerlab.authoring.settings import RESERVED
from layerlab.catalog import interface_path
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.course_folders import SETTINGS
from layerlab.formats.toml_tables import Table


def course_to_extend() -> Course:
    """The course that the working directory is in, or else a new one in that directory."""
    with suppress(LayerlabError):
        return Course.find()
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / "packs").is_dir() and (folder / "handouts").is_dir():
            raise LayerlabError(f"{folder} is a student's workspace. Use an empty folder.")
    return Course(Path.cwd())


def scaffold(course: Course, name: str) -> list[str]:
    """Write a working assignment, and give the paths written. No file is replaced."""
    _check_name(course, name)
    settings = course.folders.settings[0]
    own = {
        f"solution/{name}.py": _starter("solution.py", name),
        **{f"assignments/{name}/{n}": _starter(n, name) for n in ("tasks.py", "mistakes.py")},
        f"assignments/{name}/handout.md": _starter("handout.md", name),
    }
    shared = {
        "solution/__init__.py": '"""The reference: one module for each assignment."""\n',
        # So that the author can import the reference. Grading always uses layerlab's own.
        "interface.py": interface_path().read_text(encoding="utf-8"),
        SETTINGS: _starter(SETTINGS, name),
    }
    new = own | {path: text for path, text in shared.items() if not (course.root / path).exists()}
    if "assignments" in settings:
        new[SETTINGS] = _with_assignment(settings, name)
    for path, text in new.items():
        write_atomically(course.root / path, text)
    return list(new)


def _check_name(course: Course, name: str) -> None:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", name):
        raise LayerlabError(
            f"{name!r} cannot name an assignment. Start with a letter, and use up to 40 "
            "lower-case letters, digits and underscores."
        )
    if name in RESERVED:
        raise LayerlabError(f"{name!r} already means something to Python or layerlab.")
    for folder in (
        root / part for root in course.folders.roots for part in ("solution", "assignments")
    ):
        if folder.exists() and not folder.is_dir():
            raise LayerlabError(f"{folder} is a file, not a folder.")
        for path in folder.glob("*"):
            if path.name.lower() in (name, f"{name}.py"):
                raise LayerlabError(
                    f"{name!r} is taken: {os.path.relpath(path, course.root)} exists."
                )


def _starter(file: str, name: str) -> str:
    text = (files(__package__) / "starter" / f"{file}.txt").read_text(encoding="utf-8")
    return Template(text).safe_substitute(NAME=name, TITLE=name.replace("_", " ").capitalize())


def _with_assignment(settings: Table, name: str) -> str:
    """The settings, comments and all, with `name` at the end of their list of assignments."""
    text = settings.text
    wanted = settings.values | {"assignments": [*settings.values["assignments"], name]}
    for quote in re.finditer("[\"']", text):
        edited = f'{text[: quote.end()]}, "{name}"{text[quote.end() :]}'
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == wanted:
                return edited
    raise settings.error("assignments", f"Cannot add {name!r} to this list.")
