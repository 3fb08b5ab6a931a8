"""Putting a page in front of the student."""

import tempfile
import webbrowser
from collections.abc import Sequence
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.student.workspace import find_workspace
from layerlab.text import printable


def present(page: str, path: Path, launch: bool, anchor: str = "") -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise LayerlabError(f"--out names a file that ends in .html, not {path}.")
    write_atomically(path, page)
    address = path.resolve().as_uri() + (f"#{anchor}" if anchor else "")
    opened = launch and webbrowser.open(address)
    print(printable(f"{'Opened' if opened else 'Open this in a browser:'} {address}"))


def picture_page(assignment: str, tasks: Sequence[str]) -> Path:
    name = f"{assignment}-{tasks[0]}" if len(tasks) == 1 else assignment
    workspace = find_workspace()
    return workspace / "pictures" / f"{name}.html" if workspace else scratch_page(name)


def scratch_page(name: str) -> Path:
    """Where a page goes when there is no workspace to hold it."""
    return Path(tempfile.mkdtemp(prefix="layerlab-"), f"{name}.html")
