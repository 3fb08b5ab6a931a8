"""A build-your-own deep-learning course in NumPy, and its autograder."""

from importlib import import_module
from typing import Any

from layerlab import old_paths

__version__ = "0.2.0"

# Imported on first use, since every command and every worker starts by importing this file.
_PUBLIC = {
    "bring_in": "layerlab.student.notebooks.earlier",
    "check": "layerlab.student.notebooks.checking",
    "gradcheck": "layerlab.student.gradcheck",
    "hint": "layerlab.student.inline",
    "load_data": "layerlab.kinds.training.datasets",
    "load_ipython_extension": "layerlab.student.notebooks.history",
    "show": "layerlab.student.inline",
}

__all__ = ["bring_in", "check", "gradcheck", "hint", "load_data", "show"]

old_paths.serve()


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'layerlab' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
