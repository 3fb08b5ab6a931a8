"""Edits to a call: another function, or other arguments."""

import ast
from collections.abc import Iterator
from itertools import combinations, permutations

from layerlab.grading.locating.edits.base import Edit, Kind, Site, whole_number
from layerlab.grading.locating.trace import Value

# Names that are taken for one another.
_SIBLINGS = [
    group.split()
    for group in (
        "sum mean max min prod cumsum", "max min maximum minimum amax", "var std mean",
        "argmax argmin max", "zeros ones empty", "zeros_like ones_like empty_like copy",
        "new_zeros new_ones", "exp log expm1 log1p log2 log10 sqrt", "sin cos tan tanh arctan",
        "sinh cosh tanh exp", "sqrt square abs sign", "floor ceil round int", "triu tril",
        "dot outer multiply matmul inner", "add subtract multiply divide", "repeat tile",
        "rand randn", "normal uniform", "random standard_normal", "any all", "shuffle permutation",
        "stack concatenate hstack vstack", "append extend", "reshape transpose view permute",
        "ravel flatten squeeze", "shape size ndim", "sorted reversed list set", "array asarray",
        "keys values items", "pop popleft", "append appendleft", "scatter scatter_add gather",
        "scatter_ scatter_add_", "logical_and logical_or", "forward backward", "len sum",
        "swapaxes moveaxis", "e pi",
    )
]  # fmt: skip
_REDUCTIONS = {
    "sum",
    "mean",
    "max",
    "min",
    "amax",
    "amin",
    "var",
    "std",
    "prod",
    "argmax",
    "argmin",
}
_ALONG_AN_AXIS = _REDUCTIONS | {
    *("flip", "concatenate", "stack", "cat", "repeat", "roll", "cumsum", "squeeze", "expand_dims"),
    *("unsqueeze", "split", "take", "take_along_axis", "any", "all", "norm", "sort", "argsort"),
}
_OPPOSITE_KEYWORDS = {"min": "max", "max": "min"}
_MORE_KEYWORDS = {
    "var": ["ddof=1"], "std": ["ddof=1"], "triu": ["k=1"], "tril": ["k=-1"],
    "pad": ["constant_values=float('-inf')", "value=float('-inf')"], "choice": ["replace=False"],
    "sorted": ["reverse=True"], "enumerate": ["start=1"], "zeros_like": ["dtype=float"],
    "empty_like": ["dtype=float"], "array": ["dtype=float"], "full": ["dtype=float"],
}  # fmt: skip


def _name(node: ast.expr) -> str:
    return getattr(node, "attr", None) or getattr(node, "id", "")


def siblings(site: Site) -> Iterator[Edit]:
    """Another function or attribute of the same family, or one of the student's own."""
    node, old = site.node, _name(site.node)
    called = isinstance(site.parent, ast.Call) and site.parent.func is node
    if not old or not (called or isinstance(node, ast.Attribute)):
        return
    span = (site.span[1] - len(old), site.span[1])
    family = [name for group in _SIBLINGS if old in group for name in group]
    if called and isinstance(node, ast.Attribute) and site.context.value(node.value).tensor:
        family.insert(0, old.removesuffix("_") if old.endswith("_") else f"{old}_")
    if called:
        units = site.context.program.units
        arity = {
            u.name: len(u.node.args.args) for u in units if isinstance(u.node, ast.FunctionDef)
        }
        family += [n for n in arity if arity[n] == arity.get(old) and not n.endswith("_impl")]
    elif isinstance(node, ast.Attribute) and site.value.kind == "other":
        # One of an object's parts for another, such as a layer.
        owner = f"{site.raw(node.value)}."
        alike = (t for t, value in site.scope.named.items() if value == site.value)
        family += [text.removeprefix(owner) for text in alike if text.startswith(owner)]
    for rank, new in enumerate(dict.fromkeys(name for name in family if name != old)):
        kind: Kind = "function" if called else "name"
        yield site.changes(span, new, 2.0 + 0.25 * rank, kind, ("function", old, new))
    if called and len(site.parent.args) == 1:  # type: ignore[attr-defined]
        others = [*site.context.helpers, *(["np.tanh", "np.exp"] if site.text == old else [])]
        for new in others:
            if new != site.text:
                yield site.changes(site.span, new, 2.8, "function", ("function", old, new))


