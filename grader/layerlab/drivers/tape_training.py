"""A training function that must get its gradients from the submission's own tensor class."""

from typing import Any

from layerlab.drivers import training
from layerlab.drivers.faults import Refusal
from layerlab.drivers.trial import Trial


def run(train: Any, inputs: dict[str, Any], trial: Trial) -> None:
    try:
        tensor = trial.setting.find(trial.options["tensor"])
        backward = tensor.backward
    except (Refusal, AttributeError):
        train(*(array.copy() for array in inputs["arguments"]))  # Its error says what is missing.
        raise Refusal("no-backward") from None
    passes = 0

    def counted(*args: Any, **kwargs: Any) -> Any:
        nonlocal passes
        result = backward(*args, **kwargs)
        passes += 1
        return result

    def checked(*data: Any) -> Any:
        model = train(*data)
        if callable(model) and not passes:
            raise Refusal("no-backward")
        return model

    tensor.backward = counted
    try:
        training.run(checked, inputs, trial)
    finally:
        tensor.backward = backward
