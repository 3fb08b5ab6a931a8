"""Which pairs are worth a look, and why. Evidence is counted in steps that nobody else has."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from layerlab.classroom.similarity.rarity import Amounts, Hashes, Index
from layerlab.classroom.similarity.steps import DEPTH
from layerlab.formats.submission import SourceFile
from layerlab.text import listing

STRONG, WEAK = 8.0, 4.0
"""The evidence from which a pair is always listed, and from which it is listed if there is room."""
_RAMP = (0.5, 0.9)
"""The shares of matching code between which it goes from not counting to counting in full."""
_MOST_DOUBTFUL = 0.018
"""The share of a class's pairs up to which weak ones are added."""
_SAME_WORK = 0.9
_WRONG_OUTPUT = 6.0
_NOTHING = np.empty(0, np.int64)


@dataclass
class Entry:
    """One piece of work. A group has one for all its members."""

    name: str
    read: Callable[[], list[SourceFile]]
    is_outside: bool = False
    """It is from --against, and only compared with the class."""
    team: list[str] = field(default_factory=list)
    wrong_outputs: dict[str, str] = field(default_factory=dict)
    """By task: the signature of a wrong output that is no known mistake."""
    full_name: str = ""
    steps: dict[str, Hashes] = field(default_factory=dict)
    wording: dict[str, Hashes] = field(default_factory=dict)


@dataclass(slots=True)
class Pair:
    a: Entry
    b: Entry
    weight: float
    whole: float
    """The share of their code that matches, with rare code counting most."""
    tasks: dict[str, float]
    """The same share for each task that matches, the most telling first."""
    same_wording: list[str]
    wrong_outputs: dict[str, int]
    """For each task where both give the same wrong numbers, how many others do."""

    @property
    def similarity(self) -> float:
        """From 0 to 1. One copied task reaches 0.75, and only a whole copy reaches 1."""
        return round(min(1, self.weight / (2 * STRONG)) ** 0.5 * (3 + self.whole) / 4, 2)

    def evidence(self) -> str:
        parts = ["Weak, and may well be chance."] if self.weight < STRONG else []
        if self.tasks:
            shares = listing(
                task if share > 0.995 else f"{share:.0%} of {task}"
                for task, share in self.tasks.items()
            )
            parts.append(f"The same steps in {shares}.")
        parts.append(f"Of all their uncommon code, {self.whole:.0%} matches.")
        if self.same_wording:
            parts.append(f"The same rare names or comments in {listing(self.same_wording)}.")
        for task, others in self.wrong_outputs.items():
            company = f"{others} more" if others else "nobody else"
            parts.append(f"The same wrong output in {task}, from {company}.")
        return " ".join(parts)


