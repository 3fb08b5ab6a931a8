"""A layer: built, given parameters by name, and taken through passes with updates between."""

from collections.abc import Callable
from functools import cache
from types import ModuleType, SimpleNamespace
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import TaskOptions
from layerlab.kinds.common.differences import slope_along
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Shape, Trial, construct


class Sample(TypedDict):
    """A layer whose matrices are not square, and so show which way round they are."""

    arguments: Arguments
    input_shape: Shape
    shapes: dict[str, Shape]


class Options(TaskOptions, total=False):
    either_orientation: Sample


class Other(TypedDict):
    arguments: Arguments
    inputs: Array


class Pass(TypedDict):
    inputs: Array
    training: bool
    upstream: NotRequired[Array]
    """Without it there is no backward pass."""
    interrupted: NotRequired[bool]
    unlike: NotRequired[Other]
    """One more layer that interrupts it, of another shape and with other arguments."""


class Inputs(TypedDict):
    arguments: Arguments
    parameters: dict[str, Array]
    passes: list[Pass]
    output_shape: Shape
    earlier: NotRequired[int]
    """How often the first pass is run before it is judged."""


def updated(parameter: Array) -> Array:
    """The update between passes. It ignores the gradient, so a wrong one spoils no later pass."""
    return 0.5 * parameter + 0.25


@cache
def _optimizer_class(interface: ModuleType) -> type:
    class Halving(interface.Optimizer):  # type: ignore[name-defined]
        def get_parameter_updater(self, shape: Any) -> Callable[[Array, Array], Array]:
            return lambda parameter, gradient: updated(parameter)

    return Halving


def build(kind: Any, arguments: Arguments, input_shape: Shape, trial: Trial) -> Any:
    """Create a layer and build it as if it came after another."""
    layer = construct(kind, arguments, trial)
    layer.build(
        _optimizer_class(trial.setting.interface)(), SimpleNamespace(output_shape=input_shape)
    )
    layer.guarded = False  # The judge does the checking, and gives partial credit.
    return layer


def run_another(kind: Any, arguments: Arguments, inputs: Array, trial: Trial) -> None:
    """As in a model, a second layer of the class runs between the first one's two passes."""
    with trial.step("another layer"):
        other_inputs = np.roll(inputs.ravel()[::-1], 1).reshape(inputs.shape)
        build(kind, arguments, inputs.shape[1:], trial).forward(other_inputs)


class Parameters:
    """Reads and writes a layer's parameters in the task's layout, whichever the layer declared."""

    def __init__(self, layer: Any, values: dict[str, Array], transposed: set[str]) -> None:
        self._layer = layer
        self._transposed = transposed
        self._shapes = {name: value.shape for name, value in values.items()}
        self._declared = {}
        for name, value in values.items():
            own = getattr(layer, name, None)
            if own is Ellipsis:
                raise NotImplementedError
            if not isinstance(own, np.ndarray):
                raise Refusal("parameter", f"After build there is no parameter `self.{name}`.")
            wanted = value.T if name in transposed else value
            if own.squeeze().shape != wanted.squeeze().shape:
                found = f"has shape {own.shape}, but should have {value.shape}"
                raise Refusal("parameter", f"After build `self.{name}` {found}.")
            self._declared[name] = own.shape
        self.write(values)

    def write(self, values: dict[str, Array]) -> None:
        for name, value in values.items():
            own = (value.T if name in self._transposed else value).reshape(self._declared[name])
            current = getattr(self._layer, name)
            if (
                current.shape == own.shape
                and current.dtype == own.dtype
                and current.flags.writeable
            ):
                current[...] = own  # In place, for a layer that keeps a second name for it.
            else:
                setattr(self._layer, name, own.copy())

    def read(self, name: str, suffix: str = "") -> Any:
        own = getattr(self._layer, name + suffix, None)
        if own is None:
            return np.zeros(self._shapes[name])
        if not isinstance(own, np.ndarray):
            return own
        fits = own.shape == self._declared[name]
        own = own.T if name in self._transposed else own
        if not fits and own.shape == self._shapes[name]:
            return own[None]  # The task's shape but not the layer's own: no update could use it.
        return own.reshape(self._shapes[name]) if fits else own


def _prepare(kind: Any, inputs: Inputs, trial: Trial[Options]) -> tuple[Any, Parameters]:
    transposed = set()
    if either := trial.options.get("either_orientation"):
        # A square matrix does not show which way round it is, so ask a layer that is not square.
        sample = build(kind, either["arguments"], either["input_shape"], trial)
        for name, shape in either["shapes"].items():
            if np.shape(getattr(sample, name, ())) == shape[::-1]:
                transposed.add(name)
    layer = build(kind, inputs["arguments"], inputs["passes"][0]["inputs"].shape[1:], trial)
    return layer, Parameters(layer, inputs["parameters"], transposed)


