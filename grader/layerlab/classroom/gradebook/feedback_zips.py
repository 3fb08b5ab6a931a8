"""Everyone's feedback in one zip, named as Canvas's and Moodle's importers require."""

import io
import json
import re
import tarfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field

from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.gradebook.grades import Grade, signed
from layerlab.classroom.gradebook.sheets import Person
from layerlab.classroom.pages import refresh_pages
from layerlab.grading.views.terminal import Style, render
from layerlab.text import one_line, points

_STYLE = Style(width=96)
_TAR_MODES = {"tar": "w", "gz": "w:gz", "tgz": "w:gz", "bz2": "w:bz2", "xz": "w:xz"}


@dataclass
class FeedbackZip:
    data: bytes = b""
    count: int = 0
    left_out: list[str] = field(default_factory=list)
    """Students who handed in work, but have no upload of their own to attach feedback to."""


def feedback_zip(platform: str, book: Gradebook, rows: dict[str, list[Person]]) -> FeedbackZip:
    """`rows` holds the sheet's rows that were filled in, by student."""
    done, buffer = FeedbackZip(), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for grade in (grade for grade in book if grade.member.student in rows):
            refresh_pages(book.graded.path, [grade], book.work)
            page = (book.graded.path / "feedback" / f"{grade.member.student}.html").read_bytes()
            if platform == "moodle":
                files = {_moodle_name(person): page for person in rows[grade.member.student]}
            else:
                files = _for_canvas(book, grade, page)
            if grade.handed_in and not files:
                done.left_out.append(grade.member.student)
            for name, content in files.items():
                archive.writestr(name, content)
            done.count += len(files)
    done.data = buffer.getvalue()
    return done


def _moodle_name(person: Person) -> str:
    name = " ".join(re.findall(r"[^\W_]+", person.name))[:100] or "Participant"
    return f"{name}_{person.id}_assignsubmission_file/feedback.html"


def _for_canvas(book: Gradebook, grade: Grade, page: bytes) -> dict[str, bytes]:
    """Canvas shows the file under the name of the student's upload, so it is of the same type."""
    record, user = book.graded.record(grade.member.student), grade.member.known("id")
    if record is None or grade.member.known("platform") != "canvas":
        return {}
    pattern = re.compile(rf"_{re.escape(user)}_(\d+)_.*?(?:\.([A-Za-z0-9]+))?$")
    uploads = [match for entry in record.entries if (match := pattern.search(entry))]
    if not uploads:
        return {}

    def preference(upload: re.Match[str]) -> tuple[bool, int]:
        return (upload[2] or "").lower() in ("py", "ipynb", "zip"), int(upload[1])

    file_id, extension = max(uploads, key=preference).groups("txt")
    # The importer takes the first two numbers between underscores for the ids.
    name = re.sub(r"[\W\d_]", "", grade.member.known("name"))[:100] or "student"
    content = _as_file(extension.lower(), grade, page)
    return {f"{name}_{user}_{file_id}_feedback.{extension}": content}


def _as_file(extension: str, grade: Grade, page: bytes) -> bytes:
    buffer = io.BytesIO()
    if extension in ("html", "htm"):
        return page
    if extension == "zip":
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.writestr("feedback.html", page)
        return buffer.getvalue()
    if extension in _TAR_MODES:
        member = tarfile.TarInfo("feedback.html")
        member.size = len(page)
        with tarfile.open(fileobj=buffer, mode=_TAR_MODES[extension]) as tar:  # type: ignore[call-overload]
            tar.addfile(member, io.BytesIO(page))
        return buffer.getvalue()
    lines = "\n".join(_as_text(grade)).splitlines()
    if extension == "ipynb":
        # Indented, so that Markdown shows every character as it is.
        cell = {"cell_type": "markdown", "metadata": {}, "source": [f"    {x}\n" for x in lines]}
        notebook = {"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return json.dumps(notebook, indent=1).encode()
    margin = "# " if extension == "py" else ""
    return "".join(f"{margin}{line}".rstrip() + "\n" for line in lines).encode("utf-8", "replace")


def _as_text(grade: Grade) -> Iterator[str]:
    score = f"{points(grade.score)} / {points(grade.max_score)}"
    yield f"Feedback on {grade.result.assignment}: {score}"
    yield "This file is from the course staff. It only has the name of the file that you handed in."
    yield f"\n{render(grade.result, _STYLE, debug_command=None)}\n"
    for item in grade.written:
        mark = "?" if item.points is None else points(item.points)
        yield f"Question {item.question.number}: {mark} / {points(item.question.points)}"
        yield from _STYLE.paragraph(item.comment)
    for change in grade.changes:
        reason = f" ({change.reason})" if change.reason else ""
        yield one_line(f"{change.label}{reason}: {signed(change.points)}", 1000)
    for task, comment in grade.comments:
        yield f"From the course staff, on {task}:" if task else "From the course staff:"
        yield from _STYLE.paragraph(comment)
    if grade.review:
        yield "This submission is on the course staff's list to look at, so its score may change."
