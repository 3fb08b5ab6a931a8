"""Describing an exception by the student's own frames, as data that can leave the worker."""

import re
from collections.abc import Iterable, Mapping
from traceback import walk_tb
from types import FrameType
from typing import Any

import numpy as np

Sources = Mapping[str, str]
"""The text of the student's files, by the name that their code was compiled with."""

_DOTTED_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)*")
# Older stubs leave `...` where a value belongs: `return ...`, `x = ...`, `Model(...)`.
_PLACEHOLDER = re.compile(r"(return|=)\s*\.\.\.\s*(#|,|\)|$)|\(\.\.\.\)")


class Refusal(Exception):
    """Raised by a driver when the work breaks a rule of the task.

    The message is shown for public packs alone. For a hidden pack the text comes from the task's
    `options["refusals"][kind]`, since whatever a worker says could carry hidden values.
    """

    def __init__(self, kind: str, message: str = "") -> None:
        super().__init__(message)
        self.kind = kind


def describe(error: BaseException, sources: Sources) -> dict[str, Any]:
    # The interface's guards wrap NumPy's errors; the student's line is in the original.
    frames = _own(walk_tb(error.__traceback__), sources)
    if error.__cause__ is not None:
        frames += _own(walk_tb(error.__cause__.__traceback__), sources)
    try:
        message = str(error)[:600]
    except Exception:
        message = ""
    kind = getattr(error, "kind", None)
    name = getattr(error, "name", None)
    fault: dict[str, Any] = {
        "kind": kind if isinstance(kind, str) else "exception",
        "type": next(t for t in type(error).__mro__ if not t.__name__.startswith("_")).__name__,
        "message": message,
        "name": name if isinstance(name, str) else "",
        "frames": _places(frames),
    }
    line = ""
    if frames:
        frame, number = frames[-1]
        line = "".join(sources[frame.f_code.co_filename].split("\n")[number - 1 : number])
        fault["shapes"] = _shapes(line, frame)
    if (
        isinstance(error, NotImplementedError)
        or _PLACEHOLDER.search(line)
        or "'ellipsis'" in message
    ):
        fault["kind"] = "not-started"
    return fault


def stack(frame: FrameType | None, sources: Sources) -> list[list[Any]]:
    """The student's frames in a running stack, outermost first."""
    frames = []
    while frame is not None:
        frames.append((frame, frame.f_lineno))
        frame = frame.f_back
    return _places(_own(reversed(frames), sources))


def _own(frames: Iterable[tuple[FrameType, int]], sources: Sources) -> list[tuple[FrameType, int]]:
    return [(frame, line or 1) for frame, line in frames if frame.f_code.co_filename in sources]


def _places(frames: list[tuple[FrameType, int]]) -> list[list[Any]]:
    return [[f.f_code.co_filename, line, f.f_code.co_qualname] for f, line in frames[-8:]]


def _shapes(line: str, frame: FrameType) -> dict[str, list[int]]:
    """The shapes of the arrays that a line names, found without running any of it."""
    shapes = {}
    for dotted in _DOTTED_NAME.findall(line.split("#")[0])[:20]:
        path, *attributes = dotted.split(".")
        value = frame.f_locals.get(path)
        for attribute in attributes:
            if isinstance(value, np.ndarray):
                break
            path, value = f"{path}.{attribute}", getattr(value, "__dict__", {}).get(attribute)
        if isinstance(value, np.ndarray):
            shapes[path] = list(value.shape)
    return shapes