def arguments(site: Site) -> Iterator[Edit]:
    node = site.node
    if not isinstance(node, ast.Call) or any(isinstance(a, ast.GeneratorExp) for a in node.args):
        return
    name, function = _name(node.func), site.raw(node.func)
    if isinstance(node.func, ast.Attribute):
        function = f"{site.of(node.func.value)}.{name}"
    given = [site.raw(item) for item in node.args]
    named = [site.raw(item) for item in node.keywords]
    span = site.context.program.span
    inside = (span(node.func)[1], site.span[1])

    def call(texts: list[str], cost: float, slip: object, at: ast.AST | None = None) -> Edit:
        text = f"{function}({', '.join(texts)})"
        return site.becomes(text, cost, "arguments", (name, slip), span(at) if at else inside)

    yield from site.swaps(node.args, 2.2, "arguments")
    yield from site.swaps([item.value for item in node.keywords], 3.0, "arguments")
    for index, item in enumerate([*node.args, *node.keywords]):
        rest = [text for i, text in enumerate(given + named) if i != index]
        cost = 2.4 if index >= len(given) - 1 else 3.6
        yield call(rest, cost, ("without", site.raw(item)), item)
    for item in node.keywords:
        if opposite := _OPPOSITE_KEYWORDS.get(item.arg or ""):
            yield site.changes(span(item), f"{opposite}={site.raw(item.value)}", 2.0, "arguments")
    if not given and not named:
        yield site.becomes(function, 3.0, "arguments", at=inside)
    keywords = {item.arg for item in node.keywords}
    more = [(text, 2.6) for text in _MORE_KEYWORDS.get(name, [])]
    more += _left_at_their_defaults(site, node)
    if name in ("tril", "triu") and len(given + named) == 1:
        sizes = permutations([item.text for item in site.scope.integers[:8]], 2)
        more += [(f"k={first} - {second}", 3.2) for first, second in sizes]
    if name == "get" and len(given) == 1:
        more += [("[]", 2.2), ("0", 2.2)]
    yield from _other_methods(site, node, given)
    if name in _REDUCTIONS and not keywords & {"keepdims", "keepdim"}:
        more.append(("keepdims=True", 2.0))
    if name in _ALONG_AN_AXIS:
        array, axis = _array_and_axis(site, node)
        for text, cost in _axes(site, array.rank or 3):
            if axis is not None and text != site.raw(axis):
                slip = ("axis", site.raw(axis), text)
                yield site.changes(span(axis), text, cost, "arguments", slip)
                if name in _REDUCTIONS and "keepdims" not in keywords:
                    rest = [text if old == site.raw(axis) else old for old in given]
                    rest += [f"axis={text}" if old.startswith("axis") else old for old in named]
                    yield call([*rest, "keepdims=True"], cost + 1.6, ("axis", text, True))
            elif axis is None:
                more.append((f"axis={text}", cost + 0.2))
                if name in _REDUCTIONS and "keepdims" not in keywords:
                    more.append((f"axis={text}, keepdims=True", cost + 0.6))
    if name in ("array", "asarray", "zeros", "ones", "empty") and "dtype" not in keywords:
        usable = (i.text for i in site.scope.variables if i.value.kind == "float" and i.value.rank)
        more += [(f"dtype={text}.dtype", 3.6) for text in usable]
    for text, cost in more:
        yield call([*given, *named, text], cost, text)
    if name in ("transpose", "permute") and len(order := _numbers(node)) in (3, 4, 5, 6):
        first = given[: 1 if given and whole_number(node.args[0]) is None and len(given) > 1 else 0]
        for other in permutations(range(len(order))):
            if len(order) < 6 or other[:2] == tuple(order[:2]):
                yield call([*first, str(other)], 3.0 + len(order) / 5, other)
    if name in ("reshape", "view") and isinstance(node.func, ast.Attribute):
        reshaped, rank = site.of(node.func.value), site.context.value(node.func.value).rank
        for i, j in combinations(range(rank if rank == site.value.rank else 0), 2):
            yield site.becomes(f"{reshaped}.swapaxes({i}, {j})", 2.4, "function")
    if name in ("reshape", "view") and len(given) > 2:
        yield from _reshaped_in_another_order(site, function, given)
    if name == "insert" and len(given) == 2:
        yield site.becomes(f"{function.removesuffix(name)}append({given[1]})", 2.6, "function")
    if name == "append" and len(given) == 1:
        yield site.becomes(f"{function.removesuffix(name)}insert(0, {given[0]})", 2.8, "function")
    if name in ("pop", "range") and len(given) < 2:
        yield call(["0" if name == "pop" else "1", *given], 2.8, "start")
    for text, cost in _further_arguments(site, name, len(given)):
        yield call([*given, text, *named], cost, text)


