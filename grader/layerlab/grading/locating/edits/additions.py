"""Edits that add what was forgotten: a sign, a factor, a term, a function or a rearrangement."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations, pairwise, permutations

from layerlab.grading.locating.edits.base import NP, Edit, Scope, Site, fits, whole_number
from layerlab.grading.locating.edits.formulas import is_variable
from layerlab.grading.locating.trace import Value

Option = tuple[str, float]
"""A text with {0} for the expression that it is made from, and its cost."""

_OF_A_NUMBER: list[Option] = [
    ("1 - {0}", 3.2), ("{0} ** 2", 3.2), ("{0} ** 0.5", 3.2), ("1 / {0}", 4.2), ("abs({0})", 4.0),
    (f"{NP}.exp({{0}})", 3.8), (f"{NP}.log({{0}})", 4.2), (f"{NP}.tanh({{0}})", 4.0),
    (f"{NP}.sign({{0}})", 4.4), (f"{NP}.maximum({{0}}, 0)", 4.5), (f"{NP}.minimum({{0}}, 0)", 4.5),
    ("-abs({0})", 4.8), ("1 - {0} ** 2", 5.0), ("{0} * (1 - {0})", 5.0), ("{0} > 0", 4.5),
    (f"{NP}.maximum({{0}}, 1e-300)", 5.0), (f"{NP}.clip({{0}}, -700, 700)", 4.8),
]  # fmt: skip
_OF_A_TERM: list[Option] = [
    ("-{0}", 2.4), ("2 * {0}", 3.2), ("{0} / 2", 3.3), ("{0} + 1", 3.8), ("{0} - 1", 3.8),
]  # fmt: skip
_OF_A_COUNT: list[Option] = [
    ("{0} + 1", 2.6), ("{0} - 1", 2.6), ("2 * {0}", 3.4), ("{0} // 2", 3.6), ("-{0}", 3.8),
    ("{0} ** 2", 3.8), ("{0} ** 0.5", 3.8), ("max({0}, 1)", 4.8), ("max({0}, 0)", 4.8),
    ("{0} or None", 4.0),
]  # fmt: skip
_OF_A_LIST: list[Option] = [
    ("list({0})[::-1]", 2.8), ("list({0})", 3.4), ("{0}[1:]", 3.6), ("{0}[:-1]", 3.6),
    ("sorted({0})", 4.0), ("{0}[0]", 4.0), ("{0}[-1]", 4.0), ("list(dict.fromkeys({0}))", 4.2),
    (f"{NP}.array({{0}})", 3.4),
]  # fmt: skip


def wrappings(site: Site) -> Iterator[Edit]:
    """A function of the expression alone."""
    value, text = site.value, site.of(site.node)
    if isinstance(site.node, ast.Constant) or whole_number(site.node) is not None:
        return
    options: list[Option] = []
    if value == Value("int"):
        options = _OF_A_COUNT
    elif value.kind in ("list", "sizes"):
        options = _OF_A_LIST if value.kind == "list" else [("{0}[::-1]", 3.4), *_OF_A_LIST[2:4]]
    elif value.kind == "function":
        options = [("{0}()", 2.0)]
    elif value.kind == "none":
        options = [("{0} or []", 3.0), ("{0} or 0", 3.2)]
    elif value.kind == "dict":
        options = [("dict({0})", 3.4)]
    elif value.kind == "bool" and value.rank:
        options = [("~{0}", 2.4), ("{0} * 1.0", 3.6)]
    elif value.numeric:
        options = [*_OF_A_NUMBER, *((f"{name}({{0}})", 3.8) for name in site.context.helpers)]
        options += _OF_A_TERM if _is_term(site) or is_variable(site.node) else []
        if value.kind == "int" or site.node is site.scope.step.expression:
            options += [("{0} * 1.0", 4.0), (f"{NP}.asarray({{0}}).astype(int)", 4.8)]
    if value.rank:
        options = [*options, *rearrangements(value, site.scope)]
    deeper = 0.0 if is_variable(site.node) or site.node is site.scope.step.expression else 0.4
    if isinstance(site.node, ast.Name) and isinstance(site.scope.step.node, ast.Return):
        deeper += 0.3 if isinstance(site.parent, ast.Tuple | ast.Return) else 0.0
    deeper += min(0.3, _as_a_short_name(site)) + (0.1 if is_variable(site.node) else 0.0)
    for pattern, cost in options:
        # A function that the code has elsewhere is likelier to have been forgotten here.
        function = pattern.removeprefix(f"{NP}.").removesuffix("({0})")
        known = -1.0 if function in site.context.words else 0.0
        yield site.becomes(pattern.format(text), cost + deeper + known, "addition", pattern)


def rearrangements(value: Value, scope: Scope) -> Iterator[Option]:
    rank, shape = value.rank, value.shape
    reshaping = 0.0 if scope.context.misshapen else 1.4
    yield "{0}.clone()" if value.tensor else "{0}.copy()", 3.0
    if value.tensor:
        yield "{0}.contiguous()", 3.4
    for i, j in combinations(range(rank), 2):
        usual = 2.4 if i == rank - 2 else 3.0 if j == i + 1 else 3.4 if rank < 5 else 4.4
        swap = f"{{0}}.swapaxes({i - rank}, {j - rank})"
        yield swap, usual + (0 if shape[i] == shape[j] else reshaping / 2)
    if rank in (3, 4):
        for order in permutations(range(rank)):
            if sum(axis != place for place, axis in enumerate(order)) > 2:
                method = "permute" if value.tensor else "transpose"
                yield f"{{0}}.{method}{order}", 4.2 + reshaping
    for turned in [(-2, -1), (-1,), (-2,), (0,), (1,)] if rank > 1 else []:
        flip = f"{{0}}.flip({turned})" if value.tensor else f"{NP}.flip({{0}}, {turned})"
        yield flip, 2.8 if len(turned) == 2 and rank == 4 else 4.6
    yield "{0}[::-1]", 4.6
    for index in ("[..., None]", "[None]", "[:, None]", "[:, None, None]", "[..., None, :]"):
        yield "{0}" + index, 3.2 + reshaping
    for text in ("[0]", "[-1]", "[:, 0]", "[:, -1]", ".reshape(-1)", ".squeeze()"):
        yield "{0}" + text, 4.2 + reshaping
    yield "{0}.reshape(len({0}), -1)", 4.2 + reshaping
    if rank > 2:
        yield "{0}.reshape(-1, {0}.shape[-1])", 2.8 + reshaping
    for item in scope.integers[:8]:
        for index in (f"[{item.text}]", f"[:, {item.text}]"):
            yield "{0}" + index, 3.8 + reshaping + item.cost
    for item in scope.variables:
        if item.value.rank and item.value.shape != shape and _count(item.value) == _count(value):
            yield f"{{0}}.reshape({item.text}.shape)", 3.6 + reshaping + item.cost
    if value.kind != "float":
        return
    for name, cost in (("sum", 3.4), ("mean", 3.8)):
        yield f"{{0}}.{name}()", cost + reshaping
        for axes in usual_axes(rank):
            yield f"{{0}}.{name}(axis={axes})", cost + reshaping
            yield f"{{0}}.{name}(axis={axes}, keepdims=True)", cost + 1.2
    if rank == 1:
        yield "{0} / {0}.sum()", 3.4
    for axes in [*usual_axes(rank)[:2], *(i.text for i in scope.integers if "axis" in i.text)]:
        yield f"{{0}} - {{0}}.max(axis={axes}, keepdims=True)", 3.8
        yield f"{{0}} - {{0}}.mean(axis={axes}, keepdims=True)", 5.2
        yield f"{{0}} / {{0}}.sum(axis={axes}, keepdims=True)", 5.2
    # Shares of a window, whose axes the function names where it takes their maximum.
    source = scope.context.program.source(scope.step.unit.node)
    for axes in dict.fromkeys(re.findall(r"axis=(\([-\d, ]+\))", source) if rank > 4 else []):
        yield f"{{0}} / {{0}}.sum(axis={axes}, keepdims=True)", 3.6


def usual_axes(rank: int) -> list[str]:
    return ["0", "-1", "1", "(0, 1)", "(0, 2, 3)", "(2, 3)"][: {1: 1, 2: 2, 3: 4}.get(rank, 6)]


def _count(value: Value) -> int:
    total = 1
    for size in value.shape:
        total *= size
    return total


def operands(site: Site) -> Iterator[Edit]:
    """One more factor or term."""
    value, parent = site.value, site.parent
    if not value.numeric or value == Value("bool"):
        return
    inside = parent.op if isinstance(parent, ast.BinOp) else None
    root = site.node is site.scope.step.expression
    # In a product one place for a factor is as good as another, and so for a term in a sum.
    factor = not isinstance(inside, ast.Mult | ast.MatMult) and not (
        isinstance(inside, ast.Div) and parent.left is site.node  # type: ignore[attr-defined]
    )
    term = not isinstance(inside, ast.Add | ast.Sub)
    if isinstance(parent, ast.Attribute | ast.UnaryOp):
        factor, term = factor and not is_variable(site.node), False
    start = (3.0 if root else 3.2 if _is_term(site) else 4.4) + _as_a_short_name(site)
    for pattern, cost in with_operand(value, site.scope, factor, term):
        yield site.becomes(pattern.format(site.of(site.node)), start + cost, "addition", pattern)


def with_operand(value: Value, scope: Scope, factor: bool, term: bool) -> Iterator[Option]:
    counting = value == Value("int")
    for item in scope.everything:
        other, text = item.value, item.text.replace("{", "{{").replace("}", "}}")
        if not other.numeric or other == Value("bool") or (counting and other.rank):
            continue
        cost = item.cost + (1.0 if counting and other.kind != "int" else 0.0)
        if not fits(other.shape, value.shape):
            if value.rank > 1 and other.rank > 1 and scope.context.misshapen and factor:
                yield f"{{0}} @ {text}", cost + 1.0
                yield f"{{0}} @ {text}.T", cost + 1.0
            if other.rank == 1 and value.rank == 4 and other.shape == value.shape[1:2]:
                text = f"{text}[:, None, None]"
            elif not fits(value.shape, other.shape):
                continue
            cost += 0.6
        if factor:
            yield f"{{0}} * {text}", cost
            if other.kind != "bool":
                yield f"{{0}} {'//' if counting else '/'} {text}", cost + (1.0 if other.rank else 0)
            if other.kind == "float":
                yield f"{{0}} * (1 - {text})", cost + 1.2
            if other.kind == "float" and other.rank:
                yield f"{{0}} * (1 - {text} ** 2)", cost + 2.2
                yield f"{{0}} * {text} * (1 - {text})", cost + 2.2
                yield f"{{0}} * ({text} > 0)", cost + 2.2
                if other.rank == 2 and other.shape[0] == other.shape[1]:
                    yield f"{{0}} @ {text}.T", cost + 2.0
            elif other.kind == "float":
                yield f"{{0}} / (1 - {text})", cost + 1.2
                yield f"{NP}.maximum({{0}}, {text})", cost + 1.2
            elif not counting and not other.rank:
                yield f"{{0}} / {text} ** 0.5", cost + 1.4
            if counting and other.kind == "int":
                yield f"{{0}} % {text}", cost + 1.2
                yield f"min({{0}}, {text})", cost + 1.2
        if term and other.kind != "bool" and (counting or other.kind == "float" or item.cost < 0):
            # To add what is there already stands in for a factor that is missing elsewhere.
            yield f"{{0}} + {text}", cost + (1.1 if item.text in scope.terms else 0.1)
            yield f"{{0}} - {text}", cost + 0.5
            if counting:
                yield f"{{0}} + 2 * {text}", cost + 1.5


def products(site: Site) -> Iterator[Edit]:
    """One more term, which is itself a product of two variables."""
    if site.node is not site.scope.step.expression or site.value.kind != "float":
        return
    shape = site.value.shape
    usable = [
        item
        for item in site.scope.variables
        if item.value.kind == "float" and fits(item.value.shape, shape) and item.cost < 0.6
    ]
    for first, second in combinations(sorted(usable, key=lambda item: item.cost)[:12], 2):
        if shape in (first.value.shape, second.value.shape):
            for sign in "+-":
                text = f"{site.of(site.node)} {sign} {first.text} * {second.text}"
                yield site.becomes(text, 6.0 + first.cost + second.cost, "addition")


def rewrites(site: Site) -> Iterator[Edit]:
    """Another formula from the variables of this one, or a phrase that stands elsewhere."""
    node, value = site.node, site.value
    if not value.numeric or isinstance(node, ast.Constant):
        return
    for name in site.context.helpers_of_two if value.rank and _is_term(site) else []:
        for item in site.scope.variables:
            for other in [item.text, *([f"{item.text}.shape"] if item.value.rank else [])]:
                yield site.becomes(f"{name}({site.text}, {other})", 3.8 + item.cost, "addition")
    for item in site.scope.phrases:
        if item.value == value and item.text != site.of(node):
            yield site.becomes(item.text, 3.4 + item.cost, "part", ("phrase", site.text, item.text))
    if value == Value("int"):
        for first, second in combinations(site.scope.integers[:8], 2):
            for sign in "*+":
                text = f"{first.text} {sign} {second.text}"
                yield site.becomes(text, 5.6 + first.cost + second.cost, "part")
        for first, second in pairwise(site.scope.integers[:8]):
            text = f"{site.of(node)} * {first.text} * {second.text}"
            yield site.becomes(text, 3.8 + first.cost + second.cost, "addition")
    elif value.kind == "float" and isinstance(node, ast.BinOp | ast.Call):
        inner = [n for n in ast.walk(node) if is_variable(n) and site.context.value(n) == value]
        for name in list(dict.fromkeys(map(site.raw, inner)))[:3]:
            for pattern in _ACTIVATIONS:
                yield site.becomes(pattern.format(name), 5.2, "part")


_ACTIVATIONS = (
    "1 - {0} ** 2", "{0} * (1 - {0})", f"{NP}.exp(-{NP}.logaddexp(0, -{{0}}))",
    f"{NP}.logaddexp(0, {{0}})",
)  # fmt: skip


def _as_a_short_name(site: Site) -> float:
    """`x = self.inputs` is whole as it stands, while `flipped = x` has lost something."""
    assigns = isinstance(site.scope.step.node, ast.Assign)
    if not (assigns and is_variable(site.node) and isinstance(site.parent, ast.Assign | ast.Tuple)):
        return 0.0
    return -0.3 if isinstance(site.node, ast.Name) else 0.9


def _is_term(site: Site) -> bool:
    """Whether it is all of a statement's value, of an argument, or of one term of a sum."""
    if isinstance(site.parent, ast.BinOp):
        return isinstance(site.parent.op, ast.Add | ast.Sub)
    return not isinstance(site.parent, ast.Attribute | ast.UnaryOp)
