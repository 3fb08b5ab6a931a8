"""Each student's two pages: the feedback to hand back, and the staff's, which shows the code."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from layerlab import __version__
from layerlab.catalog import PACKAGE
from layerlab.classroom.gradebook.grades import Grade, signed
from layerlab.classroom.names import folded
from layerlab.classroom.records import Work
from layerlab.files import write_atomically
from layerlab.formats.result import Result
from layerlab.formats.submission import SourceFile
from layerlab.grading.views.pages import render
from layerlab.text import printable

MOST_LINES = 3000
_LONGEST_LINE = 500


def refresh_pages(out_dir: Path, grade: Grade, read_work: Callable[[Grade], Work | None]) -> None:
    """Write whichever page is missing, damaged or out of date."""
    student = grade.result.student
    shown = f"{_templates()}{grade.result.to_json()}{vars(grade) | {'result': None}!a}"
    values = {"grade": grade, "name": grade.member.known("name") or student, "signed": signed}

    def staff_page() -> str:
        work = read_work(grade)
        files = work.submission.modules.values() if work else []
        listings = [_listing(file, grade.result, index) for index, file in enumerate(files)]
        return render("staff.html", **values, work=work, listings=listings)

    name = f"{student}.html"
    _refresh(out_dir / "feedback" / name, shown, lambda: render("feedback.html", **values))
    _refresh(out_dir / "staff" / name, shown, staff_page)


def remove_other_pages(out_dir: Path, students: set[str]) -> None:
    """The page of someone who has no grade any more must not be handed out."""
    names = set(map(folded, students))
    for path in [*out_dir.glob("feedback/*.html"), *out_dir.glob("staff/*.html")]:
        if folded(path.stem) not in names and b"<!-- layerlab " in path.read_bytes():
            path.unlink()


def _refresh(path: Path, shown: str, make: Callable[[], str]) -> None:
    def last_line(page: bytes) -> bytes:
        stamp = hashlib.sha256(shown.encode() + page).hexdigest()[:24]
        return f"<!-- layerlab {stamp} -->\n".encode()

    try:
        stored = path.read_bytes()
    except OSError:
        stored = b""
    page = stored[: stored.rfind(b"<!-- layerlab ")]
    if stored != page + last_line(page):
        page = make().encode("utf-8", "replace") + b"\n"
        write_atomically(path, page + last_line(page))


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
