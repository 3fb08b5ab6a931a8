"""The zips that the worker unpacks into its site-packages."""

import io
import zipfile
from fnmatch import fnmatch
from pathlib import Path

from layerlab.authoring.release.web.packages import Packages
from layerlab.catalog import PACKAGE
from layerlab.formats.given import beside_packs
from layerlab.formats.pack import Pack
from layerlab.student.submitting import zipped
from layerlab.student.workspace import template_files

# Declarations are for authors, and hold the oracles.
_FOR_STAFF = ("authoring/*", "classroom/*", "cli/*", "kinds/*/declaration.py")
_NOT_FOR_THE_WORKER = (
    *("template/*", "data/*", "student/fonts/*", "student/notebooks/*", "student/site/*.json"),
    *("student/site/scripts/*", "student/site/styles/*", "student/site/licences/*"),
)
_NOT_FOR_RUNNING = ("*/tests/*", "*.pyi", "*.pxd", "*.h", "*.a", "numpy/f2py/*")


def course(built: Path, packs: list[Pack], packages: Packages) -> bytes:
    """layerlab as if installed, with this course for its own, and the packages that they need."""
    ours = _without(template_files(PACKAGE), *_FOR_STAFF, *_NOT_FOR_THE_WORKER)
    ours["template/interface.py"] = (built / "interface.py").read_bytes()
    for pack in packs:
        ours[f"template/packs/{pack.assignment}.pack"] = pack.data
        ours |= beside_packs(pack.given_sources, "template/packs/")
        folder = f"handouts/{pack.assignment}"
        handout = _without(template_files(built / folder), "figures/*")
        ours |= {f"template/{folder}/{path}": content for path, content in handout.items()}
    return zipped({f"layerlab/{path}": data for path, data in ours.items()} | packages.files())


def data() -> bytes:
    """Apart, since only training and pictures wait for it."""
    files = template_files(PACKAGE / "data")
    return zipped({f"layerlab/data/{path}": content for path, content in files.items()})


def numpy(wheel: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        files = _without({name: archive.read(name) for name in names}, *_NOT_FOR_RUNNING)
    return zipped(files)


def _without(files: dict[str, bytes], *patterns: str) -> dict[str, bytes]:
    return {
        path: data for path, data in files.items() if not any(fnmatch(path, p) for p in patterns)
    }
