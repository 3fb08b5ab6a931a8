"""Large random arrays, of which a pack stores only the seed."""

import hashlib
import math
from dataclasses import dataclass

import numpy as np

from layerlab.formats.codec import Array


@dataclass(frozen=True)
class Draw:
    """Uniform values from `low` to `high`, each with a random sign if `signed`.

    They are drawn when the pack is read, so a worker gets the values and never the seed. A hash
    gives the same bits everywhere, which NumPy's generators do not promise, and cannot be undone.
    """

    seed: str
    shape: tuple[int, ...]
    low: float
    high: float
    signed: bool

    def values(self) -> Array:
        stream = hashlib.shake_128(self.seed.encode()).digest(8 * math.prod(self.shape))
        words = np.frombuffer(stream, "<u8").reshape(self.shape)
        values = self.low + (self.high - self.low) * ((words >> 11) * 2.0**-53)
        return np.where(words & 1, values, -values) if self.signed else values
