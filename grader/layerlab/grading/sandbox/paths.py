"""Decides which files a worker may read."""

import os
import re
import stat
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from layerlab.catalog import PACKAGE

_SYSTEM_FILES = (
    "/dev/urandom",
    "/etc/ld.so.cache",
    "/etc/localtime",
    # Numerical libraries choose their kernels from these at first use.
    "/proc/cpuinfo",
    "/sys/devices/system/cpu",
)
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_LIBRARY_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/local/lib")
# What the standard library, NumPy and torch load late. Folders such as /usr/lib64 cannot be
# allowed whole, because Python packages are installed beneath them.
_SHARED_LIBRARY = re.compile(
    r"lib(z|zstd|bz2|lzma|ssl|crypto?|ffi|sqlite3|expat|uuid|mpdec|b2|readline|edit|tinfow?"
    r"|ncursesw?|m|dl|rt|util|pthread|gcc_s|stdc\+\+|g?omp|gfortran|quadmath|c?blas|lapack"
    r"|(openblas|flexiblas|mkl_|iomp)[\w.-]*)\.so[.\d]*"
)


@dataclass(frozen=True)
class Readable:
    trees: frozenset[str]
    """Real paths of files, and of folders with everything beneath them."""
    listable: frozenset[str]
    """Folders that may be listed, although only some of what they hold may be read."""
    closed_import_folders: tuple[str, ...]
    """The entries of sys.path that are neither."""


def find_readable(package_paths: Iterable[str]) -> Readable:
    library = os.path.realpath(os.path.dirname(os.__file__))
    linked = os.path.dirname(os.path.realpath(os.__file__))
    extensions = [path for path in sys.path if os.path.basename(path) in ("lib-dynload", "DLLs")]
    standard = {library, linked, *map(os.path.realpath, extensions)}
    installed = [os.path.join(folder, name) for folder in standard for name in _PACKAGE_FOLDERS]
    own, hidden = _existing([str(PACKAGE)]), _existing([str(PACKAGE), *installed])
    roots = standard | _existing([*_SYSTEM_FILES, *_shared_libraries()])
    trees = {path for root in roots for path in _without(root, hidden)}
    # Without a virtual environment, the allowed packages lie within a hidden folder.
    trees |= {path for root in _existing(package_paths) for path in _without(root, own)}
    closed = tuple(path for path in sys.path if os.path.realpath(path) not in standard)
    return Readable(frozenset(trees), frozenset(standard - trees), closed)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


def root_needs_privilege(paths: Iterable[str]) -> bool:
    """Whether root reaches these only by overriding permissions, as in another user's home."""
    seen = set()
    for path in paths:
        while path not in seen:
            seen.add(path)
            status = os.stat(path)
            needed = stat.S_IROTH | (stat.S_IXOTH if stat.S_ISDIR(status.st_mode) else 0)
            if status.st_uid != 0 and status.st_mode & needed != needed:
                return True
            path = os.path.dirname(path)
    return False


def _existing(paths: Iterable[str]) -> set[str]:
    return {os.path.realpath(path) for path in paths if os.path.exists(path)}


def _without(root: str, hidden: set[str]) -> Iterator[str]:
    """The fewest trees that cover `root` but for the hidden folders."""
    if any(is_within(root, folder) for folder in hidden):
        return
    if not any(is_within(folder, root) for folder in hidden):
        yield root
        return
    for entry in os.scandir(root):
        for path in _existing([entry.path]) if entry.is_symlink() else [entry.path]:
            if not is_within(root, path):
                yield from _without(path, hidden)


def _shared_libraries() -> Iterator[str]:
    if sys.platform != "linux":
        return
    if multiarch := getattr(sys.implementation, "_multiarch", None):
        yield from (f"/lib/{multiarch}", f"/usr/lib/{multiarch}")
    configured = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    for folder in _existing([*_LIBRARY_FOLDERS, *configured, f"{sys.base_prefix}/lib"]):
        try:
            names = os.listdir(folder)
        except OSError:
            continue
        yield from (os.path.join(folder, name) for name in names if _SHARED_LIBRARY.fullmatch(name))
