"""Turns whatever a student handed in into source text. No student code runs here."""

from layerlab.grading.intake.notebooks import source_from_cells
from layerlab.grading.intake.reading import read_submission

__all__ = ["read_submission", "source_from_cells"]
