"""Small automatic changes to the answers in a reference."""

import ast
from collections import Counter
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from layerlab.formats.stubs import regions

_OPERATORS: dict[type, type] = {
    ast.Add: ast.Sub,
    ast.Sub: ast.Add,
    ast.Mult: ast.Div,
    ast.Div: ast.Mult,
    ast.FloorDiv: ast.Mult,
    ast.Mod: ast.FloorDiv,
    ast.Pow: ast.Mult,
    ast.MatMult: ast.Mult,
    ast.BitAnd: ast.BitOr,
    ast.BitOr: ast.BitAnd,
    ast.And: ast.Or,
    ast.Or: ast.And,
    ast.Lt: ast.Gt,
    ast.Gt: ast.Lt,
    ast.LtE: ast.GtE,
    ast.GtE: ast.LtE,
    ast.Eq: ast.NotEq,
    ast.NotEq: ast.Eq,
    ast.Is: ast.IsNot,
    ast.IsNot: ast.Is,
    ast.In: ast.NotIn,
    ast.NotIn: ast.In,
}
_FUNCTIONS = {
    "sum": "mean",
    "mean": "sum",
    "max": "min",
    "min": "max",
    "argmax": "argmin",
    "maximum": "minimum",
    "minimum": "maximum",
    "zeros": "ones",
    "zeros_like": "ones_like",
    "ones": "zeros",
    "sin": "cos",
    "cos": "sin",
    "log1p": "log",
    "expm1": "exp",
    "var": "std",
}
_DROPPABLE = ("sqrt", "abs", "exp", "log", "tanh", "sign", "square", "reversed", "flip")


# The cases must reach past each of these.
CLIP = 1000
LARGEST_BATCH, LARGEST_SIZE = 256, 64
MOST_STEPS, MOST_PASSES, MOST_UPDATES = 64, 8, 1000
_NEEDS = {
    "caps_size": "takes arrays",
    "clips_arguments": "takes floats",
    "clips_result": "gives floats",
    "reuses_buffer": "gives arrays",
}


@dataclass
class Mutant:
    definition: str
    """The top-level class or function that it changes."""
    description: str
    """Independent of line numbers, since `survivors.toml` is keyed by it."""
    source: str
    realistic: bool = False
    """Whether it is a fault that only real use would show."""
    needs: tuple[str, str] | None = None
    """A function, and what `traffic` must have seen it do for the fault to apply."""


def mutants(source: str, path: str) -> list[Mutant]:
    """Slips that any case could show, and then faults that only a realistic one does."""
    return [*_slips(source, path, _changes), *realistic_faults(source, path)]


def realistic_faults(source: str, path: str) -> list[Mutant]:
    """Clips, caps on sizes and on steps, buffers that are used again, and late exceptions."""
    wrappers = (files(__package__) / "wrappers.py").read_text(encoding="utf-8")
    found = [*_slips(source, path, _limits), *_wrapped(source, path)]
    # After the first import, since one from __future__ must come first.
    imports = [
        top for top in ast.parse(source).body if isinstance(top, ast.Import | ast.ImportFrom)
    ]
    line = imports[0].end_lineno if imports else 0
    for mutant in found:
        mutant.realistic = True
        lines = mutant.source.split("\n")
        mutant.source = "\n".join([*lines[:line], wrappers, *lines[line:]])
    return found


def _wrapped(source: str, path: str) -> Iterator[Mutant]:
    """Each fault of `wrappers`, around each function whose body is left to the student."""
    answers = [region.first for region in regions(source, path) if region.in_function]
    lines = source.split("\n")
    for top in ast.parse(source).body:
        if not isinstance(top, ast.ClassDef | ast.FunctionDef):
            continue
        functions = [node for node in ast.walk(top) if isinstance(node, ast.FunctionDef)]
        owners: dict[int, ast.FunctionDef] = {}
        for function in functions:  # The innermost comes last.
            span = range(function.lineno, (function.end_lineno or 0) + 1)
            owners |= {line: function for line in answers if line in span}
        for function in dict.fromkeys(owners.values()):
            name = top.name if function is top else f"{top.name}.{function.name}"
            at = function.lineno - 1
            for words, fault in _faults(function, function is top):
                decorator = f"{' ' * function.col_offset}@mutant(mutant_{fault})"
                mutated = "\n".join([*lines[:at], decorator, *lines[at:]])
                need = _NEEDS.get(fault.partition(",")[0])
                needs = (name, need) if need else None
                yield Mutant(top.name, f"{name}: {words}", mutated, needs=needs)


