"""What is compared of a submission: a set of hashes for each class or function to be written."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from layerlab.classroom.similarity.definitions import Definitions, Given
from layerlab.classroom.similarity.steps import Place
from layerlab.classroom.similarity.tracing import TooLarge, Tracer
from layerlab.formats.submission import SourceFile

_SHORTEST_COMMENT = 12


@dataclass
class Fingerprint:
    """Each hash comes with the places that gave it. Hashes hold within one process only."""

    steps: dict[int, list[Place]] = field(default_factory=lambda: defaultdict(list))
    wording: dict[int, list[Place]] = field(default_factory=lambda: defaultdict(list))
    """Names and comments. They strengthen a match, and changing them does not weaken one."""
    functions: set[Place] = field(default_factory=set)


class Fingerprinter:
    def __init__(self, given: Given) -> None:
        self._given = given
        self._stub: dict[str, Fingerprint] = {}
        self._stub = self.take([given.stub])[0]

    def take(self, files: list[SourceFile]) -> tuple[dict[str, Fingerprint], list[str]]:
        """By task, without what the stub has. Also the tasks that were too large to follow."""
        definitions, comments = Definitions.of(files), _comments(files)
        prints, too_large = {}, []
        for task in self._given.to_write:
            if task not in definitions.by_name:
                continue
            try:
                found = _fingerprint(Tracer(definitions, self._given), task, comments)
            except (TooLarge, RecursionError):
                too_large.append(task)
                continue
            stub = self._stub.get(task, Fingerprint())
            found.steps = {key: at for key, at in found.steps.items() if key not in stub.steps}
            found.wording = {k: at for k, at in found.wording.items() if k not in stub.wording}
            if found.steps:
                prints[task] = found
        return prints, too_large


def _fingerprint(tracer: Tracer, task: str, comments: dict[tuple[int, int], str]) -> Fingerprint:
    found = Fingerprint(functions=tracer.visited)
    for step in tracer.trace(task):
        for key in step.keys[1:]:
            found.steps[key].append(step.place)
        if step.spelling:
            found.steps[hash((step.keys[1], step.spelling))].append(step.place)
        # Everybody calls a batch's size n, so a short name says nothing.
        for name in step.names:
            if len(name) > 2:
                found.wording[hash(name)].append(step.place)
    for file, first, last in found.functions:
        for line in range(first, last + 1):
            if comment := comments.get((file, line)):
                found.wording[hash(comment)].append((file, line, line))
    return found


def _comments(files: list[SourceFile]) -> dict[tuple[int, int], str]:
    """By file and line. One that is repeated, such as "your code here", came with some stub."""
    comments = {
        (index, number): " ".join(line.partition("#")[2].split())
        for index, file in enumerate(files)
        for number, line in enumerate(file.text.split("\n"), 1)
        if "#" in line
    }
    uses = Counter(comments.values())
    return {
        place: text
        for place, text in comments.items()
        if len(text) >= _SHORTEST_COMMENT and uses[text] == 1
    }
