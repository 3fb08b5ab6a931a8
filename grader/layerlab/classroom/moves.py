"""Whose raw score a regrade changed, even one that took several runs."""

import contextlib
import json
import shutil
from pathlib import Path
from typing import NamedTuple

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook.grades import exact
from layerlab.classroom.gradebook.tables import as_text, format_rows
from layerlab.files import write_atomically
from layerlab.formats.result import Result


class Move(NamedTuple):
    student: str
    before: float
    max_before: float
    after: float
    max_after: float
    cause: str


class Moves:
    def __init__(self, folder: GradedFolder) -> None:
        self._folder = folder
        # The scores that a regrade replaced stay here until a run finishes and reports them.
        self._replaced = folder.path / ".regrade"

    def note_replaced(self, old: Result) -> None:
        path = self._replaced / f"{old.student}.json"
        if not path.exists():
            before = {"score": old.score, "max_score": old.max_score, "pack": old.pack}
            write_atomically(path, json.dumps(before))

    def report(self) -> list[Move] | None:
        """The moves since the last finished run. After a regrade, writes moved.csv."""
        if not self._replaced.is_dir():
            return None
        paths = sorted(self._replaced.glob("[!.]*.json"))
        moves = [move for path in paths if (move := self._move(path))]
        rows = [[as_text(m.student), *map(exact, m[1:5]), m.cause] for m in moves]
        write_atomically(self._folder.path / "moved.csv", format_rows([Move._fields, *rows]))
        return moves

    def forget(self) -> None:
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
        record = self._folder.record(path.stem)
        if record is None or before == (record.result.score, record.result.max_score):
            return None
        new = record.result
        cause = "pack" if old.get("pack") != new.pack else "submission or options"
        return Move(path.stem, *before, new.score, new.max_score, cause)
