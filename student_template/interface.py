"""What you are given: Layer, Loss and Optimizer to subclass, and Model to train them.

You write the mathematics, in the methods whose names end in `_impl`. The methods around them
hand you read-only arrays and check what you return, so that a fault stops the program in the
layer that made it. Arrays have the batch on axis 0; a layer's shapes leave that axis out.
"""

import itertools
import math
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Real
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

__all__ = [
    "Array", "GuardError", "Initializer", "Layer", "Loss", "Metric", "Model", "MultiLayer",
    "Optimizer", "Penalty", "Schedule", "Shape", "SkipConnection", "Updater", "all_layers",
    "convolve_pytorch", "eps", "he_initializer", "np", "os", "read_only",
]  # fmt: skip

Array: TypeAlias = np.ndarray
Shape: TypeAlias = tuple[int, ...]
Initializer: TypeAlias = Callable[[Shape], Array]
Updater: TypeAlias = Callable[[Array, Array], Array]
Metric: TypeAlias = Callable[[Array, Array], float]
Schedule: TypeAlias = Callable[[int], float]
Batches: TypeAlias = Iterable[tuple[Array, Array]]

eps = float(np.finfo(np.float64).eps)
WEIGHTS_FORMAT = 1
_NOT_YET: Any = None
_row = "{:<28} {!s:<20} {:>12}".format  # A layer's name, output shape and number of parameters.
_timing = "  {:<48} {:>10.2f} ms".format


class GuardError(ValueError):
    """A broken rule of this interface. `kind` says which, the message says where and how."""

    def __init__(self, message: str, kind: str = "usage") -> None:
        super().__init__(message)
        self.kind = kind


class Penalty(Protocol):
    """A term added to the loss, such as the sum of the squared weights."""

    def value(self, array: Array, /) -> Any: ...
    def gradient(self, array: Array, /) -> Array: ...


def read_only(array: Array) -> Array:
    """A view of `array` that cannot be written."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view


def he_initializer(input_dim: int) -> Initializer:
    """Normal values of variance 2 / input_dim, which keep a ReLU network's signal steady."""
    return lambda shape: np.random.normal(0.0, np.sqrt(2.0 / input_dim), shape)


class Optimizer(ABC):
    """A rule for improving parameters. Schedules change `lr`, so read it at every step."""

    lr: float

    @abstractmethod
    def get_parameter_updater(self, shape: Shape, /) -> Updater:
        """Make `updater(parameter, gradient)`, which returns one parameter's next value."""


