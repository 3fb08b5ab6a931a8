"""What the student's code calls while it is experimented on. It knows this object as `__lab__`."""

import math
import sys
from functools import lru_cache
from time import perf_counter, process_time
from types import CodeType, FrameType
from typing import Any

import numpy as np

from layerlab.formats.codec import Array

LAB = "__lab__"
MOST_EVENTS = 3000
MOST_NAMES = 120
MOST_KEPT, LARGEST_KEPT = 40, 5000
LARGEST_POWER = 10_000
_DATA = (int, float, list, dict, np.ndarray)


class OutOfWork(BaseException):
    """A run has used up what it was allowed."""

    kind = "timeout"


@lru_cache(maxsize=64)
def direction(size: int) -> Array:
    """Numbers that look random, and are the same under every version of NumPy."""
    return np.sin(np.arange(1.0, size + 1) ** 2 + 0.3)


class Lab:
    np = np

    def __init__(self) -> None:
        self.edits: dict[int, CodeType] = {}
        """Expressions that stand in for the student's own, by the number of their statement."""
        self.start(0, 0)

    def start(self, fuel: int, seconds: float) -> None:
        """`fuel` is the limit that repeats. The clock only catches work that fuel does not see."""
        self.fuel = fuel
        self._look_at = perf_counter() + seconds
        self._deadline = process_time() + seconds
        self.nudges = self._visits = self.entries = 0
        self.events: list[list[Any]] = []
        self.scopes: dict[int, dict[str, list[Any]]] = {}
        self.values: dict[int, list[Any]] = {}
        self.counts: dict[int, int] = {}
        self._turns: dict[int, int] = {}
        self._kept: list[tuple[Array, bytes]] = []
        self.overwriters: list[int] = []

    def tick(self, work: int) -> None:
        self.fuel -= work
        if self.fuel < 0 or (perf_counter() > self._look_at and process_time() > self._deadline):
            raise OutOfWork

    def power(self, base: Any, exponent: Any) -> Any:
        if type(base) is int and type(exponent) is int and exponent > LARGEST_POWER and base > 1:
            raise OutOfWork
        return base**exponent

    def edited(self, statement: int) -> Any:
        frame = sys._getframe(1)
        # One namespace, since a comprehension would not see the locals of an eval.
        return eval(self.edits[statement], {**frame.f_globals, **frame.f_locals})

    def nudge(self, value: Any, step: float, visit: int | None = None) -> Any:
        """`value` moved a little: every time, or only at one visit."""
        self._visits += 1
        return self._moved(value, step) if visit in (None, self._visits - 1) else value

    def shift(self, value: Any, numbers: str) -> Any:
        """`value` plus the next few of some numbers, which are given in hexadecimal."""
        size = math.prod(np.shape(value))
        change = np.frombuffer(bytes.fromhex(numbers))[self._visits : self._visits + size]
        self._visits += size
        return _plus(value, change) if len(change) == size else value

    def _moved(self, value: Any, step: float) -> Any:
        if type(value) in (tuple, list) and len(value) < 20:
            return type(value)(self._moved(item, step) for item in value)
        numbers = _floats(value)
        if numbers is None:
            return value
        self.nudges += 1
        return _plus(value, step * direction(numbers.size))

    def enter(self, statement: int) -> int:
        turn = self._turns[statement] = self._turns.get(statement, 0) + 1
        if turn == 1:
            self.scopes[statement] = _scope(sys._getframe(1))
        elif turn in (2, 5):
            # A sum that starts as 0 or None shows only later that it is an array.
            known, now = self.scopes[statement], _scope(sys._getframe(1))
            known |= {
                text: now[text]
                for text in known
                if not known[text][1] and text in now and now[text][1]
            }
        return statement

    def inside(self, statement: int, names: dict[str, Any], value: Any) -> Any:
        """Note the variables that a lambda or a comprehension adds to its statement's."""
        scope = self.scopes.get(statement, {})
        scope |= {name: _describe(item) for name, item in names.items() if name not in scope}
        return value

    def leave(self, statement: int, value: Any) -> Any:
        """Note that a statement has computed `value`, by a weighted sum of each array in it."""
        if len(self.events) < MOST_EVENTS:
            parts = value[:8] if type(value) in (tuple, list) else [value]
            arrays = [array for part in parts if (array := _floats(part)) is not None]
            with np.errstate(all="ignore"):
                sums = [[a.size, float(a.ravel() @ direction(a.size))] for a in arrays]
            self.events.append([statement, sums])
        return value

    def keep(self, value: Any) -> Any:
        """Note the arrays in something that is being stored. Zeros are only there to be filled."""
        for part in value[:20] if type(value) in (tuple, list) else [value]:
            if isinstance(part, np.ndarray) and part.size < LARGEST_KEPT and part.any():
                self._kept = [*self._kept[-MOST_KEPT:], (part, part.tobytes())]
        return value

    def wrote(self, statement: int, target: Any) -> None:
        """Note a statement whose writing in place has changed an array that was stored."""
        if isinstance(target, np.ndarray) and statement not in self.overwriters:
            shared = ((a, before) for a, before in self._kept if np.may_share_memory(a, target))
            if any(array.tobytes() != before for array, before in shared):
                self.overwriters.append(statement)

    def see(self, site: int, value: Any) -> Any:
        """Note what kind of value a part of an expression has."""
        is_array = isinstance(value, np.ndarray)
        if site not in self.values or (is_array and not self.values[site][1]):
            self.values[site] = _describe(value)
        self.counts[site] = self.counts.get(site, 0) + 1
        if is_array and value.base is None:
            self.entries += value.size
        return value


