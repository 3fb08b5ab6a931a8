"""Edits that change what is written in a formula: names, numbers, operators and brackets."""

import ast
import math
import re
from collections.abc import Iterator
from itertools import combinations

from layerlab.grading.locating.edits.base import UNKNOWN, Edit, Kind, Site, whole_number
from layerlab.grading.locating.program import Span, Splice
from layerlab.grading.locating.trace import Value

SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%",
    ast.Pow: "**", ast.MatMult: "@", ast.BitAnd: "&", ast.BitOr: "|", ast.Lt: "<", ast.LtE: "<=",
    ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Is: "is", ast.IsNot: "is not",
    ast.In: "in", ast.NotIn: "not in", ast.And: "and", ast.Or: "or",
}  # fmt: skip
# What may have been meant, likeliest first.
_MEANT = {
    "+": "- * /", "-": "+ * /", "*": "/ ** + @ -", "/": "* // - + %", "//": "/ % *", "%": "// /",
    "**": "* /", "@": "*", "&": "|", "|": "&", "<": "<= > >= !=", "<=": "< >= > ==",
    ">": ">= < <= !=", ">=": "> <= < ==", "==": "!= >= <= > <", "!=": "== < >", "and": "or",
    "or": "and",
}  # fmt: skip
_LEVELS = {"+": 1, "-": 1, "**": 3}
_OPPOSITE = {"is": "is not", "is not": "is", "in": "not in", "not in": "in"}
_USUAL_NUMBERS = ("0", "1", "2", "0.5", "-1", "float('-inf')", "float('inf')", "1e-12")


def is_variable(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value=inner, attr=name):
            return name not in ("T", "shape", "size", "ndim") and is_variable(inner)
        case ast.Subscript(value=ast.Name(), slice=ast.Constant(value=str())):
            return True
    return isinstance(node, ast.Name)


def other_variables(site: Site) -> Iterator[Edit]:
    """Another variable in the place of a variable, a number or a whole expression."""
    value, node = site.value, site.node
    if value.kind in ("other", "none") and not site.context.misshapen:
        return
    if site.text == site.scope.step.unit.owner and "self" in site.scope.named:
        yield site.becomes("self", 1.5, "name", "kept on the class")
    is_local = site.text != "self" and site.text in site.scope.step.unit.locals
    if (
        isinstance(site.parent, ast.Attribute)
        and value.kind in ("other", "unknown")
        and not is_local
    ):
        return
    variable, literal = is_variable(node), _is_number(node)
    if value == UNKNOWN and not variable:
        return
    start = 2.0 if variable else 3.2 if literal else 4.0
    kind: Kind = "name" if variable else "number" if literal else "part"
    scalar = value.numeric and not value.rank
    others = site.scope.variables + (site.scope.sizes if scalar else [])
    # Among twenty sizes each is a less likely slip than among three.
    crowd = 0.7 * math.log(max(1, sum(item.value == value for item in site.scope.variables) / 4))
    for item in others:
        unlike = _unlikeness(site, item.value)
        if unlike is None and variable and item.cost < -1:
            unlike = 2.0  # Nothing else reads it, so it may be meant here whatever it holds.
        if item.text == site.text or unlike is None:
            continue
        alike = -0.4 - crowd / 2 if variable and _look_alike(site.text, item.text) else 0.0
        cost = start + crowd + item.cost + unlike + alike
        yield site.becomes(item.text, cost, kind, ("name", *_difference(site.text, item.text)))


def _difference(old: str, new: str) -> tuple[str, str]:
    """Two names without the ends that they share, so that `kh, ph` for `kw, pw` is one slip."""
    while old and old[0] == new[:1]:
        old, new = old[1:], new[1:]
    while old and old[-1] == new[-1:]:
        old, new = old[:-1], new[:-1]
    return old, new


def _unlikeness(site: Site, other: Value) -> float | None:
    value, free = site.value, site.context.misshapen
    if value == other:
        return 0.0
    if value.kind in ("unknown", "none"):
        return 1.0
    if value.numeric and other.numeric:
        if value.rank == other.rank == 0:
            return 0.5 if value.kind == "float" or _is_number(site.node) else 2.0
        if value.rank == other.rank or free:
            return 0.8 if free and value.rank == other.rank else 2.0
        if site.context.value(site.parent).shape == other.shape:
            return 1.2
        return 3.0 if value.kind != "int" or _is_number(site.node) else None
    containers = ("list", "sizes", "dict")
    if value.kind in containers and other.kind in containers:
        return 0.3 if value.kind == other.kind else 1.0
    return None


