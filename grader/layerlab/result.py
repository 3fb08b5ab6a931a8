"""The public names for results."""

from layerlab.formats.result import AspectResult, Result, TaskResult, read_result

__all__ = ["AspectResult", "Result", "TaskResult", "read_result"]
