"""A build-your-own deep-learning course in NumPy, and its autograder."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, since every command and every worker starts by importing this file.
_PUBLIC = {
    "bring_in": "layerlab.notebooks.earlier",
    "check": "layerlab.notebooks.checking",
    "gradcheck": "layerlab.frontends.gradcheck",
    "load_data": "layerlab.datasets",
    "load_ipython_extension": "layerlab.notebooks.history",
}

__all__ = ["bring_in", "check", "gradcheck", "load_data"]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'layerlab' has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name]), name)
