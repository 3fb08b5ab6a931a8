"""The files of a submission, wherever they are kept, and the limits on them."""

import os
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

MB = 1024 * 1024
MAX_SUBMISSION_MB = 50
MAX_UNPACKED_MB = 200
MAX_SOURCE_MB = 5
MAX_ENTRIES = 20_000
MAX_NESTING = 3

_LITTER = {"__macosx", "__pycache__", "site-packages", "node_modules", "thumbs.db", "desktop.ini"}
_ENVIRONMENT_MARKERS = {"pyvenv.cfg", "conda-meta"}
# Only these are skipped, since some students make the environment in their working folder.
_ENVIRONMENT_FOLDERS = {"bin", "include", "lib", "lib64", "share", "Include", "Lib", "Scripts"}


class Refused(Exception):
    """Something that was handed in cannot be read. The message is for the student."""


class File(NamedTuple):
    path: str
    """Relative, with forward slashes."""
    size: int
    read: Callable[[], bytes]
    text: str | None = None
    """If it comes straight from an editor, and so needs no decoding."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


def is_litter(name: str) -> bool:
    """Whether a file or folder is something that tools leave behind, hidden ones included."""
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def without_litter(files: list[File]) -> list[File]:
    """For an archive, what `walk` does for a folder."""
    marker = re.compile(r"(.*/|)(?:pyvenv\.cfg$|conda-meta/)")
    matches = (marker.match(file.path) for file in files)
    roots = {match[1] for match in matches if match}
    inner = tuple(f"{root}{name}/" for root in roots for name in _ENVIRONMENT_FOLDERS)
    return [
        file
        for file in files
        if not any(map(is_litter, file.path.split("/"))) and not file.path.startswith(inner)
    ]


def on_disk(location: str | Path, path: str) -> File:
    """A file that is read only when it is asked for."""
    size = os.stat(location).st_size
    return File(path, size, partial(_read, location, path))


def _read(location: str | Path, path: str) -> bytes:
    try:
        with open(location, "rb") as file:
            return file.read(MAX_SUBMISSION_MB * MB + 1)
    except OSError as error:
        raise Refused(f"{path} cannot be read: {error.strerror}.") from None


def walk(root: str | Path, notes: list[str], strict: bool = False) -> Iterator[File]:
    """The regular files under a folder. A link counts only if it names a file inside.

    What cannot be listed is noted, or with `strict` raises OSError.
    """
    pending, seen = [(os.fspath(root), "")], 0
    while pending:
        folder, prefix = pending.pop()
        try:
            with os.scandir(folder) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if strict:
                raise
            notes.append(f"The folder {prefix or '.'} cannot be read: {error.strerror}.")
            continue
        is_environment = any(entry.name in _ENVIRONMENT_MARKERS for entry in entries)
        seen += len(entries)
        if seen > MAX_ENTRIES:
            raise Refused(f"The submission holds more than {MAX_ENTRIES:,} files and folders.")
        for entry in entries:
            path = prefix + entry.name
            if is_litter(entry.name) or (is_environment and entry.name in _ENVIRONMENT_FOLDERS):
                continue
            if entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, path + "/"))
            elif entry.is_symlink() and not stays_inside(entry.path, root):
                notes.append(f"{path} is a link that leaves the submission. It was not followed.")
            elif os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file():
                yield on_disk(entry.path, path)


def stays_inside(link: str | Path, root: str | Path) -> bool:
    return Path(os.path.realpath(link)).is_relative_to(os.path.realpath(root))
