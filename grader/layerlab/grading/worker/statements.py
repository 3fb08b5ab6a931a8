"""Splitting a file into top-level statements, so that a syntax error costs only one of them."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

_STARTS_STATEMENT = re.compile(r"(?!(else|elif|except|finally)\b)[^\s#)\]}]")
_STARTS_AFRESH = re.compile(r"(class|def|async def|import|from)\s+\w|@\w|[A-Za-z_]\w*\s*=[^=]")
_DEFINES = re.compile(r"^(?:class|def|async def)\s+(\w+)|\A(\w+)\s*=[^=]", re.MULTILINE)
_UNFINISHED = ("never closed", "unterminated triple", "unexpected EOF")
_MOST_ERRORS = 200


@dataclass
class Statement:
    line: int
    defines: str
    """The class, function or variable, if it is a definition."""
    node: ast.stmt | None = None
    error: SyntaxError | None = None


def split(text: str, path: str, cell_starts: frozenset[int] = frozenset()) -> list[Statement]:
    parsed = _parse(text, path, 1)
    if isinstance(parsed, SyntaxError):
        return list(_recover(text.split("\n"), path, cell_starts))
    return parsed


def _parse(text: str, path: str, first_line: int) -> list[Statement] | SyntaxError:
    try:
        nodes = ast.parse("\n" * (first_line - 1) + text + "\n", path).body
    except SyntaxError as error:
        error.lineno = error.lineno or first_line
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "too deeply nested", (path, first_line, 1, ""))
    return [Statement(node.lineno, _defined_by(node), node) for node in nodes]


def _defined_by(node: ast.stmt) -> str:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
        return node.targets[0].id
    return node.name if isinstance(node, ast.ClassDef | ast.FunctionDef) else ""


def _recover(lines: list[str], path: str, cell_starts: frozenset[int]) -> Iterator[Statement]:
    """Cut at each line that starts in the first column, and parse piece by piece."""
    cuts = [
        index
        for index, line in enumerate(lines)
        if index == 0
        or index + 1 in cell_starts
        or (_STARTS_STATEMENT.match(line) and not lines[index - 1].startswith("@"))
    ] + [len(lines)]

    def parse(first: int, last: int) -> list[Statement] | SyntaxError:
        return _parse("\n".join(lines[cuts[first] : cuts[last]]), path, cuts[first] + 1)

    start = errors = 0
    while start < len(cuts) - 1 and errors < _MOST_ERRORS:
        end = start + 1
        parsed = first_error = parse(start, end)
        # The cut may have fallen inside a bracket or a long string: try with more.
        while _is_unfinished(parsed) and end < len(cuts) - 1 and cuts[end] + 1 not in cell_starts:
            end += 1
            parsed = parse(start, end)
        if isinstance(parsed, list):
            yield from parsed
        else:
            assert isinstance(first_error, SyntaxError)
            end = start + 1
            while end < len(cuts) - 1 and not (
                _STARTS_AFRESH.match(lines[cuts[end]]) or cuts[end] + 1 in cell_starts
            ):
                if not _is_unfinished(first_error) and isinstance(parse(end, end + 1), list):
                    break
                end += 1
            name = _DEFINES.search("\n".join(lines[cuts[start] : cuts[end]]))
            errors += 1
            yield Statement(
                cuts[start] + 1, (name[1] or name[2]) if name else "", error=first_error
            )
        start = end


def _is_unfinished(parsed: list[Statement] | SyntaxError) -> bool:
    return isinstance(parsed, SyntaxError) and any(sign in parsed.msg for sign in _UNFINISHED)
