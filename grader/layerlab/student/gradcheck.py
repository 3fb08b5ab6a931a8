"""Checking a layer or a loss of the student's own invention against finite differences."""

import sys
from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check
from layerlab.grading.diagnosis import evidence
from layerlab.grading.diagnosis.advice import VAGUE, plainly_wrong
from layerlab.grading.diagnosis.finding import Finding
from layerlab.grading.diagnosis.patterns import find_pattern
from layerlab.grading.diagnosis.slopes import upstream_ignored
from layerlab.grading.judge import Verdict
from layerlab.grading.views.terminal import Style
from layerlab.kinds import rule
from layerlab.kinds.common.differences import STEP
from layerlab.kinds.common.traits import shape_traits

# Each entry costs two forward passes.
MOST_ENTRIES = 20_000

Point = dict[str, Array]


@dataclass
class GradientCheck:
    """True if every gradient is right."""

    passed: bool
    mistake: str | None
    message: str

    def __bool__(self) -> bool:
        return self.passed


def gradcheck(subject: Any, *data: Any, verbose: bool = True) -> GradientCheck:
    """Compare a backward pass with the slope of its own forward pass, and say what is wrong.

    For a layer, give its inputs or just their shape, batch axis included:
    `gradcheck(Swish(), (4, 3))`. For a loss, give `y_gt` and `y_pred`. It works on a copy, in
    float64, and leaves both `subject` and NumPy's random state as they were.
    """
    if isinstance(subject, type):
        raise TypeError(f"Give an instance, such as {subject.__name__}(), rather than the class.")
    if not data or not (hasattr(subject, "forward") or hasattr(subject, "gradient")):
        raise TypeError("Use gradcheck(layer, inputs) or gradcheck(loss, y_gt, y_pred).")
    state = np.random.get_state()
    try:
        with np.errstate(all="ignore"):
            arrays = [_as_data(item, seed) for seed, item in enumerate(data)]
            kind = _Layer if hasattr(subject, "forward") else _Loss
            outcome = _diagnose(subject, arrays, kind)
    finally:
        np.random.set_state(state)
    if verbose:
        style = Style.of(sys.stdout)
        for part in outcome.message.split("\n\n"):
            print(*style.paragraph(part, ""), sep="\n")
    return outcome


def _as_data(item: Any, seed: int) -> Array:
    if isinstance(item, tuple):
        return np.random.default_rng(seed).normal(size=item)
    array = np.asarray(item)
    return array.astype(np.float64) if array.dtype.kind == "f" else array


class _Layer:
    def __init__(self, layer: Any, arrays: list[Array], upstream_seed: int = 100) -> None:
        self._layer, self._seed = deepcopy(layer), upstream_seed
        layer, inputs = self._layer, arrays[0]
        np.random.seed(0)
        if not layer.parameter_names:
            optimizer = SimpleNamespace(get_parameter_updater=lambda shape: None)
            layer.build(optimizer, SimpleNamespace(output_shape=inputs.shape[1:]))
        layer.guarded = False
        self.inputs = inputs if layer.takes_indices else inputs.astype(np.float64)
        self.point = {} if layer.takes_indices else {"input gradient": self.inputs}
        for name in layer.parameter_names:
            # Fresh parameters are often 0 or 1, which would hide a forgotten factor.
            value = getattr(layer, name)
            self.point[f"{name}_grad"] = value + np.random.uniform(0.1, 0.4, value.shape)

    def _forward(self, point: Point) -> tuple[Any, Array, Array]:
        layer = deepcopy(self._layer)
        for name in layer.parameter_names:
            setattr(layer, name, point[f"{name}_grad"].copy())
        np.random.seed(0)
        outputs = layer.forward(point.get("input gradient", self.inputs))
        if not isinstance(outputs, np.ndarray):
            raise TypeError(f"forward_impl returned {outputs!r}, not an array.")
        return layer, outputs, _as_data(outputs.shape, self._seed)

    def value(self, point: Point) -> float:
        return float(np.vdot(*self._forward(point)[1:]))

    def gradients(self) -> dict[str, Any]:
        layer, _, upstream = self._forward(self.point)
        found = {"input gradient": layer.backward(upstream)}
        return found | {label: getattr(layer, label) for label in self.point.keys() - found.keys()}


