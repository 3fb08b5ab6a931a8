"""A training task whose model must be built from several blocks of one kind."""

from typing import Any

from layerlab.authoring.kinds.training import TrainingTask


class BlocksTask(TrainingTask):
    """The model must hold `count` layers of the class named `block`, each with parameters in it.

    A block counts only if the predictions change when it is replaced by the identity.
    """

    driver = "blocks"

    def __init__(self, reference: Any, *, block: str, count: int, **common: Any) -> None:
        super().__init__(reference, **common)
        self.block = block
        self.count = count

    def options(self) -> dict[str, Any]:
        options = super().options()
        options["refusals"]["blocks"] = (
            f"The model must hold at least {self.count} {self.block} blocks, "
            "each around a layer with parameters."
        )
        options["refusals"]["idle-blocks"] = (
            f"Fewer than {self.count} of the {self.block} blocks affect the predictions. "
            "Does a gradient reach the layers in each block, and are they updated?"
        )
        return options | {"blocks": {"class": self.block, "count": self.count}}
