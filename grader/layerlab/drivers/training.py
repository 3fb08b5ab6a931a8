"""A training function: given data, it returns a model, whose predictions the judge scores."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from layerlab.codec import Array
from layerlab.drivers.faults import Refusal
from layerlab.drivers.trial import Trial

BATCH_SIZE = 100
CURVE_POINTS = 60


def run(train: Any, inputs: dict[str, Any], trial: Trial) -> None:
    with _watching(trial) as losses:
        model = train(*(array.copy() for array in inputs["arguments"]))
    if model is None or model is Ellipsis:
        trial.record("predictions", model)
        return
    predict = _predictor(model, trial)
    x_test = inputs["x_test"]
    batches = [x_test[start : start + BATCH_SIZE] for start in range(0, len(x_test), BATCH_SIZE)]
    trial.record("predictions", np.concatenate([predict(batch.copy()) for batch in batches]))
    if losses:
        parts = np.array_split(losses, min(CURVE_POINTS, len(losses)))
        trial.record("curve", [part.mean() for part in parts])


@contextmanager
def _watching(trial: Trial) -> Iterator[list[float]]:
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


def _predictor(model: Any, trial: Trial) -> Callable[[Array], Array]:
    if trial.options["returns"] == "function":
        if not callable(model):
            raise Refusal("returns")
        return model
    if not isinstance(model, trial.setting.interface.Model):
        raise Refusal("returns")
    layers = list(trial.setting.interface.all_layers(model.layers))
    for kind, demand in trial.options["requires"].items():
        if not any(_meets(layer, demand) for layer in layers):
            raise Refusal(kind)
    return lambda batch: model.forward(batch, training=False)


def _meets(layer: Any, demand: dict[str, Any]) -> bool:
    if "class" in demand:
        return any(kind.__name__ == demand["class"] for kind in type(layer).__mro__)
    ranks = [np.ndim(getattr(layer, name)) for name in layer.parameter_names]
    return demand["parameter_rank"] in ranks
