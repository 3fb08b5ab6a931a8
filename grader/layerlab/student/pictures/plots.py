"""Where the parts of a plot go, in the coordinates of its SVG."""

import math
from dataclasses import dataclass

import numpy as np

from layerlab.drawing import Line, Plot
from layerlab.formats.codec import Array
from layerlab.student.pictures.pixels import landscape

LEFT, RIGHT, TOP, BOTTOM = 56, 408, 10, 230
COLOURS = 6
_HUGE = 1e100


@dataclass
class Axis:
    low: float
    high: float
    start: float
    end: float
    is_log: bool = False

    def place(self, values: Array) -> Array:
        """NaN where a value cannot be drawn."""
        share = (_scaled(values, self.is_log) - self.low) / (self.high - self.low)
        return self.start + np.clip(share, -100, 100) * (self.end - self.start)

    def ticks(self) -> list[tuple[float, str]]:
        if self.is_log and self.high - self.low > 2.5:
            values = 10.0 ** _round_numbers(self.low, self.high, least_step=1)
        elif self.is_log and self.high - self.low > 0.7:
            decades = 10.0 ** np.arange(math.floor(self.low), math.ceil(self.high))
            values = np.outer(decades, [1, 2, 5]).ravel()
            values = values[(self.low <= np.log10(values)) & (np.log10(values) <= self.high)]
        elif self.is_log:
            values = _round_numbers(10**self.low, 10**self.high)
        else:
            values = _round_numbers(self.low, self.high)
        places = self.place(values).round(1)
        return [(at, f"{value + 0:.4g}") for at, value in zip(places, values, strict=True)]


@dataclass
class Stroke:
    label: str
    style: str
    colour: int
    path: str
    dots: str
    width: float


@dataclass
class Layout:
    strokes: list[Stroke]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    background: str
    lost: int
    """How many points are NaN or infinite."""


def lay_out(plot: Plot) -> Layout:
    bars = [line for line in plot.lines if line.style == "bars"]
    xs = [line.x for line in plot.lines] + [
        b.x + side * _gap(b) for b in bars for side in (-0.5, 0.5)
    ]
    ys = [line.y for line in plot.lines] + [np.zeros(1) for _ in bars]
    x = Axis(*_span(xs, plot.x_range, False, 0.02), LEFT, RIGHT)
    y = Axis(*_span(ys, plot.y_range, plot.log_y, 0.06), BOTTOM, TOP, plot.log_y)
    strokes = [_stroke(line, index, x, y) for index, line in enumerate(plot.lines)]
    named = list(zip(x.place(np.arange(len(plot.x_names))).round(1), plot.x_names, strict=True))
    background = "" if plot.heights is None else landscape(plot.heights)
    lost = sum(int((~np.isfinite(line.x) | ~np.isfinite(line.y)).sum()) for line in plot.lines)
    return Layout(strokes, named or x.ticks(), y.ticks(), background, lost)


def _stroke(line: Line, index: int, x: Axis, y: Axis) -> Stroke:
    across, down = x.place(line.x), y.place(line.y)
    seen = np.isfinite(across) & np.isfinite(down)
    points = [f"{a:.1f} {d:.1f}" for a, d in zip(across[seen], down[seen], strict=True)]
    path, dots, width = "", "", 2.0
    if line.style == "bars":
        base = BOTTOM if y.is_log else y.place(np.zeros(1))[0]
        path = "".join(f"M{point}V{base:.1f}" for point in points)
        share = min(100.0, _gap(line) / (x.high - x.low))  # Huge numbers must not overflow.
        width = round(0.8 * share * (RIGHT - LEFT), 1)
    elif line.style != "dots":
        joined = np.concatenate([[False], seen])[:-1][seen]
        path = "".join(f"{'L' if j else 'M'}{p}" for j, p in zip(joined, points, strict=True))
    if line.style in ("dots", "path"):
        dots = "".join(f"M{point}h0" for point in points)
    colour = (index if line.colour is None else line.colour) % COLOURS
    return Stroke(line.label, line.style, colour, path, dots, width)


def _gap(bars: Line) -> float:
    places = np.unique(bars.x[np.isfinite(bars.x)])
    return float(np.diff(places).min()) if len(places) > 1 else 1.0


def _scaled(values: Array, is_log: bool) -> Array:
    drawable = np.isfinite(values) & (values > 0 if is_log else True)
    values = np.where(drawable, np.clip(values, -_HUGE, _HUGE), np.nan)
    return np.log10(np.maximum(values, 1 / _HUGE)) if is_log else values


def _span(
    series: list[Array], given: tuple[float, float] | None, is_log: bool, margin: float
) -> tuple[float, float]:
    values = _scaled(np.array(given, float) if given else np.concatenate([[], *series]), is_log)
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if high - low <= 1e-9 * max(abs(low), abs(high), 1 / _HUGE):
        room = abs(low) / 2 if abs(low) > 1e-12 else 1.0
    else:
        room = 0.0 if given else margin * (high - low)
    return low - room, high + room


def _round_numbers(low: float, high: float, least_step: float = 0) -> Array:
    """About five multiples of 1, 2 or 5 times a power of ten."""
    rough = (high - low) / 6
    power = 10.0 ** math.floor(math.log10(rough))
    step = max(least_step, next(power * m for m in (1, 2, 5, 10, 20) if power * m >= rough))
    return np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
