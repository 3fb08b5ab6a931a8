"""Finding the written answers among a hand-in's files."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from layerlab.catalog import assignment_names
from layerlab.formats.answers import FOLDER, read_answers
from layerlab.formats.submission import Submission
from layerlab.grading.intake.archives import Unpacker
from layerlab.grading.intake.candidates import module_name
from layerlab.grading.intake.files import MAX_SUBMISSION_MB, MB, File, Refused
from layerlab.text import decode

LONGEST_ANSWER = 20_000
_MOST_FILES = 20
_PLACEHOLDER = re.compile(r"(?im)^[\s*_]*(?:write your answer here|your answer here)[\s.*_]*$")
_QUESTION_CELL = re.compile(r"\s*\*\*(\d{1,4})\.\*\* ")


def find_answers(files: list[File], assignment: str, submission: Submission) -> dict[int, str]:
    """The answers by question. Where two files differ on one, the marker is shown both."""
    graded = submission.modules[assignment].path if assignment in submission.modules else ""
    found: dict[int, dict[str, str]] = {}
    likely = [f for f in _opened(files) if _may_hold_answers(f, assignment, graded)]
    likely.sort(key=lambda file: assignment not in file.name.lower() and file.path != graded)
    for file in likely[:_MOST_FILES]:
        for number, answer in _answers_in(file).items():
            if text := _PLACEHOLDER.sub("", answer).strip():
                found.setdefault(number, {}).setdefault(_shortened(text), file.path)
    return {number: _joined(found[number]) for number in sorted(found)}


def _opened(files: list[File]) -> Iterator[File]:
    unpacker = Unpacker([])
    pending = [(file, 0) for file in files]
    for file, depth in pending:
        if file.size > MAX_SUBMISSION_MB * MB:
            continue
        if file.name.lower().endswith((".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz")):
            prefix = "" if len(files) == 1 and depth == 0 else f"{file.path}/"
            with suppress(Refused):
                pending += [(inner, depth + 1) for inner in unpacker.unpack(file, depth, prefix)]
        else:
            yield file


def _may_hold_answers(file: File, assignment: str, graded: str) -> bool:
    if file.path == graded:
        return ".ipynb" in file.name.lower()
    name = module_name(file.name.partition(".")[0]).lower()
    if file.name.lower().endswith(".ipynb"):
        return name == assignment
    if not file.name.lower().endswith((".md", ".txt")) or "handouts/" in file.path:
        return False
    if file.size > MB:
        return False
    # A workspace holds the answers to every assignment. Elsewhere, any name will do.
    is_anothers = f"{FOLDER}/" in file.path or name in assignment_names()
    return name == assignment or not is_anothers


def _answers_in(file: File) -> dict[int, str]:
    try:
        text = decode(file.read())
        if text is None:
            return {}
        if ".ipynb" not in file.name.lower():
            return read_answers(text.content)
        return _in_cells(json.loads(text.content, strict=False)["cells"])
    except (Refused, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _in_cells(cells: list[dict[str, Any]]) -> dict[int, str]:
    """The cells from each question to the next, since some editors drop or renew the cells' ids."""
    parts: dict[int, list[str]] = {}
    number, under_questions = None, False
    for cell in cells:
        source = "".join(cell.get("source") or "")
        marks = (cell.get("metadata") or {}).get("nbgrader") or {}
        role, _, label = str(marks.get("grade_id") or cell.get("id") or "").partition("-")
        is_text = cell.get("cell_type") == "markdown"
        if role == "reply" and label.isdecimal():
            number = int(label)
        elif is_text and (role == "questions" or source.startswith("## Questions")):
            number, under_questions = None, True
            continue
        elif (under_questions or role == "question") and (asked := _QUESTION_CELL.match(source)):
            number = int(asked[1])
            # Some type their answer into the question's own cell.
            source = source.partition("\n\n")[2]
        elif is_text and (role == "text" or source.startswith("## ")):
            number, under_questions = None, False
        if number is not None and source.strip():
            parts.setdefault(number, []).append(source.strip())
    return {number: "\n\n".join(texts) for number, texts in parts.items()}


def _shortened(text: str) -> str:
    if len(text) <= LONGEST_ANSWER:
        return text
    return f"{text[:LONGEST_ANSWER]}\n[Cut after {LONGEST_ANSWER:,} characters.]"


def _joined(versions: dict[str, str]) -> str:
    if len(versions) == 1:
        return next(iter(versions))
    return "\n\n".join(f"[In {path}:]\n{text}" for text, path in versions.items())
