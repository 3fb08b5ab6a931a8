"""A course on a staff machine: `solution/` and `assignments/` under one root."""

import ast
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

from layerlab.authoring.assignment import Assignment
from layerlab.authoring.mistakes import Mistake, declared_in
from layerlab.authoring.stubs import definitions_to_write
from layerlab.catalog import TEMPLATE, load_interface
from layerlab.errors import LayerlabError, unknown
from layerlab.submission import SourceFile, Submission


class Course:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.template = self.root / TEMPLATE

    @classmethod
    def find(cls) -> "Course":
        """The course that the working directory is in."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "assignments").is_dir() and (folder / "solution").is_dir():
                return cls(folder)
        raise LayerlabError(
            "This is a staff command: run it in a course, a folder with assignments/ and solution/."
        )

    def names(self) -> list[str]:
        return sorted(path.parent.name for path in self.root.glob("assignments/*/tasks.py"))

    def folder(self, name: str) -> Path:
        return self.root / "assignments" / name

    def assignment(self, name: str) -> Assignment:
        if name not in self.names():
            raise unknown("assignment", name, self.names())
        self.source(name)
        with oracle_precision():
            assignment = getattr(self._import(f"assignments.{name}.tasks"), "assignment", None)
        if not isinstance(assignment, Assignment):
            raise LayerlabError(
                f"assignments/{name}/tasks.py must set assignment = Assignment(...)."
            )
        return assignment

    def reference(self, name: str) -> ModuleType:
        return self._import(f"solution.{name}")

    def mistakes(self, name: str) -> list[Mistake]:
        folder = self.folder(name)
        paths = [*folder.glob("mistakes.py"), *sorted(folder.glob("mistakes/*.py"))]
        modules = [".".join(path.relative_to(self.root).with_suffix("").parts) for path in paths]
        return [mistake for module in modules for mistake in declared_in(self._import(module))]

    def alternatives(self, name: str) -> list[Path]:
        """Right solutions in other styles."""
        return sorted(self.folder(name).glob("alternatives/*.py"))

    def source(self, name: str) -> str:
        return self._read(f"solution/{name}.py")

    def handout(self, name: str) -> str:
        return self._read(f"assignments/{name}/handout.md")

    def modules(self, name: str) -> dict[str, list[str]]:
        """The reference's module and those it imports, with what students write in each."""
        found: dict[str, list[str]] = {}
        waiting = [name]
        while waiting:
            if (module := waiting.pop(0)) not in found:
                source = self.source(module)
                found[module] = definitions_to_write(source, f"solution/{module}.py")
                waiting += [
                    node.module.removeprefix("solution.")
                    for node in ast.walk(ast.parse(source))
                    if isinstance(node, ast.ImportFrom)
                    and node.module
                    and node.module.startswith("solution.")
                ]
        return found

    def submission(self, name: str, source: str | None = None) -> Submission:
        """`source`, or else the reference, handed in with the earlier references that it needs."""
        sources = {module: self.source(module) for module in self.modules(name)}
        sources[name] = sources[name] if source is None else source
        return Submission({m: SourceFile(f"solution/{m}.py", text) for m, text in sources.items()})

    def _read(self, path: str) -> str:
        try:
            return (self.root / path).read_text(encoding="utf-8-sig")
        except OSError as error:
            raise LayerlabError(f"Cannot read {path}: {error.strerror}.") from None
        except UnicodeDecodeError:
            raise LayerlabError(f"{path} is not UTF-8 text.") from None

    def _import(self, module: str) -> ModuleType:
        load_interface()
        if str(self.root) not in sys.path:
            sys.path.insert(0, str(self.root))
        try:
            return import_module(module)
        except LayerlabError:
            raise
        except Exception as error:
            raise LayerlabError(
                f"{self._place_of(error)}{type(error).__name__}: {error}"
            ) from error

    def _place_of(self, error: Exception) -> str:
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
        for path, line in reversed(places):
            if any(Path(path).is_relative_to(self.root / d) for d in ("assignments", "solution")):
                return f"{Path(path).relative_to(self.root).as_posix()}:{line}: "
        return ""


@contextmanager
def oracle_precision() -> Iterator[None]:
    """Make torch work in float64, on one thread so that its sums come out the same everywhere."""
    if find_spec("torch") is None:
        raise LayerlabError("Oracles need PyTorch: install layerlab with its 'authoring' extra.")
    import torch

    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    torch.set_default_dtype(torch.float64)
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_default_dtype(dtype)
        torch.set_num_threads(threads)
