"""A student's workspace: creating it, updating it, and finding it."""

import hashlib
import json
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from layerlab.catalog import TEMPLATE, assignment_names, bundled_template, find_template
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats import answers
from layerlab.formats.course_folders import CourseFolders, is_course

FORMAT = 1
RECORD = ".layerlab/workspace.json"
UPDATES = ".layerlab/updates"
BACKUPS = ".layerlab/backups"
INTERFACE_LINK = "solution/interface.py"


@dataclass
class Changes:
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    backed_up: dict[str, str] = field(default_factory=dict)
    """Given files that the student had edited, and where each edited copy now is."""
    offered: dict[str, str] = field(default_factory=dict)
    """The student's files whose stub has changed, and where each new stub is."""
    set_aside: dict[str, str] = field(default_factory=dict)
    """Given files that were withdrawn, or replaced by another course's, and where each now is."""
    other_course: list[str] = field(default_factory=list)
    """The assignments that stay, although this course lacks them."""


def choose_template(root: Path, source: Path | None = None) -> Path:
    """The template for a workspace: the one given, the course we are in, or the bundled one."""
    if source is not None:
        template = source / TEMPLATE if (source / TEMPLATE).is_dir() else source
        if not assignment_names(template):
            raise LayerlabError(f"{source} is not a student template: it has no packs/ folder.")
        return template
    # A workspace looks like a template, but what is in its solution/ is no stub.
    template = find_template()
    if template.name != TEMPLATE:
        template = bundled_template()
    if _read_record(root).get("own_course") and template == bundled_template():
        raise LayerlabError(f"{root} came from your course's own template: name that with --from.")
    return template


def template_files(template: Path) -> dict[str, bytes]:
    paths = {path.relative_to(template): path for path in sorted(template.rglob("*"))}
    return {
        name.as_posix(): path.read_bytes()
        for name, path in paths.items()
        if path.is_file() and not any(p.startswith(".") or p == "__pycache__" for p in name.parts)
    }


def with_answers(files: dict[str, bytes]) -> dict[str, bytes]:
    """A template's files, and a file for the written answers to each handout's questions."""
    blanks = {}
    for name, content in files.items():
        if PurePosixPath(name).match("handouts/*/README.md"):
            handout = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            if blank := answers.blank(handout):
                blanks[answers.path_of(name.split("/")[1])] = blank.encode()
    return files | blanks


def install(files: dict[str, bytes], root: Path, template: Path) -> Changes:
    """Write a course's files into `root`. Nothing that the student wrote is ever lost."""
    if root.exists() and not root.is_dir():
        raise LayerlabError(f"{root} is a file, not a folder.")
    if is_course(root):
        raise LayerlabError(f"{root} is a course with its reference. Choose another folder.")
    before = _read_record(root)
    given, own_course = before.get("files", {}), template != bundled_template()
    foreign = set(before.get("other_courses", []))
    packs = {name for name in given.keys() - foreign if name.startswith("packs/")}
    if packs and (before.get("own_course") != own_course or packs.isdisjoint(files)):
        foreign = set(given)  # This is no update, but a second course.
    changes = Changes()
    for name, content in files.items():
        path, new = root / name, _digest(content)
        current = path.read_bytes() if path.is_file() else None
        if current is None:
            changes.added.append(name)
        elif _digest(current) == new:
            continue
        elif _digest(current) == given.get(name):
            changes.updated.append(name)
            if name in foreign:
                changes.set_aside[name] = _back_up(root, name, current)
        elif is_students(name):
            if given.get(name, new) != new:
                changes.offered[name] = f"{UPDATES}/{name}"
                write_atomically(root / UPDATES / name, content)
            continue
        else:
            changes.backed_up[name] = _back_up(root, name, current)
        write_atomically(path, content)
    # A withdrawn assignment must stop being checked. Its pack and tests are never the student's.
    for name in sorted(given.keys() - files.keys() - foreign):
        path = root / name
        withdrawn = name.startswith(("packs/", "tests/")) and ".." not in name and path.is_file()
        if withdrawn and _digest(path.read_bytes()) == given[name]:
            changes.set_aside[name] = _back_up(root, name, path.read_bytes())
            path.unlink()
    staying = sorted(name for name in foreign - files.keys() if (root / name).is_file())
    changes.other_course = [Path(name).stem for name in staying if name.startswith("packs/")]
    digests = given | {name: _digest(content) for name, content in files.items()}
    record = {"format": FORMAT, "own_course": own_course, "files": digests}
    record["other_courses"] = staying
    record["notebooks"] = any(name.endswith(".ipynb") for name in files)
    write_atomically(root / RECORD, json.dumps(record, indent=1))
    return changes


def has_notebooks(root: Path) -> bool:
    """Whether the workspace was last set up with notebooks."""
    return bool(_read_record(root).get("notebooks"))


def is_students(name: str) -> bool:
    in_own_folder = name.startswith(("solution/", f"{answers.FOLDER}/"))
    return (in_own_folder and name != INTERFACE_LINK) or name.endswith(".ipynb")


def is_untouched(root: Path, name: str) -> bool:
    """Whether a file of the workspace is still as it was given."""
    path, digest = root / name, _read_record(root).get("files", {}).get(name)
    return path.is_file() and _digest(path.read_bytes()) == digest


def find_workspace(start: Path | None = None) -> Path | None:
    """The student's workspace that `start` is in. A course's generated template is none."""
    here = (start or Path.cwd()).resolve()
    folder = next(filter(is_workspace, (here, *here.parents)), None)
    return None if folder and folder.name == TEMPLATE and is_course(folder.parent) else folder


def is_workspace(folder: Path) -> bool:
    return (folder / "packs").is_dir() and (folder / "handouts").is_dir()


def default_submission(start: Path | None = None) -> Path:
    """The workspace that `start` is in. In a course, its reference; elsewhere, `start` itself."""
    here = (start or Path.cwd()).resolve()
    for folder in (here, *here.parents):
        if is_workspace(folder):
            return folder
        if is_course(folder):
            return CourseFolders(folder).reference()
    return here


def _back_up(root: Path, name: str, content: bytes) -> str:
    copy = f"{BACKUPS}/{_digest(content)[:8]}/{name}"
    write_atomically(root / copy, content)
    return copy


def _digest(content: bytes) -> str:
    # Git or an editor on Windows may have changed the line ends, which is no edit.
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()


def _read_record(root: Path) -> dict[str, Any]:
    """What each file was when it was given. Without it, every difference counts as an edit."""
    try:
        record = json.loads((root / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise LayerlabError(f"{root} was set up by a newer layerlab. Upgrade to update it.")
        return record | {"files": dict(record["files"])}
    except (OSError, ValueError, KeyError, TypeError):
        return {}