class _Loss:
    def __init__(self, loss: Any, arrays: list[Array], upstream_seed: int = 0) -> None:
        self._loss, self._fixed = deepcopy(loss), arrays[:-1]
        self._loss.guarded = False
        self.inputs = arrays[-1].astype(np.float64)
        self.point = {"gradient": self.inputs}

    def value(self, point: Point) -> float:
        return float(np.asarray(self._loss.value(*self._fixed, point["gradient"])).item())

    def gradients(self) -> dict[str, Any]:
        return {"gradient": self._loss.gradient(*self._fixed, self.inputs)}


def _diagnose(subject: Any, arrays: list[Array], kind: type[_Layer] | type[_Loss]) -> GradientCheck:
    name, whole = type(subject).__name__, kind(subject, arrays)
    if (entries := sum(array.size for array in whole.point.values())) > MOST_ENTRIES:
        raise ValueError(f"That is {entries} numbers to check. Use at most {MOST_ENTRIES}.")
    if not np.isfinite(whole.value(whole.point)):
        return GradientCheck(False, "not-finite", f"{name} gives NaN or infinity on this data.")
    gradients = whole.gradients()
    if missing := [label for label in whole.point if not isinstance(gradients[label], np.ndarray)]:
        message = f"{name}: your {missing[0]} is not an array. Is a return missing?"
        return GradientCheck(False, "missing-return", message)
    verdicts = list(_verdicts(whole))
    failing = next((verdict for verdict in verdicts if not verdict.passed), None)
    if failing is None:
        return GradientCheck(True, None, f"{name}: every gradient agrees with finite differences.")
    if len(arrays[0]) > 3:
        # A second batch size tells a factor that is the batch size from one that only equals it.
        verdicts += _verdicts(kind(subject, [array[:-1] for array in arrays]))
    label = failing.check.label
    ignores = kind is _Layer and np.array_equal(
        gradients[label], kind(subject, arrays, upstream_seed=101).gradients()[label]
    )
    finding = find_pattern([v for v in verdicts if v.check.label == label], hidden=False)
    if (finding is None or finding.mistake in VAGUE) and np.any(gradients[label]):
        finding = (
            upstream_ignored({f"ignores upstream: {label}": np.array(ignores)}, label) or finding
        )
    finding = finding or Finding(None, plainly_wrong(failing))
    parts = [f"{name}: {finding.message}", finding.hint, *evidence.compare(failing)]
    return GradientCheck(False, finding.mistake, "\n\n".join(filter(None, parts)))


def _verdicts(subject: _Layer | _Loss) -> Iterator[Verdict]:
    gradients, centre = subject.gradients(), subject.value(subject.point)
    case: Case = Case("", {}, [])
    traits = shape_traits(subject.inputs, {})
    for label in subject.point:
        sides = _one_sided_slopes(subject.value, subject.point, label, centre)
        floor = 1e-8 * max(1.0, abs(centre))
        check = Check(label, label, label, sides.mean(axis=0), options={"floor": floor})
        check.traits = traits
        if (np.ptp(sides, axis=0) > 1e3 * check.tolerance).any():
            check.rule = "values.between"
            check.options |= {"low": sides.min(axis=0), "high": sides.max(axis=0)}
        actual = np.asarray(gradients[label], dtype=np.float64)
        yield Verdict(label, case, check, actual, rule(check.rule)(actual, check, {}))


def _one_sided_slopes(
    value: Callable[[Point], float], point: Point, label: str, centre: float
) -> Array:
    """From the left and from the right. They differ at a kink, where anything between is right."""
    slopes = np.empty((2, *point[label].shape))
    for index in np.ndindex(point[label].shape):
        for side, step in enumerate((-STEP, STEP)):
            moved = point[label].copy()
            moved[index] += step
            slopes[side, *index] = (value(point | {label: moved}) - centre) / step
    return slopes
