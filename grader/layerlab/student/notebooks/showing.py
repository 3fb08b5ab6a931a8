"""Results as a notebook's output: HTML, with plain text for whatever cannot show that."""

import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats.result import Result
from layerlab.grading.views import pages, terminal
from layerlab.text import printable

_SECONDS_BETWEEN_UPDATES = 0.25


def current_shell() -> Any:
    """IPython's shell, or None in plain Python."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def bundle(result: Result) -> dict[str, str]:
    """One task is shown alone, with the remarks on the whole only if they may explain it."""
    is_single = len(result.tasks) == 1
    notes = result.notes
    if is_single and result.tasks[0].status in ("passed", "not_started"):
        notes = [note for note in notes if re.search(rf"\b{result.tasks[0].name}\b", note)]
    result = replace(result, notes=notes, review=[])
    if is_single:
        (task,) = result.tasks
        page = pages.render_tasks([replace(task, notes=list(dict.fromkeys(task.notes + notes)))])
    else:
        page = pages.render_result(result)
    return {"text/html": page, "text/plain": terminal.render(result, terminal.Style(), None)}


class Panel:
    """One output that shows how training goes, and is then replaced by the result."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._losses: dict[str, list[float]] = {}
        self._next_update = 0.0

    def progress(self, task: str, batches: int, loss: float) -> None:
        losses = self._losses.setdefault(task, [])
        losses.append(loss)
        if time.monotonic() >= self._next_update:
            self._next_update = time.monotonic() + _SECONDS_BETWEEN_UPDATES
            text = f"Training {task}: {batches} batches, loss {loss:.4g}"
            page = pages.render("progress.html", text=text, losses=losses)
            self.show({"text/html": page, "text/plain": text})

    def show(self, data: dict[str, str]) -> None:
        from IPython.display import display

        if self._handle is None:
            self._handle = display(data, raw=True, display_id=True)
        else:
            self._handle.update(data, raw=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """Have IPython show a LayerlabError or an interrupt as one line, without a traceback."""
    try:
        yield
    except (LayerlabError, KeyboardInterrupt) as error:
        said = printable(str(error)) if isinstance(error, LayerlabError) else "Interrupted."
        vars(error)["_render_traceback_"] = lambda: [f"layerlab: {said}"]
        raise
