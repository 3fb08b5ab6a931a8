"""The modules that a course gives its students, besides `interface.py`.

A pack holds no code, so it names each by its digest, and the text is kept in `given/` beside it.
Grading uses that text, whatever a student has done to their own copy.
"""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from layerlab.catalog import bundled_template, find_template
from layerlab.errors import LayerlabError
from layerlab.formats.submission import SourceFile, Submission

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def beside_packs(sources: Mapping[str, str], folder: str = "") -> dict[str, bytes]:
    """The files to put in a folder of packs. `folder` is empty, or ends with a slash."""
    return {folder + _path(name, digest(text)): text.encode() for name, text in sources.items()}


def look_in(folder: Path, pack: "Pack") -> None:
    """Give the pack those of its modules that are kept in this folder of packs."""
    for name, wanted in pack.given.items():
        with suppress(OSError, ValueError):
            if digest(text := (folder / _path(name, wanted)).read_text("utf-8")) == wanted:
                pack.given_sources[name] = text


def require(pack: "Pack") -> None:
    """Find the modules that were not beside the pack, in the course at hand."""
    if pack.given.keys() == pack.given_sources.keys():
        return
    for template in (find_template(), bundled_template()):
        look_in(template / "packs", pack)
    for name in pack.given.keys() - pack.given_sources.keys():
        raise LayerlabError(
            f"The pack of {pack.assignment} needs its course's module {name}.py. Keep the file "
            f"{_path(name, pack.given[name])} beside the pack, where layerlab wrote it."
        )


def added_to(submission: Submission, pack: "Pack") -> Submission:
    given = {
        name: SourceFile(f"given/{name}.py", text) for name, text in pack.given_sources.items()
    }
    return replace(submission, modules=submission.modules | given) if given else submission


def _path(name: str, digest: str) -> str:
    # Not .py, so that nobody takes it for the copy to import, or for a student's work.
    return f"given/{name}-{digest[:12]}.txt"
