"""Modules that work in a kernel, and whose useful part grading can supply from what it has."""

import builtins
from collections.abc import Callable
from importlib import import_module
from types import ModuleType
from typing import Any

from layerlab.grading.worker.stand_ins import Unavailable, Unseen

_TQDM_FRONT_ENDS = ("auto", "autonotebook", "notebook", "rich", "gui", "tk")


def substitute(name: str) -> ModuleType | None:
    """The module to give for a top-level package, or for one of tqdm's front ends."""
    top, _, rest = name.partition(".")
    if top == "tqdm" and (not rest or rest in _TQDM_FRONT_ENDS):
        return _tqdm()
    make = {"typing_extensions": _typing, "pylab": _pylab, "icecream": _icecream}.get(name)
    return make() if make else None


def _module(name: str, names: dict[str, Any], other: Callable[[str], Any]) -> ModuleType:
    def missing(attribute: str) -> Any:
        if attribute.startswith("__") and attribute != "__version__":
            raise AttributeError(attribute)
        return other(attribute)

    module = ModuleType(name)
    vars(module).update(names, __getattr__=missing)
    return module


def _public(name: str) -> dict[str, Any]:
    module = import_module(name)
    return {item: getattr(module, item) for item in module.__all__ if not item.startswith("_")}


def _typing() -> ModuleType:
    return _module("typing_extensions", _public("typing"), lambda _: Unseen("typing_extensions"))


def _tqdm() -> ModuleType:
    """Every kind of bar is the plain one."""
    real = import_module("tqdm")
    bars = dict.fromkeys(("tqdm", "tqdm_notebook", "tqdm_gui"), real.tqdm)
    bars |= dict.fromkeys(("trange", "tnrange", "tgrange"), real.trange)
    module = _module("tqdm", bars, lambda attribute: getattr(real, attribute))
    vars(module).update(dict.fromkeys(_TQDM_FRONT_ENDS, module))
    return module


def _pylab() -> ModuleType:
    """NumPy's names and pyplot's together. As in the real one, Python's own `max` stays."""
    names = _public("numpy") | _public("numpy.random") | _public("numpy.linalg")
    for kept in ("abs", "bool", "bytes", "max", "min", "pow", "round"):
        names[kept] = getattr(builtins, kept)
    numpy = import_module("numpy")
    names |= {"np": numpy, "numpy": numpy, "random": numpy.random, "power": numpy.power}
    return _module("pylab", names, lambda _: Unseen("pylab"))


def _icecream() -> ModuleType:
    """`ic` shows its arguments and also returns them."""

    def ic(*values: Any) -> Any:
        return values[0] if len(values) == 1 else values or None

    vars(ic).update(dict.fromkeys(("enable", "disable", "configureOutput"), Unseen("icecream")))
    return _module("icecream", {"ic": ic}, lambda _: Unavailable("icecream"))


def allow_thread_pools() -> None:
    """multiprocessing's pool of threads takes a lock meant for processes, which we may refuse."""
    import multiprocessing.context
    import threading

    try:
        multiprocessing.Lock()
    except (OSError, ImportError):
        multiprocessing.context.BaseContext.Lock = lambda self: threading.Lock()  # type: ignore
