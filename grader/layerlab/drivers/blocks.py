"""A training function whose model must hold several blocks of one class, each with parameters."""

from typing import Any

from layerlab.drivers import training
from layerlab.drivers.faults import Refusal
from layerlab.drivers.trial import Trial


def run(train: Any, inputs: dict[str, Any], trial: Trial) -> None:
    interface, demand = trial.setting.interface, trial.options["blocks"]

    def checked(*data: Any) -> Any:
        model = train(*data)
        if isinstance(model, interface.Model):
            blocks = {
                id(layer)
                for layer in interface.all_layers(model.layers)
                if any(kind.__name__ == demand["class"] for kind in type(layer).__mro__)
                and layer.num_parameters() > 0
            }
            if len(blocks) < demand["count"]:
                raise Refusal("blocks")
        return model

    training.run(checked, inputs, trial)
