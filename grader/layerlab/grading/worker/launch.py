"""Starting a fresh interpreter for `server.py`. Imports little, so that it can be done early."""

import os
import socket
import subprocess
import sys
from importlib.util import find_spec

from layerlab.catalog import PACKAGE

_KEPT_VARIABLES = (
    *("SYSTEMROOT", "TEMP", "TMP", "TMPDIR", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH"),
    *("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONHOME"),
)
_ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
_FIXED_VARIABLES = dict.fromkeys(_ONE_THREAD, "1") | {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "PATH": os.defpath,
    "MALLOC_ARENA_MAX": "1",
}
_PACKAGE_FOLDERS = ("site-packages", "dist-packages")
_PROGRAM = (
    "import gc, sys; gc.disable(); sys.path += sys.argv[2:]; "
    "from layerlab.grading.worker.server import main; gc.enable(); main(sys.argv[1])"
)

Interpreter = tuple["subprocess.Popen[bytes]", socket.socket]
_spare: list[Interpreter] = []


def start_early() -> None:
    """Let an interpreter import NumPy while this process does the same."""
    _spare.append(launch())


def launch() -> Interpreter:
    if _spare:
        return _spare.pop()
    ours, theirs = socket.socketpair()
    windows = sys.platform == "win32"
    # On Windows a virtual environment's python.exe only starts the real one, under another id.
    python = vars(sys).get("_base_executable", sys.executable) if windows else sys.executable
    arguments = [str(theirs.fileno()), *_package_folders()]
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    with theirs:
        process = subprocess.Popen(
            [python, "-S", "-P", "-c", _PROGRAM, *arguments],
            env=kept | _FIXED_VARIABLES,
            stdin=subprocess.PIPE if windows else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            pass_fds=() if windows else [theirs.fileno()],
            start_new_session=not windows,
            # Windows has no sessions. In a group of its own, a process is spared Ctrl-C.
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        if sys.platform == "win32" and process.stdin:
            with process.stdin:
                process.stdin.write(theirs.share(process.pid))
    return process, ours


def _package_folders() -> list[str]:
    """Where the worker's packages are. Not all `sys.path`, which may hold a student's folder."""
    wanted = [str(PACKAGE.parent)]
    for name in ("numpy", "tqdm", "torch"):
        if (spec := find_spec(name)) and spec.origin:
            wanted.append(os.path.dirname(os.path.dirname(spec.origin)))
    # In this process's order, so that of two versions of a package both take the same.
    paths = map(os.path.abspath, sys.path)
    in_order = [path for path in paths if path in wanted or path.endswith(_PACKAGE_FOLDERS)]
    return list(dict.fromkeys(in_order + wanted))
