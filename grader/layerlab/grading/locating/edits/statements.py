"""Edits to whole statements: how they store, where they stand, and whether they are there."""

import ast
import textwrap
from collections.abc import Hashable, Iterator
from itertools import combinations, pairwise

from layerlab.grading.locating.edits.additions import rearrangements, with_operand
from layerlab.grading.locating.edits.base import NP, Edit, Kind, Scope
from layerlab.grading.locating.edits.formulas import SYMBOLS, is_variable
from layerlab.grading.locating.flow import local_key
from layerlab.grading.locating.program import Span, Splice, bound_names

_LOOPS = (ast.For, ast.While)


class Statement:
    def __init__(self, scope: Scope) -> None:
        self.scope, self.step, self.context = scope, scope.step, scope.context
        self.program, self.node = scope.context.program, scope.step.node
        self.span = self.program.span(self.node)
        self.lines = self._lines_of(self.node)
        self.indent = self._indent_of(self.node)
        self.place = self.step.block.index(self.node)

    def storing(self) -> Iterator[Edit]:
        node, source, expression = self.node, self.program.source, self.step.expression
        if isinstance(node, ast.Expr) and expression is not None:
            yield from self._unused_result(expression)
        if not isinstance(node, ast.Assign | ast.AugAssign) or expression is None:
            return
        for first, second in pairwise(self.step.targets):
            # `a = b = c` may be a plain assignment with a spare target, or need two objects.
            (start, _), (middle, _) = self.program.span(first), self.program.span(second)
            yield self._edit((start, middle), "", 2.6, "part")
            yield self._edit((middle, self.program.span(expression)[0]), "", 2.6, "part")
            yield self._edit(
                (start, middle), f"{source(first)} = {source(expression)}; ", 1.8, "part"
            )
        target = self.step.targets[-1]
        if len(self.step.targets) == 2 and isinstance(expression, ast.Subscript):
            text = f"{', '.join(map(source, self.step.targets))} = {source(expression.value)}"
            yield self._edit(self.span, text, 2.4, "part")
        name, value = source(target), source(expression)
        old = SYMBOLS.get(type(node.op), "") if isinstance(node, ast.AugAssign) else ""
        after = self.program.span(target)[1]
        at = self.program.text.index(f"{old}=", after)
        sign = (at, at + len(old) + 1)
        for new, cost in (("", 1.8), ("+", 2.0), ("-", 2.6), ("*", 3.0), ("/", 3.0)):
            if new != old and not isinstance(target, ast.Tuple):
                yield self._edit(sign, f"{new}=", cost, "storing", slip=("store", old, new))
                if new and not old:
                    text = f"= {name} {new}"
                    splices = Splice(*sign, text), *self._bracketed(expression)
                    yield Edit(cost + 0.3, "storing", self.step, sign, splices, ("add", new))
        if old:
            splices = Splice(*sign, f"= {name} {old}"), *self._bracketed(expression)
            yield Edit(1.6, "in place", self.step, sign, splices, "in place")
        if old and isinstance(target, ast.Name):
            yield from self._with_a_new_name(target, f"{name} {old} ({value})", sign)
        if isinstance(target, ast.Subscript):
            array = source(target.value)
            text = f"{array} = {array}.copy(); {source(node)}"
            yield self._edit(self.span, text, 3.2, "in place", self.program.span(target))
            if old in ("", "+"):
                text = f"{NP}.add.at({array}, {NP}.s_[{source(target.slice)}], ({value}))"
                yield self._edit(self.span, text, 2.8, "storing", sign)
            if not old and self.context.value(target.value).kind == "dict":
                text = f"{name} = {array}.get(({source(target.slice)}), 0) + ({value})"
                yield self._edit(self.span, text, 2.2, "storing", sign, "add to an entry")
            yield self._edit(self.program.span(target), array, 3.2, "in place")
        elif not old and not isinstance(target, ast.Tuple):
            yield self._edit(self.program.span(target), f"{name}[...]", 3.0, "storing")
        if is_variable(target) and self.step.parent and isinstance(self.step.parent.node, ast.For):
            # Each round was meant for its own part.
            for turn in sorted(bound_names(self.step.parent.node.target)):
                for index in (f"[{turn}]", f"[:, {turn}]"):
                    yield self._edit(self.program.span(target), name + index, 2.8, "index")
        if is_variable(target):
            own = self.context.value(expression)
            for item in self.scope.variables:
                if item.text != name and item.value[:2] == own[:2]:
                    yield self._edit(self.program.span(target), item.text, 3.4 + item.cost, "name")
                    if own.rank and len(self.step.functions) > 1 and name.isidentifier():
                        # A closure's state that was given a new name is lost after the call.
                        text = f"{name} = {item.text}"
                        yield self._edit(
                            self.program.span(target), text, 3.4 + item.cost, "storing"
                        )
                    if own.rank and self.context.flow.is_wasted(self.step):
                        yield self._edit(
                            self.program.span(target), f"{item.text}[...]", 2.0, "name"
                        )
            others = [f"self.{name}"] if name.isidentifier() and "self" in self.scope.named else []
            for text in others + ([name[5:]] if name.startswith("self.") else []):
                yield self._edit(self.program.span(target), f"{name} = {text}", 3.0, "name")

    def _with_a_new_name(self, target: ast.Name, value: str, mark: Span) -> Iterator[Edit]:
        """The result goes to the next statement that reads it, and the variable keeps its value."""
        for other in self.step.parent.children if self.step.parent else []:
            uses = [n for n, _ in other.parts if isinstance(n, ast.Name) and n.id == target.id]
            if other.number > self.step.number and uses:
                splices = [Splice(*self.program.span(node), "__new__") for node in uses]
                splices.append(Splice(*self.span, f"__new__ = {value}"))
                yield Edit(2.2, "in place", self.step, mark, tuple(splices))
                return

    def _unused_result(self, expression: ast.expr) -> Iterator[Edit]:
        start = self.span[0]
        if self.context.value(expression).kind == "none":
            return
        names = [self.program.source(n) for n in ast.walk(expression) if is_variable(n)]
        known = [name for name in dict.fromkeys(names) if name in self.scope.named]
        for text in ["return ", *(f"{name} = " for name in known[:4])]:
            yield self._edit((start, start), text, 1.8, "result", self.span)

    def exchanges(self) -> Iterator[Edit]:
        """Two variables that have changed places, in one statement or between two."""
        uses: dict[str, list[ast.expr]] = {}
        span, source, value = self.program.span, self.program.source, self.context.value
        for node, _ in self.step.parts:
            if is_variable(node) and value(node).kind not in ("unknown", "other", "function"):
                uses.setdefault(source(node), []).append(node)
        for first, second in combinations(list(uses)[:10], 2):
            one, other = value(uses[first][0]), value(uses[second][0])
            if one.rank == other.rank and (
                one.kind == other.kind or (one.numeric and other.numeric)
            ):
                splices = [Splice(*span(node), second) for node in uses[first]]
                splices += [Splice(*span(node), first) for node in uses[second]]
                mark = min(splices).start, max(splices).end
                slip = ("swap", *sorted([first, second]))
                yield Edit(3.2, "part", self.step, mark, tuple(splices), slip)

    def structure(self) -> Iterator[Edit]:
        node, (start, _) = self.node, self.span
        if not self.indent or not self.step.functions:
            return
        if isinstance(node, ast.If | ast.While) and not node.orelse:
            old, new = ("if", "while") if isinstance(node, ast.If) else ("while", "if")
            if self.program.text.startswith(old, start):
                yield self._edit((start, start + len(old)), new, 2.8, "part")
        if self.program.text.startswith("elif", start):
            yield self._edit((start, start + 4), "if", 2.8, "part")
            return
        before = self.step.block[self.place - 1] if self.place else None
        if isinstance(node, ast.If) and isinstance(before, ast.If):
            yield self._edit((start, start + 2), "elif", 3.0, "part")
        if isinstance(node, ast.Return) and "Error(" in self.program.source(node):
            yield self._edit((start, start + len("return")), "raise", 1.4, "part")
        if isinstance(node, ast.For) and isinstance(inner := node.body[0], ast.For):
            span, text = self.program.span, self.program.text
            heads = [(span(loop.target)[0], span(loop.iter)[1]) for loop in (node, inner)]
            splices = tuple(Splice(*old, text[slice(*new)]) for old, new in (heads, heads[::-1]))
            yield Edit(2.6, "position", self.step, heads[0], splices)
        if isinstance(node, ast.Break | ast.Continue):
            other = "continue" if isinstance(node, ast.Break) else "break"
            yield self._edit(self.span, other, 2.4, "part")
        if not isinstance(node, ast.FunctionDef | ast.Pass):
            simple = not self.step.children
            yield self._edit(self.span, "None", 3.0 if simple else 4.0, "statement", self._head())
            yield from self._moves(before)

    def _moves(self, before: ast.stmt | None) -> Iterator[Edit]:
        block, parent = self.step.block, self.step.parent
        assert parent is not None
        for distance in (-1, 1, -2, 2, -3, 3, -4, 4, -6, 6):
            place = self.place + distance
            if 0 <= place < len(block) and self._depend(block[place]):
                edge = self._lines_of(block[place])[distance > 0]
                yield self._move(edge, self.indent, 2.4 + 0.3 * abs(distance))
        for loop in (before, *block[self.place + 1 : self.place + 4]):
            if isinstance(loop, (*_LOOPS, ast.If, ast.FunctionDef)):
                body = loop.orelse if isinstance(loop, ast.If) and loop.orelse else loop.body
                while loop is before and body:
                    yield self._move(self._lines_of(body[-1])[1], self._indent_of(body[-1]), 2.2)
                    body = body[-1].body if isinstance(body[-1], (*_LOOPS, ast.If)) else []
                if loop is not before and not isinstance(loop, ast.If):
                    first = loop.body[0]
                    yield self._move(self._lines_of(first)[0], self._indent_of(first), 3.0)
        if parent.functions and not self.program.text.startswith(
            "elif", self._lines_of(parent.node)[0]
        ):
            outside, indent = self._lines_of(parent.node), self._indent_of(parent.node)
            yield self._move(outside[1], indent, 2.2 if self.node is block[-1] else 3.4)
            yield self._move(outside[0], indent, 2.6)
            if isinstance(parent.node, ast.FunctionDef) and isinstance(self.node, ast.Assign):
                names = ", ".join(sorted(bound_names(self.node)))
                declared = f"{self.indent}nonlocal {names}\n" if names else ""
                yield self._move(outside[0], indent, 2.8, declared)

    def _depend(self, other: ast.stmt) -> bool:
        """Whether the order of this statement and another can matter."""
        flow = self.context.flow
        steps = [s for s in self.program.steps if s.node is other]
        if not steps or steps[0].children or self.step.children:
            return bool(steps)
        mine, theirs = flow.writes[self.step], flow.writes[steps[0]]
        return bool(mine & (flow.reads[steps[0]] | theirs) or theirs & flow.reads[self.step])

    def _move(self, to: int, indent: str, cost: float, left: str = "") -> Edit:
        text = textwrap.indent(textwrap.dedent(self.program.text[slice(*self.lines)]), indent)
        left = left or f"{self.indent}None\n"
        if to == self.lines[1]:
            splices: tuple[Splice, ...] = (Splice(*self.lines, left + text),)
        elif to == self.lines[0]:
            splices = (Splice(*self.lines, text),)
        else:
            splices = Splice(*self.lines, left), Splice(to - 1, to, f"\n{text}")
        return Edit(cost, "position", self.step, self._head(), splices, ("move", to))

    def forgotten(self) -> Iterator[Edit]:
        """A statement that is missing just before this one, or in the place of a `pass`."""
        step, flow = self.step, self.context.flow
        if (
            not self.indent
            or not step.functions
            or self.program.text.startswith("elif", self.span[0])
        ):
            return
        above = self.program.line_start(self.lines[0] - 1)
        room = not self.program.text[above : self.lines[0]].strip()
        room = room or isinstance(self.node, ast.Pass)
        start = -0.8 if room else 1.0
        before = self.step.block[self.place - 1] if self.place else None
        if len(step.functions) > 1 and not self.place and step.parent.node is step.functions[-1]:  # type: ignore[union-attr]
            outer = {
                n
                for s in step.functions[-2].body
                for n in bound_names(s)
                if s is not step.functions[-1]
            }
            if shared := sorted(outer & bound_names(step.functions[-1])):
                yield self._insert(f"nonlocal {', '.join(shared)}", 1.0)
        variables = [item for item in self.scope.variables if item.cost < 1]
        made = {self.program.source(t) for t in getattr(before, "targets", [])}
        for item in variables:
            name = local_key(step, item.text) if item.text.isidentifier() else ""
            state = not name or (":" in name and len(flow.writers(name)) == 1)
            if state and (room or not self.place or isinstance(self.node, ast.Return)):
                yield from self._updates(item.text, start)
            if room and (item.text in made or name in flow.reads[step]) and item.value.numeric:
                options = [
                    (p, 3.2 + c) for p, c in with_operand(item.value, self.scope, True, True)
                ]
                options += rearrangements(item.value, self.scope) if item.value.rank else []
                for pattern, cost in options:
                    yield self._insert(f"{item.text} = {pattern.format(item.text)}", cost + 0.2)

    def forgotten_last(self) -> Iterator[Edit]:
        """A missing last statement of a loop or a function."""
        parent = self.step.parent
        if not parent or self.node is not self.step.block[-1] or not self.indent:
            return
        made = [self.program.source(target) for target in self.step.targets if is_variable(target)]
        names = [*made, *(item.text for item in self.scope.variables if item.cost < 0)]
        texts = []
        if isinstance(parent.node, ast.FunctionDef) and not isinstance(self.node, ast.Return):
            texts = [(f"return {name}", 2.0) for name in names]
        elif isinstance(parent.node, _LOOPS):
            for item in self.scope.variables:
                stale = len(self.context.flow.writers(local_key(self.step, item.text))) == 1
                if stale and item.cost < 1:
                    texts += [
                        (text, 4.0 + cost) for text, cost in self._new_values(item.text, made)
                    ]
            texts += self._carried_factors()
        end = self.lines[1]
        # As elsewhere in a function, an empty line that stands in the gap is its place.
        room = end < self.step.unit.span[1] and self.program.text[end] == "\n"
        at = end if room else end - 1
        for text, cost in texts:
            splice = Splice(end - 1, end, f"\n{self.indent}{text}\n")
            yield Edit(cost, "gap", self.step, (at, at), (splice,))

    def _carried_factors(self) -> Iterator[tuple[str, float]]:
        """Statements that would scale an array which one turn of a loop hands to the next."""
        assert self.step.parent is not None
        flow, arrays = self.context.flow, [v for v in self.scope.variables if v.value.rank]
        carried = {k for s in self.step.parent.children for k in flow.reads[s] & flow.writes[s]}
        for item in arrays:
            if item.value.kind == "float" and local_key(self.step, item.text) in carried:
                for other in arrays:
                    if other.value == item.value and other is not item:
                        yield f"{item.text} = {item.text} * {other.text}", 2.8 + other.cost

    def _updates(self, name: str, start: float) -> Iterator[Edit]:
        for text, cost in self._new_values(name, []):
            yield self._insert(text, 3.4 + start + cost)

    def _new_values(self, name: str, made: list[str]) -> Iterator[tuple[str, float]]:
        """Statements that would bring a variable up to date, or start it afresh."""
        value = self.scope.named[name]
        if value.kind in ("list", "dict", "set"):
            yield f"{name} = {value.kind}()", 0.0
        elif value.numeric:
            yield (f"{name} = {name} * 0", 0.3) if value.rank else (f"{name} += 1", 0.0)
            yield from ((f"{name} = {other}", 0.0) for other in made)
            for other in self.scope.variables:
                if other.text != name and other.value == value and other.text.isidentifier():
                    yield f"{name} = {other.text}", 0.8 + other.cost

    def _insert(self, text: str, cost: float) -> Edit:
        start = self.lines[0]
        splice = Splice(start - 1, start, f"\n{self.indent}{text}\n")
        if isinstance(self.node, ast.Pass):
            return Edit(cost - 1.0, "gap", self.step, self.span, (splice,))
        return Edit(cost, "gap", self.step, (start - 1, start - 1), (splice,))

    def _edit(
        self,
        span: Span,
        text: str,
        cost: float,
        kind: Kind,
        mark: Span | None = None,
        slip: Hashable = None,
    ) -> Edit:
        return Edit(cost, kind, self.step, mark or span, (Splice(*span, text),), slip)

    def _bracketed(self, node: ast.expr) -> tuple[Splice]:
        return (Splice(*self.program.span(node), f"({self.program.source(node)})"),)

    def _head(self) -> Span:
        return self.span[0], min(self.span[1], self.program.line_end(self.span[0]))

    def _lines_of(self, node: ast.stmt) -> Span:
        start, end = self.program.span(node)
        return self.program.line_start(start), self.program.line_end(end) + 1

    def _indent_of(self, node: ast.stmt) -> str:
        """Empty for a statement that does not begin its line."""
        before = self.program.text[self._lines_of(node)[0] : self.program.span(node)[0]]
        return before if before.isspace() else ""
