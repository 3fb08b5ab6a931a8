"""Finite differences."""

from collections.abc import Callable

from layerlab.formats.codec import Array

STEP = 1e-6


def slope_along(function: Callable[[Array], float], point: Array, direction: Array) -> float:
    """The central difference of `function` at `point`."""
    step = STEP * direction
    return float(function(point + step) - function(point - step)) / (2 * STEP)