def run(kind: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    layer, parameters = _prepare(kind, inputs, trial)
    values, promised = inputs["parameters"], layer.output_shape
    if "earlier" in inputs:
        _rehearse(layer, inputs["passes"][0], inputs["earlier"], list(values), trial)
    for index, given in enumerate(inputs["passes"]):
        layer.is_training = given["training"]
        output = f"{index} output"
        with trial.step(output):
            result = trial.record_array(output, layer.forward(trial.lend(given["inputs"])))
        if output not in trial.outputs:
            return trial.stop(output)
        if index == 0 and result is not None and result.shape[1:] == inputs["output_shape"]:
            _check_output_shape(promised, result, trial)
        if "upstream" not in given:
            continue
        if given.get("interrupted"):
            run_another(kind, inputs["arguments"], given["inputs"], trial)
        if other := given.get("unlike"):
            run_another(kind, other["arguments"], other["inputs"], trial)
        with trial.step(*_gradient_names(index, given, list(values))):
            gradient = layer.backward(trial.lend(given["upstream"], "grad_outputs"))
            if given["inputs"].dtype.kind == "f":
                trial.record_array(f"{index} input gradient", gradient)
            if gradient is Ellipsis:
                raise NotImplementedError
        for name in values:
            gradient = parameters.read(name, "_grad")
            trial.record_array(f"{index} {name}_grad", gradient, reusable=True)
        if values:
            with trial.step(*(f"{index} {name}" for name in values)):
                layer.update_parameters()
                for name in values:
                    trial.record(f"{index} {name}", parameters.read(name), reusable=True)
            values = {name: updated(value) for name, value in values.items()}
            parameters.write(values)


def _gradient_names(index: int, given: Pass, parameters: list[str]) -> list[str]:
    """What a backward pass yields. Indices have no gradient."""
    names = [f"{index} {name}_grad" for name in parameters]
    if given["inputs"].dtype.kind == "f" or not names:
        names.insert(0, f"{index} input gradient")
    return names


def _rehearse(layer: Any, given: Pass, count: int, parameters: list[str], trial: Trial) -> None:
    layer.is_training = given["training"]
    inputs, upstream = (
        trial.lend(given["inputs"]),
        trial.lend(given.get("upstream"), "grad_outputs"),
    )
    with trial.step("0 output"):
        for _ in range(count):
            layer.forward(inputs)
            try:
                if upstream is not None:
                    layer.backward(upstream)
            except Exception:
                # Only now, since a step for every pass would take longer than the passes do.
                with trial.step(*_gradient_names(0, given, parameters)):
                    raise
                upstream = None


def _check_output_shape(promised: Any, result: Array, trial: Trial[Options]) -> None:
    """A right output is of no use in a model if `build` promised another shape."""
    if promised is Ellipsis:
        raise NotImplementedError
    if tuple(np.ravel(promised)) != result.shape[1:]:
        del trial.outputs["0 output"]
        message = f"build sets output_shape to {promised}, not {result.shape[1:]}."
        trial.faults["0 output"] = {"kind": "output-shape", "message": message}


def probe(kind: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    """Whether backward is the slope of the student's own forward, and heeds `grad_outputs`."""
    given = inputs["passes"][0]
    upstream = given["upstream"]
    point = {"": given["inputs"], **inputs["parameters"]}

    def forward(at: dict[str, Array]) -> tuple[Any, Parameters, float]:
        trial.reseed()
        values = {name: value for name, value in at.items() if name}
        layer, parameters = _prepare(kind, {**inputs, "parameters": values}, trial)
        return layer, parameters, float(np.vdot(layer.forward(trial.lend(at[""])), upstream))

    def gradients(from_above: Array) -> dict[str, Any]:
        layer, parameters, _ = forward(point)
        found = {"": layer.backward(trial.lend(from_above))}
        return found | {name: parameters.read(name, "_grad") for name in inputs["parameters"]}

    def slope(name: str, direction: Array) -> float:
        return slope_along(lambda at: forward(point | {name: at})[2], point[name], direction)

    if forward(point)[2] != forward(point)[2]:
        return  # It draws from a generator of its own, so differences would be noise.
    random = np.random.default_rng(0)
    analytic, otherwise = gradients(upstream), gradients(random.normal(size=upstream.shape))
    names = [name for name in point if point[name].dtype.kind == "f"]
    for name in names:
        label = f"{name}_grad" if name else "input gradient"
        trial.record(f"ignores upstream: {label}", np.array_equal(analytic[name], otherwise[name]))
    directions = {name: random.normal(size=point[name].shape) * point[name] for name in names}
    slopes = [[slope(name, way), np.vdot(analytic[name], way)] for name, way in directions.items()]
    trial.record("slopes", slopes)
