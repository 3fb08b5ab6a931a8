"""Putting a page in front of the student."""

import tempfile
import webbrowser
from pathlib import Path

from layerlab.files import write_atomically
from layerlab.text import printable


def present(page: str, path: Path, launch: bool, anchor: str = "") -> None:
    write_atomically(path, page)
    address = path.resolve().as_uri() + (f"#{anchor}" if anchor else "")
    opened = launch and webbrowser.open(address)
    print(printable(f"{'Opened' if opened else 'Open this in a browser:'} {address}"))


def scratch_page(name: str) -> Path:
    """Where a page goes when there is no workspace to hold it."""
    return Path(tempfile.mkdtemp(prefix="layerlab-"), f"{name}.html")
