"""One run of one case: what a driver hands to the implementation, and what it gets back."""

import inspect
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from types import ModuleType
from typing import Any, Generic

import numpy as np

from layerlab.formats.codec import Array
from layerlab.formats.pack.model import Fields
from layerlab.kinds import driver
from layerlab.kinds.common.faults import Sources, describe, stack
from layerlab.kinds.common.returned import Returned

LARGEST_OUTPUT = 2_000_000

Arguments = dict[str, Any]
"""The keywords for a constructor or a function of the course, whatever those are."""
Shape = tuple[int, ...]


@dataclass
class Setting:
    """What a driver may use besides the case."""

    interface: ModuleType
    find: Callable[[str], Any]
    """Another definition of the same submission, by name."""
    sources: Sources = field(default_factory=dict)
    progress: Callable[[dict[str, Any]], None] = lambda news: None
    interruptible: bool = False
    """Whether a KeyboardInterrupt is the user's own, and not something that the code raised."""


class Trial(Generic[Fields]):
    def __init__(
        self, setting: Setting, options: Fields, seed: int, returned: Returned | None = None
    ) -> None:
        self.setting = setting
        self.options = options
        self.seed = seed
        self.outputs: dict[str, Array] = {}
        self.faults: dict[str, dict[str, Any]] = {}
        """By output. The fault under "" is to blame for every output that is missing."""
        self.flaws: dict[str, dict[str, Any]] = {}
        """By output: faults that cost its points even if its values are right, and stop nothing."""
        self.returned = returned or Returned()
        """It lasts from case to case, as a buffer in a global does."""
        self.warning: list[Any] = []
        self._lent: list[tuple[str, Array, bytes]] = []

    def lend(self, value: Any, name: str = "inputs") -> Any:
        """A read-only copy of an array, which `step` later checks. Other values pass unchanged."""
        if not isinstance(value, np.ndarray):
            return value
        copy = value.copy()
        copy.flags.writeable = False
        self._lent.append((name, copy, copy.tobytes()))
        return copy.view()

    def record(self, name: str, value: Any, reusable: bool = False) -> Array | None:
        """Keep a copy of an output, or the reason why `value` is not one.

        No later step may write into the array, unless it is `reusable`, as a parameter is.
        """
        array = _as_array(value)
        if array is not None and array.size <= LARGEST_OUTPUT:
            self.outputs[name] = array
            if isinstance(value, np.ndarray) and not reusable:
                self.returned.watch(value)
            return array
        if value is Ellipsis or value is NotImplemented:
            self.faults[name] = {"kind": "not-started"}
        elif value is None:
            self.faults[name] = {"kind": "missing-return"}
        elif array is None:
            self.faults[name] = {"kind": "not-an-array", "message": type(value).__name__}
        else:
            self.faults[name] = {"kind": "too-large", "message": str(array.shape)}
        return None

    def record_array(self, name: str, value: Any, reusable: bool = False) -> Array | None:
        """As `record`, for an output that goes to a `Model`, which takes no list for an array."""
        array = self.record(name, value, reusable)
        if array is not None and array.ndim and not isinstance(value, np.ndarray):
            self.flaws[name] = {"kind": "not-ndarray", "message": type(value).__name__}
        return array

    @contextmanager
    def step(self, *names: str) -> Iterator[None]:
        """Run student code that yields the outputs `names`. A failure costs only those."""
        try:
            yield
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt) and self.setting.interruptible:
                raise
            self.faults.update(dict.fromkeys(names, describe(error, self.setting.sources)))
        # The read-only flag is not enough: np.add.at, for one, ignores it.
        changed = [name for name, array, before in self._lent if array.tobytes() != before]
        if changed:
            self._lent.clear()
            self.outputs.pop(names[0], None)
            self.faults[names[0]] = {"kind": "modified-input", "name": changed[0]}
        if self.returned.changed():
            self.flaws[names[0]] = {"kind": "overwritten"}

    def stop(self, name: str) -> None:
        """Blame the fault of output `name` for all the outputs that the case will now lack."""
        self.faults[""] = self.faults[name]

    def reseed(self) -> None:
        seed_everything(self.seed)

    def _note_warning(self, kind: str, flag: int) -> None:
        if not self.warning:
            self.warning = [kind, stack(sys._getframe(1), self.setting.sources)[-1:]]


def seed_everything(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)


def run_cases(target: Any, request: dict[str, Any], setting: Setting) -> list[dict[str, Any]]:
    """Run every case of a request, or probe one, and return what each gave."""
    module = driver(request["driver"])
    action = getattr(module, "probe", None) if request.get("probe") else module.run
    replies, returned = [], Returned()
    for case in request["cases"] if action else []:
        trial = Trial(setting, request["options"], case["seed"], returned)
        trial.reseed()
        # A floating-point warning is noted, never raised, whatever the student has set.
        with np.errstate(all="call", under="ignore", call=trial._note_warning), trial.step(""):
            action(target, case["inputs"], trial)  # type: ignore[misc]
        faults = trial.faults if trial.options.get("values_only") else trial.flaws | trial.faults
        replies.append({"outputs": trial.outputs, "faults": faults, "warning": trial.warning})
    return replies


def construct(kind: Any, arguments: Arguments, trial: Trial) -> Any:
    """Call a constructor by keyword, or by position if the student has renamed its parameters."""
    try:
        return kind(**arguments)
    except TypeError:
        order = trial.options.get("signature", [])[: len(arguments)]
        if set(order) != set(arguments) or set(order) <= set(inspect.signature(kind).parameters):
            raise
    return kind(*(arguments[name] for name in order))


def _as_array(value: Any) -> Array | None:
    try:
        array = np.array(value, order="C")
        if array.dtype.kind == "O" and all(isinstance(item, int | float) for item in array.flat):
            return array.astype(np.float64)
    except (ValueError, TypeError, OverflowError):
        return None
    if array.dtype.kind == "c":
        # A transform and its inverse leave an imaginary part of rounding errors.
        return array.real.copy() if np.allclose(array.imag, 0) else None
    if array.dtype.kind not in "biuf":
        return None
    return array.astype(np.float64) if array.itemsize > 8 else array
