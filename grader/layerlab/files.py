"""Writing files so that a crash never leaves half of one."""

import os
import re
import shlex
import sys
import time
from pathlib import Path

from layerlab.errors import LayerlabError

_WINDOWS_TRIES, _WINDOWS_PAUSE = 10, 0.1


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace `path` in one step, creating its folder. Text is written as UTF-8."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
            _replace(draft, path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise LayerlabError(f"Cannot write {path}: {error.strerror or error}.") from None


def _replace(draft: Path, path: Path) -> None:
    """Windows replaces no file that is open, and a virus scanner opens each for a moment."""
    if sys.platform != "win32":
        return os.replace(draft, path)
    for _ in range(_WINDOWS_TRIES):
        try:
            return os.replace(draft, path)
        except PermissionError:
            time.sleep(_WINDOWS_PAUSE)
    raise LayerlabError(
        f"Cannot write {path}: it is open in another program, or read-only. Close it and try again."
    )


def as_typed(path: Path | str) -> str:
    """A path as it must be typed in this system's shell."""
    if sys.platform != "win32":
        return shlex.quote(str(path))
    # cmd.exe knows no single quotes, and no Windows path holds a double one.
    return str(path) if re.fullmatch(r"[\w.:\\/-]+", str(path)) else f'"{path}"'
