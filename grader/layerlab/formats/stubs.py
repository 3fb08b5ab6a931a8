"""Cutting the answers out of a reference, at its solution markers."""

import ast
import re
from functools import lru_cache
from typing import NamedTuple

from layerlab.errors import LayerlabError

_MARKER = re.compile(r"(\s*)#+\s*(BEGIN|END) SOLUTION\b")


class Region(NamedTuple):
    """From a BEGIN marker to its END, counting lines from 1."""

    first: int
    last: int
    indent: str
    in_function: bool


@lru_cache(maxsize=64)
def regions(source: str, path: str) -> tuple[Region, ...]:
    try:
        tree = ast.parse(source)
    except SyntaxError as error:
        raise LayerlabError(f"{path}:{error.lineno}: {error.msg}.") from None
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    found: list[Region] = []
    opened: tuple[int, str] | None = None
    for number, line in enumerate(source.split("\n"), 1):
        if not (marker := _MARKER.match(line)):
            continue
        if marker[2] == "BEGIN" and opened:
            break
        if marker[2] == "BEGIN":
            opened = number, marker[1]
        elif opened is None:
            raise LayerlabError(f"{path}:{number}: this END SOLUTION has no BEGIN SOLUTION.")
        else:
            (first, indent), opened = opened, None
            inside = any(
                f.lineno < first <= (f.end_lineno or 0) and f.col_offset < len(indent)
                for f in functions
            )
            found.append(Region(first, number, indent, inside))
    if opened:
        raise LayerlabError(f"{path}:{opened[0]}: this BEGIN SOLUTION is never closed.")
    return tuple(found)


def cut(source: str, path: str) -> str:
    """The stub. An answer in a function becomes a `raise`; a whole helper goes without a trace."""
    lines = source.split("\n")
    for region in reversed(regions(source, path)):
        start, end = region.first - 1, region.last
        if region.in_function:
            todo = ["# Your code here.", "raise NotImplementedError"]
            lines[start:end] = [region.indent + line for line in todo]
            continue
        while start > 0 and not lines[start - 1].strip():
            start -= 1
        del lines[start:end]
    stub = "\n".join(lines).rstrip("\n") + "\n"
    try:
        compile(stub, path, "exec")
    except SyntaxError as error:
        raise LayerlabError(
            f"{path}: without its solutions it is not valid Python ({error.msg}). "
            "Keep whole statements between the markers."
        ) from None
    return stub


def definitions_to_write(source: str, path: str) -> list[str]:
    """The top-level classes and functions that hold an answer."""
    starts = [region.first for region in regions(source, path) if region.in_function]
    return [
        node.name
        for node in ast.parse(source).body
        if isinstance(node, ast.ClassDef | ast.FunctionDef)
        and any(node.lineno < start <= (node.end_lineno or 0) for start in starts)
    ]
