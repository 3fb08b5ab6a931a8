"""Splitting a file into top-level statements, so that a syntax error costs only one of them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_STARTS_AFRESH = re.compile(r"(class|def|async def|import|from)\s+\w|@\w|[A-Za-z_]\w*\s*=[^=]")
_DEFINES = re.compile(r"^(?:class|def|async def)\s+(\w+)|\A(\w+)\s*=[^=]", re.MULTILINE)
_UNFINISHED = ("never closed", "unterminated triple", "unexpected EOF")
_MOST_ERRORS = 200
MOST_COMMAS = 100_000
DEFINITIONS = (ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


class TooLong(SyntaxError):
    """A statement that is data, and too much of it to parse."""

    kind = "too-long"


@dataclass
class Statement:
    line: int
    defines: str
    """The class, function or variable, if it is a definition."""
    node: ast.stmt | None = None
    error: SyntaxError | None = None

    @classmethod
    def of(cls, node: ast.stmt) -> "Statement":
        return cls(node.lineno, _defined_by(node), node)


def split(text: str, path: str, cell_starts: frozenset[int] = frozenset()) -> list[Statement]:
    """Each cell is parsed alone, as in a kernel: an open quote cannot reach into the next."""
    lines = text.split("\n")
    statements = _take_out_data(lines, path, cell_starts) if text.count(",") > MOST_COMMAS else []
    for start, end in pairwise(sorted({1, *cell_starts, len(lines) + 1})):
        cell = lines[start - 1 : end - 1]
        parsed = _parse("\n".join(cell), path, start)
        statements += _recover(cell, path, start) if isinstance(parsed, SyntaxError) else parsed
    return sorted(statements, key=lambda statement: statement.line)


def _take_out_data(lines: list[str], path: str, cell_starts: frozenset[int]) -> list[Statement]:
    """Blank the longest lists, until the rest can be parsed in a worker's time and memory."""
    cuts = [n for n, line in enumerate(lines) if _STARTS_AFRESH.match(line) or n + 1 in cell_starts]
    pieces = [
        (sum(line.count(",") for line in lines[start:end]), start, end)
        for start, end in pairwise(sorted({0, *cuts, len(lines)}))
    ]
    total, taken = sum(commas for commas, _, _ in pieces), []
    for commas, start, end in sorted(pieces, reverse=True):
        if total <= MOST_COMMAS:
            break
        total -= commas
        error = TooLong("too long", (path, start + 1, 1, ""))
        taken.append(Statement(start + 1, _name_in(lines[start]), error=error))
        lines[start:end] = [""] * (end - start)
    return taken


def _name_in(text: str) -> str:
    name = _DEFINES.search(text)
    return (name[1] or name[2]) if name else ""


def _parse(text: str, path: str, first_line: int) -> list[Statement] | SyntaxError:
    try:
        nodes = ast.parse("\n" * (first_line - 1) + text + "\n", path).body
    except SyntaxError as error:
        error.lineno = error.lineno or first_line
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "too deeply nested", (path, first_line, 1, ""))
    return [Statement.of(node) for node in nodes]


def _defined_by(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id
    return node.name if isinstance(node, DEFINITIONS) else ""


def _recover(lines: list[str], path: str, first_line: int) -> Iterator[Statement]:
    """Cut at each line that starts in the first column, and parse piece by piece."""
    cuts = [
        index
        for index, line in enumerate(lines)
        if index == 0 or (_STARTS_STATEMENT.match(line) and not lines[index - 1].startswith("@"))
    ] + [len(lines)]

    def parse(first: int, last: int) -> list[Statement] | SyntaxError:
        return _parse("\n".join(lines[cuts[first] : cuts[last]]), path, cuts[first] + first_line)

    start = errors = 0
    while start < len(cuts) - 1 and errors < _MOST_ERRORS:
        end = start + 1
        parsed = first_error = parse(start, end)
        # The cut may have fallen inside a bracket or a long string: try with more.
        while _is_unfinished(parsed) and end < len(cuts) - 1:
            end += 1
            parsed = parse(start, end)
        if isinstance(parsed, list):
            yield from parsed
        else:
            assert isinstance(first_error, SyntaxError)
            end = start + 1
            while end < len(cuts) - 1 and not _STARTS_AFRESH.match(lines[cuts[end]]):
                if not _is_unfinished(first_error) and isinstance(parse(end, end + 1), list):
                    break
                end += 1
            name = _name_in("\n".join(lines[cuts[start] : cuts[end]]))
            errors += 1
            yield Statement(cuts[start] + first_line, name, error=first_error)
        start = end


def _is_unfinished(parsed: list[Statement] | SyntaxError) -> bool:
    return isinstance(parsed, SyntaxError) and any(sign in parsed.msg for sign in _UNFINISHED)
