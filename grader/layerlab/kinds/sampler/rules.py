"""Whether draws could have come, independently, from a known distribution.

Every test is a Chernoff bound on a count, which holds for any number of draws and any chance.
Together the tests of one case refuse right work with a chance below `FALSE_ALARM`.
"""

import math
from collections.abc import Iterator
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common import plain
from layerlab.kinds.common.mismatch import Mismatch, Outputs

FALSE_ALARM = 1e-9
# Each of the three families of tests gets its share, and each test has two sides.
_SURPRISE = math.log(3 * 2 / FALSE_ALARM)
_LAGS = (1, 2, 3, 5)
_BUCKETS = 16


class Distribution(TypedDict):
    chances: Array
    """Of each outcome. With two axes, a draw is an array with an outcome for each row."""
    draws: int
    outcomes: NotRequired[list[str]]
    """What each chance is for, as `name_of` gives it. Without them, for its own index."""
    edges: NotRequired[Array]
    """For real numbers: where each outcome's interval ends and the next begins."""


def name_of(flat: Any) -> str:
    if isinstance(flat, np.ndarray):
        flat = flat.tolist()
    if isinstance(flat, list):
        return f"[{', '.join(map(name_of, flat))}]"
    whole = isinstance(flat, int) or (isinstance(flat, float) and flat.is_integer())
    return repr(int(flat) if whole else flat)


def follows(actual: Array, check: Check[Distribution], outputs: Outputs) -> Mismatch | None:
    chances = np.atleast_2d(check.options["chances"])
    drawn = _indices(actual, check.options)
    if drawn is None:
        return Mismatch("form", "What it returns is not one of the outcomes.", "not-an-outcome")
    # An outcome that is not listed has the last index, and no chance.
    chances = np.pad(chances, [(0, 0), (0, 1)])
    for row, (own, chance) in enumerate(zip(drawn.T, chances, strict=True)):
        if mismatch := _wrong_shares(own, chance, len(chances)):
            mismatch.evidence = _evidence(own, chance, check.options, row)
            buckets = np.bincount(own % _BUCKETS, minlength=_BUCKETS) / len(own)
            # Two runs' shares differ by under a fifth of this, on the average.
            mismatch.estimates = tuple(buckets * math.sqrt(len(own)) / 3.6)
            return mismatch
    counts = np.array(list(_pairs(drawn, chances))).reshape(-1, 3)
    if _surprising(counts[:, 0], counts[:, 1], counts[:, 2], len(counts)).any():
        message = "Each outcome comes up as often as it should, but the draws are not independent."
        return Mismatch("dependent", message, "not-independent", hint="Does each call draw anew?")
    return None


def can_tell_from_constant(wanted: Distribution) -> bool:
    chances = np.atleast_2d(wanted["chances"])
    return any(
        _wrong_shares(np.full(wanted["draws"], row.argmax()), row, len(chances)) for row in chances
    )


def _indices(actual: Array, wanted: Distribution) -> Array | None:
    """Which outcome each draw was, with a column for each row of the chances."""
    *rows, count = wanted["chances"].shape
    try:
        draws = plain.from_array(actual)
        if "outcomes" in wanted:
            places = {name: index for index, name in enumerate(wanted["outcomes"])}
            draws = [places.get(name_of(draw), count) for draw in draws]
        if np.asarray(draws).dtype.kind not in "biuf":
            return None
        values = np.array(draws, np.float64)
    except (plain.NotPlain, TypeError, ValueError):
        return None
    if values.shape != (wanted["draws"], *rows):
        return None
    values = values.reshape(len(values), -1)
    if "edges" in wanted:
        return np.where(np.isfinite(values), np.searchsorted(wanted["edges"], values), count)
    return np.where(np.isin(values, np.arange(count)), values, count).astype(int)


def _wrong_shares(drawn: Array, chances: Array, rows: int) -> Mismatch | None:
    counts = np.bincount(drawn, minlength=len(chances))
    if counts[chances == 0].any():
        message = "It draws an outcome that must never come up."
        return Mismatch("impossible", message, "impossible-outcome")
    # Each outcome alone, and runs of them, which show a drift that no single count would.
    orders = (np.arange(len(chances)), np.argsort(chances))
    alone = _surprising(counts, len(drawn), chances, rows * len(chances))
    found, expected = (np.cumsum([array[o] for o in orders], axis=1) for array in (counts, chances))
    if not (alone.any() or _surprising(found, len(drawn), expected, rows * found.size).any()):
        return None
    if counts.max() == len(drawn):
        message = "In a case where several outcomes should come up, every call gives the same one."
        return Mismatch("constant", message, "same-every-call")
    message = "Its outcomes do not come up with the right probabilities."
    return Mismatch("shares", message, "wrong-distribution")


def _pairs(drawn: Array, chances: Array) -> Iterator[tuple[int, int, float]]:
    """For pairs of independent events: how often both held, of how many, and the chance."""
    events = []
    for own, chance in zip(drawn.T[:8], chances, strict=False):
        lower = np.cumsum(chance) - chance / 2 < 0.5
        sets = [lower, *(np.arange(len(chance)) == top for top in np.argsort(-chance)[:3])]
        events.append([(members[own], float(chance[members].sum())) for members in sets])
    for row, own in enumerate(events):
        for first, p in own:
            for lag in _LAGS:
                # No draw is in two pairs, so the pairs are independent too.
                starts = np.flatnonzero(np.arange(len(first) - lag) // lag % 2 == 0)
                for second, q in own:
                    yield int((first[starts] & second[starts + lag]).sum()), len(starts), p * q
            for second, q in events[row - 1] if row else []:
                yield int((first & second).sum()), len(first), p * q


def _surprising(counts: Array, draws: Array | int, chances: Array, tests: int) -> Array:
    """Chernoff: a count this far out has a chance of at most exp(-draws * divergence)."""
    share, chances = counts / draws, np.clip(chances, 1e-300, 1 - 1e-15)
    with np.errstate(all="ignore"):
        terms = [a * np.log(a / b) for a, b in ((share, chances), (1 - share, 1 - chances))]
    return draws * np.nansum(terms, axis=0) > _SURPRISE + math.log(max(tests, 1))


def _evidence(drawn: Array, chances: Array, wanted: Distribution, row: int) -> str:
    shares = np.bincount(drawn, minlength=len(chances)) / len(drawn)
    impossible = (chances == 0) & (shares > 0)
    index = int(np.argmax(impossible if impossible.any() else np.abs(shares - chances)))
    if index == len(chances) - 1:
        outcome = "Something that is no outcome at all"
    elif "edges" in wanted:
        low, high = np.pad(wanted["edges"], 1, constant_values=(-np.inf, np.inf))[index : index + 2]
        outcome = f"A value from {low:.3g} to {high:.3g}"
    else:
        outcome = f"Outcome {wanted['outcomes'][index] if 'outcomes' in wanted else index}"
    where = f" in row {row}" if wanted["chances"].ndim == 2 else ""
    return (
        f"{outcome}{where} came up in {shares[index]:.1%} of {len(drawn)} draws; "
        f"its probability is {chances[index]:.1%}."
    )
