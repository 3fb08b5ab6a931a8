"""The output folder. Its files are the only state of a run, so any run can pick up from them."""

import contextlib
import json
import os
import shutil
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.result import FORMAT, Result, read_result

_LOCK_PATIENCE_SECONDS = 1.0


class Move(NamedTuple):
    """A raw score that a regrade changed."""

    student: str
    before: float
    max_before: float
    after: float
    max_after: float
    cause: str


class Ledger:
    def __init__(self, out_dir: Path, assignment: str) -> None:
        self.out_dir = out_dir
        self.moved_path = out_dir / "moved.csv"
        self._assignment = assignment
        self._results = out_dir / "results"
        # The scores that a regrade replaced stay here until a run finishes and reports them.
        self._replaced = out_dir / ".regrade"

    def students(self) -> list[str]:
        return [path.stem for path in _json_files(self._results)]

    def stored(self, student: str) -> Result | None:
        """Nothing if it is missing or damaged. Raises for a result that must not be replaced."""
        path = self._results / f"{student}.json"
        try:
            result = read_result(path)
        except LayerlabError:
            if _is_of_a_newer_format(path):
                raise
            return None
        if result.assignment != self._assignment:
            raise LayerlabError(
                f"{self.out_dir} holds results of {result.assignment}, not of {self._assignment}. "
                "Give each assignment its own --out folder."
            )
        return result

    def record(self, result: Result) -> None:
        from layerlab.classroom.feedback import write_feedback_page

        name = f"{result.student}.json"
        old = self.stored(result.student)
        if old is not None and not (self._replaced / name).exists():
            before = {"score": old.score, "max_score": old.max_score, "pack": old.pack}
            write_atomically(self._replaced / name, json.dumps(before))
        write_atomically(self._results / name, result.to_json())
        write_feedback_page(self.out_dir, result)

    def report_moves(self) -> list[Move] | None:
        """Whose grade has moved since the last finished run. After a regrade, writes moved.csv."""
        from layerlab.classroom.gradebook.grades import exact
        from layerlab.classroom.gradebook.tables import as_text, format_rows

        if not self._replaced.is_dir():
            return None
        moves = [move for path in _json_files(self._replaced) if (move := self._move(path))]
        rows = [[as_text(m.student), *map(exact, m[1:5]), m.cause] for m in moves]
        write_atomically(self.moved_path, format_rows([Move._fields, *rows]))
        return moves

    def forget_moves(self) -> None:
        """In one step, so that a crash cannot leave half of the list for the next run to show."""
        spent = self._replaced.with_name(".regrade-done")
        shutil.rmtree(spent, ignore_errors=True)
        with contextlib.suppress(FileNotFoundError):
            self._replaced.rename(spent)
        shutil.rmtree(spent, ignore_errors=True)

    def _move(self, path: Path) -> Move | None:
        try:
            old = json.loads(path.read_bytes())
            before = (old["score"], old["max_score"])
        except (OSError, ValueError, LookupError, TypeError):
            return None
        new = self.stored(path.stem)
        if new is None or before == (new.score, new.max_score):
            return None
        cause = "pack" if old.get("pack") != new.pack else "submission or options"
        return Move(path.stem, *before, new.score, new.max_score, cause)

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out. The system releases the lock however this process ends."""
        try:
            self.out_dir.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(self.out_dir / ".lock", os.O_RDWR | os.O_CREAT, 0o666)
        except FileExistsError:
            raise LayerlabError(f"Cannot write to {self.out_dir}: it is not a folder.") from None
        except OSError as error:
            raise LayerlabError(f"Cannot write to {self.out_dir}: {error.strerror}.") from None
        try:
            deadline = time.monotonic() + _LOCK_PATIENCE_SECONDS
            while not _try_lock(descriptor):
                if time.monotonic() > deadline:
                    raise LayerlabError(
                        f"Another `layerlab grade` is writing to {self.out_dir}. "
                        "Wait for it to finish, or stop it."
                    )
                time.sleep(0.05)
            for folder in (self.out_dir, self._results, self.out_dir / "feedback"):
                for draft in folder.glob("." + "[0-9a-f]" * 12 + ".tmp"):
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


def _json_files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*.json") if not path.name.startswith("."))


def _is_of_a_newer_format(path: Path) -> bool:
    try:
        return bool(json.loads(path.read_bytes())["format"] > FORMAT)
    except (OSError, ValueError, LookupError, TypeError):
        return False
