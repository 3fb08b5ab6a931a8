"""Kinds of task. Each is a package, here or in a plug-in, with these modules:

- `declaration`: what an author writes. It turns recipes into cases with the oracle's answers.
- `driver`: `run(target, inputs, trial)` calls an implementation and records named arrays, and
  perhaps `probe` compares it with itself after it has failed. The same driver runs the reference,
  each known mistake and the student. It knows no answers, and since a confined worker cannot read
  this package, it imports all that it needs at the top.
- `rules`, where closeness to the oracle's answer will not do.
- `procedure`, for a slow task: `conduct(task, session, judge)` returns the task as it was really
  posed, the report, and notes for the student.
"""

import sys
from collections.abc import Iterable
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from layerlab.kinds.common.mismatch import Rule

ENTRY_POINTS = "layerlab.kinds"
_COMMON_RULES = {"values": "closeness", "facts": "facts", "ties": "ties"}
_drivers: dict[str, ModuleType] = {}


def driver(kind: str) -> ModuleType:
    if kind not in _drivers:
        _drivers[kind] = _part(kind, "driver")
    return _drivers[kind]


def procedure(kind: str) -> ModuleType:
    return _part(kind, "procedure")


@cache
def rule(name: str) -> "Rule":
    kind, _, function = name.partition(".")
    if kind in _COMMON_RULES:
        module = import_module(f"{__name__}.common.{_COMMON_RULES[kind]}")
    else:
        module = _part(kind, "rules")
    if not hasattr(module, function):
        raise LayerlabError(
            f"{_provider(kind)} has no rule {name!r}. If that is spelt rightly, upgrade it."
        )
    return getattr(module, function)


def is_built_in(kind: str) -> bool:
    return kind in _COMMON_RULES or (kind.isidentifier() and Path(__path__[0], kind).is_dir())


def plug_ins() -> dict[str, "EntryPoint"]:
    """The installed kinds that are not layerlab's own."""
    from importlib.metadata import entry_points  # Slow, and only a pack with a plug-in needs it.

    return {entry.name: entry for entry in entry_points(group=ENTRY_POINTS)}


def where_drivers_are(kinds: Iterable[str]) -> dict[str, list[str]]:
    """Each driver's module and the folder that it is imported from, for `load_drivers`."""
    places = {}
    for kind in sorted(set(kinds)):
        if is_built_in(kind):
            places[kind] = [f"{__name__}.{kind}.driver"]
        else:
            module = driver(kind)
            folder = Path(str(module.__file__)).parents[module.__name__.count(".")]
            places[kind] = [module.__name__, str(folder)]
    return places


def load_drivers(places: dict[str, list[str]]) -> None:
    """Import drivers in a worker, whose path holds no plug-in that was installed as editable."""
    path = list(sys.path)
    for kind, (module, *folder) in places.items():
        sys.path += folder
        _drivers[kind] = import_module(module)
    sys.path[:] = path


def _part(kind: str, part: str) -> ModuleType:
    if is_built_in(kind):
        package = f"{__name__}.{kind}"
    elif entry := plug_ins().get(kind):
        package = entry.module
    else:
        raise LayerlabError(f"This pack has a {kind!r} task: upgrade layerlab.")
    try:
        return import_module(f"{package}.{part}")
    except ImportError as error:
        raise LayerlabError(
            f"The {kind!r} kind's {part} cannot be imported from {_provider(kind)}: {error}."
        ) from None


def _provider(kind: str) -> str:
    entry = None if is_built_in(kind) else plug_ins().get(kind)
    return entry.dist.name if entry and entry.dist else "layerlab"
