"""Changing a loaded submission in place, one function or constant at a time, and back again."""

import __future__

import ast
import copy
import re
from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypedDict

import numpy as np

from layerlab.grading.locating.hooks import LAB

Undo = Callable[[], object]

_OPEN_POWER = re.compile(r"\*\*\s*[^\d\s]")
_CHANGING = (list, dict, set, deque, np.ndarray, np.random.Generator, np.random.RandomState)
_LARGEST_STATE = 10_000
_SHORTEST_STEP = 30


class UnitText(TypedDict):
    path: str
    line: int
    owner: str
    """The class that it is written in, if any."""
    name: str
    text: str
    constant: bool


class LiveCode:
    def __init__(self, modules: dict[str, ModuleType], units: list[UnitText]) -> None:
        """`modules` are by path. Each function among `units` takes on the text given for it."""
        self._modules, self._units = modules, units
        self._functions: dict[tuple[str, int], FunctionType] = {}
        self._owners: list[Any] = list(modules.values())
        seen: set[int] = set()
        for module in modules.values():
            for value in list(vars(module).values()):
                self._discover(value, seen)
        self._defaults: dict[int, str] = {}
        self._compiled: dict[tuple[int, str], list[tuple[FunctionType, str, Any]]] = {}
        for number, unit in enumerate(units):
            if not unit["constant"]:
                self.replace(number, unit["text"])
        words = set(re.findall(r"\w+", " ".join(unit["text"] for unit in units)))
        self._state = list(self._shared_state(words))
        self._names = [(owner, set(vars(owner))) for owner in self._owners]

    def replace(self, number: int, text: str) -> list[Undo]:
        """Give a unit another text."""
        unit = self._units[number]
        if (number, text) in self._compiled:
            return [_set(*change) for change in self._compiled[number, text]]
        opening = f"class {unit['owner']}:" if unit["owner"] else "if 1:"
        lines = "\n" * (unit["line"] - 2) + f"{opening}\n" if text[0].isspace() else ""
        tree = ast.parse((lines or "\n" * (unit["line"] - 1)) + text)
        node: Any = tree.body[0].body[0] if lines else tree.body[0]  # type: ignore[attr-defined]
        if unit["constant"]:
            module = self._modules[unit["path"]]
            owner = getattr(module, unit["owner"]) if unit["owner"] else module
            value = eval(_expression(node.value, unit["path"]), vars(module), dict(vars(owner)))
            return [_set(owner, unit["name"], value)]
        if (function := self._functions.get((unit["path"], unit["line"]))) is None:
            return []
        _bound(node, text.split("\n"), unit["line"])
        if _OPEN_POWER.search(text):
            ast.fix_missing_locations(_BoundedPowers().visit(node))
        code = compile(tree, unit["path"], "exec", __future__.annotations.compiler_flag)
        if unit["owner"]:
            code = _inner(code, unit["owner"])
        changes: dict[str, Any] = {"__code__": _inner(code, unit["name"])}
        defaults = " ".join(map(ast.dump, node.args.defaults))
        if self._defaults.setdefault(number, defaults) != defaults:
            codes = [_expression(value, unit["path"]) for value in node.args.defaults]
            changes["__defaults__"] = tuple(eval(code, function.__globals__) for code in codes)
        self._compiled[number, text] = [(function, name, value) for name, value in changes.items()]
        return self.replace(number, text)

    def reset(self) -> None:
        """Forget what earlier runs have left in globals, on classes and in default arguments."""
        for owner, names in self._names:
            if len(vars(owner)) != len(names):
                for name in vars(owner).keys() - names:
                    delattr(owner, name)
        for owner, name, value in self._state:
            if isinstance(value, (*_CHANGING, tuple)):
                setattr(owner, name, copy.deepcopy(value))
            elif getattr(owner, name, None) is not value:
                setattr(owner, name, value)

    def _discover(self, value: Any, seen: set[int]) -> None:
        if id(value) in seen:
            return
        seen.add(id(value))
        inside: list[Any] = []
        if isinstance(value, FunctionType):
            code = value.__code__
            if code.co_filename in self._modules and "<locals>" not in code.co_qualname:
                self._functions[code.co_filename, code.co_firstlineno] = value
            inside = [vars(value).get("__wrapped__"), *_enclosed(value)]
        elif isinstance(value, type):
            if any(value.__module__ == module.__name__ for module in self._modules.values()):
                self._owners.append(value)
                inside = [*vars(value).values(), *value.__bases__]
        elif isinstance(value, staticmethod | classmethod):
            inside = [value.__func__]
        elif isinstance(value, property):
            inside = [value.fget, value.fset]
        for item in inside:
            self._discover(item, seen)

    def _shared_state(self, words: set[str]) -> Iterator[tuple[Any, str, Any]]:
        for owner in self._owners:
            for name, value in vars(owner).items():
                plain = value is None or isinstance(value, (int, float, *_CHANGING))
                if name in words and plain and (kept := _copy_of([value])):
                    yield owner, name, kept[0]
        for function in self._functions.values():
            defaults = function.__defaults__ or ()
            if any(isinstance(v, _CHANGING) for v in defaults) and (kept := _copy_of([*defaults])):
                yield function, "__defaults__", tuple(kept)


