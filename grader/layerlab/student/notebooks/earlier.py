"""Bringing a student's earlier work into a notebook's kernel, and into what is handed in."""

import ast
import builtins
import hashlib
import linecache
import os
import sys
from contextlib import redirect_stdout, suppress
from importlib.machinery import ModuleSpec
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.candidates import Candidate
from layerlab.grading.intake.files import is_litter, on_disk
from layerlab.grading.intake.outline import imported_names
from layerlab.grading.intake.selection import Ambiguous, Selection, with_packages
from layerlab.grading.worker.stand_ins import Unseen
from layerlab.grading.worker.statements import split
from layerlab.student.notebooks.hidden import course_above
from layerlab.student.notebooks.showing import plain_errors

_COPY = "# Copied by layerlab.bring_in: {digest}\n"
_NEVER_THE_STUDENTS = {"interface", "layerlab", "numpy", "torch", "tqdm"}

# Work that an instructor's notebook uses, and that must not be copied to where it is released.
_borrowed: dict[str, SourceFile] = {}


def bring_in(assignment: str, path: str | Path | None = None) -> None:
    """Make your work on an earlier assignment importable as `solution.<assignment>`.

    Work outside this folder, at `path` or in `../<assignment>/`, is copied into `solution/`,
    so that it is handed in with the notebook.
    """
    with plain_errors():
        if not (isinstance(assignment, str) and assignment.isidentifier()):
            raise LayerlabError('Name the assignment first, as in bring_in("mlp", "my/mlp.ipynb").')
        folder = Path.cwd()
        if os.environ.get("NBGRADER_EXECUTION") != "autograde":
            _fetch(folder, assignment, path)
        source = _find(folder, assignment)
        if source is None:
            raise LayerlabError(
                f"Your work on {assignment} was not found. Say where it is: "
                f'layerlab.bring_in("{assignment}", "path/to/{assignment}.ipynb")'
            )
        _import(assignment, source)
        print(f"Your {assignment} comes from {source.path}.")


def imported_modules(folder: Path, own: str, source: SourceFile) -> dict[str, SourceFile]:
    """`source` as the module `own`, with the files of `folder` that it imports."""
    modules = {own: source}
    waiting = [source]
    while waiting:
        for name, is_local in imported_names(waiting.pop().text).items():
            is_library = name in _NEVER_THE_STUDENTS or name in sys.stdlib_module_names
            if name in modules or not name.isidentifier() or (is_library and not is_local):
                continue
            if found := _find(folder, name):
                modules[name] = found
                waiting.append(found)
            for path in sorted((folder / name).rglob("*.py")) if name != "solution" else []:
                shown = path.relative_to(folder).as_posix()
                dotted = shown.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
                if dotted not in modules and not any(map(is_litter, shown.split("/"))):
                    modules[dotted] = _read(path, shown).source
                    waiting.append(modules[dotted])
    return with_packages(modules)


def _find(folder: Path, name: str) -> SourceFile | None:
    """Between a notebook and a module of one name, choose as `layerlab check` would."""
    if name in _borrowed:
        return _borrowed[name]
    paths = [f"solution/{name}.py", f"{name}.py", f"{name}.ipynb"]
    found = [_read(folder / path, path) for path in paths if (folder / path).is_file()]
    written = sorted({part.partition(".")[0] for file in found for part in file.parts})
    try:
        return Selection(found, {name: written}).sources().get(name)
    except Ambiguous as doubt:
        raise LayerlabError(str(doubt)) from None


def _read(path: Path, shown: str) -> Candidate:
    candidate = Candidate(on_disk(path, shown))
    if candidate.is_blank and candidate.fault:
        raise LayerlabError(candidate.fault)
    return candidate


def _fetch(folder: Path, name: str, path: str | Path | None) -> None:
    copy = folder / "solution" / f"{name}.py"
    origin = Path(f"../{name}/{name}.ipynb" if path is None else path).expanduser()
    if not origin.is_file() and path is not None:
        raise LayerlabError(f"There is no file {path}. Name your {name} notebook or module.")
    at_hand = [folder / f"{name}.ipynb", folder / f"{name}.py"]
    at_hand += [copy] if copy.is_file() and not _is_untouched_copy(copy) else []
    own = next((file for file in at_hand if file.is_file()), None)
    if own and path is not None and not own.samefile(origin):
        raise LayerlabError(f"{own.relative_to(folder)} is your own work. Move it away first.")
    if own or not origin.is_file():
        return
    source = _read(origin, origin.as_posix()).source
    if course_above(folder) or "BEGIN SOLUTION" in source.text:
        _borrowed[name] = source
    elif not (copy.is_file() and copy.samefile(origin)):
        _borrowed.pop(name, None)
        write_atomically(copy, _COPY.format(digest=_digest(source.text)) + source.text)


def _is_untouched_copy(path: Path) -> bool:
    first, _, text = path.read_text(encoding="utf-8", errors="replace").partition("\n")
    return first + "\n" == _COPY.format(digest=_digest(text))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _import(name: str, source: SourceFile) -> None:
    """For experiments in the kernel. As in grading, a statement that fails costs only itself."""
    module = module_from_spec(ModuleSpec(f"solution.{name}", None))
    if "solution" not in sys.modules:
        spec = ModuleSpec("solution", None, is_package=True)
        spec.submodule_search_locations = [str(Path.cwd() / "solution")]
        sys.modules["solution"] = module_from_spec(spec)
    sys.modules[module.__name__] = module
    setattr(sys.modules["solution"], name, module)
    # Its own checks and magics are not to run again.
    quiet = {"__import__": _import_all_but_layerlab, "get_ipython": Unseen("IPython")}
    vars(module)["__builtins__"] = vars(builtins) | quiet
    label = f"<your {name}>"
    linecache.cache[label] = (len(source.text), None, source.text.splitlines(keepends=True), label)
    starts = frozenset(line for line, _ in source.cells)
    nodes = [item.node for item in split(source.text, label, starts) if item.node]
    defined = {node.name for node in nodes if isinstance(node, ast.ClassDef | ast.FunctionDef)}
    for node in nodes:
        if not _is_experiment(node, defined):
            with suppress(Exception), redirect_stdout(None):
                exec(compile(ast.Module([node], []), label, "exec"), vars(module))


def _import_all_but_layerlab(name: str, *arguments: Any, **options: Any) -> Any:
    is_ours = name.partition(".")[0] == "layerlab"
    return Unseen(name) if is_ours else builtins.__import__(name, *arguments, **options)


def _is_experiment(node: ast.stmt, defined: set[str]) -> bool:
    """A statement that calls the student's own code, and so might train a model."""
    calls = (item.func for item in ast.walk(node) if isinstance(item, ast.Call))
    calls_own = any(isinstance(called, ast.Name) and called.id in defined for called in calls)
    return calls_own and not isinstance(node, ast.ClassDef | ast.FunctionDef)
