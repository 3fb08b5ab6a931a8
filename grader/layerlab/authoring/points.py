"""Sharing out points so that the parts add up exactly."""

import math


def share_out(total: float, weights: dict[str, float]) -> dict[str, float]:
    """`total` in proportion to `weights`, in hundredths where those are fine enough."""
    whole = sum(weights.values())
    exact = {name: total * weight / whole for name, weight in weights.items()}
    coarse = round(total, 2) == round(total, 4) and min(filter(None, exact.values())) >= 0.01
    unit = 100 if coarse else 10_000
    shares = {name: math.floor(value * unit + 1e-6) for name, value in exact.items()}
    most_owed = sorted(shares, key=lambda name: round(shares[name] - exact[name] * unit, 6))
    for name in most_owed[: round(total * unit) - sum(shares.values())]:
        shares[name] += 1
    return {name: share / unit for name, share in shares.items()}


def total_of(points: float | dict[str, float]) -> float:
    return sum(points.values()) if isinstance(points, dict) else points


def are_valid(points: object) -> bool:
    """Whether they are a positive number, or a table of numbers with a positive sum."""
    values = list(points.values()) if isinstance(points, dict) else [points]
    numbers = [v for v in values if isinstance(v, int | float) and not isinstance(v, bool)]
    return len(numbers) == len(values) and all(0 <= v < math.inf for v in numbers) and any(numbers)
