"""A course on a staff machine: `solution/` and `assignments/` under one root."""

import ast
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from importlib import import_module
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from types import ModuleType

from layerlab.authoring.assignment import Assignment
from layerlab.authoring.dropping import DropOutcome, Dropping, Name
from layerlab.authoring.handout_changes import with_changes
from layerlab.authoring.mistakes import Mistake, declared_in
from layerlab.authoring.settings import RESERVED, Adapted, Settings
from layerlab.catalog import TEMPLATE, load_interface
from layerlab.errors import LayerlabError, unknown
from layerlab.formats.answers import questions
from layerlab.formats.course_folders import CourseFolders, is_course
from layerlab.formats.pack import Question
from layerlab.formats.stubs import definitions_to_write, regions
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.judge import judge
from layerlab.grading.runners.in_process import InProcessSession
from layerlab.kinds.common.declaration import Declaration


class Course:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self.template = self.root / TEMPLATE
        self._adaptations: dict[str, Adapted] = {}

    @classmethod
    def find(cls) -> "Course":
        """The course that the working directory is in."""
        for folder in (Path.cwd(), *Path.cwd().parents):
            if is_course(folder):
                return cls(folder)
        raise LayerlabError(
            "This is a staff command: run it in a course, a folder with assignments/ and "
            "solution/, or with a course.toml that extends one. `layerlab new NAME` starts one."
        )

    @cached_property
    def folders(self) -> CourseFolders:
        return CourseFolders(self.root)

    @cached_property
    def settings(self) -> Settings:
        declared = [
            path.parent.name for path in self.folders.files("assignments/*/tasks.py").values()
        ]
        return Settings(self.folders, declared)

    @cached_property
    def given(self) -> dict[str, str]:
        """The modules in `given/`, which students get as they are, and import by name."""
        sources = {}
        for path in self.folders.files("given/*.py"):
            name = Path(path).stem
            if (
                not name.isidentifier()
                or name in RESERVED
                or self.folders.file(f"solution/{name}.py").exists()
            ):
                raise LayerlabError(f"{path}: {name!r} is taken, or cannot be imported. Rename it.")
            sources[name] = self.folders.read(path)
            if regions(sources[name], path):
                raise LayerlabError(f"{path} has solution markers, but students get all of it.")
        return sources

    def names(self) -> list[str]:
        """The assignments that the settings choose."""
        return list(self.settings.chosen)

    def file(self, name: str, path: str) -> Path:
        """A file of an assignment: the course's own, or else that of the course it extends."""
        return self.folders.file(f"assignments/{name}/{path}")

    def files(self, name: str, pattern: str) -> list[Path]:
        return list(self.folders.files(f"assignments/{name}/{pattern}").values())

    def folder(self, name: str) -> Path:
        """Where the assignment is declared. Other folders may replace some of its files."""
        return self.file(name, "tasks.py").parent

    def assignment(self, name: str) -> Assignment:
        """The assignment as the settings leave it."""
        if name not in self.names() and self._is_declared(name):
            raise self.settings.holding("assignments").error(
                "assignments", f"{name!r} is not among them."
            )
        if name not in self.names():
            raise unknown("assignment", name, self.names())
        # A mistake anywhere in the settings stops every command.
        for other in self.settings.changed:
            self._adapted(other)
        if self.settings.adds_data:
            self.settings.check_data_is_used([self._adapted(n).assignment for n in self.names()])
        return self._adapted(name).assignment

    def declared(self, name: str) -> Assignment:
        """The assignment as `tasks.py` has it."""
        path = f"assignments/{name}/tasks.py"
        regions(self.reference_source(name), f"solution/{name}.py")
        with oracle_precision():
            assignment = getattr(self._import(f"assignments.{name}.tasks"), "assignment", None)
        if not isinstance(assignment, Assignment):
            raise LayerlabError(f"{path} must set assignment = Assignment(...).")
        try:
            assignment.check()
        except LayerlabError as error:
            raise LayerlabError(f"{path}: {error}") from None
        for task in assignment.tasks:
            if getattr(self.reference(name), task.name, None) is not task.reference:
                raise LayerlabError(f"{path}: {task.name} is not defined in solution/{name}.py.")
        return assignment

    def stages(self, name: str) -> list[Declaration]:
        """The steps towards hard tasks, from `stages.py`. They earn no points."""
        path = f"assignments/{name}/stages.py"
        if not self.file(name, "stages.py").is_file():
            return []
        with oracle_precision():
            stages = getattr(self._import(f"assignments.{name}.stages"), "stages", None)
        if not isinstance(stages, list) or not all(isinstance(s, Declaration) for s in stages):
            raise LayerlabError(f"{path} must set stages = [...], a list of tasks.")
        declared = [task.name for task in self.declared(name).tasks]
        for stage in stages:
            if stage.procedure or stage.name in declared:
                raise LayerlabError(f"{path}: {stage.name} is a task, or slow, so it is no stage.")
        return stages

    def reference(self, name: str) -> ModuleType:
        return self._import(f"solution.{name}")

    def written_mistakes(self, name: str) -> Iterator[tuple[Path, Mistake]]:
        """Every known mistake with its file, unchecked. Unlike `mistakes`, it needs no oracle."""
        stem = f"assignments/{name}/mistakes"
        alone, several = self.folders.files(f"{stem}.py"), self.folders.files(f"{stem}/*.py")
        if alone and several:
            raise LayerlabError(f"{stem}.py hides the folder {stem}/. Move it into that folder.")
        for path in alone or several:
            relative = Path(path)
            for mistake in declared_in(self._import(".".join(relative.with_suffix("").parts))):
                yield relative, mistake

    def mistakes(self, name: str) -> list[Mistake]:
        """The known mistakes of the tasks that are graded."""
        tasks = {task.name: task for task in self.declared(name).tasks}
        found = []
        for path, mistake in self.written_mistakes(name):
            about = f"{path.as_posix()}: the mistake {mistake.id!r} is declared for"
            if mistake.task not in tasks:
                raise LayerlabError(f"{about} no task. {unknown('task', mistake.task, tasks)}")
            if tasks[mistake.task].procedure:
                raise LayerlabError(f"{about} {mistake.task}, but a slow task can have none.")
            found.append(mistake)
        graded = [task.name for task in self._adapted(name).assignment.tasks]
        return [mistake for mistake in found if mistake.task in graded]

    def session_with(self, name: str, mistake: Mistake) -> InProcessSession:
        """Runs a known mistake in this process, with the rest of the reference around it."""
        own = {mistake.task: mistake.implementation}
        return InProcessSession.of(vars(self.reference(name)) | own)

    def alternatives(self, name: str) -> list[Path]:
        """Right solutions in other styles."""
        return self.files(name, "alternatives/*.py")

    def reference_source(self, name: str) -> str:
        """The reference as it was written, with every task."""
        return self.folders.read(f"solution/{name}.py")

    def source(self, name: str) -> str:
        """The reference without the dropped tasks: what stubs and notebooks are cut from."""
        return self._dropping.source(name) if self._dropping else self.reference_source(name)

    def drop_outcomes(self, name: str) -> dict[str, DropOutcome]:
        """What became of each task that is dropped from a module."""
        if not self._dropping or not self._is_declared(name):
            return {}
        return {t.name: self._dropping.outcome(name, t.name) for t in self._adapted(name).dropped}

    def handout(self, name: str) -> str:
        """The handout, saying what the settings have changed."""
        written = self.folders.read(f"assignments/{name}/handout.md")
        worth = [
            f"The answer to question {question.number} is marked out of {question.points:g}."
            for question in self.questions(name)
        ]
        remarks = self._adapted(name).remarks | {"Questions": worth}
        return with_changes(written, remarks, self.drop_outcomes(name))

    def questions(self, name: str) -> list[Question]:
        """The questions with points, numbered as students see them once tasks are dropped."""
        written = self.folders.read(f"assignments/{name}/handout.md")
        kept = with_changes(written, {}, self.drop_outcomes(name))
        return self.settings.questions(name, questions(kept))

    def figures(self, name: str) -> list[Path]:
        """The files in `figures/`, less those that only a dropped task's section shows."""
        written, kept = self.folders.read(f"assignments/{name}/handout.md"), self.handout(name)
        paths = self.files(name, "figures/*")
        return [path for path in paths if path.name in kept or path.name not in written]

    def modules(self, name: str) -> dict[str, list[str]]:
        """The reference's module and those it imports, with what students write in each."""
        return {
            module: definitions_to_write(source, f"solution/{module}.py")
            for module, source in _with_imports([name], self.source).items()
        }

    def submission(self, name: str, source: str | None = None) -> Submission:
        """`source`, or else the reference, handed in with the earlier references that it needs."""
        sources = _with_imports([name], self.reference_source)
        sources[name] = sources[name] if source is None else source
        return Submission({m: SourceFile(f"solution/{m}.py", text) for m, text in sources.items()})

    def _is_declared(self, name: str) -> bool:
        return self.file(name, "tasks.py").is_file()

    def _adapted(self, name: str) -> Adapted:
        if name not in self._adaptations:
            with oracle_precision():
                self._adaptations[name] = self.settings.adapt(name, self.declared(name))
        return self._adaptations[name]

    @cached_property
    def _dropping(self) -> Dropping | None:
        if not (self.settings.changed or self.settings.listed):
            return None
        sources = _with_imports(self.names(), self.reference_source)
        adapted = {name: self._adapted(name) for name in sources if self._is_declared(name)}
        graded = {(name, t.name) for name, one in adapted.items() for t in one.assignment.tasks}
        dropped = {(name, t.name) for name, one in adapted.items() for t in one.dropped}
        return Dropping(sources, graded, dropped, self._stands_in) if dropped else None

    def _stands_in(self, dropped: Name) -> bool:
        """Whether a dropped task's reference would pass a task that is graded."""
        module, adapted = self.reference(dropped[0]), self._adapted(dropped[0])
        own = next(task for task in adapted.dropped if task.name == dropped[1])
        rivals = [t for t in adapted.assignment.tasks if t.driver == own.driver and not t.procedure]
        with oracle_precision():
            tasks = [rival.freeze(0) for rival in rivals]
            session = InProcessSession.of(vars(module) | {t.name: own.reference for t in tasks})
            verdicts = (judge(task, session.run(task)) for task in tasks)
            return any(all(verdict.passed for verdict in some) for some in verdicts)

    def _import(self, module: str) -> ModuleType:
        load_interface()
        roots = self.folders.roots
        for folder in (str(path) for root in reversed(roots) for path in (root / "given", root)):
            if folder not in sys.path and Path(folder).is_dir():
                sys.path.insert(0, folder)
        # Cached bytecode misses an edit that keeps the file's size and is made within a second.
        writing, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            # Python looks for a package's modules in one folder, but they may be in any of these.
            for package in ("solution", "assignments") if len(roots) > 1 else ():
                import_module(package).__path__ = [str(root / package) for root in roots]
            return import_module(module)
        except LayerlabError as error:
            raise LayerlabError(f"{self._place_of(error)}{error}") from error
        except (Exception, SystemExit) as error:
            raise LayerlabError(
                f"{self._place_of(error)}{type(error).__name__}: {error}"
            ) from error
        finally:
            sys.dont_write_bytecode = writing

    def _place_of(self, error: BaseException) -> str:
        places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            places.append((error.filename, error.lineno))
        for path, line in reversed(places):
            for root, part in product(self.folders.roots, ("assignments", "solution", "given")):
                if Path(path).is_relative_to(root / part):
                    shown = Path(path).relative_to(root) if root == self.root else Path(path)
                    return f"{shown.as_posix()}:{line}: "
        return ""


def _with_imports(names: list[str], read: Callable[[str], str]) -> dict[str, str]:
    """The sources of these modules of `solution`, and then of those that they import."""
    found: dict[str, str] = {}
    waiting = list(names)
    while waiting:
        if (module := waiting.pop(0)) not in found:
            found[module] = read(module)
            regions(found[module], f"solution/{module}.py")
            waiting += _imported(found[module])
    return found


@lru_cache(maxsize=64)
def _imported(source: str) -> tuple[str, ...]:
    imports = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.ImportFrom))
    names = (node.module or "" for node in imports)
    return tuple(name.removeprefix("solution.") for name in names if name.startswith("solution."))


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
