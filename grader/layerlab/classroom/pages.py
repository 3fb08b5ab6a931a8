"""Each student's two pages: the feedback to hand back, and the staff's, which shows the code."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from layerlab import __version__
from layerlab.catalog import PACKAGE
from layerlab.classroom.executors.base import Executor, Failure, run_jobs
from layerlab.classroom.gradebook.grades import Grade, signed
from layerlab.classroom.names import folded
from layerlab.classroom.records import Work
from layerlab.files import write_atomically
from layerlab.formats.result import Result
from layerlab.formats.submission import SourceFile
from layerlab.grading.views.pages import render, render_card
from layerlab.text import printable

MOST_LINES = 3000
_LONGEST_LINE = 500
_FOLDERS = ("feedback", "staff")


@dataclass(frozen=True)
class PagesJob:
    grade: Grade
    work: Work | None

    def run(self, bench: object = None) -> list[bytes]:
        """A page for each of `_FOLDERS`."""
        grade, result = self.grade, self.grade.result
        name = grade.member.known("name") or result.student
        cards = list(map(render_card, result.tasks))
        values = {"grade": grade, "name": name, "signed": signed, "cards": cards}
        files = self.work.submission.modules.values() if self.work else []
        listings = [_listing(file, result, index) for index, file in enumerate(files)]
        feedback = render("feedback.html", **values)
        staff = render("staff.html", **values, work=self.work, listings=listings)
        return [page.encode("utf-8", "replace") + b"\n" for page in (feedback, staff)]


def refresh_pages(
    out_dir: Path,
    grades: Iterable[Grade],
    read_work: Callable[[Grade], Work | None],
    executor: Executor | None = None,
) -> None:
    """Write whichever pages are missing, damaged or out of date, on the executor's cores."""

    def jobs() -> Iterator[tuple[tuple[PagesJob, str, dict[int, Path]], PagesJob]]:
        for grade in grades:
            shown = f"{_templates()}{grade.result.to_json()}{vars(grade) | {'result': None}!a}"
            paths = (out_dir / folder / f"{grade.result.student}.html" for folder in _FOLDERS)
            if stale := {n: path for n, path in enumerate(paths) if not _is_fresh(path, shown)}:
                job = PagesJob(grade, read_work(grade))
                yield (job, shown, stale), job

    done = run_jobs(executor, jobs()) if executor else ((note, job.run()) for note, job in jobs())
    for (job, shown, stale), made in done:
        pages = job.run() if isinstance(made, Failure) else made
        for number, path in stale.items():
            write_atomically(path, pages[number] + _last_line(pages[number], shown))


def remove_other_pages(out_dir: Path, students: set[str]) -> None:
    """The page of someone who has no grade any more must not be handed out."""
    names = set(map(folded, students))
    for path in [*out_dir.glob("feedback/*.html"), *out_dir.glob("staff/*.html")]:
        if folded(path.stem) not in names and b"<!-- layerlab " in path.read_bytes():
            path.unlink()


def _is_fresh(path: Path, shown: str) -> bool:
    try:
        stored = path.read_bytes()
    except OSError:
        return False
    page = stored[: stored.rfind(b"<!-- layerlab ")]
    return stored == page + _last_line(page, shown)


def _last_line(page: bytes, shown: str) -> bytes:
    stamp = hashlib.sha256(shown.encode() + page).hexdigest()[:24]
    return f"<!-- layerlab {stamp} -->\n".encode()


@cache
def _templates() -> str:
    folders = ("classroom/templates", "grading/views/templates")
    texts = (path.read_bytes() for name in folders for path in sorted(PACKAGE.glob(f"{name}/*.*")))
    return __version__ + hashlib.sha256(b"".join(texts)).hexdigest()


@dataclass
class _Stretch:
    """Lines of code that are shown alike. A suspect line, and a cell's first, starts one."""

    numbers: str
    text: str
    cell: int | None
    anchor: str
    remarks: list[str]


@dataclass
class _Listing:
    path: str
    stretches: list[_Stretch]
    left_out: int
    """How many lines at the end are not shown."""


def _listing(file: SourceFile, result: Result, index: int) -> _Listing:
    lines = printable(file.text).rstrip("\n").split("\n")
    shown = [line[:_LONGEST_LINE] for line in lines[:MOST_LINES]]
    remarks, cells = _remarks(file, result), dict(file.cells)
    starts = {1, *cells, *remarks, *(line + 1 for line in remarks)}
    edges = [*sorted(start for start in starts if 1 <= start <= len(shown)), len(shown) + 1]
    stretches, offset = [], 0
    for start, end in pairwise(edges):
        if start in cells:
            offset = start - 1
        numbers = "\n".join(map(str, range(start - offset, end - offset)))
        text = "\n".join(shown[start - 1 : end - 1])
        anchor = f"line-{index}-{start}"
        stretches.append(_Stretch(numbers, text, cells.get(start), anchor, remarks.get(start, [])))
    return _Listing(file.path, stretches, len(lines) - len(shown))


def _remarks(file: SourceFile, result: Result) -> dict[int, list[str]]:
    remarks: dict[int, list[str]] = {}
    for task in result.tasks:
        for rank, suspect in enumerate(task.suspects):
            reason = task.leads[rank].reason if rank < len(task.leads) else task.message
            if suspect["file"] == file.path:
                label = "suspect" if rank == 0 else "also suspect"
                remarks.setdefault(suspect["line"], []).append(f"{task.name}, {label}: {reason}")
        is_own_fault = (
            task.failed and task.status != "not_started" and task.mistake != "prerequisite"
        )
        if is_own_fault and not task.suspects and task.file == file.path and task.line:
            remarks.setdefault(task.line, []).append(f"{task.name}: {task.message}")
    return remarks