def _plus(value: Any, change: Array) -> Any:
    if isinstance(value, float):
        return value + float(change[0])
    change = change.reshape(value.shape)
    return value + (value.new_tensor(change) if _is_tensor(value) else change.astype(value.dtype))


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def _floats(value: Any) -> Array | None:
    if _is_tensor(value):
        return value.detach().numpy() if value.is_floating_point() else None
    if isinstance(value, float | np.floating):
        return np.asarray(value)
    return value if isinstance(value, np.ndarray) and value.dtype.kind == "f" else None


def _describe(value: Any) -> list[Any]:
    """A kind, and a shape. The shape of a tuple or a list is its length."""
    if isinstance(value, np.ndarray | np.generic):
        kind = {"f": "float", "b": "bool", "i": "int", "u": "int"}.get(value.dtype.kind, "other")
        return [kind, list(value.shape)]
    if _is_tensor(value):
        return ["float" if value.is_floating_point() else "int", list(value.shape), True]
    for plain in (bool, int, float, str, dict, set):
        if isinstance(value, plain):
            return [plain.__name__, []]
    if isinstance(value, tuple | list | range):
        whole = all(isinstance(item, int | np.integer) for item in value[:9])
        return ["sizes" if whole and isinstance(value, tuple) else "list", [len(value)]]
    if value is None:
        return ["none", []]
    return ["function" if callable(value) else "other", []]


def _scope(frame: FrameType) -> dict[str, list[Any]]:
    """What a statement could have used, by the text that would name it."""
    found = {name: value for name, value in frame.f_locals.items() if name.isidentifier()}
    arrays = {id(value) for value in found.values() if isinstance(value, np.ndarray)}
    for name, value in list(found.items()):
        if isinstance(value, dict):
            members = {f"{name}[{k!r}]": v for k, v in value.items() if isinstance(k, str)}
        elif isinstance(value, tuple) and hasattr(value, "_asdict"):
            members = {f"{name}.{key}": item for key, item in value._asdict().items()}
        elif _describe(value)[0] in ("other", "function") and not isinstance(value, type):
            on_the_class = {k: v for k, v in vars(type(value)).items() if isinstance(v, _DATA)}
            own = on_the_class | dict(getattr(value, "__dict__", {}))
            members = {f"{name}.{key}": item for key, item in own.items() if "__" not in key}
        else:
            continue
        if len(members) <= 40:
            found |= {text: item for text, item in members.items() if id(item) not in arrays}
    for name, value in frame.f_globals.items():
        if type(value) in (int, float) and math.isfinite(value) and not name.startswith("__"):
            found.setdefault(name, value)
    return {text: _describe(value) for text, value in list(found.items())[:MOST_NAMES]}
