"""A function: called once, it returns an array or a tuple of them, or refuses its arguments."""

from typing import Any

import numpy as np

from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Trial


def run(function: Any, inputs: dict[str, Any], trial: Trial) -> None:
    def lend(value: Any, name: str) -> Any:
        if inputs.get("column-major") and isinstance(value, np.ndarray):
            return trial.lend(value.T, name).T
        return trial.lend(value, name)

    arguments = [lend(value, "arguments") for value in inputs["arguments"]]
    keywords = {name: lend(value, name) for name, value in inputs["keywords"].items()}
    names = inputs["results"]
    with trial.step(*names):
        if inputs.get("raises"):
            trial.record(names[0], _refuses(function, arguments, keywords, inputs["raises"]))
            return
        result = function(*arguments, **keywords)
        if len(names) == 1 or result is None or result is Ellipsis:
            result = [result] * len(names)
        elif not isinstance(result, tuple | list) or len(result) != len(names):
            raise Refusal("result-count", f"It must return {len(names)} values, as a tuple.")
        for name, value in zip(names, result, strict=True):
            trial.record(name, value)


def _refuses(function: Any, arguments: list[Any], keywords: dict[str, Any], error: str) -> Any:
    try:
        result = function(*arguments, **keywords)
    except Exception as raised:
        if error in (kind.__name__ for kind in type(raised).__mro__):
            return True
        raise
    return result if result is Ellipsis else False
