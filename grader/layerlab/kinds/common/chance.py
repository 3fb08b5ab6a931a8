"""Telling a wrong share of random events from bad luck."""

import math

from layerlab.formats.codec import Array

# For each statistical test. A task makes under a hundred, so right work fails under once in 10^8.
FALSE_ALARM = 1e-10


def implausible(events: Array, chance: float) -> bool:
    """Whether independent events of this chance could not give such a share (Chernoff's bound)."""
    if events.size == 0:
        return False
    share = float(events.mean())
    if not 0 < chance < 1:
        return share != chance
    outcomes = ((share, chance), (1 - share, 1 - chance))
    divergence = sum(seen * math.log(seen / due) for seen, due in outcomes if seen > 0)
    return events.size * divergence > math.log(2 / FALSE_ALARM)
