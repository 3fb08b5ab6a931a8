"""A function that trains an autoencoder."""

from typing import Any

from layerlab.authoring.kinds.training import Images, TrainingTask


class AutoencoderTask(TrainingTask):
    """The function gets (x_train, x_valid), with pixels from 0 to 1, and returns a `Model`.

    One of the model's layers must give at most `code_size` numbers for each image. The score is
    the variance that the later layers explain from those numbers alone.
    """

    driver = "autoencoder"

    def __init__(self, reference: Any, *, images: str, code_size: int, **common: Any) -> None:
        data = Images(images, targets="inputs", scaling="unit")
        super().__init__(reference, data=data, metric="explained variance", **common)
        self.code_size = code_size

    def options(self) -> dict[str, Any]:
        options = super().options()
        options["refusals"]["bottleneck"] = (
            "The model has no bottleneck: one of model.layers must give at most "
            f"{self.code_size} numbers for each image."
        )
        return options | {"code_size": self.code_size}
