"""Noticing that code writes into something that it has already returned."""

from collections import deque
from typing import Any

import numpy as np

# Every step compares them all, so only the latest are kept, and none of a timed run's huge ones.
MOST_WATCHED, LARGEST_WATCHED = 8, 100_000


class Returned:
    """The latest arrays and lists that an implementation returned, and what each held then."""

    def __init__(self) -> None:
        self._watched: deque[tuple[Any, object]] = deque(maxlen=MOST_WATCHED)

    def watch(self, value: Any) -> None:
        is_small_array = isinstance(value, np.ndarray) and value.size <= LARGEST_WATCHED
        if is_small_array or isinstance(value, list):
            self._watched.append((value, _contents(value)))

    def changed(self) -> bool:
        """Whether any has changed. One change is reported once."""
        for value, before in self._watched:
            if _contents(value) != before:
                self._watched.clear()
                return True
        return False


def _contents(value: Any) -> object:
    return list(map(id, value)) if isinstance(value, list) else np.ndarray.tobytes(value)