def expression(text: str) -> CodeType:
    if _OPEN_POWER.search(text):
        tree = _BoundedPowers().visit(ast.parse(f"({text})", mode="eval"))
        return compile(ast.fix_missing_locations(tree), "<edit>", "eval")
    return compile(f"({text})", "<edit>", "eval")


def _expression(node: ast.expr, path: str) -> CodeType:
    return compile(ast.Expression(node), path, "eval")


def _copy_of(values: list[Any]) -> list[Any] | None:
    """None for what is too large to copy before every run, or cannot be copied."""
    for value in values:
        size = value.size if isinstance(value, np.ndarray) else 0
        if max(size, len(value) if isinstance(value, list | dict | set) else 0) > _LARGEST_STATE:
            return None
    try:
        return copy.deepcopy(values)
    except (TypeError, RecursionError):
        return None


def _enclosed(function: FunctionType) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # The cell is still empty.
            continue


def _set(owner: Any, name: str, value: Any) -> Undo:
    undo = partial(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)
    return undo


def _inner(code: CodeType, name: str) -> CodeType:
    return [c for c in code.co_consts if isinstance(c, CodeType) and c.co_name == name][-1]


def _bound(node: Any, lines: list[str], first_line: int) -> int:
    """Make each call and each turn of a loop pay for its statements. Returns what is unpaid.

    So code that never ends is stopped with no thread or signal, and always at the same point.
    """
    blocks = [getattr(node, name, []) for name in ("body", "orelse", "finalbody")]
    blocks += [getattr(node, name, []) for name in ("handlers", "cases")]
    inner = [child for block in blocks for child in block]
    if not inner:
        text = lines[node.lineno - first_line : node.end_lineno - first_line + 1]
        return _SHORTEST_STEP + 15 * sum(_operations(line) for line in text)
    work = _SHORTEST_STEP + sum(_bound(child, lines, first_line) for child in inner)
    if not isinstance(node, ast.For | ast.While | ast.FunctionDef):
        return work
    method = ast.Attribute(ast.Name(LAB, ast.Load()), "tick", ast.Load())
    tick = ast.copy_location(ast.Expr(ast.Call(method, [ast.Constant(work)], [])), node)
    node.body.insert(0, ast.fix_missing_locations(tick))
    return _SHORTEST_STEP


def _operations(line: str) -> int:
    """Roughly how many calls, subscripts and operators are the student's own."""
    return max(0, sum(map(line.count, "([*/+-@")) - line.count(LAB))


class _BoundedPowers(ast.NodeTransformer):
    """One power of whole numbers can take minutes, with no loop to stop it in."""

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if not isinstance(node.op, ast.Pow) or isinstance(node.right, ast.Constant):
            return node
        method = ast.Attribute(ast.Name(LAB, ast.Load()), "power", ast.Load())
        return ast.copy_location(ast.Call(method, [node.left, node.right], []), node)
