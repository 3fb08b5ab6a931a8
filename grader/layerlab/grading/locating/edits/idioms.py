"""Edits that put one idiom in the place of another, which it is often taken for."""

import ast
import re
from collections.abc import Iterator

from layerlab.grading.locating.edits.base import NP, Edit, Site, whole_number
from layerlab.grading.locating.program import Splice
from layerlab.grading.locating.trace import Value

Option = tuple[str, float, str]
"""The new text, its cost, and a name for the slip."""


def idioms(site: Site) -> Iterator[Edit]:
    for make in (_of_arrays, _of_formulas, _of_python):
        for text, cost, slip in make(site):
            yield site.becomes(text, cost, "part", slip)


def _of_arrays(site: Site) -> Iterator[Option]:
    of, rank = site.of, site.value.rank
    match site.node:
        case ast.Attribute(array, "T") if rank > 2 or site.context.misshapen:
            yield f"{of(array)}.swapaxes(-1, -2)", 2.2, "every axis turned"
        case ast.Call(ast.Attribute(attr="tile"), [array, ast.Tuple(counts)]):
            text = of(array)
            for axis, count in enumerate(counts, -len(counts)):
                text = f"{NP}.repeat({text}, {of(count)}, {axis})"
            yield text, 2.4, "tiled"
        case ast.Call(ast.Attribute(attr="repeat"), [array, count, *_]) if rank:
            for axis in range(rank):
                yield f"{NP}.concatenate([{of(array)}] * {of(count)}, {axis})", 2.8, "repeated"
        case ast.Call(ast.Attribute(attr="zeros" | "zeros_like" | "new_zeros")) if rank:
            yield f"{of(site.node)} - float('inf')", 3.0, "a maximum from zero"
        case ast.Call(ast.Attribute(attr="zeros" | "ones" | "empty") as maker, [_, _, *_] as sizes):
            yield f"{of(maker)}(({', '.join(map(site.raw, sizes))}))", 2.4, "sizes apart"
        case ast.Tuple([a, b, c, d]) | ast.List([a, b, c, d]) if (of(a), of(c)) == (of(b), of(d)):
            yield f"{of(c)}, {of(d)}, {of(a)}, {of(b)}", 1.6, "margins in the other order"
        case ast.IfExp(test, first, second) if site.context.value(test).rank:
            yield f"{NP}.where({of(test)}, {of(first)}, {of(second)})", 1.8, "not entry by entry"
        case ast.Compare(left, [ast.Gt() | ast.GtE()]) if rank:
            yield f"{of(site.node)} | ({of(left)} < 0)", 3.2, "one end of a range"
        case ast.Call(ast.Name("max" | "min" as name), [first, second]):
            yield f"{NP}.{name}imum({of(first)}, {of(second)})", 2.4, "not entry by entry"


def _of_formulas(site: Site) -> Iterator[Option]:
    of = site.of
    match site.node:
        case ast.BinOp(ast.Constant(1), ast.Sub(), ast.BinOp(y, ast.Pow(), ast.Constant(2))):
            yield f"{of(y)} * (1 - {of(y)})", 3.0, "slope of tanh"
        case ast.BinOp(mean, ast.Sub(), ast.BinOp(centre, ast.Pow(), ast.Constant(2))):
            for node in ast.walk(mean):
                if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
                    program = site.context.program
                    centred = Splice(*program.span(node.left), f"({of(node.left)} - {of(centre)})")
                    yield program.edited(program.span(mean), [centred]), 2.4, "mean of squares"
        case ast.BinOp(op=ast.Mult()):
            yield from _other_slopes(site)
        case ast.BinOp(left, ast.Sub(), index) if site.value == Value("int"):
            if whole_number(left) == -1 or isinstance(left, ast.BinOp):
                yield of(index), 2.8, "counted from the end"
        case ast.Name() if site.value == Value("int"):
            if isinstance(site.parent, ast.Tuple | ast.Subscript):
                yield f"-1 - {site.text}", 3.8, "counted from the start"


def _other_slopes(site: Site) -> Iterator[Option]:
    """For a product with y * (1 - y) in it, which is the sigmoid's slope alone."""
    factors = [site.of(node) for node in _factors(site.node)]
    for node in _factors(site.node):
        match node:
            case ast.BinOp(ast.Constant(1), ast.Sub(), value) if (y := site.of(value)) in factors:
                rest = list(factors)
                rest.remove(y)
                rest.remove(site.of(node))
                g = f"({' * '.join(rest) or 1})"
                yield f"{g} * (1 - {y} ** 2)", 3.0, "sigmoid for tanh"
                text = f"{y} * ({g} - ({g} * {y}).sum(-1, keepdims=True))"
                yield text, 2.6, "sigmoid for softmax"


def _factors(node: ast.expr) -> list[ast.expr]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        return _factors(node.left) + _factors(node.right)
    return [node]


def _of_python(site: Site) -> Iterator[Option]:
    of = site.of
    match site.node:
        case ast.BinOp(ast.List([item]), ast.Mult(), count) if not isinstance(item, ast.Constant):
            yield f"[{of(item)} for _ in range({of(count)})]", 1.4, "one object shared"
        case ast.Call(ast.Attribute(attr="keys" | "values" | "items"), []):
            for other in site.scope.variables:
                if other.value.kind == "list":
                    yield other.text, 2.6 + other.cost, "another order"
        case ast.UnaryOp(ast.Not(), value):
            yield f"{of(value)} is None", 2.4, "empty for missing"
        case ast.Call(ast.Name("sum"), [sizes], []) if site.context.value(sizes).kind == "sizes":
            yield f"int({NP}.prod({of(sizes)}))", 2.6, "sum for product"
        case ast.Call(ast.Name("len"), [array], []) if site.context.value(array).rank:
            yield f"{NP}.size({of(array)})", 2.8, "rows for entries"
        case ast.Call(ast.Attribute(attr="fromkeys"), [keys, item]):
            yield f"{{_key: {of(item)} for _key in {of(keys)}}}", 1.8, "one object shared"
        case ast.Call(ast.Name("min" | "max" | "sorted" as name), [items], []):
            for table in site.scope.variables:
                if table.value.kind == "dict":
                    yield f"{name}({of(items)}, key={table.text}.get)", 2.8 + table.cost, "no key"
        case ast.Attribute(ast.Attribute() as owner, old) if not site.context.value(owner).numeric:
            # A trace names the attributes of a variable, but not those of an attribute.
            found = re.findall(rf"\b{owner.attr}\.(\w+)(?![\w(])", site.context.program.text)
            for new in sorted(set(found) - {old})[:8]:
                yield f"{of(owner)}.{new}", 2.6, f"{old} for {new}"
    if (
        isinstance(site.parent, ast.Return | ast.Lambda)
        and site.context.misshapen
        and site.value.numeric
    ):
        for more in range(5):
            yield f"{of(site.node)}, {'None, ' * more}", 2.8, "one result for several"