class Comparison:
    """`entries` has the class first, and then the work from outside."""

    def __init__(self, entries: list[Entry]) -> None:
        self._entries = entries
        self.class_size = sum(not entry.is_outside for entry in entries)
        self._tasks = list(dict.fromkeys(task for entry in entries for task in entry.steps))
        self.steps = {t: Index([e.steps.get(t, _NOTHING) for e in entries]) for t in self._tasks}
        self.wording = {t: Index([e.wording.get(t, _NOTHING) for e in entries]) for t in self.steps}
        self._circles = self._find_circles()
        for index in (*self.steps.values(), *self.wording.values()):
            index.weigh(self._circles)
        self._outputs: dict[tuple[str, str], list[int]] = defaultdict(list)
        for number, entry in enumerate(entries):
            for output in entry.wrong_outputs.items():
                self._outputs[output].append(number)
        sizes = np.bincount(self._circles[: self.class_size], minlength=len(entries))
        self._in_majority = sizes[self._circles] > max(8, self.class_size / 2)
        self._in_majority[self.class_size :] = False
        self.majority = [entries[number].name for number in np.flatnonzero(self._in_majority)]
        """Over half of the class, if they all have the same work. They are not listed in pairs."""

    def pairs(self) -> tuple[list[Pair], int]:
        """Strongest first, and how many weak ones were left out."""
        size, left_out = self.class_size, 0
        strong: list[Pair] = []
        weak: list[Pair] = []
        for one in range(size if self._tasks else 0):
            for pair in self._pairs_of(one):
                (strong if pair.weight >= STRONG else weak).append(pair)
            weak.sort(key=_rank)
            left_out += len(weak[size // 5 :])
            del weak[size // 5 :]
        # Chance alone makes some weak pairs, and it may explain the barely strong ones too.
        barely_strong = sum(pair.weight < 1.5 * STRONG for pair in strong)
        room = max(0, int(_MOST_DOUBTFUL * math.comb(size, 2)) - barely_strong)
        return sorted(strong + weak[:room], key=_rank), left_out + len(weak[room:])

    def _find_circles(self) -> Hashes:
        circles = np.full(len(self._entries), -1)
        for one in range(len(circles)):
            if circles[one] < 0 and self._entries[one].steps:
                shared = np.array([index.shared_with(one)[0] for index in self.steps.values()])
                share = _share(shared.sum(axis=0), self._totals().sum(axis=0), one)
                is_long = sum(map(len, self._entries[one].steps.values())) > 2 * STRONG * DEPTH
                circles[(circles < 0) & (share >= _SAME_WORK) & is_long] = one
            circles[one] = one if circles[one] < 0 else circles[one]
        return circles

    def _totals(self) -> Amounts:
        return np.array([index.totals for index in self.steps.values()])

    def _pairs_of(self, one: int) -> Iterator[Pair]:
        # Each of these has a row for each task, and a column for each entry.
        shared, rare = np.stack([index.shared_with(one) for index in self.steps.values()], axis=1)
        wording = np.array([index.shared_with(one)[1] for index in self.wording.values()])
        totals = self._totals()
        shares = _share(shared, totals, one)
        whole = _share(shared.sum(axis=0), totals.sum(axis=0), one)
        by_task = (rare / DEPTH + wording) * np.interp(shares, _RAMP, (0, 1))
        # Common choices say little one by one, but much when nearly all of them agree.
        overall = shared.sum(axis=0) / DEPTH * np.interp(whole, _RAMP, (0, 1))
        weights = np.maximum(by_task.sum(axis=0), overall)
        outputs = self._rare_outputs(one)
        for other, tasks in outputs.items():
            weights[other] += sum(_WRONG_OUTPUT / (1 + others / 4) for others in tasks.values())
        weights[: one + 1] = 0
        if self._in_majority[one]:
            weights[self._in_majority] = 0
        for other in np.flatnonzero(weights.round(6) >= WEAK).tolist():
            rows = sorted(range(len(self._tasks)), key=lambda row: -round(by_task[row, other], 6))
            rows = [row for row in rows if by_task[row, other] >= 1]
            yield Pair(
                self._entries[one],
                self._entries[other],
                round(float(weights[other]), 6),
                float(whole[other]),
                {self._tasks[row]: float(shares[row, other]) for row in rows},
                [self._tasks[row] for row in rows if wording[row, other] >= 2],
                outputs.get(other, {}),
            )

    def _rare_outputs(self, one: int) -> dict[int, dict[str, int]]:
        found: dict[int, dict[str, int]] = defaultdict(dict)
        for task, signature in self._entries[one].wrong_outputs.items():
            holders = self._outputs[task, signature]
            voices = np.minimum(np.bincount(self._circles[holders]), 2).sum()
            if voices <= max(3, len(self._entries) / 100):
                for other in holders:
                    found[other][task] = len(holders) - 2
        found.pop(one, None)
        return found


def _share(shared: Amounts, totals: Amounts, one: int) -> Amounts:
    return 2 * shared / np.maximum(totals + totals[..., one, None], 1e-9)


def _rank(pair: Pair) -> tuple[float, float, str, str]:
    return -pair.similarity, -pair.weight, pair.a.name, pair.b.name
