"""Fetching the site's pinned parts with npm and pip, from wherever those are set up to look."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from layerlab.catalog import PACKAGE
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically

SOURCES = PACKAGE / "student/site"

# The wheel must be built for the Python of the Pyodide that package.json pins.
NUMPY_VERSION = "2.6.0rc1"
NUMPY_SHA256 = "e716de8a724cf127b8a0accf200d13cc1f985021dfa99894085ea60c16755da8"
PYTHON_VERSION = "3.14"
PLATFORM = "pyemscripten_2026_0_wasm32"
_PATIENCE_SECONDS = 900


def npm_project(scratch: Path) -> Path:
    """A copy of the site's sources, with their packages.

    npm caches those, and checks each against package-lock.json every time.
    """
    npm = shutil.which("npm")
    if npm is None or shutil.which("node") is None:
        raise LayerlabError(
            "Building the site needs npm, to fetch Pyodide and the editor. "
            "Install Node.js, which includes it."
        )
    project = shutil.copytree(SOURCES, scratch / "site", ignore=shutil.ignore_patterns("*.py*"))
    options = ["--omit=dev", "--ignore-scripts", "--prefer-offline", "--no-audit", "--no-fund"]
    run([npm, "ci", *options], project, "npm could not fetch Pyodide and the editor, as pinned")
    return project


def numpy_wheel() -> bytes:
    kept = cache_folder() / f"numpy-{NUMPY_VERSION}-{PLATFORM}.whl"
    if kept.is_file() and _is_pinned(wheel := kept.read_bytes()):
        return wheel
    with tempfile.TemporaryDirectory(prefix="layerlab-numpy-") as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
        target = [f"--python-version={PYTHON_VERSION}", f"--platform={PLATFORM}"]
        failure = f"pip could not fetch NumPy {NUMPY_VERSION} for the browser"
        run([*pip, *target, f"numpy=={NUMPY_VERSION}"], Path(scratch), failure)
        wheel = b"".join(path.read_bytes() for path in Path(scratch).glob("*.whl"))
    if not _is_pinned(wheel):
        raise LayerlabError(
            f"The NumPy {NUMPY_VERSION} that pip fetched has the wrong checksum: it was damaged or "
            "altered on the way, and is not used. Check pip's index and cache."
        )
    write_atomically(kept, wheel)
    return wheel


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or Path.home() / ".cache") / "layerlab"


def run(command: list[str], folder: Path, failure: str) -> None:
    """Run a tool. If it fails, say `failure` and then the tool's own last words."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise LayerlabError(f"{failure}: {error}") from None
    if done.returncode:
        said = (done.stderr or done.stdout).strip().split("\n")[-8:]
        raise LayerlabError("\n  ".join([f"{failure}. It said:", *said]))


def _is_pinned(wheel: bytes) -> bool:
    return hashlib.sha256(wheel).hexdigest() == NUMPY_SHA256
