"""Declaring a task of the training kind, and freezing its cases."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, Unpack

import numpy as np
from numpy.random import Generator

from layerlab.errors import LayerlabError, unknown
from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check, Task
from layerlab.kinds.common.declaration import Declaration, Scoring
from layerlab.kinds.common.trial import LARGEST_OUTPUT
from layerlab.kinds.training.datasets import Preparation, Source, embedded, embedded_names, prepare
from layerlab.kinds.training.demands import LayerDemand
from layerlab.kinds.training.driver import Options
from layerlab.kinds.training.image_files import ImageFiles
from layerlab.kinds.training.rules import METRICS, RAMP

CPU_SECONDS = 300


@dataclass
class Images:
    """A data set, embedded or from `course.toml`, with the options of `layerlab.load_data`."""

    name: str
    flat: bool = False
    targets: str = "one-hot"
    scaling: str = "standard"
    files: ImageFiles | None = None
    """Set by the settings, as is the next."""
    written_for: str = ""
    """The data set that the task was declared with."""

    def inputs(self, hidden: bool = False) -> Source:
        preparation: Preparation = {
            "flat": self.flat,
            "targets": self.targets,
            "scaling": self.scaling,
        }
        # Unknown names and options are refused now, not when a class is graded.
        prepare(
            np.eye(2)[:, None], np.arange(2), **preparation | {"test_size": 0, "validation_size": 0}
        )
        if self.files is None:
            embedded(self.name)
            return {"name": self.name, "preparation": preparation}
        self._check_fit(self.files)
        each = self.files.arrays[0][0].size if self.targets == "inputs" else self.files.classes
        images, labels, test, validation = self.files.split(hidden, LARGEST_OUTPUT // each)
        preparation |= {"test_size": test, "validation_size": validation}
        return {"data set": self.name, "images": (images, labels), "preparation": preparation}

    def megabytes(self) -> float:
        """The size of substituted images as a task receives them."""
        images, _ = self.inputs(hidden=True)["images"]
        return images.size * 8 * (2 if self.targets == "inputs" else 1) / 2**20

    def _check_fit(self, files: ImageFiles) -> None:
        if self.written_for in embedded_names():
            images, labels = embedded(self.written_for)
            wanted = images.shape[1:], int(labels.max()) + 1
            found = files.arrays[0].shape[1:], files.classes
            if found != wanted:
                raise files.error(
                    "It has images {} in {} classes, but the task is written for {} in {}. "
                    "Declare the task with Images of another name.".format(*found, *wanted)
                )


@dataclass
class Generated:
    """Data made by a function, which gives x and y for training, validation and test, in order."""

    generate: Callable[[Generator], tuple[Array, ...]]

    def inputs(self) -> Source:
        arrays = [np.asarray(array) for array in self.generate(np.random.default_rng(0))]
        sizes = [len(array) for array in arrays]
        if len(sizes) != 6 or sizes[::2] != sizes[1::2] or 0 in sizes:
            raise ValueError(f"Generated needs three pairs of x and y, found lengths {sizes}")
        return {"arrays": arrays}


class TrainingTask(Declaration):
    """The function gets (x_train, y_train, x_valid, y_valid). `bar` earns full marks.

    It returns a `Model`, or with `returns="function"` a function from inputs to predictions.
    `contains` names a class that one of the model's layers must be; a `convolutional` model has a
    parameter of four axes.
    """

    driver = "training"
    uses = ()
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
        **common: Unpack[Scoring],
    ) -> None:
        common.setdefault("cpu_seconds", CPU_SECONDS)
        super().__init__(reference, cases=[None], **common)
        if not RAMP <= bar <= 1:
            raise LayerlabError(f"{self.name}: the bar is a share from {RAMP} to 1, not {bar}.")
        if metric not in METRICS:
            raise unknown("metric", metric, METRICS)
        self.data = data
        self.bar = bar
        self.metric = metric
        self.returns = returns
        self.contains = contains
        self.convolutional = convolutional

    def options(self) -> Options:
        wanted = "a Model" if self.returns == "model" else "a function that makes predictions"
        refusals, requires = {"returns": f"It must return {wanted}."}, dict[str, LayerDemand]()
        if self.contains:
            requires["contains"] = {"class": self.contains}
            refusals["contains"] = f"The model must contain a {self.contains}."
        if self.convolutional:
            requires["convolutional"] = {"parameter_rank": 4}
            refusals["convolutional"] = "The model must contain a convolutional layer."
        return {"returns": self.returns, "requires": requires, "refusals": refusals}

    def freeze(self, seed: int) -> Task:
        task = super().freeze(seed)
        # Only the public pack has the seed 0, and it must not hold substituted test images.
        if seed != 0 and isinstance(self.data, Images) and self.data.files:
            task.cases[0].inputs |= self.data.inputs(hidden=True)
        return task

    def freeze_case(self, recipe: None, random: Generator) -> Case[Source]:
        check: Check = Check("predictions", "predictions", self.metric, rule="training.reaches_bar")
        check.options = {"metric": self.metric, "bar": self.bar}
        return Case("", self.data.inputs(), [check])


class AutoencoderTask(TrainingTask):
    """The function gets (x_train, x_valid), with pixels from 0 to 1, and returns a `Model`.

    One of the model's layers must give at most `code_size` numbers for each image. The score is
    the variance that the later layers explain from those numbers alone.
    """

    def __init__(self, reference: Any, *, images: str, code_size: int, **common: Any) -> None:
        data = Images(images, targets="inputs", scaling="unit")
        super().__init__(reference, data=data, metric="explained variance", **common)
        self.code_size = code_size

    def options(self) -> Options:
        options = super().options()
        options["refusals"]["bottleneck"] = (
            "The model has no bottleneck: one of model.layers must give at most "
            f"{self.code_size} numbers for each image."
        )
        return {**options, "code_size": self.code_size}


class BlocksTask(TrainingTask):
    """The model must hold `count` layers of the class named `block`, each with parameters in it.

    A block counts only if the predictions change when it is replaced by the identity.
    """

    def __init__(self, reference: Any, *, block: str, count: int, **common: Any) -> None:
        super().__init__(reference, **common)
        self.block = block
        self.count = count

    def options(self) -> Options:
        options = super().options()
        options["refusals"]["blocks"] = (
            f"The model must hold at least {self.count} {self.block} blocks, "
            "each around a layer with parameters."
        )
        options["refusals"]["idle-blocks"] = (
            f"Fewer than {self.count} of the {self.block} blocks affect the predictions. "
            "Does a gradient reach the layers in each block, and are they updated?"
        )
        return {**options, "blocks": {"class": self.block, "count": self.count}}


class TapeTrainingTask(TrainingTask):
    """Training that must call `backward` of the class named `tensor`. It returns a function."""

    def __init__(self, reference: Any, *, tensor: str, **common: Any) -> None:
        super().__init__(reference, returns="function", **common)
        self.tensor = tensor

    def options(self) -> Options:
        options = super().options()
        options["refusals"]["no-backward"] = f"Its gradients must come from {self.tensor}.backward."
        options["refusals"]["gradients-unused"] = (
            f"Its predictions do not depend on the gradients from {self.tensor}.backward."
        )
        return {**options, "tensor": self.tensor}
