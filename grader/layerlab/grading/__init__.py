"""From a submission and a pack to a result: a runner, then the judge, then the diagnosis."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from layerlab.grading.grader import Grader
    from layerlab.grading.runners.confined import ConfinedRunner
    from layerlab.grading.runners.in_process import InProcessRunner

__all__ = ["ConfinedRunner", "Grader", "InProcessRunner"]

# Imported on first use, since a worker imports this file and must not import the judge.
_MODULES = {
    "ConfinedRunner": "runners.confined",
    "Grader": "grader",
    "InProcessRunner": "runners.in_process",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
