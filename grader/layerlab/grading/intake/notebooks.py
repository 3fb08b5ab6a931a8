"""Notebook cells as one Python source, in which every line keeps its place."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.files import MAX_SOURCE_MB, MB, Refused
from layerlab.grading.intake.magics import MOST_WORK, cell_as_python, saved_module, work_to_read
from layerlab.text import one_line


@dataclass
class Notebook:
    source: SourceFile
    saves: list[str]
    """The modules that it writes with %%writefile."""
    not_run: list[tuple[str, str]]
    """The text of each cell that a kernel does not run, and where it is and why."""


def source_from_cells(cells: Iterable[str], path: str = "notebook") -> SourceFile:
    """Join code cells, numbered from 1, as plain Python.

    Pass an empty string for a cell that has a number but is not to be run.
    """
    lines: list[str] = []
    starts = []
    for number, cell in enumerate(cells, start=1):
        if cell.strip():
            starts.append((len(lines) + 1, number))
            lines += cell_as_python(_tidy(cell)).split("\n")
    return SourceFile(path, "\n".join(lines) + "\n", tuple(starts))


def read_notebook(text: str, path: str) -> Notebook:
    try:
        notebook = json.loads(text, strict=False)
        cells = (notebook if "cells" in notebook else notebook["worksheets"][0])["cells"]
        texts = ["".join(cell.get("source") or cell.get("input") or "") for cell in cells]
        kinds = [str(cell.get("cell_type")) for cell in cells]
        code = [
            text if _is_run(cell, text) else "" for cell, text in zip(cells, texts, strict=True)
        ]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Refused(f"{path} is damaged: it cannot be opened as a notebook.") from None
    if sum(map(len, code)) > MAX_SOURCE_MB * MB:
        raise Refused(f"{path} holds more than {MAX_SOURCE_MB} MB of code.")
    if sum(map(work_to_read, code)) > 4 * MOST_WORK:
        raise Refused(f"{path} has too many magics and shell lines in its cells to be read.")
    source = source_from_cells(code, path)
    headings = _headings(kinds, texts)
    source = replace(source, headings=tuple(headings[number - 1] for _, number in source.cells))
    not_run = []
    for number, (cell, kind) in enumerate(zip(texts, kinds, strict=True), 1):
        magic = re.match(r"\s*+(%%\w+)", cell)
        under = f' under "{headings[number - 1]}"' if headings[number - 1] else ""
        if kind != "code":
            kind = "Markdown" if kind == "markdown" else "raw"
            not_run.append((cell, f"cell {number}{under} is a {kind} cell. Make it a code cell"))
        elif magic and not cell_as_python(_tidy(cell)).strip():
            not_run.append((cell, f"cell {number}{under} starts with {magic[1]}. Remove that line"))
    saves = (saved_module(cell.lstrip().partition("\n")[0]) for cell in code)
    return Notebook(source, [name for name in saves if name], not_run)


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")


def _tidy(cell: str) -> str:
    text = cell.encode("utf-8", "replace").decode().replace("\x00", "")
    return with_plain_line_ends(text).rstrip("\n")


def _is_run(cell: dict[str, Any], text: str) -> bool:
    """An instructor's test is not, unless the student has written work into it or a copy of it."""
    marks = (cell.get("metadata") or {}).get("nbgrader") or {}
    is_test = marks.get("grade") and not marks.get("solution")
    holds_work = is_test and re.search(r"(?m)^(?:class|def) |layerlab\.check", text)
    return cell.get("cell_type") == "code" and bool(not is_test or holds_work)


def _headings(kinds: list[str], texts: list[str]) -> list[str]:
    """For each cell, the last heading above it."""
    headings = [""]
    for kind, text in zip(kinds, texts, strict=True):
        found = re.findall(r"(?m)^#{1,2} +(.+)", text) if kind == "markdown" else []
        headings.append(one_line(found[-1].replace("`", ""), 40) if found else headings[-1])
    return headings
