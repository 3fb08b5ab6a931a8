"""Writing files so that a crash never leaves half of one."""

import os
from pathlib import Path

from layerlab.errors import LayerlabError


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """Replace `path` in one step, creating its folder. Text is written as UTF-8."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    draft = path.with_name(f".{os.urandom(6).hex()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(data)
            os.replace(draft, path)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise
    except OSError as error:
        raise LayerlabError(f"Cannot write {path}: {error.strerror or error}.") from None
