"""Taking dropped tasks out of the references, without stranding the tasks that remain.

A dropped task that nothing needs is removed, with the given code that only it used. One that is
needed is given to students, written out, unless that would give away an answer that is graded.
"""

import ast
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Literal

from layerlab.formats.stubs import cut, regions

Name = tuple[str, str]
"""A module, and a top-level definition in it; "" stands for its other statements."""
DropOutcome = Literal["removed", "given", "ungraded"]

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
# An answer counts as given away when this share of its lines is in a given one.
TOO_ALIKE = 0.5


@dataclass
class _Definition:
    lines: range
    uses: set[Name]
    stub_uses: set[Name]
    """What is still used once the answers are cut out."""
    answer: set[str]


class Dropping:
    def __init__(
        self,
        sources: dict[str, str],
        graded: set[Name],
        dropped: set[Name],
        stands_in: Callable[[Name], bool],
    ) -> None:
        """`stands_in` says whether a dropped task is itself a right answer to a graded one."""
        self._sources, self._dropped = sources, dropped
        self._all: dict[Name, _Definition] = {}
        for module, source in sources.items():
            self._all |= _definitions(module, source)
        uses = {name: found.uses for name, found in self._all.items()}
        self._graded = graded & self._all.keys()
        below = _reach(dropped, uses)
        roots = self._graded | {
            name
            for name in self._all.keys() - below
            if not name[1] or uses[name] & self._graded or not _reach([name], uses) & dropped
        }
        self._live = _reach(roots, uses)
        replaced = {name for name in dropped & self._live if stands_in(name)}
        self._shown = _reach(
            roots, {n: (uses[n] - replaced) | found.stub_uses for n, found in self._all.items()}
        )
        self._given = {name for name in dropped & self._shown if not self._gives_away(name)}

    def outcome(self, module: str, task: str) -> DropOutcome:
        if (module, task) in self._given:
            return "given"
        return "ungraded" if (module, task) in self._shown else "removed"

    def source(self, module: str) -> str:
        """The reference, marked up so that cutting it gives the right stub."""
        source = self._sources[module]
        lines = {number: [line] for number, line in enumerate(source.split("\n"), 1)}
        found = regions(source, module)
        revealed = {part for name in self._given for part in self._parts(name)}
        for name, definition in self._all.items():
            if name[0] != module or not name[1]:
                continue
            span = definition.lines
            is_hidden = any(r.first < span.start < r.last for r in found)
            if name in revealed or name not in self._shown:
                for region in (r for r in found if r.first in span):
                    lines[region.first], lines[region.last] = [], []
            if name not in self._live:
                lines |= {number: [] for number in span}
            elif name in revealed and is_hidden:
                lines[span.start][:0] = [END, "", ""]
                lines[span[-1]].append(BEGIN)
            elif name not in self._shown and not is_hidden:
                # Only the reference's own answers use it, so it is a part of them.
                lines[span.start].insert(0, BEGIN)
                lines[span[-1]].append(END)
        for node in ast.parse(source).body:
            imports = isinstance(node, ast.ImportFrom) and self._imports(module, node)
            if isinstance(imports, list):
                lines |= {n: [] for n in range(node.lineno, (node.end_lineno or 0) + 1)}
                lines[node.lineno] = imports
        text = "\n".join(line for group in lines.values() for line in group)
        return source if text == source else _tidy(text)

    def _imports(self, module: str, node: ast.ImportFrom) -> list[str] | None:
        """The lines to put in place of an import of earlier work, if it must change."""
        origin = (node.module or "").removeprefix("solution.")

        def used_by(users: set[Name], alias: ast.alias) -> bool:
            name = (origin, alias.name)
            own = (self._all[user].uses for user in users if user[0] == module)
            return name not in self._all or (name in users and any(name in uses for uses in own))

        def statement(aliases: list[ast.alias]) -> str:
            return ast.unparse(ast.ImportFrom(node.module, aliases, 0))

        shown = [alias for alias in node.names if used_by(self._shown, alias)]
        hidden = [a for a in node.names if a not in shown and used_by(self._live, a)]
        if shown == node.names:
            return None
        lines = [statement(shown)] if shown else []
        return [*lines, BEGIN, statement(hidden), END] if hidden else lines

    def _parts(self, task: Name) -> set[Name]:
        """A task with the helpers that it uses, but not the other tasks."""
        tasks = self._graded | self._dropped
        return _reach([task], {name: found.uses - tasks for name, found in self._all.items()})

    def _gives_away(self, task: Name) -> bool:
        given = {line for part in self._parts(task) for line in self._all[part].answer}
        for graded in self._graded:
            shared = self._parts(graded) & self._parts(task)
            answer = self._all[graded].answer
            if any(self._all[part].answer for part in shared):
                return True
            if answer and len(answer & given) >= TOO_ALIKE * len(answer):
                return True
        return False


def _reach(start: Iterable[Name], uses: dict[Name, set[Name]]) -> set[Name]:
    reached: set[Name] = set()
    waiting = list(start)
    while waiting:
        if (name := waiting.pop()) in uses and name not in reached:
            reached.add(name)
            waiting += uses[name]
    return reached


def _definitions(module: str, source: str) -> dict[Name, _Definition]:
    path, lines = f"solution/{module}.py", source.split("\n")
    found, body = regions(source, path), ast.parse(source).body
    imported = {
        alias.asname or alias.name: (node.module.removeprefix("solution."), alias.name)
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.ImportFrom) and node.module and node.module.startswith("solution.")
        for alias in node.names
    }

    def uses(nodes: list[ast.stmt], name: str) -> set[Name]:
        inner = [item for node in nodes if _name_of(node) == name for item in ast.walk(node)]
        names = [item for item in inner if isinstance(item, ast.Name)]
        local = {item.id for item in names if isinstance(item.ctx, ast.Store)}
        local |= {item.arg for item in inner if isinstance(item, ast.arg)}
        return {imported.get(item.id, (module, item.id)) for item in names if item.id not in local}

    stub = ast.parse(cut(source, path)).body
    definitions = {(module, ""): _Definition(range(0), uses(body, ""), uses(stub, ""), set())}
    for node in body:
        if name := _name_of(node):
            first = min(item.lineno for item in [node, *getattr(node, "decorator_list", [])])
            last = node.end_lineno or first
            span = range(first, max([last, *(r.last for r in found if first < r.first < last)]) + 1)
            inside = [n for n in span if any(r.first < n < r.last for r in found)]
            answer = {lines[n - 1].strip() for n in inside} - {""}
            definitions[module, name] = _Definition(
                span, uses(body, name), uses(stub, name), answer
            )
    return definitions


def _name_of(node: ast.stmt) -> str:
    return node.name if isinstance(node, ast.ClassDef | ast.FunctionDef) else ""


def _tidy(text: str) -> str:
    text = re.sub(rf"(?m)^{BEGIN}\n\s*^{END}$", "", text)
    return re.sub(r"\n{4,}", "\n\n\n", text).rstrip("\n") + "\n"
