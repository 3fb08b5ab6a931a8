"""A training function whose model must hold several blocks of one class, each of them in use."""

from typing import Any

import numpy as np

from layerlab.codec import Array
from layerlab.drivers import training
from layerlab.drivers.faults import Refusal
from layerlab.drivers.trial import Trial


def run(train: Any, inputs: dict[str, Any], trial: Trial) -> None:
    interface, demand = trial.setting.interface, trial.options["blocks"]

    def checked(*data: Any) -> Any:
        model = train(*data)
        if isinstance(model, interface.Model):
            blocks = {
                id(layer): layer
                for layer in interface.all_layers(model.layers)
                if any(kind.__name__ == demand["class"] for kind in type(layer).__mro__)
                and layer.num_parameters() > 0
            }
            if len(blocks) < demand["count"]:
                raise Refusal("blocks")
            x = inputs["x_test"][: training.BATCH_SIZE]
            predictions = np.array(model.forward(x.copy(), training=False))
            in_use = [_matters(block, model, x, predictions) for block in blocks.values()]
            if sum(in_use) < demand["count"]:
                raise Refusal("idle-blocks")
        return model

    training.run(checked, inputs, trial)


def _matters(block: Any, model: Any, x: Array, predictions: Array) -> bool:
    """Whether the model predicts anything else when the block passes its inputs straight on."""
    block.forward = lambda inputs: inputs
    try:
        return not np.allclose(model.forward(x.copy(), training=False), predictions, 1e-9, 0)
    except ValueError:  # A subclass that changes the shape: the model cannot run without it.
        return True
    finally:
        del block.forward
