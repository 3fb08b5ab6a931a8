"""Loading a submission's modules from their text, one top-level statement at a time."""

import builtins
import linecache
import os
import sys
from collections.abc import Callable, Collection
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from layerlab.grading.worker.execution import Execution
from layerlab.grading.worker.imports import ForgivingImport
from layerlab.grading.worker.stand_ins import Unseen, is_stand_in
from layerlab.grading.worker.statements import Statement, split
from layerlab.kinds.common.faults import Refusal

PACKAGE = "solution"


class Loader:
    """Serves `solution.X`, `.X` and plain `X` from the submission, as an import hook."""

    def __init__(
        self,
        files: dict[str, dict[str, Any]],
        reserved: set[str],
        overrides: dict[str, Any],
        may_run: Callable[[str, Statement], bool] = lambda path, statement: True,
        switches: Collection[str] = (),
    ) -> None:
        self.files = files
        self.sources = {file["path"]: file["text"] for file in files.values()}
        self.left_out: list[dict[str, Any]] = []
        self._reserved = reserved
        self._may_run = may_run
        self._switches = switches
        self._statements: dict[str, list[Statement]] = {}
        # tqdm is always allowed, but its bars for notebooks need widgets.
        real = {*files.keys() - reserved, *reserved - sys.stdlib_module_names - {"tqdm"}}
        self._import = ForgivingImport(self._statements, real)
        self._builtins = vars(builtins) | overrides
        self._builtins |= {
            "__import__": self._import,
            "display": self._display,
            "help": Unseen("IPython"),
            "get_ipython": Unseen("IPython"),
        }
        self._order: list[ModuleType] = []

    def load(self, own: str) -> None:
        """Import the assignment's own module, then the others, bar those inside a package."""
        sys.meta_path.insert(0, self)
        _keep_off(self._switches)
        for path, text in self.sources.items():
            linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
        for name in sorted(self.files, key=lambda name: name != own):
            if "." not in name:
                self._order.append(import_module(f"{PACKAGE}.{name}"))

    def find(self, name: str) -> Any:
        """A definition by name: from the own module, or else from the one other that has it."""
        found: list[Any] = []
        for module in self._order:
            value = vars(module).get(name)
            if is_stand_in(value):
                value._fail()  # type: ignore[union-attr]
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
        top, last = short.partition(".")[0], short.rpartition(".")[2]
        is_ours = short != name or (top in self.files and top not in self._reserved)
        if name == PACKAGE or (is_ours and (short in self.files or last == "interface")):
            is_package = name == PACKAGE or any(key.startswith(f"{short}.") for key in self.files)
            if "." in short and short in self.files:
                is_package = is_package or self.files[short]["path"].endswith("/__init__.py")
            return ModuleSpec(name, self, is_package=is_package)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name == PACKAGE:
            vars(module)["__getattr__"] = self._from_file_named_solution
        elif name.endswith(".interface"):
            sys.modules[name] = sys.modules["interface"]
        elif not name.startswith(f"{PACKAGE}."):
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
        if path not in self._statements:
            self._statements[path] = split(file["text"], path, frozenset(file["cell_starts"]))
        execution = Execution(path, names, self.sources, self._import, self._may_run)
        self.left_out += execution.run(self._statements[path], bool(file["cell_starts"]))
        names.update({switch: False for switch in self._switches if switch in names})

    def _display(self, *values: Any, **options: Any) -> Unseen:
        self._builtins["print"](*values)
        return Unseen("IPython")


def _keep_off(switches: Collection[str]) -> None:
    """Make these environment variables empty, and so off, wherever this process sets them."""

    class Environment(type(os.environ)):  # type: ignore[misc]
        def __setitem__(self, key: str, value: str) -> None:
            super().__setitem__(key, "" if key in switches else value)

    os.environ.__class__ = Environment
    os.environ.update({switch: "" for switch in switches if switch in os.environ})
