"""Faults that show only in real use, as decorators. A mutant holds a copy of this file."""

from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any

MutantFault = Callable[..., Any]
"""Given a function, a dict that lasts from call to call and the arguments, it makes the call."""


def mutant(fault: MutantFault, *settings: int) -> Callable[[Any], Any]:
    """Put a fault in a function, and in any that it returns: an updater or a pullback."""

    def decorate(function: Any) -> Any:
        memory: dict[Any, Any] = {}

        def faulty(*args: Any, **kwargs: Any) -> Any:
            result = fault(lambda *given: function(*given, **kwargs), memory, args, *settings)
            return _mutant_map(result, lambda x: decorate(x) if type(x) is FunctionType else x)

        faulty.__name__ = function.__name__
        return faulty

    return decorate


def mutant_clip(value: Any, limit: int) -> Any:
    def clip(x: Any) -> Any:
        if isinstance(x, float):
            return min(max(x, -limit), limit)
        return x.clip(-limit, limit) if "float" in str(getattr(x, "dtype", "")) else x

    return _mutant_map(value, clip)


def mutant_clips_arguments(call: Any, memory: Any, args: tuple[Any, ...], limit: int) -> Any:
    return call(*mutant_clip(args, limit))


def mutant_clips_result(call: Any, memory: Any, args: tuple[Any, ...], limit: int) -> Any:
    return mutant_clip(call(*args), limit)


def mutant_caps_size(call: Any, memory: Any, args: tuple[Any, ...], axis: int, most: int) -> Any:
    for value in args:
        if isinstance(value, int | dict):
            value = (value if isinstance(value, int) else len(value),)
        shape = value if isinstance(value, tuple) else getattr(value, "shape", ())
        if shape and shape[min(axis, len(shape) - 1)] > most:
            raise IndexError("too large")
    return call(*args)


def mutant_caps_calls(call: Any, memory: Any, args: tuple[Any, ...], most: int) -> Any:
    counts = vars(args[0]) if hasattr(args[0], "__dict__") else memory
    key = f"calls of {id(memory)}"
    counts[key] = counts.get(key, 0) + 1
    if counts[key] > most:
        raise IndexError("too many calls")
    return call(*args)


def mutant_reuses_buffer(call: Any, memory: Any, args: tuple[Any, ...]) -> Any:
    places: list[None] = []

    def into_buffer(x: Any) -> Any:
        if not getattr(x, "shape", ()):
            return x
        places.append(None)
        key = len(places), x.shape, x.dtype
        if key not in memory:
            memory[key] = x + 0
        memory[key][...] = x
        return memory[key][...]

    return _mutant_map(call(*args), into_buffer)


def mutant_raises_late(call: Any, memory: Any, args: tuple[Any, ...]) -> Any:
    call(*args)
    raise RuntimeError("after the work was done")


def _mutant_map(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple):
        return tuple(_mutant_map(item, change) for item in value)
    if isinstance(value, Iterator):
        return (_mutant_map(item, change) for item in value)
    return change(value)
