"""Random samples, judged by their distribution, so that any way of drawing them is right.

The output is many draws, stacked.
"""

import math
from collections.abc import Callable
from statistics import NormalDist
from typing import TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.chance import FALSE_ALARM, implausible
from layerlab.kinds.common.mismatch import Mismatch, Outputs, malformed
from layerlab.kinds.common.trial import Shape

_SURPRISE = math.log(2 / FALSE_ALARM)
_LEVELS = np.linspace(0.02, 0.98, 49)
# The quantile function of each family, at a root mean square of 1.
QUANTILES: dict[str, Callable[[float], float]] = {
    "normal": NormalDist().inv_cdf,
    "uniform": lambda level: math.sqrt(3) * (2 * level - 1),
    "uniform from zero": lambda level: math.sqrt(3) * level,
}


class Distribution(TypedDict):
    shape: Shape
    family: str
    scale: float
    """The root mean square."""
    rivals: list[float]
    """The scales of known mistakes, by which those are told apart."""


def distribution(actual: Array, check: Check[Distribution], outputs: Outputs) -> Mismatch | None:
    family, scale = check.options["family"], check.options["scale"]
    if mismatch := malformed(actual, tuple(check.options["shape"])):
        return mismatch
    if (actual == actual[0]).all():
        return Mismatch("same", "Every call gives the same values.", mistake="same-every-call")
    values = np.sort(actual, axis=None).astype(np.float64)
    if _fits(values / scale, family):
        return _dependence(actual > 0)
    found = np.sqrt(np.mean(values**2))
    looks = next((name for name in QUANTILES if _has_form(values / found, name)), "other")
    nearest = min([scale, *check.options["rivals"]], key=lambda s: abs(np.log(found / s)))
    size = "wide" if found > scale else "narrow"
    symptom = f"{nearest:.6g}" if _has_unit_scale(values / nearest) else size
    if looks != family:
        message = f"Your values do not follow a {family} distribution around zero."
    elif family == "normal" and _has_unit_scale(values / scale):
        message = "Your values are nearly normal, but not quite. Are their tails cut off?"
    else:
        message = f"Your values follow a {family} distribution, but one that is too {size}."
    return Mismatch(f"{looks} {symptom}", message, mistake="wrong-distribution")


def _fits(values: Array, family: str) -> bool:
    if not (_has_form(values, family) and _has_unit_scale(values)):
        return False
    largest = max(-values[0], values[-1])
    # So many draws all but surely hold one from the outermost sliver of the distribution.
    reaches = largest >= QUANTILES[family](1 - _SURPRISE / len(values) / 2)
    return bool(reaches and (family == "normal" or largest <= math.sqrt(3) * (1 + 1e-5)))


def _has_form(values: Array, family: str) -> bool:
    """The Dvoretzky-Kiefer-Wolfowitz bound, for sorted values."""
    below = np.searchsorted(values, [QUANTILES[family](level) for level in _LEVELS]) / len(values)
    return bool(np.abs(below - _LEVELS).max() <= math.sqrt(_SURPRISE / (2 * len(values))))


def _has_unit_scale(values: Array) -> bool:
    """Laurent and Massart's bound for a normal's squares, which a uniform's obey as well."""
    share = _SURPRISE / len(values)
    return bool(abs(np.mean(values**2) - 1) <= 2 * math.sqrt(share) + 2 * share)


def _dependence(positive: Array) -> Mismatch | None:
    for axis, length in enumerate(positive.shape):
        firsts = np.arange(0, length - 1, 2)
        if implausible(positive.take(firsts, axis) == positive.take(firsts + 1, axis), 0.5):
            message = "Neighbouring entries are not drawn independently."
            return Mismatch("dependent", message, mistake="not-independent")
    return None
