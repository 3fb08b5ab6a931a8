"""A class download as a tree of names, whether it is a folder or a zip."""

import os
import stat
import zipfile
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, Protocol

from layerlab.errors import LayerlabError
from layerlab.grading.intake import archives
from layerlab.grading.intake.files import (
    MAX_ENTRIES,
    MAX_SUBMISSION_MB,
    MB,
    File,
    Refused,
    is_litter,
    walk,
    without_litter,
)
from layerlab.text import decode


class Entry(NamedTuple):
    """A file or folder of the download. `location` is its path from the download's root."""

    location: str
    is_folder: bool

    @property
    def name(self) -> str:
        return self.location.rpartition("/")[2]


ROOT = Entry("", True)


class Unreadable(LayerlabError):
    """The system cannot read a part of the download. That says nothing of the student's work."""

    def __init__(self, error: OSError) -> None:
        super().__init__(f"Cannot read {error.filename}: {error.strerror or error}.")


class Store(Protocol):
    def children(self, folder: Entry) -> list[Entry]:
        """Sorted, without litter."""

    def file(self, entry: Entry) -> File:
        """Raises `Refused` for a link, or anything else that is not a plain file."""

    def open(self, entry: Entry) -> IO[bytes]:
        """For a platform's own file, to which the limits on a submission do not apply."""

    def files_under(self, folder: Entry, notes: list[str]) -> list[File]: ...

    def confirm(self, entries: list[Entry]) -> None:
        """Raises unless all that was read since the last call was read whole, and is still there.

        `Unreadable` is for these entries alone, and any other error for the whole download.
        """

    def close(self) -> None: ...


def open_store(path: Path) -> Store:
    try:
        if path.is_dir():
            os.scandir(path).close()
            return FolderStore(path)
        if not path.exists():
            raise LayerlabError(f"{path} does not exist.")
        if path.suffix.lower() in (".py", ".ipynb"):
            raise LayerlabError(f"{path} is one submission. Grade it with `layerlab check`.")
        if not path.is_file():
            raise LayerlabError(f"{path} is not a folder or a zip.")
        return ZipStore(path)
    except OSError as error:
        raise LayerlabError(f"Cannot read {path}: {error.strerror or error}.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise LayerlabError(
            f"{path} is damaged, or is not a zip. Download it again, or give the unpacked folder."
        ) from None


def _inside(folder: Entry, name: str) -> str:
    return f"{folder.location}/{name}" if folder.location else name


def _gone(path: Path) -> LayerlabError:
    return LayerlabError(
        f"{path} was moved, removed or replaced while it was being graded. What was stored is "
        "kept. Put it back, and run the same command."
    )


class FolderStore:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._first_seen = root.stat()
        # Intake tells the student about a file that it cannot read, so errors are kept aside.
        self._errors: list[OSError] = []

    def children(self, folder: Entry) -> list[Entry]:
        try:
            with os.scandir(self._root / folder.location) as scan:
                return sorted(
                    Entry(_inside(folder, item.name), item.is_dir(follow_symlinks=False))
                    for item in scan
                    if not is_litter(item.name)
                )
        except OSError as error:
            raise Unreadable(error) from None

    def file(self, entry: Entry) -> File:
        try:
            status = os.lstat(self._root / entry.location)
        except OSError as error:
            raise Unreadable(error) from None
        if stat.S_ISLNK(status.st_mode):
            raise Refused(f"{entry.name} is a link. Links in a download are not followed.")
        if not stat.S_ISREG(status.st_mode):
            raise Refused(f"{entry.name} is not a regular file.")
        return File(entry.name, status.st_size, partial(self._read, entry.location))

    def open(self, entry: Entry) -> IO[bytes]:
        self.file(entry)
        return open(self._root / entry.location, "rb")

    def files_under(self, folder: Entry, notes: list[str]) -> list[File]:
        try:
            found = list(walk(self._root / folder.location, notes, strict=True))
        except OSError as error:
            raise Unreadable(error) from None
        return [f._replace(read=partial(self._read, _inside(folder, f.path))) for f in found]

    def confirm(self, entries: list[Entry]) -> None:
        errors, self._errors = self._errors, []
        try:
            is_there = os.path.samestat(self._root.stat(), self._first_seen)
        except OSError:
            is_there = False
        if not is_there:
            raise _gone(self._root)
        for entry in entries:
            try:
                os.lstat(self._root / entry.location)
            except OSError as error:
                errors.append(error)
        if errors:
            raise Unreadable(errors[0])

    def close(self) -> None:
        pass

    def _read(self, location: str) -> bytes:
        try:
            with open(self._root / location, "rb") as file:
                return file.read(MAX_SUBMISSION_MB * MB + 1)
        except OSError as error:
            self._errors.append(error)
            raise Refused(str(error)) from None


class ZipStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._first_seen = self._look()
        self._archive = archive = zipfile.ZipFile(path)
        self._members: dict[str, zipfile.ZipInfo] = {}
        self._children: dict[str, set[Entry]] = {}
        for info in archive.infolist():
            name = archives.member_name(info)
            # Such a member is listed at the top, so that it gets a result which says why.
            location = name.replace("/", "_").lstrip(".") if archives.escapes(name) else name
            parts = archives.tidy(location).split("/")
            litter = [index for index, part in enumerate(parts) if is_litter(part)]
            if litter or name.endswith("/"):
                self._add(parts[: litter[0]] if litter else parts, is_folder=True)
                continue
            while "/".join(parts) in self._members:
                stem, suffix = os.path.splitext(parts[-1])
                parts[-1] = f"{stem} ({len(self._members)}){suffix}"
            self._members["/".join(parts)] = info
            self._add(parts, is_folder=False)

    def _add(self, parts: list[str], is_folder: bool) -> None:
        location = "/".join(parts)
        while location:
            parent = location.rpartition("/")[0]
            siblings = self._children.setdefault(parent, set())
            if Entry(location, is_folder) in siblings:
                return
            siblings.add(Entry(location, is_folder))
            location, is_folder = parent, True

    def children(self, folder: Entry) -> list[Entry]:
        return sorted(self._children.get(folder.location, ()))

    def file(self, entry: Entry) -> File:
        info = self._members.get(entry.location)
        if info is None:
            raise Refused(f"{entry.name} is no longer in the download.")
        if archives.is_link(info):
            raise Refused(f"{entry.name} is a link. Links in a download are not followed.")
        if archives.escapes(name := archives.member_name(info)):
            raise Refused(f"{name} has a path that leaves the download. It was not read.")
        return File(entry.name, info.file_size, partial(archives.read_member, self._archive, info))

    def open(self, entry: Entry) -> IO[bytes]:
        self.file(entry)
        return self._archive.open(self._members[entry.location])

    def files_under(self, folder: Entry, notes: list[str]) -> list[File]:
        files, pending = [], self.children(folder)
        while pending:
            entry = pending.pop()
            if entry.is_folder:
                pending += self.children(entry)
                continue
            path = entry.location.removeprefix(folder.location + "/")
            try:
                files.append(self.file(entry)._replace(path=path))
            except Refused as refusal:
                notes.append(str(refusal))
        files = without_litter(files[::-1])
        if len(files) > MAX_ENTRIES:
            raise Refused(f"The submission holds more than {MAX_ENTRIES:,} files and folders.")
        return files

    def confirm(self, entries: list[Entry]) -> None:
        if self._look() != self._first_seen:
            raise _gone(self._path)

    def close(self) -> None:
        self._archive.close()

    def _look(self) -> tuple[int, int]:
        try:
            status = self._path.stat()
        except OSError:
            raise _gone(self._path) from None
        return status.st_size, status.st_mtime_ns


def read_text(store: Store, entry: Entry, limit: int = 100_000) -> str:
    """A platform's small side file, or nothing if it cannot be read."""
    try:
        file = store.file(entry)
        text = decode(file.read()) if file.size <= limit else None
    except Refused:
        return ""
    return "\n".join(text.content.splitlines()) if text else ""
