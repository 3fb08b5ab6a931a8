"""Drivers turn an implementation and a case into named arrays.

A driver is a module with `run(target, inputs, trial)`, and perhaps `probe`, with the same
arguments, which compares the implementation with itself after it has failed. The same driver
runs the reference, each known mistake and the student. It knows no answers, and since a confined
worker cannot read this package, it imports what it needs from layerlab at the top.
"""

from importlib import import_module
from types import ModuleType

from layerlab.errors import LayerlabError


def driver(name: str) -> ModuleType:
    try:
        return import_module(f"{__name__}.{name}")
    except ModuleNotFoundError as error:
        if error.name != f"{__name__}.{name}":
            raise
        raise LayerlabError(f"This pack has a {name!r} task: upgrade layerlab.") from None
