"""The licence of everything that the site holds a copy of."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from layerlab.authoring.release.web.fetching import NUMPY_VERSION, PYTHON_VERSION, SOURCES
from layerlab.authoring.release.web.packages import Packages
from layerlab.catalog import PACKAGE

_LICENCE_FILE = re.compile(r"(?i)licen[cs]e|copying|notice")
_ONLY_FOR_BUILDING = ("esbuild", "@esbuild/", "@types/", "ws")


@dataclass
class Licence:
    name: str
    version: str
    kind: str
    text: str


def gather(project: Path, numpy_wheel: bytes, packages: Packages) -> list[Licence]:
    with zipfile.ZipFile(io.BytesIO(numpy_wheel)) as archive:
        names = [n for n in archive.namelist() if ".dist-info/licenses/" in n]
        numpy = "\n\n".join(archive.read(name).decode(errors="replace") for name in names)
    return [
        _of_distribution(metadata.distribution("layerlab")),
        Licence("Python", PYTHON_VERSION, "PSF-2.0", _read(SOURCES / "licences/Python.txt")),
        Licence("NumPy", NUMPY_VERSION, "BSD-3-Clause, and those of its parts", numpy),
        *_of_npm_packages(project),
        *map(_of_distribution, packages.shipped.values()),
        Licence("The font for formulas", "", "", _read(PACKAGE / "student/fonts/LICENSE.txt")),
        Licence("The images for training", "", "", _read(PACKAGE / "data/README.md")),
    ]


def _of_npm_packages(project: Path) -> Iterator[Licence]:
    for path, entry in json.loads(_read(project / "package-lock.json"))["packages"].items():
        name = path.rpartition("node_modules/")[2]
        if not name or entry.get("dev") or name.startswith(_ONLY_FOR_BUILDING):
            continue
        files = [file for file in (project / path).iterdir() if _LICENCE_FILE.match(file.name)]
        if name == "pyodide":  # Its package leaves the text out.
            files = [SOURCES / "licences/Pyodide.txt"]
        yield Licence(name, entry["version"], entry["license"], "\n\n".join(map(_read, files)))


def _of_distribution(distribution: metadata.Distribution) -> Licence:
    files = [path for path in distribution.files or [] if ".dist-info" in path.parts[0]]
    text = "\n\n".join(_read(Path(p.locate())) for p in files if _LICENCE_FILE.match(p.name))
    stated = [
        *(distribution.metadata.get_all(key, []) for key in ("License-Expression", "License"))
    ]
    kind = next((values[0].partition("\n")[0] for values in stated if values), "")
    return Licence(distribution.name, distribution.version, kind, text)


def _read(path: Path) -> str:
    return path.read_text("utf-8", "replace")
