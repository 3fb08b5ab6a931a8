"""What a term leaves: the sheet of totals, and a page for each student."""

from dataclasses import dataclass
from pathlib import Path

from layerlab.classroom.gradebook.grades import signed
from layerlab.classroom.locking import locked
from layerlab.classroom.term.settings import read_settings
from layerlab.classroom.term.totals import OUT_OF, Total, add_up
from layerlab.classroom.term.totals_sheet import NAME, totals_text
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.grading.views.pages import render

_OUR_PAGE = '<meta name="generator" content="layerlab term">'


@dataclass
class TermSummary:
    totals: list[Total]
    warnings: list[str]
    sheet: Path
    pages: Path


def write_term(path: Path, out: Path) -> TermSummary:
    """The graded folders are only read."""
    settings = read_settings(path)
    if (out / "results").is_dir():
        raise LayerlabError(f"{out} is a graded folder. Choose another --out for the term.")
    warnings: list[str] = []
    totals, pages = add_up(settings, warnings), out / "students"
    with locked(out):
        for total in totals:
            values = {"settings": settings, "total": total, "out_of": OUT_OF, "signed": signed}
            write_atomically(pages / f"{total.member.student}.html", render("term.html", **values))
        write_atomically(out / NAME, totals_text(settings, totals))
        students = {total.member.student for total in totals}
        for page in pages.glob("*.html"):
            if page.stem not in students and _OUR_PAGE.encode() in page.read_bytes():
                page.unlink()
    return TermSummary(totals, warnings, out / NAME, pages)