def _left_at_their_defaults(site: Site, node: ast.Call) -> Iterator[tuple[str, float]]:
    """Parameters of the student's own function or class, where a variable has the same name."""
    name, given = _name(node.func), {item.arg for item in node.keywords}
    for unit in site.context.program.units:
        is_called = unit.name == name or (unit.owner, unit.name) == (name, "__init__")
        if is_called and isinstance(unit.node, ast.FunctionDef):
            parameters = [item.arg for item in unit.node.args.args if item.arg != "self"]
            for wanted in (p for p in parameters[len(node.args) :] if p not in given):
                alike = (i for i in site.scope.variables if i.text.rpartition(".")[2] == wanted)
                yield from ((f"{wanted}={item.text}", 1.4 + item.cost) for item in alike)


def _other_methods(site: Site, node: ast.Call, given: list[str]) -> Iterator[Edit]:
    """Another method of the student's own class, which takes one argument more or less."""
    if not isinstance(node.func, ast.Attribute) or node.keywords:
        return
    units = [unit for unit in site.context.program.units if unit.owner]
    owners = {unit.owner for unit in units if unit.name == node.func.attr}
    for unit in units:
        if unit.owner not in owners or not isinstance(unit.node, ast.FunctionDef):
            continue
        method, count = f"{site.of(node.func.value)}.{unit.name}", len(unit.node.args.args) - 1
        if count == len(given) - 1:
            yield site.becomes(f"{method}({', '.join(given[:-1])})", 2.8, "function")
        for item in site.scope.variables if count == len(given) + 1 else []:
            text = f"{method}({', '.join([*given, item.text])})"
            yield site.becomes(text, 3.0 + item.cost, "function")


def _further_arguments(site: Site, name: str, count: int) -> Iterator[tuple[str, float]]:
    """For the next parameter of the student's own function, or of any other."""
    nodes = (unit.node for unit in site.context.program.units if unit.name == name)
    own = [
        [a.arg for a in n.args.args if a.arg != "self"]
        for n in nodes
        if isinstance(n, ast.FunctionDef)
    ]
    wanted = [names[count] for names in own if len(names) > count]
    if (own and not wanted) or name in (*_REDUCTIONS, "len", "abs", "float"):
        return
    start = 2.4 if own else 5.0
    yield from (("float('-inf')", start), ("-1", start + 0.3), ("1", start + 0.5))
    for item in site.scope.variables:
        if own or not item.value.rank:
            named = item.text.rpartition(".")[2] in wanted
            yield item.text, item.cost + (1.0 if named else start + 0.4)


def _array_and_axis(site: Site, node: ast.Call) -> tuple[Value, ast.expr | None]:
    """What a call works on, and its argument for the axis, if it has one."""
    value = site.context.value
    receiver = node.func.value if isinstance(node.func, ast.Attribute) else None
    is_method = receiver is not None and value(receiver).numeric
    array = receiver if is_method else next(iter(node.args), node)
    position = (0 if is_method else 1) + (_name(node.func) in ("repeat", "roll", "split", "take"))
    axes = [item.value for item in node.keywords if item.arg in ("axis", "dim", "dims")]
    return value(array), next(iter(axes + node.args[position : position + 1]), None)  # type: ignore[arg-type]


def _axes(site: Site, rank: int) -> Iterator[tuple[str, float]]:
    yield from ((str(axis), 1.9) for axis in [-1, *range(rank), -2])
    yield from ((item.text, 1.8) for item in site.scope.variables if "ax" in item.text)
    for count in range(2, min(rank, 4) + 1):
        for axes in combinations(range(rank), count):
            yield str(axes), 2.4 if rank < 5 else 3.0
    yield "None", 3.0
    for item in site.scope.variables:
        if item.value.rank == rank and rank > 1:
            yield f"tuple(range({item.text}.ndim - 1))", 2.8
            return


def _numbers(node: ast.Call) -> list[int]:
    items = getattr(node.args[-1], "elts", node.args) if node.args else []
    return [number for item in items if (number := whole_number(item)) is not None]


def _reshaped_in_another_order(site: Site, function: str, sizes: list[str]) -> Iterator[Edit]:
    """A reshape where a reshape and then a transposition were needed."""
    for i, j in combinations(range(len(sizes)), 2):
        other = [*sizes[:i], sizes[j], *sizes[i + 1 : j], sizes[i], *sizes[j + 1 :]]
        text = f"{function}({', '.join(other)}).swapaxes({i}, {j})"
        yield site.becomes(text, 3.2 + 0.3 * (j - i), "part")
