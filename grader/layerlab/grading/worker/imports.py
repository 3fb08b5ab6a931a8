"""What student code may import, and why an import that is never used costs nothing."""

import ast
import builtins
import sys
from collections.abc import Callable, Collection
from functools import cache
from types import ModuleType
from typing import Any, NoReturn

from layerlab.grading.worker.statements import split
from layerlab.kinds.common.faults import Sources


class NotAvailable(ImportError):
    """Student code has used something whose import failed."""

    kind = "unavailable"


class Unavailable:
    """Stands in for what could not be imported, and fails only when it is used."""

    __all__: tuple[str, ...] = ()

    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> "Unavailable":
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return self

    def __instancecheck__(self, value: object) -> bool:
        return False

    def fail(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotAvailable(f"{self._name} could not be imported", name=self._name)

    __call__ = __mro_entries__ = __getitem__ = __iter__ = __array__ = __float__ = __bool__ = fail
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = fail
    __truediv__ = __rtruediv__ = __pow__ = __neg__ = fail


class OnlyAllowed:
    """A finder that refuses every package outside the standard library and the task's list."""

    def __init__(self, allowed: Collection[str]) -> None:
        self.allowed = {*sys.stdlib_module_names, *allowed}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        top = name.partition(".")[0]
        if top not in self.allowed and not top.startswith("_sysconfigdata"):
            raise ModuleNotFoundError(f"No module named {name!r} in this task", name=name)


def forgiving_import(sources: Sources) -> Callable[..., Any]:
    """An `__import__` for student code, which puts off a failure until the name is used.

    Inside a `try` the failure is raised as usual, since the student has a fallback ready.
    """

    @cache
    def lines_inside_try(path: str) -> set[int]:
        from_statements = (statement.node for statement in split(sources[path], path))
        return {
            line
            for top in from_statements
            if top is not None
            for node in ast.walk(top)
            if isinstance(node, ast.Try) and node.handlers
            for line in range(node.lineno, node.handlers[0].lineno)
        }

    def expects_failure() -> bool:
        frame = sys._getframe(2)
        path = frame.f_code.co_filename
        return path not in sources or frame.f_lineno in lines_inside_try(path)

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            module = builtins.__import__(name, globals, locals, fromlist, min(level, 1))
            missing = [item for item in fromlist or () if item != "*" and not hasattr(module, item)]
        except ImportError as error:
            if expects_failure():
                raise
            return Unavailable(error.name or name)
        if not missing or expects_failure():
            return module
        patched = ModuleType(module.__name__)
        for item in fromlist:
            setattr(patched, item, getattr(module, item, Unavailable(f"{module.__name__}.{item}")))
        return patched

    return import_
