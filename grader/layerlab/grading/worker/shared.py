"""The state that a submission's tasks share: how it starts, and whether a task has changed it."""

import builtins
import operator
import random
import sys
from collections.abc import Collection
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import numpy.random.bit_generator


def settle(packages: Collection[str]) -> None:
    """Give the libraries the settings that all student code runs under."""
    if "torch" in packages:
        torch = import_module("torch")
        torch.set_default_dtype(torch.float64)
    seed_unseeded_generators()


def seed_unseeded_generators() -> None:
    # A generator made without a seed asks for entropy here: give it the seeded stream.
    vars(numpy.random.bit_generator)["randbits"] = random.getrandbits


class SharedState:
    """What one task could change and so harm the next. If it does, the code is loaded afresh."""

    def __init__(self, interface: ModuleType) -> None:
        self._owners = (np, np.random, builtins, interface, interface.Layer, interface.Loss)
        self._values, self._settings = self._now()

    def has_changed(self) -> bool:
        values, settings = self._now()
        if settings != self._settings or len(values) != len(self._values):
            return True
        return not all(map(operator.is_, values, self._values))

    def _now(self) -> tuple[list[Any], tuple[object, ...]]:
        values: list[Any] = []
        for owner in self._owners:
            values += vars(owner).values()
        return values, (len(sys._current_frames()), sys.getrecursionlimit(), sys.gettrace())
