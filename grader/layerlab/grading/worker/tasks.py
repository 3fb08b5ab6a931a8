"""Answering one request for a task or a job, in a worker or in this process."""

import inspect
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from layerlab.grading.locating.in_worker import JOBS
from layerlab.grading.worker.loader import Loader
from layerlab.kinds.common.faults import Sources, describe
from layerlab.kinds.common.trial import Setting, run_cases


def answer(request: dict[str, Any], setting: Setting) -> dict[str, Any]:
    """What the request's cases give, in the form that `Report.parse` takes."""
    reply: dict[str, Any] = {}
    try:
        target = setting.find(request["name"])
        reply["places"] = _places(target, setting.sources)
        reply["cases"] = run_cases(target, request, setting)
        if products_raise_false_flags():
            reply["cases"] = [case | {"warning": []} for case in reply["cases"]]
    except Exception as error:
        reply["fault"] = describe(error, setting.sources)
    return reply


@cache
def products_raise_false_flags() -> bool:
    """On some Apple processors `@` reports a division by zero, so no such report is believed."""
    flags: list[str] = []
    with np.errstate(all="call", under="ignore", call=lambda kind, flag: flags.append(kind)):
        for size in (15, 40):
            np.identity(size) @ np.identity(size)
    return bool(flags)


def do_job(
    job: str, request: dict[str, Any], loader: Loader, setting: Setting
) -> dict[str, Any] | None:
    try:
        return JOBS[job](request, loader, setting)
    except BaseException as error:
        if isinstance(error, KeyboardInterrupt) and setting.interruptible:
            raise
        return None


def _places(target: Any, sources: Sources) -> dict[str, list[Any]]:
    """Where the student wrote a function, or each method of a class."""
    functions = {"": inspect.unwrap(target)}
    for owner in reversed(getattr(target, "__mro__", ())):
        functions |= {name: getattr(f, "__func__", f) for name, f in vars(owner).items()}
    return {
        name: [code.co_filename, code.co_firstlineno, code.co_qualname]
        for name, function in functions.items()
        if isinstance(function, FunctionType) and (code := function.__code__).co_filename in sources
    }