class Layer(ABC):
    """One step of a network: a function of its inputs and parameters, and its derivative."""

    input_shape: Shape = _NOT_YET
    output_shape: Shape = _NOT_YET
    forward_inputs: Array = _NOT_YET  # Kept from forward until the end of backward.
    forward_outputs: Array = _NOT_YET
    is_training = True
    takes_indices = False  # If True, the inputs stay integers and have no gradient.
    frozen = False  # If True, update_parameters does nothing.
    guarded = True  # If False, nothing is checked.
    dtype: Any = None  # Of the parameters. None keeps what the initializer gives.
    parameter_names: Sequence[str] = ()
    sublayers: Sequence["Layer"] = ()  # Layers that this one builds and runs inside itself.
    weight_penalty: Penalty | None = None  # On each parameter of two or more axes.
    activity_penalty: Penalty | None = None  # On the outputs, averaged over the batch.
    _place_in_model = ""
    __built = False
    __promised: Any = None  # The shapes after build, in case a subclass reuses their names.

    def __init__(self, input_shape: Any = None) -> None:
        """Only the first layer of a model needs `input_shape`."""
        self.input_shape = input_shape

    @abstractmethod
    def forward_impl(self, inputs: Array, /) -> Array:
        """Map inputs (n, *input_shape) to outputs (n, *output_shape)."""

    @abstractmethod
    def backward_impl(self, grad_outputs: Array, /) -> Array | None:
        """Given dLoss/dOutputs, set each parameter's gradient and return dLoss/dInputs."""

    def build(self, optimizer: Optimizer, prev_layer: Any = None) -> None:
        """Learn the input shape. Subclasses call this, add parameters and set `output_shape`."""
        where = f"{_path(self)}, build"
        shape = self.input_shape if prev_layer is None else prev_layer.output_shape
        _require(shape is not None, f"{where}: the first layer needs an input_shape", "shape")
        keeps_shape = self.output_shape is None or self.output_shape is self.input_shape
        self.input_shape = _as_shape(shape, where)
        self.output_shape = self.input_shape if keeps_shape else _as_shape(self.output_shape, where)
        self.parameter_names, self.__optimizer = (), optimizer
        self.__updaters: dict[str, Updater] = {}
        self.__never_set: set[str] = set()
        self.__built, self.__promised = True, None

    def add_parameter(self, name: str, shape: Any, initializer: Initializer) -> tuple[Array, Array]:
        """Make a parameter and its gradient, to be kept as `self.<name>` and `self.<name>_grad`."""
        where = f"{_path(self)}, build"
        _require(self.__built, f"{where}: call super().build before add_parameter", "order")
        _require(name not in self.parameter_names, f"{where}: {name} was added twice", "duplicate")
        shape = _as_shape(shape, where)
        value = _floats(initializer(shape), self.dtype).copy()
        _check_array(value, shape, where, f"the initial value of {name}")
        self.parameter_names = (*self.parameter_names, name)
        self.__updaters[name] = self.__optimizer.get_parameter_updater(shape)
        self.__never_set.add(name)
        return value, np.zeros_like(value)

    def forward(self, inputs: Array) -> Array:
        """Run `forward_impl`, and remember its inputs and outputs for the backward pass."""
        where = f"{_path(self)}, forward"
        inputs = _sealed(np.asarray(inputs) if self.takes_indices else _floats(inputs))
        self.__check_inputs(inputs, where)
        self.__pass_mode_to_sublayers()
        self.forward_inputs, self.forward_outputs = inputs, _NOT_YET
        outputs = _call(self.forward_impl, [inputs], where, self.guarded)
        self.__check_outputs(outputs, inputs, where)
        self.forward_outputs = _sealed(outputs)
        return self.forward_outputs

    def backward(self, grad_outputs: Array) -> Array:
        """Run `backward_impl` for the latest forward pass. Gives None if `takes_indices`."""
        where = f"{_path(self)}, backward"
        outputs, grad_outputs = self.forward_outputs, _floats(grad_outputs)
        if self.guarded:
            _require(outputs is not None, f"{where}: each backward needs a forward first", "order")
            _check_shape(grad_outputs, outputs.shape, where, "grad_outputs")
        if self.activity_penalty is not None:
            grad_outputs = grad_outputs + self.activity_penalty.gradient(outputs) / len(outputs)
        run = self.__guarded_backward if self.guarded else self.backward_impl
        grad_inputs = run(_sealed(grad_outputs))
        for name, penalty in self.__penalized():
            gradient = getattr(self, f"{name}_grad") + penalty.gradient(getattr(self, name))
            setattr(self, f"{name}_grad", gradient)
        self.forward_inputs = self.forward_outputs = _NOT_YET
        return _sealed(grad_inputs)

    def update_parameters(self) -> None:
        """Take one optimizer step here and in the sublayers, unless frozen."""
        if self.frozen:
            return
        where, updated = f"{_path(self)}, update", {}
        for name in self.parameter_names:
            old = _sealed(_floats(getattr(self, name)))
            gradient = _sealed(getattr(self, f"{name}_grad"))
            if self.guarded:
                _check_shape(gradient, old.shape, where, f"{name}_grad")
            new = _call(self.__updaters[name], [old, gradient], where, self.guarded)
            if isinstance(new, np.ndarray | np.generic) and np.isrealobj(new):
                new = np.require(new, old.dtype, "W")
            if self.guarded:
                _check_array(new, old.shape, where, f"the new value of {name}")
            updated[name] = new
        for name, new in updated.items():
            setattr(self, name, new)
        for layer in self.sublayers:
            layer.update_parameters()

    def reset_optimizer(self) -> None:
        """Forget what the optimizer has gathered (velocities, averages), sublayers included."""
        for name in self.parameter_names:
            shape = getattr(self, name).shape
            self.__updaters[name] = self.__optimizer.get_parameter_updater(shape)
        for layer in self.sublayers:
            layer.reset_optimizer()

    def penalty_value(self) -> float:
        """What this layer's own penalties add to the loss of the latest forward pass."""
        costs = [rule.value(getattr(self, name)) for name, rule in self.__penalized()]
        if self.activity_penalty is not None and (outputs := self.forward_outputs) is not None:
            costs.append(self.activity_penalty.value(outputs) / len(outputs))
        return sum(float(np.squeeze(cost)) for cost in costs)

    def num_parameters(self) -> int:
        """How many numbers training can change, sublayers included."""
        own = sum(np.size(getattr(self, name)) for name in self.parameter_names)
        return own + sum(layer.num_parameters() for layer in self.sublayers)

    def __str__(self) -> str:
        shape = _as_shape(self.output_shape, _path(self)) if self.__built else "not built"
        return _row(type(self).__name__, shape, f"{self.num_parameters():,}")

    def __penalized(self) -> list[tuple[str, Penalty]]:
        rule, names = self.weight_penalty, self.parameter_names
        return [(name, rule) for name in names if rule is not None and getattr(self, name).ndim > 1]

    def __pass_mode_to_sublayers(self) -> None:
        for index, layer in enumerate(self.sublayers):
            layer.is_training, layer.guarded = self.is_training, self.guarded
            layer._place_in_model = f"{_path(self)} > sublayers[{index}] "

    def __check_inputs(self, inputs: Array, where: str) -> None:
        self.__promised = self.__promised or (self.input_shape, self.output_shape)
        if self.guarded:
            _require(self.__built, f"{where}: the layer is not built; add it to a Model", "order")
            _check_data(inputs, self.takes_indices, where, "the inputs")
            _check_shape(inputs, (len(inputs), *self.__promised[0]), where, "the inputs")

    def __check_outputs(self, outputs: Array, inputs: Array, where: str) -> None:
        if self.guarded:
            shape = (len(inputs), *_as_shape(self.__promised[1], where))
            _check_array(outputs, shape, where, "the outputs", inputs)
        self.__batch_shape = inputs.shape  # For backward, which may find forward_inputs replaced.

    def __guarded_backward(self, grad_outputs: Array) -> Any:
        # Zero is a fair gradient, so one that was never set is told apart by a tiny marker value.
        where, marked = f"{_path(self)}, backward", {}
        for name in sorted(self.__never_set):
            gradient = getattr(self, f"{name}_grad", None)
            if isinstance(gradient, np.ndarray) and gradient.flags.writeable and not gradient.any():
                gradient.fill(np.finfo(gradient.dtype).tiny)
                marked[name] = gradient
        try:
            grad_inputs = _call(self.backward_impl, [grad_outputs], where, guarded=True)
        finally:
            self.__never_set = set()
            for name, gradient in marked.items():
                untouched = gradient == np.finfo(gradient.dtype).tiny
                gradient[untouched] = 0
                if untouched.all() and getattr(self, f"{name}_grad") is gradient:
                    self.__never_set.add(name)
        if grad_inputs is ... or not self.takes_indices:
            _check_array(grad_inputs, self.__batch_shape, where, "the input gradient", grad_outputs)
        for name in self.parameter_names:
            gradient = getattr(self, f"{name}_grad", None)
            if gradient is None or (name in self.__never_set and grad_outputs.any()):
                raise GuardError(f"{where}: {name}_grad was never set", "gradient-not-set")
            expected = np.shape(getattr(self, name))
            _check_array(gradient, expected, where, f"{name}_grad", grad_outputs)
        return None if self.takes_indices else grad_inputs


