"""A function that trains a model, which is then scored on data it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.random import Generator

from layerlab.authoring.kinds.base import Declaration
from layerlab.codec import Array
from layerlab.datasets import embedded
from layerlab.pack import Case, Check

CPU_SECONDS = 300


@dataclass
class Images:
    """An embedded data set, with the options of `layerlab.load_data`."""

    name: str
    flat: bool = False
    targets: str = "one-hot"
    scaling: str = "standard"

    def inputs(self) -> dict[str, Any]:
        embedded(self.name)  # An unknown name is refused now, not when a class is graded.
        preparation = {"flat": self.flat, "targets": self.targets, "scaling": self.scaling}
        return {"name": self.name, "preparation": preparation}


@dataclass
class Generated:
    """Data made by a function, which gives x and y for training, validation and test, in order."""

    generate: Callable[[Generator], tuple[Array, ...]]

    def inputs(self) -> dict[str, Any]:
        return {"arrays": list(self.generate(np.random.default_rng(0)))}


class TrainingTask(Declaration):
    """The function gets (x_train, y_train, x_valid, y_valid). `bar` earns full marks.

    It returns a `Model`, or with `returns="function"` a function from inputs to predictions.
    `contains` names a class that one of the model's layers must be; a `convolutional` model has a
    parameter of four axes.
    """

    driver = "training"
    procedure = "training"

    def __init__(
        self,
        reference: Any,
        *,
        data: Images | Generated,
        bar: float,
        metric: Literal["accuracy", "explained variance"] = "accuracy",
        returns: Literal["model", "function"] = "model",
        contains: str | None = None,
        convolutional: bool = False,
        cpu_seconds: float = CPU_SECONDS,
        **common: Any,
    ) -> None:
        super().__init__(reference, cases=[None], cpu_seconds=cpu_seconds, **common)
        self.data = data
        self.bar = bar
        self.metric = metric
        self.returns = returns
        self.contains = contains
        self.convolutional = convolutional

    def options(self) -> dict[str, Any]:
        wanted = "a Model" if self.returns == "model" else "a function that makes predictions"
        refusals, requires = {"returns": f"It must return {wanted}."}, dict[str, Any]()
        if self.contains:
            requires["contains"] = {"class": self.contains}
            refusals["contains"] = f"The model must contain a {self.contains}."
        if self.convolutional:
            requires["convolutional"] = {"parameter_rank": 4}
            refusals["convolutional"] = "The model must contain a convolutional layer."
        return {"returns": self.returns, "requires": requires, "refusals": refusals}

    def freeze_case(self, recipe: None, random: Generator) -> Case:
        check = Check("predictions", "predictions", self.metric, rule="training.reaches_bar")
        check.options = {"metric": self.metric, "bar": self.bar}
        return Case("", self.data.inputs(), [check])
