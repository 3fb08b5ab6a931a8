"""What student code commonly changes in the process that it runs in, and how to put it back."""

import builtins
import linecache
import os
import random
import sys
from collections.abc import Collection
from types import ModuleType
from typing import Any

import numpy as np
import numpy.random.bit_generator

_HOOKS = ("stdin", "stdout", "stderr", "breakpointhook", "displayhook", "excepthook")


class ProcessState:
    """The state of this process now. `own` names the top-level modules that a submission takes."""

    def __init__(self, interface: ModuleType, own: Collection[str] = ()) -> None:
        classes = [
            value
            for value in vars(interface).values()
            if isinstance(value, type) and value.__module__ == interface.__name__
        ]
        owners = (np, np.random, numpy.random.bit_generator, builtins, interface, *classes)
        self._attributes = [(owner, dict(vars(owner))) for owner in owners]
        self._own = own
        self._modules = {name: sys.modules[name] for name in self._own_modules()}
        self._hooks = {name: getattr(sys, name) for name in _HOOKS}
        self._path, self._finders = list(sys.path), list(sys.meta_path)
        self._sources = dict(linecache.cache)
        self._recursion_limit = sys.getrecursionlimit()
        self._environment, self._environment_class = dict(os.environ), os.environ.__class__
        self._folder = os.getcwd()
        self._random, self._numpy_random = random.getstate(), np.random.get_state()
        self._torch = None
        if torch := sys.modules.get("torch"):
            self._torch = torch.get_rng_state(), torch.get_default_dtype(), torch.is_grad_enabled()

    def restore(self) -> None:
        for owner, attributes in self._attributes:
            _restore_attributes(owner, attributes)
        self.drop_own_modules()
        sys.modules.update(self._modules)
        vars(sys).update(self._hooks)
        sys.path[:], sys.meta_path[:] = self._path, self._finders
        linecache.cache.clear()
        linecache.cache.update(self._sources)
        sys.setrecursionlimit(self._recursion_limit)
        os.environ.__class__ = self._environment_class
        if dict(os.environ) != self._environment:
            for name in os.environ.keys() - self._environment.keys():
                del os.environ[name]
            os.environ.update(self._environment)
        os.chdir(self._folder)
        random.setstate(self._random)
        np.random.set_state(self._numpy_random)
        if self._torch:
            torch = sys.modules["torch"]
            torch.set_rng_state(self._torch[0])
            torch.set_default_dtype(self._torch[1])
            torch.set_grad_enabled(self._torch[2])

    def drop_own_modules(self) -> None:
        for name in self._own_modules():
            del sys.modules[name]

    def _own_modules(self) -> list[str]:
        if not self._own:
            return []
        return [name for name in list(sys.modules) if name.partition(".")[0] in self._own]


def _restore_attributes(owner: Any, attributes: dict[str, Any]) -> None:
    current = vars(owner)
    for name, value in attributes.items():
        if name not in current or current[name] is not value:
            setattr(owner, name, value)
    for name in current.keys() - attributes.keys():
        # A package gains an attribute when a part of it is first imported, and must keep that.
        if not isinstance(current[name], ModuleType):
            delattr(owner, name)
