"""What an edit is, and what edits are made of."""

import ast
import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from layerlab.grading.locating.flow import Flow, local_key
from layerlab.grading.locating.hooks import LAB
from layerlab.grading.locating.program import Program, Span, Splice, Step, is_value
from layerlab.grading.locating.trace import Trace, Value

NP = f"{LAB}.np"
"""NumPy, whatever the student calls it."""
UNKNOWN = Value("unknown")
MOST_PHRASES = 24

Kind = Literal[
    "name", "number", "operator", "function", "arguments", "index", "grouping", "part", "addition",
    "storing", "in place", "position", "statement", "gap", "factor", "result",
]  # fmt: skip


class Edit(NamedTuple):
    cost: float
    """How unlikely the slip is that it would undo, as minus a natural logarithm."""
    kind: Kind
    step: Step
    mark: Span
    """The doubtful part."""
    splices: tuple[Splice, ...]
    slip: Hashable = None
    """Equal for edits that undo the same slip in different places."""


Change = tuple[Edit, ...]


class Ingredient(NamedTuple):
    """Something that could have been written in a statement."""

    text: str
    value: Value
    cost: float


@dataclass
class Context:
    program: Program
    flow: Flow
    trace: Trace
    misshapen: bool
    """Whether the failure is an exception or a wrong shape, so that edits may change shapes."""

    @cached_property
    def words(self) -> set[str]:
        program = self.program
        return {w for unit in program.units for w in re.findall(r"\w+", program.source(unit.node))}

    @cached_property
    def helpers(self) -> list[str]:
        """The student's own functions of one argument."""
        return self._functions_of(1)

    @cached_property
    def helpers_of_two(self) -> list[str]:
        return self._functions_of(2)

    def _functions_of(self, count: int) -> list[str]:
        nodes = [unit.node for unit in self.program.units if not unit.owner]
        functions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
        return [f.name for f in functions if len(f.args.args) == count]

    def value(self, node: ast.AST) -> Value:
        if isinstance(node, ast.Constant):
            return Value("none" if node.value is None else type(node.value).__name__)
        return self.trace.values.get(node, UNKNOWN)  # type: ignore[call-overload]


class Scope:
    """What one statement could have used."""

    def __init__(self, context: Context, step: Step) -> None:
        self.context, self.step = context, step
        self.named = context.trace.scopes.get(step, {})

    @cached_property
    def variables(self) -> list[Ingredient]:
        found = []
        for text, value in self.named.items():
            if value.kind in ("other", "none") or text == "_":
                continue
            last = re.findall(r"\w+", text)[-1]
            cost = 0.0 if text.isidentifier() else 0.2
            name = local_key(self.step, text) if text.isidentifier() else f".{last}"
            if last not in self.context.words:
                # The interface's: an array may well be meant, but hardly a setting.
                cost += 0.5 if value.rank or last == "eps" else 2.0
            elif "[" not in text and not self.context.flow.is_read(name) and "_grad" not in name:
                # Whoever makes a variable means to use it, if less so one of several at once.
                writers = self.context.flow.writers(name)
                alone = any(isinstance(t, ast.Name) for step in writers for t in step.targets)
                cost -= 2.2 if alone else 0.4
            found.append(Ingredient(text, value, cost))
        return found

    @cached_property
    def sizes(self) -> list[Ingredient]:
        """Those of the first few arrays of different shapes, and the entries of short tuples."""
        arrays: dict[tuple[int, ...], Ingredient] = {}
        texts = []
        used = {self.context.program.source(node) for node, _ in self.step.parts}
        for item in sorted(self.variables, key=lambda item: item.text not in used):
            if item.value.rank and item.cost < 1 and len(arrays) < 3:
                arrays.setdefault(item.value.shape, item)
            elif item.value.kind == "sizes" and item.cost < 1 and 1 < item.value.shape[0] <= 3:
                texts += [(f"{item.text}[{i}]", 1.5) for i in range(item.value.shape[0])]
        for order, (shape, item) in enumerate(arrays.items()):
            texts.append((f"len({item.text})", 0.6 + order / 2))
            if len(shape) > 1:
                whole = "numel()" if item.value.tensor else "size"
                texts.append((f"{item.text}.{whole}", 1.0 + order / 2))
                if len(shape) > 2:
                    texts.append((f"{item.text}.{whole} // {item.text}.shape[1]", 1.0 + order / 2))
                axes = [*range(1, len(shape) - 1), -1]
                texts += [(f"{item.text}.shape[{axis}]", 1.2 + order / 2) for axis in axes]
        return [Ingredient(text, Value("int"), cost) for text, cost in texts]

    @cached_property
    def phrases(self) -> list[Ingredient]:
        """Short expressions from elsewhere in the same class or function."""
        context, found = self.context, dict[str, Ingredient]()
        near = [s for s in context.trace.scopes if s.unit.definition == self.step.unit.definition]
        for step in sorted(near, key=lambda other: abs(other.number - self.step.number)):
            for node, parent in step.parts:
                value = context.value(node)
                if isinstance(node, ast.Constant) and value.kind == "float":
                    found.setdefault(repr(node.value), Ingredient(repr(node.value), value, 0.4))
                if not isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Compare):
                    continue
                if not (value.numeric and is_value(node, parent)):
                    continue
                text = f"({context.program.source(node)})"
                words = set(re.findall(r"(?<![.\w])[A-Za-z_]\w*(?!\w*=[^=])", text))
                if len(text) < 45 and (words & step.unit.locals) <= self.named.keys():
                    found.setdefault(text, Ingredient(text, value, 1.3 + len(text) / 40))
        return list(found.values())[:MOST_PHRASES]

    @cached_property
    def terms(self) -> set[str]:
        """Those of the sums in the statement."""
        sums = (p for p in self.step.parts if isinstance(getattr(p[1], "op", None), ast.Add))
        return {self.context.program.source(node) for node, _ in sums}

    @cached_property
    def everything(self) -> list[Ingredient]:
        return self.variables + self.sizes + self.phrases

    @cached_property
    def integers(self) -> list[Ingredient]:
        return [item for item in self.variables if item.value == Value("int") and item.cost < 1]


