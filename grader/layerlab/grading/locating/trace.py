"""A record of one run: which statements ran, and what kinds of value they had."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.program import Program, Span, Splice, Step, bound_names, is_value

_NAMING = re.compile(r"\w+(\.\w+|\['\w+'\])?")
_WITHOUT_VALUE = (ast.Pass, ast.Break, ast.Continue, ast.Return, ast.Raise, ast.Delete)


class Value(NamedTuple):
    kind: str
    """"float", "int" and "bool" for numbers and arrays, "sizes" for a tuple of ints, "list", ..."""
    shape: tuple[int, ...] = ()
    tensor: bool = False

    @property
    def numeric(self) -> bool:
        return self.kind in ("float", "int", "bool")

    @property
    def rank(self) -> int:
        return len(self.shape) if self.numeric else 0


class Event(NamedTuple):
    what: Step | str
    """A statement that has computed its value, or an output that has been recorded."""
    sums: list[tuple[int, float]]
    """The size and a weighted sum of each array in the value."""


@dataclass
class Trace:
    events: list[Event] = field(default_factory=list)
    scopes: dict[Step, dict[str, Value]] = field(default_factory=dict)
    """For each statement that was begun, what it could have used the first time."""
    values: dict[ast.expr, Value] = field(default_factory=dict)
    visits: dict[ast.expr, int] = field(default_factory=dict)
    overwriters: list[Step] = field(default_factory=list)
    """Statements that wrote, through a local name, into an array that had been stored."""
    entries: int = 0
    """How many numbers were computed in all."""

    @property
    def share_of_arrays(self) -> float:
        """Among the values that were computed."""
        arrays = sum(visits for node, visits in self.visits.items() if self.values[node].rank)
        return arrays / max(1, sum(self.visits.values()))


class Tracer:
    """Makes the splices that record a run, and reads what the worker says of it."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._sites: list[ast.expr] = []
        self._wraps = [w for s in program.steps if s.functions for w in self._wraps_of(s)]

    def splices(self, beside: Iterable[Splice]) -> list[Splice]:
        """Those that do not cut into the splices `beside`."""
        taken = list(beside)
        broken = {
            span
            for span, _ in self._wraps
            if any(other.start < edge < other.end for other in taken for edge in span)
        }
        return [splice for span, splice in self._wraps if span not in broken]

    def parse(self, data: dict[str, Any]) -> Trace:
        steps, trace = self._program.steps, Trace(entries=int(data["entries"]))
        trace.overwriters = [steps[number] for number in data["overwriters"]]
        for what, sums in data["events"]:
            pairs = [(int(size), float(total)) for size, total in sums]
            trace.events.append(Event(what if isinstance(what, str) else steps[what], pairs))
        for number, scope in data["scopes"]:
            named = {text: _value(item) for text, item in scope.items() if _NAMING.fullmatch(text)}
            trace.scopes[steps[number]] = named
        for site, visits, value in data["values"]:
            trace.values[self._sites[site]] = _value(value)
            trace.visits[self._sites[site]] = int(visits)
        return trace

    def _wraps_of(self, step: Step) -> Iterator[tuple[Span, Splice]]:
        program, node = self._program, step.node
        enter = f"{LAB}.enter({in_sight(step, str(step.number))})"
        if step.expression is None:
            if isinstance(node, _WITHOUT_VALUE):
                span = program.span(node)
                yield span, Splice(span[0], span[0], f"{enter}; ")
            return
        start, end = span = program.span(step.expression)
        yield span, Splice(start, start, f"{LAB}.leave({enter}, (")
        closings = [(span, Splice(end, end, "))"))]
        if stored := _stored(step):
            first, last = inner = program.span(stored)
            keep = inner, Splice(first, first, f"{LAB}.keep((")
            closings.append((inner, Splice(last, last, "))")))
        for part, parent in step.parts:
            if part is stored:
                yield keep
            if names := _own_names(part, parent):
                first, last = inner = program.span(part)
                own = ", ".join(f"{name!r}: {name}" for name in names)
                yield inner, Splice(first, first, f"{LAB}.inside({step.number}, {{{own}}}, (")
                closings.append((inner, Splice(last, last, "))")))
            if is_value(part, parent) and not isinstance(part, ast.Constant):
                first, last = inner = program.span(part)
                yield inner, Splice(first, first, f"{LAB}.see({len(self._sites)}, (")
                closings.append((inner, Splice(last, last, "))")))
                self._sites.append(part)
        yield from closings
        whole = program.span(node)
        if step.notes == 2:
            after = f"; {LAB}.leave({step.number}, {program.source(step.targets[0])})"
            yield whole, Splice(whole[1], whole[1], after)
        if name := _written_in_place(step):
            yield whole, Splice(whole[1], whole[1], f"; {LAB}.wrote({step.number}, {name})")


def _own_names(part: ast.expr, parent: ast.AST) -> list[str]:
    """The variables that exist only in `part`, if it is inside a lambda or a comprehension."""
    match parent:
        case ast.Lambda(arguments, body) if body is part:
            return [item.arg for item in arguments.args]
        case ast.ListComp(body, loops) | ast.GeneratorExp(body, loops) if body is part:
            return sorted({name for loop in loops for name in bound_names(loop.target)})
        case ast.comprehension(target, _, tests) if part in tests:
            return sorted(bound_names(target))
    return []


def _stored(step: Step) -> ast.expr | None:
    """What a statement puts away in an attribute or a list."""
    match step.node:
        case ast.Assign(targets=[ast.Attribute() | ast.Tuple([ast.Attribute(), *_])], value=value):
            return value
        case ast.Expr(ast.Call(ast.Attribute(attr="append"), [value])):
            return None if isinstance(value, ast.Starred | ast.GeneratorExp) else value
    return None


def _written_in_place(step: Step) -> str:
    """The local name through which a statement may write into an array."""
    match step.node:
        case (
            ast.AugAssign(target=ast.Name(name) | ast.Subscript(ast.Name(name)))
            | ast.Assign(targets=[ast.Subscript(ast.Name(name))])
        ):
            return name
    return ""


def in_sight(step: Step, text: str) -> str:
    """`text`, in a form that lets a nested function see every variable of those around it."""
    if len(step.functions) < 2:
        return text
    declared = (ast.Nonlocal, ast.Global)
    taken = {n for i in ast.walk(step.unit.node) if isinstance(i, declared) for n in i.names}
    names = sorted(bound_names(step.unit.node) - taken)
    return f"{text} if 1 else ({', '.join(names)})"


def _value(data: list[Any]) -> Value:
    kind, shape, *tensor = data
    return Value(str(kind), tuple(int(size) for size in shape[:8]), bool(tensor))
