"""What student code may import. A failed import costs only the code that needs its result."""

import ast
import builtins
import sys
from collections.abc import Collection
from copy import copy
from functools import cache
from types import FrameType, ModuleType
from typing import Any

from layerlab.grading.worker.stand_ins import Unavailable, Unseen, only_shows
from layerlab.grading.worker.statements import Statement
from layerlab.grading.worker.substitutes import allow_thread_pools, substitute


class OnlyAllowed:
    """A finder that refuses every package outside the standard library and the task's list."""

    def __init__(self, allowed: Collection[str]) -> None:
        self.allowed = {*sys.stdlib_module_names, *allowed}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        top = name.partition(".")[0]
        if top not in self.allowed and not top.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"No module named {name!r} in this task", name=name)


class ForgivingImport:
    """An `__import__` for student code, which gives a stand-in for what cannot be imported.

    Inside a `try` the failure is raised as usual, since the student has a fallback ready.
    `statements` has each file's, by path. Nothing is put in the place of the `real` modules.
    """

    def __init__(self, statements: dict[str, list[Statement]], real: Collection[str]) -> None:
        self._statements = statements
        self._real = real
        self._lines_inside_try = cache(self._find_lines_inside_try)
        self._substitute = cache(substitute)
        self.ignores_try = False

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        caller, fromlist = sys._getframe(1), tuple(fromlist or ())
        try:
            module = self._import(name, globals, fromlist, level)
        except ImportError as error:
            if self._expects_failure(caller):
                raise
            module = Unavailable(error.name or name)
        if "*" in fromlist and (isinstance(module, Unavailable) or name == "pylab"):
            return self._for_star(module, caller)
        missing = [item for item in fromlist if item != "*" and not hasattr(module, item)]
        if not missing or self._expects_failure(caller):
            return module
        patched = ModuleType(module.__name__)
        for item in fromlist:
            setattr(patched, item, getattr(module, item, Unavailable(f"{module.__name__}.{item}")))
        return patched

    def _import(self, name: str, names: Any, fromlist: tuple[str, ...], level: int) -> Any:
        top = name.partition(".")[0]
        if level:
            # The file may have lain deeper in the student's folders than it does here.
            level = min(level, str(names.get("__package__")).count(".") + 1)
        elif top not in self._real:
            if module := self._substitute(name):
                return module
            if only_shows(name if fromlist else top):
                return Unseen(top)
            if top == "multiprocessing":
                allow_thread_pools()
        return builtins.__import__(name, names, None, fromlist, level)

    def _for_star(self, module: Any, caller: FrameType) -> ModuleType:
        """Which names it has is not known, so it offers those that the file gets nowhere else."""
        read: set[str] = set()
        taken = {*caller.f_globals, *caller.f_builtins}
        for node in self._nodes(caller.f_code.co_filename):
            if isinstance(node, ast.Name):
                (read if isinstance(node.ctx, ast.Load) else taken).add(node.id)
            elif isinstance(node, ast.FunctionDef | ast.ClassDef):
                taken.add(node.name)
        offered = ModuleType("offered")
        vars(offered).update(vars(module))
        for name in read - taken:
            setattr(offered, name, getattr(module, name, None))
        return offered

    def _expects_failure(self, caller: FrameType) -> bool:
        path = caller.f_code.co_filename
        if path not in self._statements:
            return True
        return not self.ignores_try and caller.f_lineno in self._lines_inside_try(path)

    def _find_lines_inside_try(self, path: str) -> set[int]:
        tries = (node for node in self._nodes(path) if isinstance(node, ast.Try) and node.handlers)
        return {line for node in tries for line in range(node.lineno, node.handlers[0].lineno)}

    def _nodes(self, path: str) -> list[ast.AST]:
        tops = (statement.node for statement in self._statements.get(path, []) if statement.node)
        return [node for top in tops for node in ast.walk(top)]


def imports_passed_over(node: ast.stmt, names: Collection[str]) -> list[ast.stmt]:
    """The imports inside an `if`, a `try` or a `with` that have not bound their names."""
    found: list[ast.stmt] = []
    for inner in getattr(node, "body", []) + getattr(node, "orelse", []):
        if isinstance(inner, ast.If | ast.Try | ast.With):
            found += imports_passed_over(inner, names)
        elif isinstance(inner, ast.Import | ast.ImportFrom):
            for alias in inner.names:
                if (alias.asname or alias.name.partition(".")[0]) not in names:
                    single = copy(inner)
                    single.names = [alias]
                    found.append(single)
    return found