@dataclass
class Site:
    """One expression in a statement."""

    scope: Scope
    node: ast.expr
    parent: ast.AST

    def __post_init__(self) -> None:
        self.context = self.scope.context
        self.value = self.context.value(self.node)
        self.span = self.context.program.span(self.node)
        self.text = self.context.program.source(self.node)

    def of(self, node: ast.AST) -> str:
        """The text of another node, safe to put anywhere."""
        return f"({self.context.program.source(node)})"

    def raw(self, node: ast.AST) -> str:
        return self.context.program.source(node)

    def becomes(
        self, text: str, cost: float, kind: Kind, slip: Hashable = None, at: Span | None = None
    ) -> Edit:
        """The edit that puts another expression here."""
        splices = (Splice(*self.span, f"({text})"),)
        return Edit(cost, kind, self.scope.step, at or self.span, splices, slip)

    def changes(
        self, span: Span, text: str, cost: float, kind: Kind, slip: Hashable = None
    ) -> Edit:
        """The edit that gives a part of this expression another text, just as it is."""
        return Edit(cost, kind, self.scope.step, span, (Splice(*span, text),), slip)

    def swaps(self, nodes: list[ast.expr], cost: float, kind: Kind) -> Iterator[Edit]:
        """The edits that exchange two of `nodes`."""
        span = self.context.program.span
        # The same slip for the height and for the width.
        for i in range(len(nodes) - 3):
            a, b, c, d = nodes[i : i + 4]
            pairs = ((a, b), (b, a), (c, d), (d, c))
            twice = tuple(Splice(*span(old), self.raw(new)) for old, new in pairs)
            yield Edit(cost + 0.8, kind, self.scope.step, (span(a)[0], span(d)[1]), twice)
        for i, first in enumerate(nodes):
            for j, second in enumerate(nodes[i + 1 : i + 5], i + 1):
                texts = [self.raw(node) for node in (first, second)]
                if texts[0] != texts[1]:
                    splices = Splice(*span(first), texts[1]), Splice(*span(second), texts[0])
                    mark = (span(first)[0], span(second)[1])
                    slip = ("swap", *sorted(texts))
                    yield Edit(cost + (j - i - 1) * 0.4, kind, self.scope.step, mark, splices, slip)


def whole_number(node: ast.AST | None) -> int | None:
    match node:
        case ast.Constant(value=int() as number) if not isinstance(number, bool):
            return number
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int() as number)):
            return -number
    return None


def fits(small: tuple[int, ...], large: tuple[int, ...]) -> bool:
    """Whether an array of the first shape broadcasts to the second."""
    pairs = zip(reversed(small), reversed(large), strict=False)
    return len(small) <= len(large) and all(a in (1, b) for a, b in pairs)
