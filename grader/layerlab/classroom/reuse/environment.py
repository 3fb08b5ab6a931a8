"""What decides a run besides the pack, the limits and the student's code."""

import hashlib
import json
import os
import sys
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from layerlab import __version__
from layerlab.catalog import PACKAGE, interface_path

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack

_DECIDING_FOLDERS = ("formats", "grading", "kinds")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def environment(pack: "Pack") -> str:
    packages = sorted({*pack.packages, *pack.plug_ins.values()})
    versions = {package: _version(package) for package in packages}
    sandbox = os.environ.get("LAYERLAB_SANDBOX", "")
    return digest(__version__, _our_code(), sys.version_info[:2], versions, sandbox)


@cache
def _our_code() -> str:
    """A course may mend the grader or the interface without a new version number."""
    paths = [path for name in _DECIDING_FOLDERS for path in sorted((PACKAGE / name).rglob("*.py"))]
    code = hashlib.sha256()
    for path in [interface_path(), *paths]:
        code.update(path.read_bytes())
    return code.hexdigest()


@cache
def _version(package: str) -> str:
    # These are loaded already, and asking the metadata takes longer than grading a submission.
    if package in ("numpy", "tqdm"):
        return str(import_module(package).__version__)
    from importlib import metadata

    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return ""