class SkipConnection(Layer):
    """A residual block: x + layers(x). The layers together must keep the shape."""

    def __init__(self, layers: Iterable[Layer], input_shape: Any = None) -> None:
        self.sublayers = list(layers)
        if input_shape is None and self.sublayers:
            input_shape = self.sublayers[0].input_shape
        super().__init__(input_shape)

    def build(self, optimizer: Optimizer, prev_layer: Any = None) -> None:
        super().build(optimizer, prev_layer)
        _check_distinct([self])
        previous: Layer = self
        for index, layer in enumerate(self.sublayers):
            layer._place_in_model = f"{_path(self)} > sublayers[{index}] "
            layer.dtype = layer.dtype if self.dtype is None else self.dtype
            layer.build(optimizer, previous)
            previous = layer
        where = f"{_path(self)}, build"
        found = _as_shape(previous.output_shape, where)
        message = f"{where}: its layers must keep the shape {self.input_shape}, but give {found}"
        _require(found == self.input_shape, message, "shape")

    def forward_impl(self, inputs: Array) -> Array:
        outputs = inputs
        for layer in self.sublayers:
            outputs = layer.forward(outputs)
        return inputs + outputs

    def backward_impl(self, grad_outputs: Array) -> Array:
        gradient = grad_outputs
        for layer in reversed(self.sublayers):
            gradient = layer.backward(gradient)
        return grad_outputs + gradient


