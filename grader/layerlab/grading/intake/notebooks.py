"""Notebook cells as one Python source, in which every line keeps its place."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.files import MAX_SOURCE_MB, MB, Refused

# Patterns are strings, compiled on first use: most submissions are not notebooks.
_TOKEN = r"""\\.|\"\"\"|'''|["'#()\[\]{}]"""
_IPYTHON = (
    r"[%!?]|[\w, ]++=\s*+(?:!|%[A-Za-z])|[\w.*]++\?{1,2}\s*$|get_ipython\(\)\."
    r"|(?:pip3?|conda) install |(?:cd|ls) [\w~/]|(?:ls|pwd)\s*$"
)
_WRITE_FILE = r"%%(?:writefile|file)\s++(?:-\w+\s+)?[\"']?(?:\S*/)?(\w+)\.py\b"
_RUNS_ITS_BODY = r"%%(?:time|capture|prun|debug|python3?)\b"


def source_from_cells(cells: Iterable[str], path: str = "notebook") -> SourceFile:
    """Join code cells, numbered from 1, without magics, shell lines and calls to layerlab.

    Pass an empty string for a cell that has a number but is not to be run.
    """
    lines: list[str] = []
    starts = []
    grader_names = {"layerlab"}
    for number, cell in enumerate(cells, start=1):
        if cell.strip():
            starts.append((len(lines) + 1, number))
            lines += _as_python(_cell_lines(cell), grader_names)
    text = "\n".join(lines).encode("utf-8", "replace").decode().replace("\x00", "")
    return SourceFile(path, text + "\n", tuple(starts))


def read_notebook(text: str, path: str) -> tuple[SourceFile, list[str]]:
    """A notebook's code, and the names of the modules that it saves with %%writefile."""
    try:
        notebook = json.loads(text, strict=False)
        cells = (notebook if "cells" in notebook else notebook["worksheets"][0])["cells"]
        sources = [_code_of(cell) for cell in cells]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Refused(f"{path} is damaged: it cannot be opened as a notebook.") from None
    if sum(map(len, sources)) > MAX_SOURCE_MB * MB:
        raise Refused(f"{path} holds more than {MAX_SOURCE_MB} MB of code.")
    written = (re.match(_WRITE_FILE, source.lstrip()) for source in sources)
    return source_from_cells(sources, path), [match[1] for match in written if match]


def _code_of(cell: dict[str, Any]) -> str:
    marks = (cell.get("metadata") or {}).get("nbgrader") or {}
    if cell.get("cell_type") != "code" or (marks.get("grade") and not marks.get("solution")):
        return ""
    return "".join(cell.get("source") or cell.get("input") or "")


def _cell_lines(cell: str) -> list[str]:
    """A cell's lines, after what IPython does to a cell as a whole."""
    lines = with_plain_line_ends(cell).rstrip("\n").split("\n")
    for index, line in enumerate(lines):
        code = line.lstrip()
        if code.startswith("%%"):
            written = re.match(_WRITE_FILE, code)
            is_own_module = written and not re.match(r"interface$|conftest$|test_", written[1])
            if not is_own_module and not re.match(_RUNS_ITS_BODY, code):
                return [""] * len(lines)
            lines[index] = ""
        elif code and not code.startswith("#"):
            indent = line[: len(line) - len(code)]
            return [line.removeprefix(indent) for line in lines]
    return lines


def _as_python(lines: list[str], grader_names: set[str]) -> Iterator[str]:
    start = 0
    while start < len(lines):
        code = lines[start].lstrip()
        indent = lines[start][: len(lines[start]) - len(code)]
        if timed := re.match(r"%time\s+(?=\S)", code):
            code = code[timed.end() :]
            lines[start] = indent + code
        is_ipython = re.match(_IPYTHON, code) is not None
        end = start + 1
        if is_ipython and not code.startswith("get_ipython"):
            while end < len(lines) and lines[end - 1].endswith("\\"):
                end += 1
        else:
            end = _statement_end(lines, start)
        if is_ipython or _uses_grader(" ".join(lines[start:end]).strip(), grader_names):
            yield indent + "pass" if indent else ""
            yield from [""] * (end - start - 1)
        else:
            yield from lines[start:end]
        start = end


def _statement_end(lines: list[str], start: int) -> int:
    """The line after a statement, so that a `%` or `!=` that continues one is left alone."""
    depth, quote = 0, ""
    for index in range(start, len(lines)):
        continued = lines[index].endswith("\\")
        for token in re.findall(_TOKEN, lines[index]):
            if quote:
                quote = "" if token.startswith(quote) else quote
            elif token == "#":
                continued = False
                break
            elif token[0] in "\"'":
                quote = token
            else:
                depth += (token in "([{") - (token in ")]}")
        if len(quote) == 1 and not continued:
            quote = ""
        if depth <= 0 and not quote and not continued:
            return index + 1
    return len(lines)


def _uses_grader(statement: str, names: set[str]) -> bool:
    """Whether a statement imports or calls layerlab. `names` learns what was imported."""
    if imported := re.match(r"from\s+layerlab[\w.]*\s+import\b([^#;]*)", statement):
        for item in imported[1].split(","):
            names.update(re.findall(r"\w+", item.replace("*", "check"))[-1:])
        return True
    if imported := re.match(r"import\s+layerlab\b[\w.]*+(?:\s+as\s+(\w+))?\s*(?:#|$)", statement):
        names.add(imported[1] or "layerlab")
        return True
    if defined := re.match(r"def\s+(\w+)", statement):
        names.discard(defined[1])
    called = re.match(r"(?:\w++\s*+=\s*+|assert\s++|(?:float|print)\()?(\w++)[.(]", statement)
    return called is not None and called[1] in names


def with_plain_line_ends(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
