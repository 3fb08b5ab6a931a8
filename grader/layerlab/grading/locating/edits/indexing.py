"""Edits to subscripts, slices and tuples."""

import ast
from collections.abc import Iterator
from itertools import pairwise

from layerlab.grading.locating.edits.base import Edit, Site, whole_number
from layerlab.grading.locating.trace import Value


def subscripts(site: Site) -> Iterator[Edit]:
    node = site.node
    if not isinstance(node, ast.Subscript):
        return
    array, span = site.context.value(node.value), site.context.program.span
    if array.kind == "dict":
        return
    items = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    texts, whole = [site.raw(item) for item in items], span(node.slice)

    def index(others: list[str], cost: float, slip: object) -> Edit:
        return site.changes(whole, ", ".join(others), cost, "index", ("index", slip))

    if array.kind == "list" and isinstance(node.ctx, ast.Load) and site.value.kind == "float":
        yield site.becomes(f"sum({site.raw(node.value)})", 2.8, "part", "one for all")
    if array.rank:
        for place in range(len(items) + 1):
            for new, cost in ((":", 2.8), ("None", 3.2), ("...", 3.2), ("::-1", 3.6)):
                yield index([*texts[:place], new, *texts[place:]], cost, (place, new))
        for place in range(len(items) if len(items) > 1 else 0):
            yield index(texts[:place] + texts[place + 1 :], 3.0, (place, ""))
        yield index(["...", *texts, ":"], 3.8, "inside")
        for count in site.scope.integers[:8]:
            yield index([*texts, count.text], 4.2 + count.cost, count.text)
            yield index([count.text, *texts], 4.2 + count.cost, (0, count.text))
    for item, old in zip(items, texts, strict=True):
        for new, cost in _other_indices(site, item):
            if new != old:
                yield site.changes(span(item), new, cost, "index", ("index", old, new))
    for item in items if isinstance(node.ctx, ast.Load) else []:
        match item:
            case ast.BinOp(ast.Name(name), ast.Sub(), ast.Constant(1)):
                # At the first step, -1 reaches round to the last.
                yield site.becomes(f"{site.text} * ({name} > 0)", 2.6, "index")


def _bounds(site: Site, item: ast.Slice) -> tuple[str, str, str]:
    low, high, step = (site.of(b) if b else "" for b in (item.lower, item.upper, item.step))
    return low, high, step


def _other_indices(site: Site, item: ast.expr) -> Iterator[tuple[str, float]]:
    yield ":", 3.0
    if not isinstance(item, ast.Slice):
        if site.context.value(item) == Value("int") or whole_number(item) is not None:
            yield from ((f"{site.of(item)}:", 4.2), (f":{site.of(item)}", 4.2))
            yield f"{site.of(item)}:{site.of(item)} + 1", 4.0
        return
    low, high, step = _bounds(site, item)
    yield "::-1", 2.2 if "::-1" in site.text else 2.8
    yield from ((text, 3.2) for text in ("0", "-1", "1:", ":-1", "None"))
    for fewer in (f":{high}:{step}", f"{low}::{step}", f"{low}:{high}", f"{high}:{low}:{step}"):
        yield fewer, 2.8
    for other in site.scope.variables:
        if other.value.kind == "int" and other.cost < 1:
            yield other.text, 3.6 + other.cost
            if other.value.rank == 1 and not (low or high):
                yield f"range(len({other.text}))", 3.0 + other.cost
    for other in site.scope.integers:
        yield from ((new, 3.6 + other.cost) for new in _with_count((low, high, step), other.text))


def _with_count(bounds: tuple[str, str, str], count: str) -> list[str]:
    """The slice with one more whole number in it. The list is alike for alike slices."""
    low, high, step = bounds
    start = low or "0"
    found = [f"{start} + {count}:{high}:{step}", f"{low}:{high}:{count}"]
    if not high:
        return [*found, f"{low}:{count}:{step}", f"{low}:{start} + {count}:{step}"]
    return [
        *found,
        f"{start} + {count}:{high} + {count}:{step}",
        f"{low}:{start} + {high}:{step}",
        f"{low}:{start} + {count}:{step}",
        f"{start} * {count}:{start} * {count} + {high} - {start}:{step}",
        f"{low}:{start} + ({high} - {start}) * {count}:{count}",
    ]


def both_slices(site: Site) -> Iterator[Edit]:
    """The same slip along the height and the width."""
    match site.node:
        case ast.Subscript(slice=ast.Tuple([*_, ast.Slice() as first, ast.Slice() as second])):
            pass
        case _:
            return
    span = site.context.program.span
    both, integers = (span(first)[0], span(second)[1]), site.scope.integers
    bounds = _bounds(site, first), _bounds(site, second)
    # Such pairs are made together: `ph, pw = padding`.
    for a, b in [*zip(integers, integers, strict=True), *pairwise(integers)]:
        pairs = zip(_with_count(bounds[0], a.text), _with_count(bounds[1], b.text), strict=False)
        for pair, cost in zip(pairs, (3.6, 3.6, 2.2, 3.4, 3.0, 3.4, 3.2), strict=False):
            yield site.changes(both, ", ".join(pair), cost + (a.cost + b.cost) / 2, "index")
    if all(high.startswith("(-") for _, high, _ in bounds):
        texts = [f"{low}:{high} or None:{step}" for low, high, step in bounds]
        yield site.changes(both, ", ".join(texts), 2.8, "index")


def sequences(site: Site) -> Iterator[Edit]:
    """The entries of a tuple or a list, which may be what a statement unpacks into."""
    node = site.node
    if not isinstance(node, ast.Tuple | ast.List):
        return
    yield from site.swaps(node.elts, 2.2, "part")
    if isinstance(node.ctx, ast.Store) or isinstance(site.parent, ast.Subscript):
        return
    texts = [site.raw(item) for item in node.elts]

    def becomes(others: list[str], cost: float) -> Edit:
        joined = "".join(f"{text}, " for text in others)
        text = f"[{joined}]" if isinstance(node, ast.List) else f"({joined})"
        return site.becomes(text, cost, "part", ("entries", site.text, text))

    if len(texts) > 2:
        yield becomes(texts[::-1], 2.8)
        for turn in range(1, len(texts)):
            yield becomes(texts[turn:] + texts[:turn], 3.2)
    for place in range(len(texts)):
        yield becomes(texts[:place] + texts[place + 1 :], 3.2)
    if isinstance(site.parent, ast.Return) and site.context.misshapen:
        yield from (becomes([*texts, *["None"] * count], 2.8) for count in (2, 3, 4))
    extras = [("None", 3.4), ("1", 3.8), ("-1", 3.8), ("0", 3.8), ("(0, 0)", 4.2)]
    if site.value.kind == "sizes":
        extras += [(item.text, 4.2 + item.cost) for item in site.scope.integers[:8]]
    for place in range(len(texts) + 1 if len(texts) < 7 else 0):
        for text, cost in extras:
            yield becomes([*texts[:place], text, *texts[place:]], cost)
