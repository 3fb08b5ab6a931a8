"""The public names for reading a submission."""

from layerlab.grading.intake import read_submission

__all__ = ["read_submission"]
