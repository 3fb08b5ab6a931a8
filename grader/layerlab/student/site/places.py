"""Which tasks a browser can check."""

from typing import Literal

from layerlab.formats.pack import Task

Runs = Literal["always", "on request", "at home"]


def where_it_runs(task: Task, has_packages: bool) -> Runs:
    """Speed in WebAssembly, with no BLAS, says nothing about speed anywhere else."""
    if not has_packages or task.procedure == "speed":
        return "at home"
    return "on request" if task.slow else "always"
