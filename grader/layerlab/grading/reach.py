"""Which top-level statements of a submission a task depends on, read from the source alone."""

import ast
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.worker.statements import DEFINITIONS, split

# This runs outside the sandbox, so a file that is mostly data is not parsed.
_LONGEST = 300_000


@dataclass(eq=False)
class Part:
    """One top-level statement."""

    file: SourceFile
    node: ast.stmt

    @property
    def is_definition(self) -> bool:
        return isinstance(self.node, DEFINITIONS)

    @property
    def lines(self) -> range:
        decorators = getattr(self.node, "decorator_list", [])
        first = min(item.lineno for item in (self.node, *decorators))
        return range(first, (self.node.end_lineno or first) + 1)

    @property
    def place(self) -> str:
        return self.file.place(self.node.lineno)

    @cached_property
    def binds(self) -> set[str]:
        """The global names that it sets, deletes, or changes a part of."""
        return set(_bound(self.node))

    @cached_property
    def reads(self) -> set[str]:
        """The global names that it uses, at once or when it is called."""
        members = [self.node]
        if isinstance(self.node, ast.ClassDef):
            members = [*self.node.body, *map(ast.Expr, self.node.bases + self.node.decorator_list)]
        return {name for member in members for name in _free(member)}


class Reach:
    def __init__(self, submission: Submission) -> None:
        self._files = list(dict.fromkeys(submission.modules.values()))

    @cached_property
    def parts(self) -> list[Part]:
        return [part for file in self._files for part in parts_of(file)]

    def binding(self, name: str) -> list[Part]:
        return [part for part in self.parts if name in part.binds]

    def names(self, task: str) -> list[str]:
        """The task's name, and every name that its code uses, directly or not."""
        found = [task]
        for name in found:
            reads = {read for part in self.binding(name) for read in part.reads}
            found += sorted(reads.difference(found))
        return found

    def of(self, task: str) -> list[Part]:
        names = set(self.names(task))
        return [part for part in self.parts if part.binds & names]


def parts_of(file: SourceFile) -> list[Part]:
    if len(file.text) > _LONGEST:
        return []
    with warnings.catch_warnings(action="ignore"):
        statements = split(file.text, file.path, frozenset(line for line, _ in file.cells))
    return [Part(file, statement.node) for statement in statements if statement.node]


def called_for_effect(node: ast.AST) -> str:
    """For the statement `a.b[i].c(x)`, the name `a`."""
    match node:
        case ast.Expr(ast.Call(called)):
            while isinstance(called, ast.Attribute | ast.Subscript):
                called = called.value
            return called.id if isinstance(called, ast.Name) else ""
    return ""


def _bound(top: ast.stmt) -> Iterator[str]:
    waiting: list[ast.AST] = [top]
    while waiting:
        match node := waiting.pop():
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                yield node.name
            case ast.alias():
                yield node.asname or node.name.partition(".")[0]
            case ast.Name(ctx=ast.Store() | ast.Del()):
                yield node.id
            case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
                while isinstance(node, ast.Attribute | ast.Subscript):
                    node = node.value
                yield from [node.id] if isinstance(node, ast.Name) else []
            case ast.comprehension() | ast.Lambda():
                pass
            case _:
                waiting += ast.iter_child_nodes(node)


def _free(member: ast.stmt) -> set[str]:
    read: set[str] = set()
    local: set[str] = set()
    for node in ast.walk(member):
        if isinstance(node, ast.Name):
            (read if isinstance(node.ctx, ast.Load) else local).add(node.id)
        elif isinstance(node, ast.arg):
            local.add(node.arg)
    return read - local if isinstance(member, DEFINITIONS) else read
