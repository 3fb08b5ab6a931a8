"""A function: called once, it returns a result or several, or refuses its arguments."""

import tracemalloc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab.kinds.common import plain
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.trial import Arguments, Trial

Call = TypedDict(
    "Call",
    {
        "arguments": list[Any],
        "keywords": Arguments,
        # The outputs that the result is recorded as. With none, it is not looked at.
        "results": list[str],
        # Where the result is a dict, the key of each.
        "keys": NotRequired[list[str]],
        # Those that may be of any plain shape. The others must be arrays.
        "plain": NotRequired[list[str]],
        # The output for the most bytes that the call had allocated at once.
        "memory": NotRequired[str],
        "raises": NotRequired[str],
        "column-major": NotRequired[bool],
    },
)


def run(function: Any, inputs: Call, trial: Trial) -> None:
    def lend(value: Any, name: str) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(lend(item, name) for item in value)
        if isinstance(value, dict):
            return {key: lend(item, name) for key, item in value.items()}
        if inputs.get("column-major") and isinstance(value, np.ndarray):
            return trial.lend(value.T, name).T
        return trial.lend(value, name)

    arguments = [lend(value, "arguments") for value in inputs["arguments"]]
    keywords = {name: lend(value, name) for name, value in inputs["keywords"].items()}
    names, memory = inputs["results"], inputs.get("memory")
    with trial.step(*(names or [""]), *([memory] if memory else [])):
        if error := inputs.get("raises"):
            trial.record(names[0], _refuses(function, arguments, keywords, error))
            return
        with _measuring(memory, trial):
            result = function(*arguments, **keywords)
        if result is Ellipsis:
            raise NotImplementedError
        for name, value in zip(names, _parts(result, inputs), strict=True):
            if name in inputs.get("plain", ()):
                record_plain(name, value, trial)
                for item in value if isinstance(value, tuple) else ():
                    if isinstance(item, np.ndarray):
                        trial.returned.watch(item)
            else:
                trial.record(name, value)


def record_plain(name: str, value: Any, trial: Trial) -> None:
    if value is Ellipsis:
        raise NotImplementedError
    try:
        trial.record(name, plain.to_array(value))
    except plain.NotPlain as error:
        raise Refusal("not-plain", f"It gives {error}.") from None


def _parts(result: Any, inputs: Call) -> list[Any]:
    count, keys = len(inputs["results"]), inputs.get("keys")
    if result is None or (count <= 1 and not keys):
        return [result] * count
    if keys:
        if not isinstance(result, Mapping) or result.keys() != set(keys):
            raise Refusal("result-keys")
        return [result[key] for key in keys]
    if not isinstance(result, tuple | list) or len(result) != count:
        raise Refusal("result-count", f"It must return {count} values, as a tuple.")
    return list(result)


@contextmanager
def _measuring(output: str | None, trial: Trial) -> Iterator[None]:
    """NumPy tells tracemalloc of its arrays, so the count is the same on every machine."""
    if output is None:
        yield
        return
    was_tracing = tracemalloc.is_tracing()
    tracemalloc.start()
    tracemalloc.reset_peak()
    before = tracemalloc.get_traced_memory()[0]
    try:
        yield
        peak = tracemalloc.get_traced_memory()[1] - before
        trial.record(output, peak if tracemalloc.is_tracing() else np.inf)
    finally:
        if not was_tracing:
            tracemalloc.stop()


def _refuses(function: Any, arguments: list[Any], keywords: Arguments, error: str) -> Any:
    try:
        result = function(*arguments, **keywords)
    except Exception as raised:
        if error in (kind.__name__ for kind in type(raised).__mro__):
            return True
        raise
    if isinstance(result, BaseException):
        raise Refusal("error-returned")
    return result if result is Ellipsis else False
