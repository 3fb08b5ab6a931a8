"""The page that shows each pair's matching code side by side."""

from dataclasses import dataclass
from functools import lru_cache

from layerlab.classroom.similarity.fingerprints import Fingerprint, Fingerprinter
from layerlab.classroom.similarity.pairs import Comparison, Entry, Pair
from layerlab.classroom.similarity.steps import Place
from layerlab.formats.submission import SourceFile
from layerlab.grading.views.pages import render

MOST_PAIRS = 100
_MOST_LINES, _LONGEST_LINE = 200, 300
_RARE = 0.5


@dataclass
class _Line:
    number: int
    text: str
    match: str
    """Empty, "common" or "rare"."""


@dataclass
class _Excerpt:
    place: str
    lines: list[_Line]

    @property
    def function(self) -> str:
        return self.lines[0].text.partition("(")[0]


def similar_page(
    assignment: str,
    pairs: list[Pair],
    notes: list[str],
    comparison: Comparison,
    fingerprinter: Fingerprinter,
) -> str:
    shown = pairs[:MOST_PAIRS]
    entries = {id(entry): entry for pair in shown for entry in (pair.a, pair.b)}

    @lru_cache(maxsize=8)
    def read(key: int) -> tuple[list[SourceFile], dict[str, Fingerprint]]:
        files = entries[key].read()
        return files, fingerprinter.take(files)[0]

    def side(entry: Entry, other: Entry, task: str) -> list[_Excerpt]:
        (files, prints), theirs = read(id(entry)), read(id(other))[1].get(task, Fingerprint())
        ours = prints.get(task, Fingerprint())
        matches: dict[tuple[int, int], str] = {}
        for own, others, indexes in (
            (ours.steps, theirs.steps, comparison.steps),
            (ours.wording, theirs.wording, comparison.wording),
        ):
            for key in own.keys() & others.keys():
                match = "rare" if indexes[task].rarity(key) >= _RARE else "common"
                for file, first, last in own[key]:
                    for line in range(first, min(last, first + _MOST_LINES) + 1):
                        matches[file, line] = max(match, matches.get((file, line), ""))
        return [_excerpt(files, place, matches) for place in _outermost(ours.functions)]

    def sides(pair: Pair) -> dict[str, list[list[_Excerpt]]]:
        tasks = [*pair.tasks, *pair.wrong_outputs] or [t for t in pair.a.steps if t in pair.b.steps]
        return {t: _in_step(side(pair.a, pair.b, t), side(pair.b, pair.a, t)) for t in tasks}

    values = {"assignment": assignment, "notes": notes, "class_size": comparison.class_size}
    return render("similar.html", **values, pairs=shown, listed=len(pairs), sides=sides)


def _in_step(left: list[_Excerpt], right: list[_Excerpt]) -> list[list[_Excerpt]]:
    """Functions of one name come first and in one order, however a copy was shuffled."""
    theirs = {excerpt.function for excerpt in right}
    names = [excerpt.function for excerpt in left if excerpt.function in theirs]
    rank = {name: index for index, name in enumerate(names)}
    return [sorted(side, key=lambda e: rank.get(e.function, len(names))) for side in (left, right)]


def _outermost(functions: set[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in sorted(functions, key=lambda place: (*place[:2], -place[2])):
        if not kept or place[0] != kept[-1][0] or place[2] > kept[-1][2]:
            kept.append(place)
    return kept


def _excerpt(
    files: list[SourceFile], place: Place, matches: dict[tuple[int, int], str]
) -> _Excerpt:
    index, first, last = place
    file = files[index]
    texts = file.text.split("\n")[first - 1 : min(last, first + _MOST_LINES)]
    margin = texts[0][: len(texts[0]) - len(texts[0].lstrip())]
    before_cell = max((start - 1 for start, _ in file.cells if start <= first), default=0)
    lines = [
        _Line(
            number - before_cell,
            text.removeprefix(margin)[:_LONGEST_LINE],
            matches.get((index, number), ""),
        )
        for number, text in enumerate(texts, first)
    ]
    return _Excerpt(file.place(first), lines)
