"""Busy work of a known kind and amount, which says how fast this machine is just now.

Its text is sent to a worker of its own, with the same arguments as the timed function. It returns
as much data as that does, so the cost of the exchange is on both sides of the ratio.
"""

from typing import Any

import numpy as np


def yardstick(
    *unused: Any, products: list[list[int]], transforms: list[list[int]], result: list[int]
) -> np.ndarray:
    for rows, inner, columns in products:
        np.ones((rows, inner)) @ np.ones((inner, columns))
    for shape in transforms:
        np.fft.rfft2(np.ones(shape))
    return np.ones(result)