class MultiLayer(Layer):
    """A layer with several inputs or outputs, such as a recurrent cell. You call it by hand.

    `forward_impl` takes each input, and `backward_impl` the gradient of each output. Both return
    one array or a tuple, with None as the gradient of an input that holds integers.
    """

    input_shapes: Sequence[Shape] = ()
    forward_inputs: Any = _NOT_YET  # A tuple.
    forward_outputs: Any = _NOT_YET  # What forward returned.

    @abstractmethod
    def forward_impl(self, *inputs: Any, **unused: Any) -> Any: ...
    @abstractmethod
    def backward_impl(self, *grad_outputs: Any, **unused: Any) -> Any: ...

    def build(self, optimizer: Optimizer, *input_shapes: Any) -> None:
        """Learn each input's shape. Subclasses call this, and then add parameters."""
        self.input_shapes = [_as_shape(shape, f"{_path(self)}, build") for shape in input_shapes]
        self.input_shape = self.input_shapes[0] if input_shapes else _NOT_YET
        super().build(optimizer)

    def forward(self, *inputs: Array) -> Any:
        where = f"{_path(self)}, forward"
        self.forward_inputs = tuple(_sealed(np.asarray(array)) for array in inputs)
        outputs = _call(self.forward_impl, list(self.forward_inputs), where, self.guarded)
        for output in _several(outputs) if self.guarded else ():
            _check_array(output, np.shape(output), where, "an output", *self.forward_inputs)
        self.forward_outputs = outputs
        several = isinstance(outputs, tuple | list)
        return tuple(map(_sealed, outputs)) if several else _sealed(outputs)

    def backward(self, *grad_outputs: Array) -> Any:
        where, inputs = f"{_path(self)}, backward", self.forward_inputs
        _require(inputs is not None, f"{where}: each backward needs a forward first", "order")
        given = [_sealed(_floats(gradient)) for gradient in grad_outputs]
        gradients = _call(self.backward_impl, given, where, self.guarded)
        if self.guarded:
            message = f"{where}: expected a gradient for each of the {len(inputs)} inputs"
            _require(len(_several(gradients)) == len(inputs), message, "shape")
            for gradient, array in zip(_several(gradients), inputs, strict=True):
                if array.dtype.kind == "f":
                    _check_array(gradient, array.shape, where, "an input gradient", *given)
        self.forward_inputs = self.forward_outputs = _NOT_YET
        return gradients


class Loss(ABC):
    """How far the predictions `y_pred` are from the ground truth `y_gt`, as one number."""

    takes_indices = False  # If True, y_gt holds integer labels. If not, it is shaped as y_pred.
    guarded = True

    @abstractmethod
    def value_impl(self, y_gt: Array, y_pred: Array, /) -> Any:
        """The loss of the batch: a scalar or a one-element array."""

    @abstractmethod
    def gradient_impl(self, y_gt: Array, y_pred: Array, /) -> Array:
        """dLoss/dy_pred, in the shape of `y_pred`."""

    def value(self, y_gt: Array, y_pred: Array) -> float:
        """Run `value_impl`."""
        where = f"{type(self).__name__}, value"
        given = self.__arguments(y_gt, y_pred, where)
        value = _call(self.value_impl, given, where, self.guarded)
        if not self.guarded:
            return _sealed(value)
        if value is not None and value is not ... and np.size(value) == 1:
            value = np.reshape(value, ())
        _check_array(value, (), where, "the loss", *given)
        return float(value)

    def gradient(self, y_gt: Array, y_pred: Array) -> Array:
        """Run `gradient_impl`."""
        where = f"{type(self).__name__}, gradient"
        given = self.__arguments(y_gt, y_pred, where)
        gradient = _call(self.gradient_impl, given, where, self.guarded)
        if self.guarded:
            _check_array(gradient, given[1].shape, where, "the gradient", *given)
        return _sealed(gradient)

    def __arguments(self, y_gt: Array, y_pred: Array, where: str) -> list[Array]:
        y_pred = _floats(y_pred)
        y_gt = np.asarray(y_gt) if self.takes_indices else _floats(y_gt, y_pred.dtype)
        if self.guarded:
            _check_data(y_gt, self.takes_indices, where, "y_gt")
            _check_pairs(y_pred, y_gt, where)
            if not self.takes_indices:
                _check_shape(y_gt, y_pred.shape, where, "y_gt")
        return [_sealed(y_gt), _sealed(y_pred)]