def _faults(function: ast.FunctionDef, is_top_level: bool) -> Iterator[tuple[str, str]]:
    """Those that its signature leaves room for: a description, and the arguments of `mutant`."""
    arguments = [a for a in function.args.args if a.arg not in ("self", "ctx")]
    takes = " ".join(ast.unparse(a.annotation) if a.annotation else "Array" for a in arguments)
    gives = ast.unparse(function.returns) if function.returns else "Array"
    yield "raises when it has finished", "raises_late"
    if arguments:
        yield f"fails for a batch above {LARGEST_BATCH}", f"caps_size, 0, {LARGEST_BATCH}"
    if "Array" in takes or "Tensor" in takes:
        yield f"clips its arguments at {CLIP}", f"clips_arguments, {CLIP}"
        yield f"fails for a second axis above {LARGEST_SIZE}", f"caps_size, 1, {LARGEST_SIZE}"
        yield f"fails for a last axis above {LARGEST_SIZE}", f"caps_size, -1, {LARGEST_SIZE}"
    if any(word in gives for word in ("Array", "Tensor", "Updater", "float")):
        yield f"clips its result at {CLIP}", f"clips_result, {CLIP}"
        if "float" not in gives:
            yield "returns one buffer again and again", "reuses_buffer"
    if arguments and not is_top_level and function.args.args[0].arg != "ctx":
        each_update = "updater" in function.name or function.name == "__call__"
        most = MOST_UPDATES if each_update else MOST_PASSES
        yield f"fails after {most} calls", f"caps_calls, {most}"


def _slips(source: str, path: str, changes: Callable[[ast.AST], Iterator[ast.AST]]) -> list[Mutant]:
    answers = [range(region.first, region.last) for region in regions(source, path)]
    lines = [line.encode() for line in source.split("\n")]
    found: list[Mutant] = []
    seen: Counter[str] = Counter()
    for top in ast.parse(source).body:
        if not isinstance(top, ast.ClassDef | ast.FunctionDef):
            continue
        for owner, node, context in _walk(top, top.name, top):
            if not any(node.lineno in answer for answer in answers):
                continue
            before = ast.unparse(context)
            for changed in changes(node):
                text = ast.unparse(changed)
                if text == ast.unparse(node):
                    continue  # Two equal operands were swapped.
                wrap = isinstance(node, ast.expr) and not isinstance(node, ast.Tuple)
                indented = text.replace("\n", "\n" + " " * node.col_offset)
                mutated = _replace(lines, node, f"({text})" if wrap else indented)
                description = f"{owner}: {_short(ast.unparse(node))} -> {_short(text)}"
                if context is not node:
                    description += f" in {_short(before)}"
                seen[description] += 1
                count = f" (#{seen[description]})" if seen[description] > 1 else ""
                found.append(Mutant(top.name, description + count, mutated))
    return found


def _walk(node: ast.AST, owner: str, context: ast.AST) -> Iterator[tuple[str, Any, ast.AST]]:
    """Each node that runs, with its method's name and enough around it to recognise it."""
    for field, value in ast.iter_fields(node):
        for child in value if isinstance(value, list) else [value]:
            skipped = (ast.Raise, ast.Assert, ast.JoinedStr)
            if not isinstance(child, ast.AST) or isinstance(child, skipped):
                continue
            is_check = isinstance(child, ast.keyword) and child.arg == "strict"
            if is_check or field in ("annotation", "returns", "decorator_list"):
                continue
            if isinstance(child, ast.UnaryOp) and isinstance(child.operand, ast.Constant):
                # -1 is one constant. As a size in a reshape, -2 would mean the same.
                if "reshape(" not in ast.unparse(context) or isinstance(node, ast.Slice):
                    yield owner, child, context
                continue
            is_method = isinstance(child, ast.FunctionDef) and isinstance(node, ast.ClassDef)
            name = f"{owner}.{child.name}" if is_method else owner  # type: ignore[attr-defined]
            if isinstance(child, ast.stmt | ast.expr):
                yield name, child, context if isinstance(child, ast.Constant) else child
            around = child if isinstance(child, ast.expr) or _is_simple(child) else context
            yield from _walk(child, name, around)


