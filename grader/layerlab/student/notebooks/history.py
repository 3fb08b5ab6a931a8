"""The code that a kernel has been given, as one module for the worker."""

import re
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.notebooks import source_from_cells

_DEFINES = re.compile(r"(?m)^(?:(?:class|def|import|from) |\w+ *=[^=])")


@dataclass
class _Cell:
    text: str
    first_run: int
    last_run: int


class History:
    """The latest version of each cell that has been run and not deleted since."""

    def __init__(self) -> None:
        self._cells: dict[str, _Cell] = {}

    def record(self, text: str, count: int, cell_id: str | None = None) -> None:
        """Without the id that a notebook's editor sends, a cell is known by its text."""
        known = self._cells.pop(cell_id or text, None) or self._cells.pop(text, None)
        self._cells[cell_id or text] = _Cell(text, known.first_run if known else count, count)

    def forget(self, cell_id: str) -> None:
        self._cells.pop(cell_id, None)

    def source(self, path: str) -> SourceFile:
        """Cells in the order of their last runs, each under its execution count.

        A cell of definitions also keeps its first place, since those run in between may need it.
        """
        cells = self._cells.values()
        runs = [(cell.last_run, cell) for cell in cells]
        runs += [(cell.first_run, cell) for cell in cells if _DEFINES.search(cell.text)]
        ordered: list[_Cell] = []
        for _, cell in sorted(runs, key=lambda run: run[0]):
            if not ordered or ordered[-1] is not cell:
                ordered.append(cell)
        source = source_from_cells([cell.text for cell in ordered], path)
        numbered = tuple((line, ordered[place - 1].last_run) for line, place in source.cells)
        return replace(source, cells=numbered)


@cache
def history_of(shell: Any) -> History:
    """Starts from what IPython remembers, and follows the shell from then on."""
    history = History()
    for count, text in enumerate(shell.history_manager.input_hist_raw):
        history.record(text, count)
    counts = [len(shell.history_manager.input_hist_raw) - 1]

    def before_cell(cell: Any) -> None:
        request = shell.get_parent() if hasattr(shell, "get_parent") else {}
        for deleted in request.get("metadata", {}).get("deletedCells") or []:
            history.forget(deleted)
        if cell.store_history:
            counts[0] += 1
            history.record(cell.raw_cell.rstrip("\n"), counts[0], getattr(cell, "cell_id", None))

    shell.events.register("pre_run_cell", before_cell)
    return history


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext layerlab`: from now on, a cell that is run again replaces its old version."""
    history_of(shell)
