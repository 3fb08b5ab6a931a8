"""A submission's top-level definitions, and the names that the course gave every student."""

import ast
import builtins
import re
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from layerlab.formats.submission import SourceFile

# A syntax tree takes about a hundred times the memory of its text.
_MOST_CHARACTERS = 200_000
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)
_LIBRARY_TYPES = (np.ndarray, np.random.Generator, np.random.RandomState, list, dict, set, str)


@dataclass(frozen=True)
class Definition:
    file: int
    node: ast.FunctionDef | ast.ClassDef | ast.expr
    """An expression is the value of a module's variable."""


@dataclass
class Definitions:
    """As in Python, the last definition of a name counts. The first file outranks the others."""

    by_name: dict[str, Definition] = field(default_factory=dict)
    imported: dict[str, str] = field(default_factory=dict)
    """The real name of whatever is imported, by its name here."""

    @classmethod
    def of(cls, files: list[SourceFile]) -> "Definitions":
        found = cls()
        for index, file in reversed(list(enumerate(files))):
            for statement in _statements(file.text):
                found._add(index, statement)
        return found

    def _add(self, file: int, statement: ast.stmt) -> None:
        match statement:
            case ast.FunctionDef(name) | ast.ClassDef(name):
                self.by_name[name] = Definition(file, statement)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value:
                    self.by_name[name] = Definition(file, value)
            case ast.Import() | ast.ImportFrom():
                self.imported |= imported_by(statement)
            case ast.Try(body) | ast.If(_, body):
                for inner in body:
                    self._add(file, inner)


def imported_by(statement: ast.Import | ast.ImportFrom) -> dict[str, str]:
    return {
        alias.asname or alias.name.partition(".")[0]: alias.name.rpartition(".")[2]
        for alias in statement.names
    }


def methods_of(node: ast.ClassDef) -> dict[str, ast.FunctionDef]:
    return {item.name: item for item in node.body if isinstance(item, ast.FunctionDef)}


def _statements(text: str) -> Iterator[ast.stmt]:
    """A statement that is broken or huge costs only itself."""
    if (whole := _parse(text)) is not None:
        yield from whole
        return
    starts = [match.start() for match in re.finditer(r"(?m)^[^\W\d]", text)]
    lines, budget = text.count("\n", 0, starts[0] if starts else 0), _MOST_CHARACTERS
    for start, end in pairwise([*starts, len(text)]):
        if end - start <= budget:
            budget -= end - start
            for statement in _parse(text[start:end]) or _parse_start(text[start:end]):
                yield ast.increment_lineno(statement, lines)
        lines += text.count("\n", start, end)


def _parse_start(text: str) -> list[ast.stmt]:
    """A class up to its last method, or a definition without the next one's decorator."""
    start = re.sub(r"(?s)(.*)\n(?:@|\s+def ).*", r"\1", text)
    return _parse(start) or []


def _parse(text: str) -> list[ast.stmt] | None:
    if len(text) > _MOST_CHARACTERS:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text).body
    except _UNREADABLE:
        return None


class Given:
    """What the stub and the interface hold. Any other name is the student's, and may be changed."""

    def __init__(self, stub: str, interface: str, tasks: Iterable[str]) -> None:
        self.stub = SourceFile("stub", stub)
        definitions = Definitions.of([self.stub])
        self.to_write: dict[str, set[str]] = {task: set() for task in tasks}
        """For each class or function that is compared: its methods to write, if known."""
        for name, definition in definitions.by_name.items():
            node = definition.node
            if _is_to_write(node):
                methods = methods_of(node) if isinstance(node, ast.ClassDef) else {}
                self.to_write[name] = {key for key, one in methods.items() if _is_to_write(one)}
        shared = Definitions.of([SourceFile("interface", interface)])
        self.globals = {"np", *dir(builtins), *self.to_write, *definitions.by_name}
        self.globals |= {*definitions.imported, *shared.by_name, *shared.imported}
        self.members = _members(stub) | _members(interface)
        parameters = {name for name in self.members if f"{name}_grad" in self.members}
        self.fixed_members = _members(interface) | parameters | {f"{n}_grad" for n in parameters}
        """Those that cannot be renamed. A copy may rename the others, in the stub's code too."""
        self.attributes = self.members | {name for kind in _LIBRARY_TYPES for name in dir(kind)}


def _members(text: str) -> set[str]:
    return set(re.findall(r"(?:self\.|\n    def )(\w+)", text))


def _is_to_write(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Name) and part.id == "NotImplementedError" for part in ast.walk(node)
    )
