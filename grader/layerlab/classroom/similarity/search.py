"""From a graded folder to similar.csv and similar.html."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from layerlab.catalog import find_template, interface_path
from layerlab.classroom.gradebook.tables import as_text, for_spreadsheets, format_rows
from layerlab.classroom.gradebook.values import some
from layerlab.classroom.similarity.definitions import Given
from layerlab.classroom.similarity.entries import Modules, from_outside, of_a_class, open_graded
from layerlab.classroom.similarity.fingerprints import Fingerprinter
from layerlab.classroom.similarity.page import similar_page
from layerlab.classroom.similarity.pairs import Comparison, Entry, Pair
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically

_COLUMNS = ("student_a", "student_b", "similarity", "evidence")


@dataclass
class Findings:
    compared: int
    pairs: list[Pair]
    notes: list[str]
    table: Path
    page: Path


def find_similar(folder: Path, against: Iterable[Path] = ()) -> Findings:
    book, modules = open_graded(folder)
    assignment, notes = next(iter(modules)), list(book.unreadable.values())
    fingerprinter = Fingerprinter(course_code(modules, notes))
    with ExitStack() as open_stores:
        entries = fingerprint(of_a_class(book, modules), fingerprinter, notes)
        if not entries:
            raise LayerlabError(f"{folder} holds no work to compare.")
        for path in dict.fromkeys(against):
            if path.resolve() == folder.resolve():
                raise LayerlabError(f"--against {path} is the class itself.")
            more = fingerprint(from_outside(path, modules, open_stores), fingerprinter, notes)
            if not any(entry.steps for entry in more):
                raise LayerlabError(f"--against {path} holds no written code of {assignment}.")
            entries += more
        comparison = Comparison(entries)
        pairs, left_out = comparison.pairs()
        if comparison.majority:
            notes.append(
                f"{len(comparison.majority)} submissions, over half of the class, have nearly the "
                f"same code, and are not listed pair by pair: {some(comparison.majority, 10)}."
            )
        if left_out:
            notes.append(f"Weaker pairs, which chance would explain, were left out: {left_out}.")
        html = similar_page(assignment, pairs, notes, comparison, fingerprinter)
    rows = (
        (as_text(pair.a.name), as_text(pair.b.name), f"{pair.similarity:.2f}", pair.evidence())
        for pair in pairs
    )
    table, page = folder / "similar.csv", folder / "similar.html"
    write_atomically(table, for_spreadsheets(format_rows([_COLUMNS]) + format_rows(rows)))
    write_atomically(page, html)
    return Findings(comparison.class_size, pairs, notes, table, page)


def course_code(modules: Modules, notes: list[str]) -> Given:
    assignment, tasks = next(iter(modules.items()))
    path = find_template() / "solution" / f"{assignment}.py"
    if not path.is_file():
        notes.append(
            f"The stub of {assignment} was not found, so only what much of the class shares is "
            "discounted. Run this command inside the course's repository."
        )
    stub = path.read_text(encoding="utf-8") if path.is_file() else ""
    return Given(stub, interface_path().read_text(encoding="utf-8"), tasks)


def fingerprint(
    entries: Iterable[Entry], fingerprinter: Fingerprinter, notes: list[str]
) -> list[Entry]:
    """Only the hashes are kept. The code is read again for the few pairs that are shown."""
    done, empty = [], []
    for entry in entries:
        prints, too_large = fingerprinter.take(entry.read())
        for task, found in prints.items():
            entry.steps[task] = np.fromiter(found.steps, np.int64)
            entry.wording[task] = np.fromiter(found.wording, np.int64)
        if too_large:
            notes.append(f"Too large to compare, in the work of {entry.name}: {some(too_large)}.")
        elif not prints:
            empty.append(entry.name)
        done.append(entry)
    if empty:
        notes.append(f"No written code could be read in the work of {some(empty)}.")
    return done
