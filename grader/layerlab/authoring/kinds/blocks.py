"""A training task whose model must be built from several blocks of one kind."""

from typing import Any

from layerlab.authoring.kinds.training import TrainingTask


class BlocksTask(TrainingTask):
    """The model must hold `count` layers of the class named `block`, each with parameters in it."""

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
        return options | {"blocks": {"class": self.block, "count": self.count}}