def _is_simple(node: ast.AST) -> bool:
    return isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr)


def _with(node: Any, **changes: Any) -> Any:
    changed = copy(node)
    vars(changed).update(changes)
    return changed


def _changes(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.BinOp(left, op, right):
            if type(op) in _OPERATORS:
                yield _with(node, op=_OPERATORS[type(op)]())
            if isinstance(op, ast.Sub | ast.Div | ast.MatMult):
                yield _with(node, left=right, right=left)
            yield left
            if isinstance(op, ast.Add | ast.Mult):
                yield right
        case ast.AugAssign(target, op, value):
            if type(op) in _OPERATORS:
                yield _with(node, op=_OPERATORS[type(op)]())
            yield ast.Assign([target], value, lineno=0)
            yield ast.Pass()
        case ast.Assign([ast.Attribute() | ast.Subscript()]) | ast.Expr(ast.Call()):
            yield ast.Pass()
        case ast.Compare(_, [op]) if type(op) in _OPERATORS:
            yield _with(node, ops=[_OPERATORS[type(op)]()])
        case ast.BoolOp(op):
            yield _with(node, op=_OPERATORS[type(op)]())
        case ast.IfExp(_, body, orelse):
            yield _with(node, body=orelse, orelse=body)
        case ast.UnaryOp(op, operand):
            yield operand
            if isinstance(op, ast.USub) and isinstance(operand, ast.Constant):
                yield _with(node, operand=next(_changes(operand)))
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(float(value)):
            yield ast.Constant(2 * value or 1.0)
        case ast.Attribute(value, "T"):
            yield value
        case ast.Call(ast.Attribute(_, name) | ast.Name(name) as function, arguments):
            if name in _FUNCTIONS and isinstance(function, ast.Attribute):
                yield _with(node, func=_with(function, attr=_FUNCTIONS[name]))
            if name in _DROPPABLE and arguments and not isinstance(arguments[0], ast.Starred):
                yield arguments[0]
            if name in ("transpose", "permute", "reshape") and len(arguments) > 1 + (
                name != "reshape"
            ):
                yield _with(node, args=[*arguments[:-2], arguments[-1], arguments[-2]])


def _limits(node: ast.AST) -> Iterator[ast.AST]:
    match node:
        case ast.Assign([ast.Attribute(_, name)], value) if name.endswith("grad"):
            yield _with(node, value=_expression(f"mutant_clip({ast.unparse(value)}, {CLIP})"))
        case ast.For(_, steps):
            yield _with(node, iter=_expression(f"list({ast.unparse(steps)})[:{MOST_STEPS}]"))


def _expression(code: str) -> ast.expr:
    return ast.parse(code, mode="eval").body


def _replace(lines: list[bytes], node: Any, text: str) -> str:
    """Column offsets count UTF-8 bytes."""
    first, last = node.lineno - 1, node.end_lineno - 1
    middle = lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]
    return b"\n".join([*lines[:first], middle, *lines[last + 1 :]]).decode()


def _short(code: str) -> str:
    code = " ".join(code.split()).replace('"', "'")
    return code if len(code) <= 70 else f"{code[:45]}...{code[-22:]}"


def users(source: str, tasks: list[str]) -> dict[str, list[str]]:
    """For each top-level definition, the tasks that use it, itself first."""
    mentions = {
        top.name: {node.id for node in ast.walk(top) if isinstance(node, ast.Name)}
        for top in ast.parse(source).body
        if isinstance(top, ast.ClassDef | ast.FunctionDef)
    }
    found: dict[str, list[str]] = {}
    for task in tasks:
        reached, waiting = set(), [task]
        while waiting:
            if (name := waiting.pop()) in mentions and name not in reached:
                reached.add(name)
                waiting += mentions[name]
        for name in reached:
            found.setdefault(name, []).insert(0 if name == task else len(tasks), task)
    return found
