"""What the reference's functions are really given and return, since annotations need not say."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from types import FrameType, ModuleType
from typing import Any

from layerlab.formats.pack import Task
from layerlab.grading.runners.in_process import InProcessSession


def traffic(reference: ModuleType, tasks: Iterable[Task]) -> dict[str, set[str]]:
    """For each "Class.method" or function: "takes arrays", "gives floats" and the like."""
    seen: dict[str, set[str]] = defaultdict(set)

    def observe(frame: FrameType, event: str, result: Any) -> None:
        code = frame.f_code
        if frame.f_globals is not vars(reference) or event not in ("call", "return"):
            return
        if event == "call":
            arguments = tuple(frame.f_locals.get(n) for n in code.co_varnames[: code.co_argcount])
            facts = {f"takes {sort}" for value in arguments for sort in _sorts(value)}
        else:
            facts = {f"gives {sort}" for sort in _sorts(result)}
        # An updater or a pullback also speaks for the function that made it.
        top, *inner = code.co_qualname.split(".")
        for name in (top, *(f"{top}.{part}" for part in inner)):
            seen[name] |= facts

    session, before = InProcessSession.of(vars(reference)), sys.getprofile()
    sys.setprofile(observe)
    try:
        for task in tasks:
            session.run(task)
    finally:
        sys.setprofile(before)
    return seen


def _sorts(value: Any) -> Iterator[str]:
    if isinstance(value, tuple):
        yield from (sort for item in value for sort in _sorts(item))
    elif getattr(value, "ndim", 0):
        yield "arrays"
        if "float" in str(value.dtype):
            yield "floats"
