"""A feedback page for each student of a class."""

import hashlib
from pathlib import Path

from layerlab import __version__
from layerlab.classroom.gradebook.grades import Grade, signed
from layerlab.files import write_atomically
from layerlab.formats.result import Result
from layerlab.grading.views.pages import render


def write_feedback_page(out_dir: Path, result: Result) -> Path:
    """Write DIR/feedback/<student>.html with the raw score, unless it is already there."""
    return refresh_feedback_page(out_dir, Grade(result, review=result.review))


def refresh_feedback_page(out_dir: Path, grade: Grade) -> Path:
    """Write the page of a final grade, if it is missing or shows anything else."""
    result = grade.result
    path = out_dir / "feedback" / f"{result.student}.html"
    shown = f"{__version__}{result.to_json()}{grade.changes!a}{grade.review!a}"
    stamp = hashlib.sha256(shown.encode()).hexdigest()[:24]
    try:
        with path.open("rb") as page:
            if stamp.encode() in page.read(100):
                return path
    except OSError:
        pass
    name = str(result.identity.get("name") or result.student)
    text = render("feedback.html", grade=grade, name=name, stamp=stamp, signed=signed)
    write_atomically(path, text)
    return path