def _look_alike(first: str, second: str) -> bool:
    first, second = (text.removeprefix("self.") for text in (first, second))
    if len(first) == len(second) > 1 and sum(map(str.__ne__, first, second)) == 1:
        return True
    length = min(3, len(first), len(second))
    return first[:length] == second[:length] or first[-length:] == second[-length:]


def _is_number(node: ast.AST) -> bool:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        node = node.operand
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)


def constants(site: Site) -> Iterator[Edit]:
    node, old = site.node, site.text
    role = getattr(site.parent, "arg", None)
    options: list[tuple[str, float]] = []
    if _is_number(site.parent):
        return
    if (number := whole_number(node)) is not None:
        options = [(str(number + step), 2.0) for step in (1, -1)] + [(str(-number), 2.5)]
        options += [(text, 3.0) for text in ("0", "1", "-1", "2", "-2", "3", "4", "6", "0.5")]
        options += [(f"{number}.0", 3.5), ("None", 4.0)]
        # Another number is often taken for a mask's.
        masks = isinstance(site.parent, ast.Assign | ast.Call) and number <= 0
        options.append(("float('-inf')", 2.4 if masks else 3.5))
    elif _is_number(node):
        options = [(text, 2.8) for text in _USUAL_NUMBERS] + [(f"-({old})", 2.5)]
        options += [(f"{old} * {factor}", 3.0) for factor in (10, 0.1, 2, 0.5)]
        options += [(f"1 - {old}", 3.0)]
    elif isinstance(node, ast.Constant) and isinstance(node.value, bool):
        options = [(str(not node.value), 2.0)]
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        options = [(repr(text), 2.3) for text in _other_strings(site, node.value)]
    elif site.value.numeric and not site.value.rank and not isinstance(node, ast.Constant):
        options = [(text, 4.3) for text in ("0", "1", "-1", "2")]
    elif site.value.kind == "float" and site.value.rank:
        cost = 2.8 if site.scope.step.only_passes_on else 3.6 if is_variable(node) else 4.6
        options = [(f"{site.of(node)} * 0", cost), (f"{site.of(node)} * 0 + 1", cost)]
    kind: Kind = "number" if _is_number(node) else "part"
    for text, cost in options:
        if text != old:
            yield site.becomes(text, cost, kind, ("constant", role, old, text))


def _other_strings(site: Site, text: str) -> Iterator[str]:
    if "->" in text:
        yield from _other_subscripts(text.replace(" ", ""))
    elif text.isidentifier():
        source = site.raw(site.scope.step.unit.node)
        yield from dict.fromkeys([*re.findall(r"""["'](\w+)["']""", source), "C", "constant"])


def _other_subscripts(text: str) -> Iterator[str]:
    """For einsum: in one term, two letters exchanged, or one changed, added or left out."""
    letters = sorted(set(filter(str.isalpha, text)))
    for term in re.finditer(r"[A-Za-z]+", text):
        old, others = term[0], []
        for i, j in combinations(range(len(old)), 2):
            others.append(old[:i] + old[j] + old[i + 1 : j] + old[i] + old[j + 1 :])
        for i in range(len(old)):
            others += [old[:i] + new + old[i + 1 :] for new in letters if new not in old]
        if term.end() == len(text):
            others += [old[:i] + old[i + 1 :] for i in range(len(old))]
            spare = [new for new in letters if new not in old]
            others += [old[:i] + new + old[i:] for i in range(len(old) + 1) for new in spare]
        yield from (text[: term.start()] + new + text[term.end() :] for new in others)


