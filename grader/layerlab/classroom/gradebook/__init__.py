"""From raw results to final grades, and from those to a learning platform's sheet."""

from layerlab.classroom.gradebook.adjustments import Adjustments, read_adjustments

__all__ = ["Adjustments", "read_adjustments"]
