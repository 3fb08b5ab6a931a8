"""Who in a class has which hash, and how rare that makes it."""

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.int64]
Amounts = NDArray[np.float64]

# Among fewer students than this, being alone with something does not show that it is rare.
_ENOUGH_STUDENTS = 20


class Index:
    """One set of hashes for each submission. Memory grows with the class, not with its pairs."""

    def __init__(self, sets: list[Hashes]) -> None:
        lengths = [len(hashes) for hashes in sets]
        self._size, self._ends = len(sets), np.cumsum([0, *lengths])
        self._owners = np.repeat(np.arange(len(sets)), lengths)
        self._hashes, self._items, self._counts = np.unique(
            np.concatenate(sets), return_inverse=True, return_counts=True
        )
        self._holders = self._owners[np.argsort(self._items, kind="stable")]
        self._starts = np.cumsum(self._counts) - self._counts
        self.weigh(np.arange(len(sets)))

    def weigh(self, circles: Hashes) -> None:
        """Rarity runs from 1, for what only two have, to 0, for what everybody has.

        `circles` gives one number to all who have the same work. They count as two at most, so
        that ten copies of a file do not make it look common.
        """
        owners = circles[self._owners]
        held, counts = np.unique(self._items * self._size + owners, return_counts=True)
        holders = np.bincount(held // self._size, np.minimum(counts, 2), len(self._hashes))
        writers = max(2, np.minimum(np.bincount(circles[np.diff(self._ends) > 0]), 2).sum())
        others = np.maximum(holders - 2, 0)
        self._rarity = np.log(writers / (others + 1)) / np.log(max(writers, _ENOUGH_STUDENTS))
        self.totals = np.bincount(self._owners, self._rarity[self._items], self._size)

    def shared_with(self, one: int) -> tuple[Amounts, Amounts]:
        """For every submission, what it shares with this one: by rarity, and by its square."""
        items = self._items[self._ends[one] : self._ends[one + 1]]
        counts = self._counts[items]
        shifts = np.repeat(self._starts[items] - (np.cumsum(counts) - counts), counts)
        holders = self._holders[shifts + np.arange(len(shifts))]
        rarity = np.repeat(self._rarity[items], counts)
        return (
            np.bincount(holders, rarity, self._size).astype(float),
            np.bincount(holders, rarity**2, self._size).astype(float),
        )

    def rarity(self, key: int) -> float:
        return float(self._rarity[np.searchsorted(self._hashes, key)])
