"""The site's files, and writing them over an earlier release."""

import hashlib
import json
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically

RECORD = ".layerlab-site.json"
FORMAT = 1
ASSETS = "assets/"


class Site:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.assets: dict[str, str] = {}
        """Each asset's path, by its plain name."""

    def add_asset(self, name: str, content: bytes) -> None:
        """Its path names its content, so that no cache can mix two releases."""
        stem, _, suffix = name.rpartition(".")
        self.assets[name] = f"{ASSETS}{stem}-{digest(content)}.{suffix}"
        self.files[self.assets[name]] = content

    def contents(self) -> dict[str, str | list[str]]:
        """What the service worker keeps."""
        return {
            "digest": digest(b"".join(self.files.values())),
            "pages": [path for path in self.files if not path.startswith(ASSETS)],
            "assets": [path for path in self.files if path.startswith(ASSETS)],
        }

    def write(self, directory: Path) -> None:
        """Assets go first, so a site that is being served works throughout."""
        earlier = _recorded(directory)
        _record(directory, sorted({*earlier, *self.files}))
        for path in sorted(self.files, key=lambda path: not path.startswith(ASSETS)):
            write_atomically(directory / path, self.files[path])
        for path in earlier - self.files.keys():
            if (directory / path).resolve().is_relative_to(directory.resolve()):
                (directory / path).unlink(missing_ok=True)
        _record(directory, sorted(self.files))


def check_destination(directory: Path) -> None:
    if not _recorded(directory) and (directory / "index.html").exists():
        raise LayerlabError(f"{directory} holds another site. Choose another folder.")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]


def _record(directory: Path, paths: list[str]) -> None:
    write_atomically(directory / RECORD, json.dumps({"format": FORMAT, "files": paths}, indent=1))


def _recorded(directory: Path) -> set[str]:
    """The files that a release wrote. No others are ever removed."""
    try:
        record = json.loads((directory / RECORD).read_bytes())
        if record["format"] > FORMAT:
            raise LayerlabError(
                f"{directory / RECORD} was written by a newer layerlab. Upgrade to release there."
            )
        return set(map(str, record["files"]))
    except (OSError, ValueError, KeyError, TypeError):
        return set()
