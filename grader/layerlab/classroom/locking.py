"""Keeping two commands from writing to one graded folder at once."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from layerlab.errors import LayerlabError

_PATIENCE_SECONDS = 2.0
_DRAFT = "." + "[0-9a-f]" * 12 + ".tmp"


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system releases the lock however this process ends."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
    except FileExistsError:
        raise LayerlabError(f"Cannot write to {folder}: it is not a folder.") from None
    except OSError as error:
        raise LayerlabError(f"Cannot write to {folder}: {error.strerror}.") from None
    try:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not _try_lock(descriptor):
            if time.monotonic() > deadline:
                raise LayerlabError(
                    f"Another layerlab command is writing to {folder}. "
                    "Wait for it to finish, or stop it."
                )
            time.sleep(0.05)
        for draft in [*folder.glob(_DRAFT), *folder.glob(f"*/{_DRAFT}")]:
            draft.unlink(missing_ok=True)
        yield
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError:
        pass  # Some network drives have no locks. Each file is still replaced in one step.
    return True
