"""Reads zip and tar archives in memory, within limits. Nothing is ever extracted to disk."""

import io
import re
import stat
import zipfile
from collections.abc import Iterator
from functools import partial

from layerlab.grading.intake.files import (
    MAX_ENTRIES,
    MAX_NESTING,
    MAX_SUBMISSION_MB,
    MAX_UNPACKED_MB,
    MB,
    File,
    Refused,
    without_litter,
)

_UTF8_NAMES, _ENCRYPTED = 0x800, 0x1


class Unpacker:
    """Opens the archives of one submission, which share one allowance."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._entries = self._bytes = 0

    def unpack(self, archive: File, depth: int, prefix: str) -> list[File]:
        """The files in an archive that lies inside `depth` others, named from `prefix`."""
        if depth >= MAX_NESTING:
            raise Refused(f"{archive.path}: archives are nested more than {MAX_NESTING} deep.")
        data = archive.read()
        if data.startswith((b"Rar!", b"7z\xbc\xaf")):
            raise Refused(f"{archive.path} is a RAR or 7z archive. Hand in a zip instead.")
        members = self._zip if data.startswith(b"PK") else self._tar
        try:
            files = list(members(archive.path, data))
        except Refused:
            raise
        except Exception:  # The decoders raise a dozen unrelated types for damaged input.
            raise Refused(f"{archive.path} is damaged, or is not a zip or tar archive.") from None
        return [file._replace(path=prefix + file.path) for file in without_litter(files)]

    def _zip(self, path: str, data: bytes) -> Iterator[File]:
        # Counting headers refuses a flood of entries before zipfile spends seconds listing them.
        if data.count(b"PK\x01\x02") > MAX_ENTRIES:
            self._spend(path, entries=MAX_ENTRIES + 1)
        archive = zipfile.ZipFile(io.BytesIO(data))
        for info in archive.infolist():
            self._spend(path, entries=1, size=info.file_size)
            name = member_name(info)
            if not name.endswith("/") and self._is_safe(name, is_link(info)):
                yield File(tidy(name), info.file_size, partial(read_member, archive, info))

    def _tar(self, path: str, data: bytes) -> Iterator[File]:
        import tarfile

        plain = _decompress(data, MAX_UNPACKED_MB * MB - self._bytes + 1)
        self._spend(path, size=len(plain))
        if plain is not data and plain[257:262] != b"ustar":
            name = path.rpartition("/")[2].rpartition(".")[0]
            yield File(name, len(plain), lambda: plain)
            return
        with tarfile.open(fileobj=io.BytesIO(plain), mode="r:") as archive:
            for info in archive:
                self._spend(path, entries=1)
                name = info.name.replace("\\", "/")
                if info.isdir() or not self._is_safe(name, info.issym() or info.islnk()):
                    continue
                if info.isreg() and not info.issparse():
                    content = memoryview(plain)[info.offset_data : info.offset_data + info.size]
                    yield File(tidy(name), info.size, content.tobytes)

    def _spend(self, path: str, entries: int = 0, size: int = 0) -> None:
        self._entries += entries
        self._bytes += size
        if self._entries > MAX_ENTRIES:
            raise Refused(f"{path} holds more than {MAX_ENTRIES:,} entries.")
        if self._bytes > MAX_UNPACKED_MB * MB:
            raise Refused(f"{path} unpacks to more than {MAX_UNPACKED_MB} MB.")

    def _is_safe(self, name: str, link: bool) -> bool:
        if link:
            if not name.startswith(".venv/") and "/bin/" not in name:
                self._notes.append(f"{name} is a link in an archive. It was not followed.")
        elif escapes(name):
            self._notes.append(f"{name} has a path that leaves the archive. It was left out.")
        return not link and not escapes(name)


def _decompress(data: bytes, limit: int) -> bytes:
    import importlib

    for magic, module in ((b"\x1f\x8b", "gzip"), (b"BZh", "bz2"), (b"\xfd7zXZ", "lzma")):
        if data.startswith(magic):
            with importlib.import_module(module).open(io.BytesIO(data)) as stream:
                return bytes(stream.read(limit))
    return data


def escapes(name: str) -> bool:
    return bool(re.match(r"/|[A-Za-z]:/", name)) or ".." in name.split("/")


def tidy(name: str) -> str:
    return "/".join(part for part in name.split("/") if part not in ("", "."))


def is_link(info: zipfile.ZipInfo) -> bool:
    return stat.S_ISLNK(info.external_attr >> 16)


def member_name(info: zipfile.ZipInfo) -> str:
    """A member's path with forward slashes. Many tools write UTF-8 without saying so."""
    name = info.filename
    if not info.flag_bits & _UTF8_NAMES and not name.isascii():
        try:
            name = name.encode("cp437").decode("utf-8")
        except UnicodeError:
            name = info.filename
    return name.replace("\\", "/")


def read_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    name = member_name(info).rpartition("/")[2]
    if info.flag_bits & _ENCRYPTED:
        raise Refused(f"{name} is protected by a password. Hand in a zip without one.")
    # zipfile cannot bound the output of the other methods, so a few bytes could fill the memory.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused(f"{name} is zipped by an unusual method. Use the standard one, Deflate.")
    try:
        with archive.open(info) as member:
            return member.read(min(info.file_size, MAX_SUBMISSION_MB * MB) + 1)
    except Exception:  # As above: many unrelated types.
        raise Refused(f"{name} cannot be unpacked: its archive is damaged.") from None
