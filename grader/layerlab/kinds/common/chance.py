"""Telling a wrong share of random events from bad luck."""

import math

from layerlab.formats.codec import Array

# For each statistical test. A task makes under a hundred, so right work fails under once in 10^8.
FALSE_ALARM = 1e-10


def implausible(events: Array, chance: float) -> bool:
    """Whether independent events of this chance could not give such a share (Hoeffding's bound)."""
    if events.size == 0:
        return False
    margin = math.sqrt(math.log(2 / FALSE_ALARM) / (2 * events.size)) if 0 < chance < 1 else 0
    return bool(abs(events.mean() - chance) > margin)
