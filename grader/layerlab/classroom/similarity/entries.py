"""Gathers the work to compare: a graded class, and whatever --against names."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

from layerlab.classroom.downloads import list_handins
from layerlab.classroom.gradebook.adjustments import Adjustments
from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.handins import Handin
from layerlab.classroom.similarity.pairs import Entry
from layerlab.classroom.stores import Store, open_store
from layerlab.errors import LayerlabError
from layerlab.formats.submission import SourceFile, Submission
from layerlab.grading.intake.reading import read_submission

Modules = dict[str, list[str]]


def open_graded(folder: Path) -> tuple[Gradebook, Modules]:
    book = Gradebook(folder, Adjustments())
    if book.run is None:
        raise LayerlabError(
            f"{folder} was graded by an earlier layerlab, which kept no code. "
            "Run the same `layerlab grade` command again."
        )
    return book, book.run.modules


def of_a_class(book: Gradebook, modules: Modules) -> Iterator[Entry]:
    def read(name: str) -> list[SourceFile]:
        work = book.graded.work(name)
        return _files(work.submission, modules) if work else []

    seen: set[str] = set()
    catalogue = book.run.catalogue if book.run else {}
    for grade in book:
        member = grade.member
        if not grade.handed_in or member.student in seen:
            continue
        seen.update(member.team)
        # A known mistake is one that many make by themselves.
        outputs = {
            task.name: task.signature
            for task in grade.result.tasks
            if task.signature
            and task.status == "wrong"
            and task.mistake not in ("prerequisite", *catalogue.get(task.name, []))
        }
        entry = Entry(member.owner, partial(read, grade.work), False, member.team, outputs)
        if len(member.team) == 1 and member.known("name") != member.owner:
            entry.full_name = member.known("name")
        yield entry


def from_outside(path: Path, modules: Modules, open_stores: ExitStack) -> Iterator[Entry]:
    """`path` is a graded folder, a download, a folder of submissions, or one submission."""
    assignment = next(iter(modules))
    if (path / "results").is_dir() and (path / "grades.csv").is_file():
        book, theirs = open_graded(path)
        if next(iter(theirs)) != assignment:
            raise LayerlabError(f"{path} holds {next(iter(theirs))}, not {assignment}.")
        for entry in of_a_class(book, modules):
            entry.name, entry.is_outside, entry.team = (path / entry.name).as_posix(), True, []
            yield entry
    elif _is_one_submission(path, assignment):
        yield Entry(path.as_posix(), lambda: _files(read_submission(path, modules), modules), True)
    else:
        store = open_stores.enter_context(closing(open_store(path)))
        for handin in list_handins(store, path, modules):
            name = (path / handin.students[0]).as_posix()
            yield Entry(name, partial(_read_handin, handin, store, modules), True)


def _is_one_submission(path: Path, assignment: str) -> bool:
    if path.is_file():
        return path.suffix.lower() in (".py", ".ipynb")
    # The course's solution/ is a package. A class's folder may also hold a file of this name.
    has_module = (path / f"{assignment}.py").is_file()
    is_alone = has_module and ((path / "__init__.py").is_file() or path.name == "solution")
    return is_alone or (path / "solution" / f"{assignment}.py").is_file()


def _read_handin(handin: Handin, store: Store, modules: Modules) -> list[SourceFile]:
    return _files(handin.read(store, modules).submission, modules)


def _files(submission: Submission, modules: Modules) -> list[SourceFile]:
    """Each file once, the assignment's own first."""
    own = next(iter(modules))
    ordered = sorted(submission.modules.items(), key=lambda item: item[0] != own)
    return list(dict.fromkeys(file for _, file in ordered))
