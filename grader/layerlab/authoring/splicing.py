"""Writing a known mistake into the reference, to make the file that a student might hand in."""

import ast
import inspect
import re
from functools import lru_cache
from importlib import import_module

from layerlab.authoring.mistakes import Mistake
from layerlab.authoring.mistakes import mistake as declare_mistake


def with_mistakes(reference: str, module: str, mistakes: list[Mistake]) -> str:
    """The source of the reference `module`, followed by each mistake under its task's name."""
    for mistake in mistakes:
        wrong = mistake.implementation
        taken = {name for names, _ in _statements(reference) for name in names}
        nodes = _needed(wrong.__module__, {wrong.__name__}, module)
        own = {name for node in nodes if not _is_import(node) for name in _defined(node)}
        renames = {name: f"{name}_{len(taken)}" for name in own & taken}
        renames |= {mistake.task: f"original_{mistake.task}", wrong.__name__: mistake.task}
        for node in (inner for top in nodes for inner in ast.walk(top)):
            if isinstance(node, ast.Name):
                node.id = renames.get(node.id, node.id)
        for node in nodes:
            if isinstance(node, ast.ClassDef | ast.FunctionDef):
                node.name = renames.get(node.name, node.name)
        parts = [_set_aside(reference, mistake.task), *map(ast.unparse, nodes)]
        reference = "\n\n\n".join(part.rstrip("\n") for part in parts) + "\n"
    return reference


def _set_aside(source: str, task: str) -> str:
    """Keep the right definition under another name, so that the file has one of the task's."""
    if re.search(rf"(?m)^(?!(class|def) {task}\b)\S.*\b{task}\b[,)]", source):
        return f"{source}\noriginal_{task} = {task}\n"  # A subclass needs it under its own name.
    return re.sub(rf"(?m)^(class|def) {task}\b", rf"\1 original_{task}", source)


def _needed(source_module: str, wanted: set[str], own_module: str) -> list[ast.stmt]:
    """The statements of a mistakes file that define `wanted`, and those that they rely on."""
    kept: list[ast.stmt] = []
    for names, text in reversed(_statements(inspect.getsource(import_module(source_module)))):
        if not wanted & names:
            continue
        (node,) = ast.parse(text).body
        if isinstance(node, ast.ImportFrom) and node.module:
            node.names = [alias for alias in node.names if (alias.asname or alias.name) in wanted]
            if node.module == f"solution.{own_module}" or node.module.startswith("assignments."):
                kept[:0] = [
                    ast.parse(f"{a.asname} = {a.name}").body[0] for a in node.names if a.asname
                ]
                if node.module.startswith("assignments."):
                    kept[:0] = _needed(node.module, {a.name for a in node.names}, own_module)
                continue
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            node.decorator_list = [
                item for item in node.decorator_list if not _declares(item, source_module)
            ]
        kept.insert(0, node)
        used = {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}
        if used - wanted:
            # A helper may be defined further down, so look through the whole file again.
            return _needed(source_module, wanted | used, own_module)
    return kept


@lru_cache(maxsize=64)
def _statements(source: str) -> list[tuple[set[str], str]]:
    """What each defines, and its code: as text, since whoever takes one changes its tree."""
    return [(_defined(node), ast.unparse(node)) for node in ast.parse(source).body]


def _declares(decorator: ast.expr, source_module: str) -> bool:
    """Whether it calls `mistake`, or a `partial` of it that holds wording shared by tasks."""
    if not (isinstance(decorator, ast.Call) and isinstance(decorator.func, ast.Name)):
        return False
    called = getattr(import_module(source_module), decorator.func.id, None)
    return getattr(called, "func", called) is declare_mistake


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _defined(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.ClassDef | ast.FunctionDef):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    targets = [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]
    return {name.id for name in targets if isinstance(name.ctx, ast.Store)}
