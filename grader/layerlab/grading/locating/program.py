"""The student's code that a task can reach, as statements with their places in the text."""

import ast
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.worker.statements import split

Span = tuple[int, int]
"""Offsets in `Program.text`, which is every file, one after another."""

LONGEST_UNIT = 20_000


class Splice(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(eq=False)
class Unit:
    """What can be replaced by itself: a function or a method, or a constant."""

    number: int
    file: SourceFile
    node: ast.stmt
    name: str
    owner: str
    definition: str
    """The top-level class, function or constant that holds it."""
    line: int
    span: Span

    @property
    def constant(self) -> bool:
        return not isinstance(self.node, ast.FunctionDef)

    @cached_property
    def locals(self) -> set[str]:
        return set() if self.constant else bound_names(self.node) - {self.name}


@dataclass(eq=False)
class Step:
    """A simple statement, or the first line of a compound one."""

    number: int
    unit: Unit
    node: ast.stmt
    parent: "Step | None"
    block: list[ast.stmt]
    """The statements among which it stands."""
    children: list["Step"] = field(default_factory=list)

    @cached_property
    def functions(self) -> list[ast.FunctionDef]:
        """Those that it stands in, outermost first."""
        if self.parent is None:
            return []
        around = self.parent.node
        return self.parent.functions + ([around] if isinstance(around, ast.FunctionDef) else [])

    @cached_property
    def expression(self) -> ast.expr | None:
        """What it computes."""
        match self.node:
            case ast.Assign() | ast.AugAssign() | ast.AnnAssign() | ast.Return() | ast.Expr():
                return self.node.value
            case ast.If() | ast.While():
                return self.node.test
            case ast.For():
                return self.node.iter
        return None

    @property
    def only_passes_on(self) -> bool:
        """Whether its value is just a local name, as in `b = a` or `return a`."""
        return isinstance(self.expression, ast.Name) and not self.children

    @property
    def notes(self) -> int:
        """How many values a trace holds each time that it runs: for `a += b`, b and then a."""
        adds = isinstance(self.node, ast.AugAssign)
        return 2 if adds and isinstance(self.targets[0], ast.Name | ast.Attribute) else 1

    @cached_property
    def targets(self) -> list[ast.expr]:
        if isinstance(self.node, ast.AugAssign | ast.AnnAssign | ast.For):
            return [self.node.target]
        return self.node.targets if isinstance(self.node, ast.Assign) else []

    @cached_property
    def parts(self) -> list[tuple[ast.expr, ast.AST]]:
        """Each expression in it, with what holds that expression. Outer ones come first."""
        roots = [*self.targets, *([self.expression] if self.expression else [])]
        if isinstance(self.node, ast.FunctionDef):
            roots = self.node.args.defaults
        return [pair for root in roots for pair in _parts(root, self.node)]

    @cached_property
    def private(self) -> set[ast.Name]:
        """The names in it that belong to a lambda or a comprehension, and not to its function."""
        found: set[ast.Name] = set()
        for node, _ in self.parts:
            if isinstance(node, ast.Lambda):
                own, outside = bound_names(node.args), node.args
            elif loops := getattr(node, "generators", None):
                own = {name for loop in loops for name in bound_names(loop.target)}
                outside = loops[0].iter
            else:
                continue
            inside = set(ast.walk(node)) - set(ast.walk(outside))
            found |= {item for item in inside if isinstance(item, ast.Name) and item.id in own}
        return found


class Program:
    def __init__(self, submission: Submission, roots: Iterable[str] | None) -> None:
        """`roots` name the definitions to start from. With None, all are taken."""
        files = list(submission.modules.values())
        self.text = "".join(f"{file.text}\n" for file in files)
        self.units: list[Unit] = []
        self.steps: list[Step] = []
        self._lines = self.text.split("\n")
        self._starts = [0, *accumulate(len(line) + 1 for line in self._lines)]
        counts = accumulate((file.text.count("\n") + 1 for file in files), initial=0)
        self._lines_before = dict(zip((file.path for file in files), counts, strict=False))
        self._spans: dict[ast.AST, Span] = {}
        for file, node, name in _reachable(
            files, set(re.findall(r"\w+", self.text) if roots is None else roots)
        ):
            self._add_units(file, node, "", name)

    def span(self, node: ast.AST) -> Span:
        return self._spans[node]

    def source(self, node: ast.AST) -> str:
        start, end = self._spans[node]
        return self.text[start:end]

    def line_start(self, offset: int) -> int:
        return self._starts[bisect_right(self._starts, offset) - 1]

    def line_end(self, offset: int) -> int:
        """Where the line's newline is."""
        return self._starts[bisect_right(self._starts, offset)] - 1

    def line_number(self, file: SourceFile, offset: int) -> int:
        return bisect_right(self._starts, offset) - self._lines_before[file.path]

    def step_at(self, path: str, line: int) -> Step | None:
        """The innermost statement that a line belongs to."""
        around = (
            step
            for step in reversed(self.steps)
            if step.unit.file.path == path
            and step.node.lineno <= line <= (step.node.end_lineno or 0)
        )
        return next(around, None)

    def edited(self, span: Span, splices: Iterable[Splice]) -> str:
        """The text of `span` after the splices. Insertions at one place keep their order."""
        position, pieces = span[0], []
        for start, end, text in sorted(splices, key=lambda splice: splice[:2]):
            before = self.text[position:start]
            # As after the keyword of `return(a, b)` or `return-x`.
            would_join = before[-1:].isalpha() and text[:1].isidentifier()
            pieces += [before, " " if would_join else "", text]
            position = end
        return "".join([*pieces, self.text[position : span[1]]])

    def _add_units(self, file: SourceFile, node: ast.stmt, owner: str, definition: str) -> None:
        name = node.name if isinstance(node, ast.FunctionDef) else _assigned(node)
        if not name:
            inner_owner = node.name if isinstance(node, ast.ClassDef) else owner
            for child in ast.iter_child_nodes(node):
                if isinstance(child, ast.stmt):
                    self._add_units(file, child, inner_owner, definition)
            return
        before = self._lines_before[file.path] - 1
        line = min(item.lineno for item in [node, *getattr(node, "decorator_list", [])])
        span = (self._starts[before + line], self._starts[before + (node.end_lineno or 0) + 1])
        begins_line = not self._lines[before + node.lineno][: node.col_offset].strip()
        if span[1] - span[0] > LONGEST_UNIT or not begins_line:
            return
        for item in ast.walk(node):
            if isinstance(item, ast.stmt | ast.expr | ast.keyword):
                self._spans[item] = (
                    self._offset(before + item.lineno, item.col_offset),
                    self._offset(before + (item.end_lineno or 0), item.end_col_offset or 0),
                )
        self.units.append(Unit(len(self.units), file, node, name, owner, definition, line, span))
        self._add_steps(node, None, [node])

    def _add_steps(self, node: ast.stmt, parent: Step | None, block: list[ast.stmt]) -> None:
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            return
        step = Step(len(self.steps), self.units[-1], node, parent, block)
        self.steps.append(step)
        if parent:
            parent.children.append(step)
        blocks = [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
        blocks += [item.body for key in ("handlers", "cases") for item in getattr(node, key, [])]
        for inner in blocks:
            for child in inner:
                if not isinstance(node, ast.ClassDef) or isinstance(child, ast.FunctionDef):
                    self._add_steps(child, step, inner)

    def _offset(self, index: int, column: int) -> int:
        line = self._lines[index]  # The parser counts columns in bytes.
        characters = column if line.isascii() else len(line.encode()[:column].decode())
        return self._starts[index] + characters


def overlap(first: Splice, second: Splice) -> bool:
    return first[:2] == second[:2] or (first.start < second.end and second.start < first.end)


def bound_names(node: ast.AST) -> set[str]:
    names = set()
    for item in ast.walk(node):
        if isinstance(item, ast.Name) and isinstance(item.ctx, ast.Store):
            names.add(item.id)
        elif isinstance(item, ast.arg):
            names.add(item.arg)
        elif isinstance(item, ast.FunctionDef):
            names.add(item.name)
    return names


def is_value(node: ast.expr, parent: ast.AST) -> bool:
    """Whether `node` is read as a value, so that any other expression could stand there."""
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        return False
    if isinstance(node, ast.Slice | ast.Starred | ast.GeneratorExp):
        return False
    if isinstance(node, ast.Tuple) and any(isinstance(item, ast.Slice) for item in node.elts):
        return False
    return not (isinstance(parent, ast.Call) and parent.func is node)


def _parts(node: ast.AST, parent: ast.AST) -> Iterator[tuple[ast.expr, ast.AST]]:
    if isinstance(node, ast.expr):
        yield node, parent
    if not isinstance(node, ast.JoinedStr):
        for child in ast.iter_child_nodes(node):
            yield from _parts(child, node)


def _assigned(node: ast.stmt) -> str:
    match node:
        case ast.Assign(targets=[ast.Name(name)]):
            return name
        case ast.AnnAssign(target=ast.Name(name), value=ast.expr()):
            return name
    return ""


def _reachable(files: list[SourceFile], names: set[str]) -> list[tuple[SourceFile, ast.stmt, str]]:
    """The top-level statements that `names` lead to, by the words in them."""
    every = []
    for file in files:
        lines = file.text.split("\n")
        for statement in split(file.text, file.path, frozenset(cell[0] for cell in file.cells)):
            if (node := statement.node) is None:
                continue
            first = min(item.lineno for item in [node, *getattr(node, "decorator_list", [])])
            words = set(re.findall(r"\w+", "\n".join(lines[first - 1 : node.end_lineno])))
            defines = statement.defines or _assigned(node)
            if isinstance(node, ast.ImportFrom):
                # Only another name for something leads further.
                words = {
                    n for alias in node.names if alias.asname for n in (alias.name, alias.asname)
                }
            elif not defines and not isinstance(node, ast.Assign | ast.If | ast.Try):
                continue
            every.append((file, node, defines, words))
    while True:
        reached = [item for item in every if (item[2] in names if item[2] else item[3] & names)]
        found = names.union(*(words for _, _, _, words in reached))
        if found == names:
            return [(file, node, defines) for file, node, defines, _ in reached]
        names = found
