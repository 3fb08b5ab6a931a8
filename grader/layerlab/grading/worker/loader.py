"""Loading a submission's modules from their text, one top-level statement at a time."""

import __future__

import ast
import builtins
import linecache
import os
import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from layerlab.grading.worker.imports import Unavailable, forgiving_import
from layerlab.grading.worker.statements import Statement, split
from layerlab.kinds.common.faults import Refusal, describe

PACKAGE = "solution"
# A given file's switch to a library's version of a task. It is never on in grading.
SHORTCUT = "USE_FAST_CONVOLVE"


class Loader:
    """Serves `solution.X`, `.X` and plain `X` from the submission, as an import hook."""

    def __init__(
        self,
        files: dict[str, dict[str, Any]],
        reserved: set[str],
        overrides: dict[str, Any],
        may_run: Callable[[str, Statement], bool] = lambda path, statement: True,
    ) -> None:
        self.files = files
        self.sources = {file["path"]: file["text"] for file in files.values()}
        self.left_out: list[dict[str, Any]] = []
        self._reserved = reserved
        self._may_run = may_run
        self._builtins = vars(builtins) | {"__import__": forgiving_import(self.sources)} | overrides
        self._order: list[ModuleType] = []

    def load(self, own: str) -> None:
        """Import every module, the assignment's own first."""
        sys.meta_path.insert(0, self)
        for path, text in self.sources.items():
            linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        for name in sorted(self.files, key=lambda name: name != own):
            self._order.append(import_module(f"{PACKAGE}.{name}"))

    def find(self, name: str) -> Any:
        """A definition by name: from the own module, or else from the one other that has it."""
        found: list[Any] = []
        for module in self._order:
            value = vars(module).get(name)
            if isinstance(value, Unavailable):
                value.fail()
            if value is not None and not any(value is other for other in found):
                found.append(value)
            if module is self._order[0] and (found or self._was_left_out(name, module)):
                break
        if len(found) != 1:
            raise Refusal("ambiguous" if found else "absent", name)
        return found[0]

    def _was_left_out(self, name: str, module: ModuleType) -> bool:
        path = self.files[module.__name__.partition(".")[2]]["path"]
        return any(item["defines"] == name and item["path"] == path for item in self.left_out)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        short = name.removeprefix(f"{PACKAGE}.")
        is_own = short in self.files and (short != name or name not in self._reserved)
        if name in (PACKAGE, f"{PACKAGE}.interface") or is_own:
            return ModuleSpec(name, self, is_package=name == PACKAGE)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == PACKAGE:
            vars(module)["__getattr__"] = self._from_file_named_solution
        elif name == f"{PACKAGE}.interface":
            sys.modules[name] = sys.modules["interface"]
        elif "." not in name:
            sys.modules[name] = import_module(f"{PACKAGE}.{name}")
        else:
            self._execute(module, self.files[name.partition(".")[2]])

    def _from_file_named_solution(self, name: str) -> Any:
        """Make `from solution import Dense` work for a student whose file is solution.py."""
        for short, file in self.files.items():
            if file["path"].rpartition("/")[2] == f"{PACKAGE}.py" and name not in self.files:
                names = vars(import_module(f"{PACKAGE}.{short}"))
                if name == "__all__":
                    return [public for public in names if not public.startswith("_")]
                if name in names and not name.startswith("__"):
                    return names[name]
        raise AttributeError(name)

    def _execute(self, module: ModuleType, file: dict[str, Any]) -> None:
        path, names = file["path"], vars(module)
        names.update(__builtins__=self._builtins, __file__=os.path.abspath(path))
        for statement in split(file["text"], path, frozenset(file["cell_starts"])):
            try:
                if statement.node is None:
                    raise statement.error or SyntaxError
                if self._may_run(path, statement):
                    # Annotations stay text, so that one which names a missing package is harmless.
                    flags = __future__.annotations.compiler_flag
                    exec(compile(ast.Module([statement.node], []), path, "exec", flags), names)
            except MemoryError:
                raise  # What filled the memory is still there: only a new worker can go on.
            except BaseException as error:
                self._leave_out(path, statement, error)
        if names.get(SHORTCUT):
            names[SHORTCUT] = False

    def _leave_out(self, path: str, statement: Statement, error: BaseException) -> None:
        fault = describe(error, self.sources)
        if isinstance(error, SyntaxError) and error.filename in (path, None):
            place = [path, error.lineno or statement.line, statement.defines]
            fault |= {"kind": "syntax", "message": error.msg, "frames": [place]}
        entry = {"path": path, "line": statement.line, "defines": statement.defines}
        self.left_out.append(entry | {"fault": fault})


def keep_shortcut_off() -> None:
    """Make the switch empty, and so off, wherever student code sets it."""

    class Environment(type(os.environ)):  # type: ignore[misc]
        def __setitem__(self, key: str, value: str) -> None:
            super().__setitem__(key, "" if key == SHORTCUT else value)

    os.environ.__class__ = Environment
