"""A training function whose model must rebuild each image from a short code, and nothing else."""

from typing import Any

import numpy as np

from layerlab.codec import Array
from layerlab.drivers import training
from layerlab.drivers.faults import Refusal
from layerlab.drivers.trial import Trial


def run(train: Any, inputs: dict[str, Any], trial: Trial) -> None:
    def train_on_images(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Any:
        model = train(x_train, x_valid)
        if isinstance(model, trial.setting.interface.Model):
            size = trial.options["code_size"]
            model.forward = lambda images, training: _rebuild(model, images, y_train, size)
        return model

    training.run(train_on_images, inputs, trial)


def _rebuild(model: Any, images: Array, decoys: Array, code_size: int) -> Array:
    for layer in model.layers:
        layer.is_training, layer.guarded = False, model.guarded
    codes, decoder = _encode(model, images, code_size)
    # A layer that looks back at what an earlier one saw now finds other images, in another order.
    _encode(model, np.resize(decoys[: len(images)], images.shape), code_size)
    outputs = codes[::-1]
    for layer in decoder:
        outputs = layer.forward(outputs)
    return outputs[::-1]


def _encode(model: Any, images: Array, code_size: int) -> tuple[Array, list[Any]]:
    """The outputs of the first layer that is narrow enough, and the layers after it."""
    outputs = np.asarray(images, model.dtype)
    for depth, layer in enumerate(model.layers, start=1):
        outputs = layer.forward(outputs)
        if len(outputs) == len(images) and np.size(outputs) <= code_size * len(images):
            return np.array(outputs), model.layers[depth:]
    raise Refusal("bottleneck")