def operators(site: Site) -> Iterator[Edit]:
    match site.node:
        case (
            ast.BinOp(left=left, op=operator, right=right)
            | ast.Compare(left=left, ops=[operator, *_], comparators=[right, *_])
            | ast.BoolOp(op=operator, values=[left, right, *_])
        ) if type(operator) in SYMBOLS:
            pass
        case _:
            return
    old, span = SYMBOLS[type(operator)], site.context.program.span
    at = find(site, old, (span(left)[1], span(right)[0]))
    a, b = site.of(left), site.of(right)
    for rank, new in enumerate([_OPPOSITE[old]] if old in _OPPOSITE else _MEANT[old].split()):
        cost, slip = 1.8 + 0.5 * rank, ("operator", old, new)
        yield site.changes(at, new, cost, "operator", slip)
        # Written just so, the new operator may take other operands than the old one did.
        chained = any(isinstance(n, ast.BinOp | ast.UnaryOp) for n in (left, right, site.parent))
        if isinstance(site.node, ast.BinOp) and chained and _LEVELS.get(old) != _LEVELS.get(new):
            yield site.becomes(f"{a} {new} {b}", cost + 0.3, "operator", (*slip, "grouped"), at)
    if old in ("-", "/", "@", "**", "%", "//") or (old == "+" and not site.value.numeric):
        yield site.becomes(f"{b} {old} {a}", 2.0 if old in "-@" else 2.8, "part", ("swap", old))
    if old == "@":
        for text in (f"{b}.T @ {a}", f"{b} @ {a}.T", f"{a}.T @ {b}.T"):
            yield site.becomes(text, 3.5, "part")
    if old == "**" and whole_number(right) == 2:
        yield site.becomes(f"{a} * (1 - {a})", 4.5, "part")
        if isinstance(left, ast.Subscript) and (axis := whole_number(left.slice)) is not None:
            for other in (axis + 1, axis - 1):  # An area, as if both sides were alike.
                text = f"{a} * {site.of(left.value)}[{other}]"
                yield site.becomes(text, 2.6, "part", ("area", other - axis))
    # A term or a factor that is spare.
    for kept, spare in ((a, right), (b, left)):
        negated = "-" if old == "-" and spare is left else ""
        yield site.becomes(negated + kept, 2.6, "part", ("spare", site.raw(spare)), span(spare))


def find(site: Site, symbol: str, within: Span) -> Span:
    """Where an operator is, between its operands."""
    at = site.context.program.text.find(symbol, *within)
    return within if at < 0 else (at, at + len(symbol))


def brackets(site: Site) -> Iterator[Edit]:
    """The same operands and operators, grouped in another way."""
    node, of = site.node, site.of
    if isinstance(node, ast.BinOp) and (outer := SYMBOLS.get(type(node.op))):
        left, right = node.left, node.right
        # The operator takes less of its left operand, or less of its right one.
        last, first = left, right
        while isinstance(last, ast.BinOp) and (inner := SYMBOLS.get(type(last.op))):
            last = last.right
            if f"{inner} {outer}" not in ("+ +", "+ -", "* *", "* /", "@ @"):
                text = _with(site, left, last, f"({of(last)} {outer} {of(right)})")
                yield site.becomes(text, 2.4, "grouping", ("inwards", inner, outer))
        while isinstance(first, ast.BinOp) and (inner := SYMBOLS.get(type(first.op))):
            first = first.left
            text = _with(site, right, first, f"({of(left)} {outer} {of(first)})")
            yield site.becomes(text, 2.4, "grouping", ("outwards", outer, inner))
        if isinstance(left, ast.BinOp) and (inner := SYMBOLS.get(type(left.op))):
            text = f"({of(left.left)} {outer} {of(right)}) {inner} {of(left.right)}"
            if {inner, outer} - {"+", "-"} and {inner, outer} - {"*", "/"}:
                yield site.becomes(text, 3.4, "grouping", ("to the first", inner, outer))
        for operand, before, after in (
            (left, "", f" {outer} {of(right)}"),
            (right, f"{of(left)} {outer} ", ""),
        ):
            for argument in _operands(site, operand):
                text = _with(site, operand, argument, f"({before}{of(argument)}{after})")
                yield site.becomes(text, 2.6, "grouping", ("into a call", outer))
    match node:
        case ast.BinOp(ast.BinOp(a, ast.Mult()), ast.Add() | ast.Sub(), ast.BinOp(b, ast.Mult())):
            span = site.context.program.span
            splices = Splice(*span(a), of(b)), Splice(*span(b), of(a))
            yield Edit(2.0, "part", site.scope.step, site.span, splices, "weights exchanged")
    for argument in _operands(site, node):
        if isinstance(argument, ast.BinOp) and (inner := SYMBOLS.get(type(argument.op))):
            one, other = of(argument.left), of(argument.right)
            for text in (
                f"({_with(site, node, argument, one)}) {inner} {other}",
                f"{one} {inner} ({_with(site, node, argument, other)})",
            ):
                yield site.becomes(text, 2.6, "grouping", ("out of a call", inner))
        for innermost in _operands(site, argument):
            swapped = _with(
                site, argument, innermost, f"({_with(site, node, argument, of(innermost))})"
            )
            yield site.becomes(swapped, 3.0, "grouping", "calls exchanged")


