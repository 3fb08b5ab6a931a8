"""The gradient of a maximum: any split among the tied entries is right."""

from collections import deque

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check, Closeness
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed


class Ties(Closeness):
    winners: Array
    """Pairs of a window and an entry."""
    amounts: Array
    """Each window's upstream gradient."""


def split(actual: Array, check: Check[Ties], outputs: Outputs) -> Mismatch | None:
    """Can each window's gradient be shared out among its winners so that the sums are `actual`?

    Windows may overlap, which makes this a flow problem.
    """
    assert check.expected is not None
    if mismatch := malformed(actual, check.expected.shape):
        return mismatch
    amounts, winners = check.options["amounts"], check.options["winners"]
    surplus = np.concatenate([amounts, -actual.ravel().astype(np.float64)]).tolist()
    capacity: list[dict[int, float]] = [{} for _ in surplus]
    for window, entry in winners.tolist():
        # A share has the sign of its window's gradient, so it can flow only one way.
        ends = window, len(amounts) + entry
        source, sink = ends if amounts[window] > 0 else ends[::-1]
        capacity[source][sink], capacity[sink][source] = np.inf, 0.0
    slack = 1e-5 * float(np.abs(amounts).max())
    for node in range(len(surplus)):
        while surplus[node] > slack / 100 and _push(node, surplus, capacity, slack / 100):
            pass
    return None if np.abs(surplus).max() <= slack else Mismatch("values")


def _push(start: int, surplus: list[float], capacity: list[dict[int, float]], least: float) -> bool:
    """Move surplus along a shortest path to a node that is short of it."""
    came_from, queue = {start: start}, deque([start])
    while queue:
        end = queue.popleft()
        if surplus[end] < -least:
            break
        for neighbour, room in capacity[end].items():
            if room > least and neighbour not in came_from:
                came_from[neighbour] = end
                queue.append(neighbour)
    else:
        return False
    path, node = [], end
    while node != start:
        path.append((came_from[node], node))
        node = came_from[node]
    amount = min(surplus[start], -surplus[end], *(capacity[a][b] for a, b in path))
    surplus[start] -= amount
    surplus[end] += amount
    for a, b in path:
        capacity[a][b] -= amount
        capacity[b][a] += amount
    return True