class Model:
    """A stack of layers, with the loss and the optimizer that train it.

    `metric(y_gt, y_pred)` gives a batch's mean score; by default one is chosen to fit the first
    targets seen. `dtype` is that of the parameters and the data. `guarded=False` checks nothing.
    """

    def __init__(
        self, loss: Loss, optimizer: Optimizer, *,
        metric: Metric | None = None, dtype: Any = None, guarded: bool = True,
    ) -> None:  # fmt: skip
        _require(isinstance(loss, Loss), f"Model: expected a Loss instance, found {loss!r}")
        _require(isinstance(optimizer, Optimizer), f"Model: {optimizer!r} is no Optimizer instance")
        _require(np.dtype(dtype).kind == "f", f"Model: expected a float dtype, found {dtype}")
        self.loss, self.optimizer = loss, optimizer
        self.metric, self.dtype, self.guarded = metric, dtype, guarded
        self.layers: list[Layer] = []
        self.loss_train_history: list[float] = []
        self.loss_valid_history: list[float] = []
        self.accuracy_train_history: list[float] = []
        self.accuracy_valid_history: list[float] = []
        self._predictions: Array = _NOT_YET
        self._milliseconds: dict[str, float] = {}

    def add(
        self, layer: Layer, *,
        weight_penalty: Penalty | None = None, activity_penalty: Penalty | None = None,
    ) -> None:  # fmt: skip
        """Build `layer` on top of the others. A weight penalty also reaches its sublayers."""
        _require(isinstance(layer, Layer), f"Model.add: expected a Layer instance, found {layer!r}")
        _check_distinct([*self.layers, layer])
        layer._place_in_model = f"layers[{len(self.layers)}] "
        layer.build(self.optimizer, self.layers[-1] if self.layers else None)
        layer.activity_penalty = activity_penalty or layer.activity_penalty
        for part in all_layers([layer]):
            part.weight_penalty = weight_penalty or part.weight_penalty
            if self.dtype is not None:
                part.dtype = self.dtype
                for name in [*_saved_names(part), *(f"{n}_grad" for n in part.parameter_names)]:
                    setattr(part, name, _floats(getattr(part, name), self.dtype))
        self.layers.append(layer)

    def forward(self, x: Array, training: bool = False, verbose: int = False) -> Array:
        """The predictions for one batch. `verbose` prints each layer's time."""
        _require(bool(self.layers), "Model.forward: the model has no layers", "order")
        x = np.asarray(x) if self.layers[0].takes_indices else _floats(x, self.dtype)
        if self.guarded:
            _require(_is_finite(x), "Model.forward: the data x holds NaN or infinity", "data")
        self._predictions, self.loss.guarded = _NOT_YET, self.guarded
        for layer in self.layers:
            layer.is_training, layer.guarded = training, self.guarded
            x = self._timed(layer, "forward", x, verbose)
        self._predictions = x
        return x

    def backward(self, y_gt: Array, verbose: int = False) -> Array:
        """Set every parameter's gradient for the latest forward pass, and return dLoss/dx."""
        _require(self._predictions is not None, "Model.backward: run forward first", "order")
        return self.backward_from(self.loss.gradient(y_gt, self._predictions), verbose)

    def backward_from(self, grad_outputs: Array, verbose: int = False) -> Array:
        """Like `backward`, from a given dLoss/dPredictions, such as another model's dLoss/dx."""
        gradient, self._predictions = grad_outputs, _NOT_YET
        for layer in reversed(self.layers):
            gradient = self._timed(layer, "backward", gradient, verbose)
        return gradient

    def update_parameters(self) -> None:
        """Take one optimizer step in every layer that is not frozen."""
        for layer in self.layers:
            layer.update_parameters()

    def reset_optimizer(self) -> None:
        """Forget what the optimizer has gathered, and keep the parameters."""
        for layer in self.layers:
            layer.reset_optimizer()

    def freeze(self, frozen: bool = True) -> None:
        """Stop (or resume) every layer's updates. Gradients still flow, and the mode stays."""
        for layer in self.layers:
            layer.frozen = frozen

    def get_metrics(self, y_gt: Array, y_pred: Array) -> tuple[float, float]:
        """(loss, accuracy) of one batch. The loss includes the penalties."""
        loss = float(np.squeeze(self.loss.value(y_gt, y_pred)))
        loss += sum(layer.penalty_value() for layer in all_layers(self.layers))
        return loss, float(self._metric_for(y_gt)(np.asarray(y_gt), np.asarray(y_pred)))

    def fit_batch(self, x: Array, y: Array, verbose: int = False) -> tuple[float, float]:
        """Take one training step, and return (loss, accuracy) from before it."""
        _check_pairs(x, y, "Model.fit_batch")
        places = [place for place in _saved_arrays(self.layers) if place[2].startswith("running_")]
        statistics = [(layer, name, getattr(layer, name).copy()) for _, layer, name in places]
        try:
            metrics = self.get_metrics(y, self.forward(x, training=True, verbose=verbose))
        except ValueError:  # A refused batch must leave no trace in the running statistics.
            for layer, name, old in statistics:
                setattr(layer, name, old)
            raise
        self.backward(y, verbose)
        self.update_parameters()
        return metrics

    def fit(
        self, x_train: Array, y_train: Array, batch_size: int, epochs: int, shuffle: bool = True,
        verbose: int = True, x_valid: Array | None = None, y_valid: Array | None = None, *,
        schedule: Schedule | None = None, schedule_by: str = "epoch",
    ) -> None:  # fmt: skip
        """Train on every sample once an epoch. `verbose=2` also times each layer.

        `schedule(step)` sets `optimizer.lr` before each "epoch" or "batch", counting from 0.
        """
        _check_pairs(x_train, y_train, "Model.fit")
        x, y, parts = np.asarray(x_train), np.asarray(y_train), _slices(len(x_train), batch_size)
        if self.guarded:
            _require(_is_finite(x), "Model.fit: the data x_train holds NaN or infinity", "data")
            _require(_is_finite(y), "Model.fit: the data y_train holds NaN or infinity", "data")
        self._check_labels(x, y)
        self._metric_for(y)

        def batches() -> Batches:
            order = np.random.permutation(len(x)) if shuffle else np.arange(len(x))
            return ((x[order[part]], y[order[part]]) for part in parts)

        self.fit_generator(
            batches, epochs, len(parts), verbose, x_valid, y_valid,
            schedule=schedule, schedule_by=schedule_by,
        )  # fmt: skip

    def fit_generator(
        self, batches: Batches | Callable[[], Batches], epochs: int,
        steps_per_epoch: int | None = None, verbose: int = True,
        x_valid: Array | None = None, y_valid: Array | None = None, *,
        schedule: Schedule | None = None, schedule_by: str = "epoch",
    ) -> None:  # fmt: skip
        """Like `fit`, on (x, y) batches from an iterable, or a function that makes one an epoch."""
        _require(epochs >= 0, f"Model.fit: epochs must not be negative, found {epochs}")
        _require(schedule_by in ("epoch", "batch"), 'Model.fit: schedule_by is "epoch" or "batch"')
        _require((x_valid is None) == (y_valid is None), "Model.fit: give both x_valid and y_valid")
        if x_valid is not None:
            _check_pairs(x_valid, y_valid, "Model.fit, validation")
            self._check_labels(x_valid, np.asarray(y_valid))
        steps = itertools.count()
        for epoch in range(epochs):
            if schedule is not None and schedule_by == "epoch":
                self.optimizer.lr = schedule(epoch)
            source = itertools.islice(batches() if callable(batches) else batches, steps_per_epoch)
            if verbose:
                tqdm = _optional("tqdm", "A progress bar").tqdm
                source = tqdm(source, f"Epoch {epoch + 1}/{epochs}", steps_per_epoch, leave=False)
            self._milliseconds, scores, sizes = {}, [], []
            for x, y in source:
                if schedule is not None and schedule_by == "batch":
                    self.optimizer.lr = schedule(next(steps))
                scores.append(self.fit_batch(x, y))
                sizes.append(len(x))
            _require(bool(sizes), f"Model.fit: no batches are left for epoch {epoch + 1}", "data")
            report = self._record("train", *np.average(scores, axis=0, weights=sizes))
            if x_valid is not None and y_valid is not None:
                report += self._record("valid", *self.evaluate(x_valid, y_valid, max(sizes)))
            if verbose:
                print(f"Epoch {epoch + 1}/{epochs}{report}")
            if verbose > 1:
                print("\n".join(_timing(*item) for item in self._milliseconds.items()))

    def evaluate(self, x_gt: Array, y_gt: Array, batch_size: int) -> tuple[float, float]:
        """(loss, accuracy) over all the samples, in evaluation mode."""
        _check_pairs(x_gt, y_gt, "Model.evaluate")
        self._metric_for(y_gt)
        parts = _slices(len(x_gt), batch_size)
        scores = [self.get_metrics(y_gt[part], self.forward(x_gt[part])) for part in parts]
        loss, score = np.average(scores, axis=0, weights=[len(x_gt[part]) for part in parts])
        return float(loss), float(score)

    def predict(self, x: Array, batch_size: int = 256) -> Array:
        """The predictions for all the samples, in evaluation mode."""
        _check_pairs(x, x, "Model.predict")
        return np.concatenate([self.forward(x[part]) for part in _slices(len(x), batch_size)])

    def save_weights(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write the parameters and the `running_*` statistics to a .npz or .h5 file."""
        path = Path(path)
        _require(path.suffix in (".npz", ".h5"), f"{path}: expected .npz or .h5", "weights")
        if path.exists() and not overwrite:
            raise FileExistsError(f"{path} exists; pass overwrite=True to replace it")
        arrays = {key: getattr(layer, name) for key, layer, name in _saved_arrays(self.layers)}
        arrays["format"] = np.array(WEIGHTS_FORMAT)
        # Renaming a finished file is atomic, so a crash cannot leave half of one behind.
        partial = path.with_name(f".{os.getpid()}.{path.name}")
        try:
            if path.suffix == ".npz":
                np.savez(partial, **arrays)
            else:
                with _optional("h5py", "A .h5 file").File(partial, "w") as file:
                    file.update(arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def load_weights(self, path: str | os.PathLike[str]) -> None:
        """Read what `save_weights` wrote for the same layers. On any error, nothing changes."""
        arrays, places = _read_weights(Path(path)), list(_saved_arrays(self.layers))
        keys = {key for key, _, _ in places}
        missing, spare = sorted(keys - set(arrays)), sorted(set(arrays) - keys)
        message = f"{path} holds another model's weights: missing {missing}, spare {spare}"
        _require(not missing and not spare, message, "weights")
        for key, layer, name in places:
            old, new = getattr(layer, name), arrays[key]
            # A layer may reshape its statistics while it trains, say from (d,) to (1, d, 1, 1).
            reshaped = name not in layer.parameter_names and new.size == old.size
            _check_array(new, new.shape if reshaped else old.shape, str(path), key)
            arrays[key] = new.astype(old.dtype)
        for key, layer, name in places:
            setattr(layer, name, arrays[key])

    def num_parameters(self) -> int:
        """How many numbers training can change."""
        return sum(layer.num_parameters() for layer in self.layers)

    def __str__(self) -> str:
        header = _row("Layer", "Output shape", "Parameters")
        rule, total = "-" * len(header), _row("Total", "", f"{self.num_parameters():,}")
        return "\n".join([header, rule, *map(str, self.layers), rule, total])

    def _timed(self, layer: Layer, step: str, array: Array, verbose: int) -> Array:
        start = time.perf_counter()
        result = getattr(layer, step)(array)
        where, elapsed = f"{_path(layer)}, {step}", 1000 * (time.perf_counter() - start)
        self._milliseconds[where] = self._milliseconds.get(where, 0.0) + elapsed
        if verbose:
            print(_timing(where, elapsed))
        return result

    def _check_labels(self, x: Array, y: Array) -> None:
        """Show the loss the lowest and the highest label, so that it objects before training."""
        if self.guarded and self.loss.takes_indices:
            samples = np.unravel_index([y.argmin(), y.argmax()], y.shape)[0]
            self.loss.value(y[samples], self.forward(np.asarray(x)[samples]))

    def _record(self, part: str, loss: float, score: float) -> str:
        getattr(self, f"loss_{part}_history").append(float(loss))
        getattr(self, f"accuracy_{part}_history").append(float(score))
        return f" | {part} loss {loss:.4f}, {getattr(self.metric, '__name__', 'score')} {score:.4f}"

    def _metric_for(self, y_gt: Array) -> Metric:
        if self.metric is None:
            y = np.asarray(y_gt)
            several = y.ndim > 1 and y.shape[-1] > 1
            if self.loss.takes_indices or (several and y.min() >= 0 and np.allclose(y.sum(-1), 1)):
                self.metric = accuracy
            else:
                self.metric = binary_accuracy if np.isin(y, (0, 1)).all() else mean_absolute_error
        return self.metric


def accuracy(y_gt: Array, y_pred: Array) -> float:
    """How often the best class on the last axis is right. Targets are one-hot or labels."""
    labels = y_gt.argmax(axis=-1) if y_gt.shape == y_pred.shape else y_gt
    return float(np.mean(y_pred.argmax(axis=-1).ravel() == labels.ravel()))


def binary_accuracy(y_gt: Array, y_pred: Array) -> float:
    """How often a probability is on the same side of one half as its 0 or 1 target."""
    return float(np.mean((y_pred > 0.5) == (y_gt > 0.5)))


def mean_absolute_error(y_gt: Array, y_pred: Array) -> float:
    """The metric for regression, where lower is better."""
    return float(np.mean(np.abs(y_pred - y_gt)))


def all_layers(layers: Iterable[Layer]) -> Iterator[Layer]:
    """The given layers and all those nested in them, each before its sublayers."""
    for layer in layers:
        yield layer
        yield from all_layers(layer.sublayers)


def convolve_pytorch(inputs: Array, kernels: Array, padding: int) -> Array:
    """True convolution of inputs (n, d, h, w) with kernels (c, d, kh, kw), done by PyTorch."""
    torch = _optional("torch", "convolve_pytorch")
    dtype = np.result_type(_floats(inputs), _floats(kernels))
    # conv2d cross-correlates, so it is given flipped kernels.
    tensors = [torch.from_numpy(np.array(array, dtype)) for array in (inputs, kernels)]
    return torch.nn.functional.conv2d(tensors[0], tensors[1].flip(2, 3), padding=padding).numpy()


def _floats(array: Any, dtype: Any = None) -> Array:
    """Convert to `dtype`. Without one, floats stay as they are and the rest become float64."""
    array = np.asarray(array, dtype)
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def _sealed(array: Any) -> Any:
    """Make an array contiguous and read-only, and leave anything else alone."""
    return read_only(np.asarray(array, order="C")) if isinstance(array, np.ndarray) else array


def _as_shape(shape: Any, where: str) -> Shape:
    sizes = shape if np.iterable(shape) else [shape]
    if not all(isinstance(size, Real) and size % 1 == 0 and not size < 1 for size in sizes):
        raise GuardError(f"{where}: a shape holds positive whole numbers, found {shape}", "shape")
    return tuple(int(size) for size in sizes)


def _slices(count: int, batch_size: int) -> list[slice]:
    _require(batch_size >= 1, f"Model: batch_size must be at least 1, found {batch_size}")
    return [slice(start, start + batch_size) for start in range(0, count, batch_size)]


def _path(layer: Layer) -> str:
    return layer._place_in_model + type(layer).__name__


def _require(condition: bool, message: str, kind: str = "usage") -> None:
    if not condition:
        raise GuardError(message, kind)


def _call(function: Callable[..., Any], arrays: list[Array], where: str, guarded: bool) -> Any:
    """Call your code, and explain NumPy's complaint if it wrote to one of `arrays`."""
    try:
        return function(*arrays)
    except ValueError as error:
        if not guarded or isinstance(error, GuardError) or "read-only" not in str(error):
            raise
        advice = "others still need it, so make a new array (x = x * 2, not x *= 2)"
        raise GuardError(f"{where}: wrote to a read-only input; {advice}", "read-only") from error


def _several(result: Any) -> Sequence[Any]:
    return result if isinstance(result, tuple | list) else [result]


def _is_finite(array: Array) -> bool:
    # The sum of squares is the quickest pass, but it can overflow: then the exact test decides.
    flat = array.ravel(order="K")
    return math.isfinite(np.vdot(flat, flat)) or bool(np.isfinite(flat).all())


def _check_shape(array: Array, shape: Shape, where: str, what: str) -> None:
    if (found := np.shape(array)) != shape:
        raise GuardError(f"{where}: expected {what} to have shape {shape}, found {found}", "shape")


def _check_array(array: Any, shape: Shape, where: str, what: str, *given: Array) -> None:
    """Check a result. If it is not finite, but neither was what was `given`, blame the data."""
    _require(array is not ..., f"{where}: not written yet, found ... for {what}", "not-started")
    message = f"{where}: expected {what}, found None; is a return missing?"
    _require(array is not None, message, "missing-return")
    if not isinstance(array, np.ndarray | np.generic) or array.dtype.kind not in "biuf":
        found = getattr(array, "dtype", type(array).__name__)
        raise GuardError(f"{where}: expected {what} as an array of reals, found {found}", "type")
    _check_shape(np.asarray(array), shape, where, what)
    if not _is_finite(np.asarray(array)):
        blame = f"{where}: the data it was given already holds NaN or infinity"
        _require(all(map(_is_finite, given)), blame, "data")
        message = f"{where}: expected finite values in {what}, found NaN or infinity"
        raise GuardError(message, "not-finite")


def _check_data(array: Array, indices: bool, where: str, what: str) -> None:
    if array.ndim == 0 or len(array) == 0:
        raise GuardError(f"{where}: no samples in {what}, of shape {array.shape}", "data")
    if indices and array.dtype.kind not in "iu":
        raise GuardError(f"{where}: expected integers in {what}, found {array.dtype}", "data")


def _check_pairs(x: Any, y: Any, where: str) -> None:
    _require(len(x) == len(y), f"{where}: found {len(x)} samples but {len(y)} targets", "data")
    _require(len(x) > 0, f"{where}: the data is empty", "data")


def _check_distinct(layers: list[Layer]) -> None:
    identities = [id(layer) for layer in all_layers(layers)]
    for layer in all_layers(layers):
        message = f"{_path(layer)}: one layer instance was added twice; make one for each place"
        _require(identities.count(id(layer)) == 1, message, "duplicate")


def _optional(package: str, user: str) -> Any:
    try:
        return __import__(package)
    except ImportError as error:
        raise ImportError(f"{user} needs {package}: pip install {package}") from error


def _saved_names(layer: Layer) -> list[str]:
    arrays = [name for name, value in vars(layer).items() if isinstance(value, np.ndarray)]
    return [*layer.parameter_names, *(name for name in arrays if name.startswith("running_"))]


def _saved_arrays(layers: Sequence[Layer], prefix: str = "") -> Iterator[tuple[str, Layer, str]]:
    """(key, layer, attribute) for all that is saved. "2.0.gamma" is in layers[2].sublayers[0]."""
    for index, layer in enumerate(layers):
        yield from ((f"{prefix}{index}.{name}", layer, name) for name in _saved_names(layer))
        yield from _saved_arrays(layer.sublayers, f"{prefix}{index}.")


def _read_weights(path: Path) -> dict[str, Array]:
    _require(path.suffix in (".npz", ".h5"), f"{path}: expected .npz or .h5", "weights")
    reader = np.load if path.suffix == ".npz" else _optional("h5py", "A .h5 file").File
    with path.open("rb") as stream:
        try:
            with reader(stream) as file:
                arrays = {key: np.asarray(file[key]) for key in file}
            version = arrays.pop("format").item()
        except Exception as error:  # Damage surfaces as errors of many types.
            raise GuardError(f"{path} is damaged, or is not a weights file", "weights") from error
    message = f"{path} has weights format {version}, and this interface reads {WEIGHTS_FORMAT}"
    _require(version == WEIGHTS_FORMAT, message, "weights")
    return arrays
