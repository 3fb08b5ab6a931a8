"""A training function: given data, it returns a model, whose predictions the judge scores."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack import TaskOptions
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Trial
from layerlab.kinds.training.demands import (
    BlockDemand,
    LayerDemand,
    counting_backward,
    meets,
    rebuild,
    require_blocks,
    require_learning,
)
from layerlab.kinds.training.examination import examine

BATCH_SIZE = 100
CURVE_POINTS = 60
_KEPT_BYTES = 32 << 20


class Options(TaskOptions):
    returns: Literal["model", "function"]
    requires: dict[str, LayerDemand]
    """By the refusal for a model that has no such layer."""
    blocks: NotRequired[BlockDemand]
    code_size: NotRequired[int]
    """For an autoencoder."""
    tensor: NotRequired[str]
    """The class whose `backward` must give the gradients."""


class Inputs(TypedDict):
    arguments: list[Array]
    x_test: Array


def run(train: Any, inputs: Inputs, trial: Trial[Options]) -> None:
    _keep_freed_memory()
    data = inputs["arguments"]
    if "code_size" in trial.options:
        data = data[::2]  # An autoencoder's targets are its inputs.
    tensor = trial.options.get("tensor")
    with _watching(trial) as losses, counting_backward(trial.setting.find, tensor) as passes:
        model = train(*(array.copy() for array in data))
    if tensor and callable(model) and not passes:
        raise Refusal("no-backward")
    if model is None or model is Ellipsis:
        trial.record("predictions", model)
        return
    predict = _predictor(model, inputs, trial)
    x_test = inputs["x_test"]
    batches = [x_test[start : start + BATCH_SIZE] for start in range(0, len(x_test), BATCH_SIZE)]
    trial.record("predictions", np.concatenate([predict(batch.copy()) for batch in batches]))
    if tensor and "gradients-unused" in trial.options["refusals"]:
        try:
            require_learning(train, data, tensor, trial)
        except Refusal:
            del trial.outputs["predictions"]
            raise
    if losses:
        parts = np.array_split(losses, min(CURVE_POINTS, len(losses)))
        trial.record("curve", [part.mean() for part in parts])
    with suppress(Exception):  # Whatever goes wrong here costs only the explanation.
        for name, fact in examine(model, predict, *inputs["arguments"][:2]):
            trial.record(name, fact)


def _keep_freed_memory() -> None:
    """Spare each batch the page faults for its temporaries, which can be a quarter of a run.

    glibc hands free memory back to the system, but keeps twice the largest block it has freed.
    """
    np.empty(_KEPT_BYTES // 2, np.uint8)


@contextmanager
def _watching(trial: Trial[Options]) -> Iterator[list[float]]:
    """Collect the loss of every batch that any model is trained on, and report progress."""
    model_class = trial.setting.interface.Model
    fit_batch = model_class.fit_batch
    losses: list[float] = []
    reported = time.monotonic()

    def watched(*args: Any, **kwargs: Any) -> Any:
        nonlocal reported
        metrics = fit_batch(*args, **kwargs)
        losses.append(float(metrics[0]))
        if time.monotonic() - reported > 0.2:
            reported = time.monotonic()
            trial.setting.progress({"batches": len(losses), "loss": float(np.mean(losses[-20:]))})
        return metrics

    model_class.fit_batch = watched
    try:
        yield losses
    finally:
        model_class.fit_batch = fit_batch


def _predictor(model: Any, inputs: Inputs, trial: Trial[Options]) -> Callable[[Array], Array]:
    if trial.options["returns"] == "function":
        if not callable(model):
            raise Refusal("returns")
        return model
    if not isinstance(model, trial.setting.interface.Model):
        raise Refusal("returns")
    layers = list(trial.setting.interface.all_layers(model.layers))
    for kind, demand in trial.options["requires"].items():
        if not any(meets(layer, demand) for layer in layers):
            raise Refusal(kind)
    if "blocks" in trial.options:
        x = inputs["x_test"][:BATCH_SIZE]
        require_blocks(model, trial.options["blocks"], x, trial.setting.interface)
    if size := trial.options.get("code_size"):
        return lambda batch: rebuild(model, batch, inputs["arguments"][1], size)
    return lambda batch: model.forward(batch, training=False)