def _operands(site: Site, node: ast.expr) -> list[ast.expr]:
    """What a function, a method or a sign is applied to."""
    if isinstance(node, ast.UnaryOp):
        return [node.operand]
    if isinstance(node, ast.Attribute) and node.attr == "T":
        return [node.value]
    if not isinstance(node, ast.Call):
        return []
    if isinstance(node.func, ast.Attribute) and site.context.value(node.func.value).numeric:
        return [node.func.value]
    return [item for item in node.args[:1] if site.context.value(item).numeric]


def _with(site: Site, node: ast.expr, part: ast.expr, text: str) -> str:
    program = site.context.program
    return program.edited(program.span(node), [Splice(*program.span(part), text)])


def spare_parts(site: Site) -> Iterator[Edit]:
    """A sign, a call, a subscript or a branch that should not be there."""
    node, span = site.node, site.context.program.span
    inner = _operands(site, node)
    if isinstance(node, ast.Call):
        inner = [*inner, *node.args[:3]]
        if isinstance(node.func, ast.Attribute) and not isinstance(node.func.value, ast.Name):
            inner.append(node.func.value)
    elif isinstance(node, ast.Subscript):
        inner = [node.value]
    elif isinstance(node, ast.IfExp):
        inner = [node.body, node.orelse]
        yield from site.swaps(inner, 2.4, "part")
    for rank, part in enumerate(dict.fromkeys(inner)):
        if not isinstance(part, ast.Starred | ast.GeneratorExp):
            before, after = (site.span[0], span(part)[0]), (span(part)[1], site.span[1])
            at = after if before[0] >= before[1] - 1 and after[1] - after[0] > 1 else site.span
            slip = ("without", site.context.program.text[slice(*before)], site.text[-3:])
            yield site.becomes(site.of(part), 2.4 + 0.5 * rank, "part", slip, at)


def conditions(site: Site) -> Iterator[Edit]:
    asked = [getattr(site.parent, "test", None), *getattr(site.parent, "ifs", [])]
    if site.node not in asked and not isinstance(site.parent, ast.BoolOp):
        return
    text = site.of(site.node)
    options = [(f"not {text}", 2.2), ("True", 3.6), ("False", 3.6)]
    if is_variable(site.node) or isinstance(site.node, ast.Call | ast.Subscript):
        options += [(f"{text} is not None", 2.2), (f"{text} > 0", 3.0), (f"{text} > 1", 3.5)]
    elif isinstance(site.node, ast.Compare) and site.text.endswith("None"):
        options += [(site.of(site.node.left), 2.4), (f"not {site.of(site.node.left)}", 2.6)]
    for item in site.scope.variables:
        tests = []
        if item.value == Value("bool"):
            tests = [item.text, f"not {item.text}"]
        elif item.value in (Value("int"), Value("float")):
            tests = [f"{item.text} > 0", f"{item.text} == 0", f"{item.text} < 0"]
        for test in tests:
            # A range that is checked at one end only is a likelier slip than any other test.
            cost = item.cost + (3.4 if test.endswith("< 0") and item.text in site.text else 4.8)
            options += [(f"{text} {word} {test}", cost) for word in ("and", "or")]
    missing = (name for name, value in site.scope.named.items() if value.kind == "none")
    options += [(f"{text} and {name} is not None", 3.0) for name in missing if "._" not in name]
    for new, cost in options:
        yield site.becomes(new, cost, "part")
