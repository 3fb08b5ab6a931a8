"""The code that a kernel has been given, as one module for the worker."""

import ast
import re
import sys
import time
from dataclasses import dataclass, replace
from functools import cache
from importlib.util import find_spec
from typing import Any

from layerlab.catalog import load_interface
from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.notebooks import source_from_cells
from layerlab.grading.reach import Part, parts_of

# A cell that took longer is an experiment, which a check should not have to sit through again.
SLOW_SECONDS = 2

_DEFINES = re.compile(r"(?m)^(?:(?:class|def|import|from) |\w+ *=[^=])")


@dataclass
class Cell:
    text: str
    first_run: int
    last_run: int
    slow: bool = False
    interrupted: bool = False


class History:
    """The latest version of each cell that has been run and not deleted since."""

    def __init__(self) -> None:
        self._cells: dict[str, Cell] = {}

    def record(self, text: str, count: int, cell_id: str | None = None) -> Cell:
        """Without the id that a notebook's editor sends, a cell is known by its text."""
        known = self._cells.pop(cell_id or text, None) or self._cells.pop(text, None)
        cell = self._cells[cell_id or text] = Cell(text, known.first_run if known else count, count)
        return cell

    def forget(self, cell_id: str) -> None:
        self._cells.pop(cell_id, None)

    def source(self, path: str) -> SourceFile:
        """Cells in the order of their last runs, each under its execution count.

        A cell of definitions also keeps its first place, since those run in between may need it.
        """
        cells = self._cells.values()
        runs = [(cell.last_run, cell) for cell in cells]
        runs += [(cell.first_run, cell) for cell in cells if _DEFINES.search(cell.text)]
        ordered: list[Cell] = []
        for _, cell in sorted(runs, key=lambda run: run[0]):
            if not ordered or ordered[-1] is not cell:
                ordered.append(cell)
        source = source_from_cells([cell.text for cell in ordered], path)
        starts = {line: ordered[place - 1] for line, place in source.cells}
        numbered = tuple((line, cell.last_run) for line, cell in starts.items())
        return _without_experiments(replace(source, cells=numbered), starts)

    def notes(self) -> tuple[str, ...]:
        return tuple(
            f"Cell {cell.last_run} was interrupted, so only its definitions were checked. "
            "Mend or delete it before you hand in."
            for cell in self._cells.values()
            if cell.interrupted and "layerlab." not in cell.text
        )


def _without_experiments(source: SourceFile, starts: dict[int, Cell]) -> SourceFile:
    """Of a slow or interrupted cell, keep only what the definitions need."""
    if not any(cell.slow or cell.interrupted for cell in starts.values()):
        return source
    parts, lines = parts_of(source), source.text.split("\n")
    needed = {name for part in parts if part.is_definition for name in part.reads}
    for part in parts:
        cell = starts[max(line for line in starts if line <= part.node.lineno)]
        if (cell.slow or cell.interrupted) and not _is_kept(part, needed, cell.interrupted):
            lines[part.lines.start - 1 : part.lines.stop - 1] = [""] * len(part.lines)
    return replace(source, text="\n".join(lines))


def _is_kept(part: Part, needed: set[str], interrupted: bool) -> bool:
    if part.is_definition or isinstance(part.node, ast.Import | ast.ImportFrom):
        return True
    loops = any(isinstance(node, ast.While | ast.For) for node in ast.walk(part.node))
    return bool(part.binds & needed) and not (interrupted and loops)


class _Follower:
    """Records each cell that a shell runs, and how that ended."""

    def __init__(self, shell: Any, history: History) -> None:
        self._shell, self._history = shell, history
        self._count = len(shell.history_manager.input_hist_raw) - 1
        self._running: tuple[Cell, float] | None = None

    def before_cell(self, info: Any) -> None:
        request = self._shell.get_parent() if hasattr(self._shell, "get_parent") else {}
        metadata = request.get("metadata") or {}
        for deleted in metadata.get("deletedCells") or []:
            self._history.forget(deleted)
        if info.store_history:
            self._count += 1
            # IPython 7, which Colab has, does not pass the id on.
            cell_id = metadata.get("cellId") or (metadata.get("colab") or {}).get("cell_id")
            cell = self._history.record(info.raw_cell.rstrip("\n"), self._count, cell_id)
            self._running = cell, time.monotonic()

    def after_cell(self, outcome: Any) -> None:
        if self._running:
            (cell, start), self._running = self._running, None
            cell.slow = time.monotonic() - start > SLOW_SECONDS
            # The outcome is None when an interrupt came outside the cell's own code.
            cell.interrupted = outcome is None or isinstance(
                outcome.error_in_exec, KeyboardInterrupt
            )


@cache
def history_of(shell: Any) -> History:
    """Starts from what IPython remembers, and follows the shell from then on."""
    history = History()
    for count, text in enumerate(shell.history_manager.input_hist_raw):
        history.record(text, count)
    follower = _Follower(shell, history)
    shell.events.register("pre_run_cell", follower.before_cell)
    shell.events.register("post_run_cell", follower.after_cell)
    return history


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext layerlab`: from now on, a cell that is run again replaces its old version.

    A notebook that was opened without its folder, as in Colab, gets the course's interface.
    """
    history_of(shell)
    if "interface" not in sys.modules and find_spec("interface") is None:
        load_interface()
