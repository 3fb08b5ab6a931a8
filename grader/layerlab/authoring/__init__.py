"""What an assignment is written with."""

from layerlab.authoring.mistakes import mistake

__all__ = ["mistake"]
