"""Finds what installed packages consist of and depend on.

This reads the installers' records directly: importlib.metadata would add more to the start of
every run than all the rest of the sandbox.
"""

import os
import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec, PathFinder

_REQUIREMENT = re.compile(r"^Requires-Dist: *([\w.-]+)(.*)$", re.MULTILINE)
_FIRST_PATH_PART = re.compile(r"^\w[^/,\n]*", re.MULTILINE)


@dataclass
class Packages:
    modules: dict[str, ModuleSpec] = field(default_factory=dict)
    """By top-level name."""
    paths: set[str] = field(default_factory=set)
    """Their code, bundled libraries and metadata."""


def find_packages(names: Iterable[str]) -> Packages:
    """The named packages and all that they require. Those not installed are left out."""
    records = _installed_records()
    found = Packages()
    pending, seen = list(names), set()
    while pending:
        name = pending.pop()
        if _normalised(name) in seen:
            continue
        seen.add(_normalised(name))
        modules = {name}
        if record := records.get(_normalised(name)):
            pending += _requirements(record)
            for entry in set(_FIRST_PATH_PART.findall(_read(record, "RECORD"))) - {"__pycache__"}:
                found.paths.add(os.path.join(os.path.dirname(record), entry))
                if "." not in entry or entry.endswith((".py", ".so", ".pyd")):
                    modules.add(entry.partition(".")[0])
            modules.update(_read(record, "top_level.txt").split())
        for module in filter(str.isidentifier, modules):
            _add_module(found, module)
    return found


def _add_module(found: Packages, name: str) -> None:
    spec = PathFinder.find_spec(name)
    if spec is None:
        return
    found.modules[name] = spec
    if spec.submodule_search_locations:
        # Some installers fill a package's folder with links to files kept elsewhere.
        linked = [os.path.dirname(os.path.realpath(spec.origin))] if spec.origin else []
        for folder in [*spec.submodule_search_locations, *linked]:
            found.paths.update((folder, f"{folder}.libs"))
    else:
        found.paths.update(path for path in (spec.origin, spec.cached) if path)


def _installed_records() -> dict[str, str]:
    records = {}
    for folder in reversed(sys.path):
        try:
            entries = os.listdir(folder or ".")
        except OSError:
            continue
        for entry in entries:
            if entry.endswith((".dist-info", ".egg-info")):
                name = os.path.splitext(entry)[0].partition("-")[0]
                records[_normalised(name)] = os.path.join(folder, entry)
    return records


def _requirements(record: str) -> list[str]:
    headers = (_read(record, "METADATA") or _read(record, "PKG-INFO")).partition("\n\n")[0]
    return [name for name, rest in _REQUIREMENT.findall(headers) if "extra" not in rest]


def _normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()


def _read(folder: str, name: str) -> str:
    try:
        with open(os.path.join(folder, name), encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


class _FixedFinder:
    """Stands in for a folder on sys.path that the worker may not list."""

    def __init__(self, modules: dict[str, ModuleSpec]) -> None:
        self._modules = modules

    def find_spec(self, name: str, target: object = None) -> ModuleSpec | None:
        return self._modules.get(name)


def hide_other_packages(packages: Packages, folders: Iterable[str]) -> None:
    """Make all else in these sys.path entries look uninstalled.

    Libraries try optional imports and expect ImportError, not a PermissionError from the kernel.
    """
    sys.path_importer_cache.update(dict.fromkeys(folders, _FixedFinder(packages.modules)))
