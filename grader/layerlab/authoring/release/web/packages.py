"""The installed Python packages that go into the site: ours, the course's, and its plug-ins."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path

from layerlab.formats.pack import Pack
from layerlab.student.workspace import template_files

# What the page's Python imports. Each falls back on plain Python if its compiled part is missing.
NEEDED = ("charset-normalizer", "jinja2", "markupsafe", "tqdm")
_PROVIDED = ("layerlab", "numpy")
# A plug-in that is built from a course's own folder may have taken these in by accident.
_ANSWERS = {"assignments", "solution"}
_COMPILED = (".so", ".pyd", ".dll", ".dylib")


@dataclass
class Packages:
    shipped: dict[str, metadata.Distribution] = field(default_factory=dict)
    absent: set[str] = field(default_factory=set)
    """What a pack asks for, and is compiled or not installed here."""

    def lacking(self, pack: Pack) -> list[str]:
        return [name for name in _wanted(pack) if name in self.absent]

    def files(self) -> dict[str, bytes]:
        """As they lie in site-packages."""
        return {path: data for one in self.shipped.values() for path, data in _files(one).items()}


def packages_for(packs: Iterable[Pack]) -> Packages:
    packages = Packages({_normal(name): metadata.distribution(name) for name in NEEDED})
    for pack in packs:
        for name in _wanted(pack):
            found = dict(packages.shipped)
            if name not in _PROVIDED and not _add(_provider(name, pack), found):
                packages.absent.add(name)
            else:
                packages.shipped = found
    return packages


def _wanted(pack: Pack) -> list[str]:
    return list(dict.fromkeys([*pack.packages, *pack.plug_ins.values()]))


def _provider(name: str, pack: Pack) -> str:
    """A pack names its packages as they are imported, and its plug-ins as they are installed."""
    if name in pack.plug_ins.values() or _installed(name):
        return name
    return _providers().get(name, [name])[0]


def _add(name: str, found: dict[str, metadata.Distribution]) -> bool:
    """Add a distribution and all that it requires. False if a browser cannot run them."""
    if _normal(name) in (*found, *_PROVIDED):
        return True
    distribution = _installed(name)
    if distribution is None or "-none-any" not in (distribution.read_text("WHEEL") or "-none-any"):
        return False
    found[_normal(name)] = distribution
    for requirement in distribution.requires or []:
        needed, condition = re.split(r"[^\w.-]", requirement)[0], requirement.partition(";")[2]
        if "extra" not in condition and not _add(needed, found) and not condition:
            return False
    return True


def _files(distribution: metadata.Distribution) -> dict[str, bytes]:
    """Modules are found by importing, since an editable installation lists none of its files."""
    listed = {path.parts[0].removesuffix(".py") for path in distribution.files or []}
    entered = {entry.module.partition(".")[0] for entry in distribution.entry_points}
    declared = (distribution.read_text("top_level.txt") or "").split()
    files: dict[str, bytes] = {}
    for name in sorted({*listed, *entered, *declared} - _ANSWERS):
        spec = find_spec(name) if name.isidentifier() and not name.startswith("__") else None
        if spec and spec.submodule_search_locations:
            inside = template_files(Path(next(iter(spec.submodule_search_locations))))
            files |= {
                f"{name}/{p}": data for p, data in inside.items() if not p.endswith(_COMPILED)
            }
        elif spec and spec.origin and spec.origin.endswith(".py"):
            files[f"{name}.py"] = Path(spec.origin).read_bytes()
    info = f"{_normal(distribution.name)}-{distribution.version}.dist-info"
    head = f"Metadata-Version: 2.1\nName: {distribution.name}\nVersion: {distribution.version}\n"
    required = [name for name in distribution.requires or [] if ";" not in name]
    return files | {
        f"{info}/METADATA": "".join([head, *(f"Requires-Dist: {r}\n" for r in required)]).encode(),
        f"{info}/RECORD": "".join(f"{path},,\n" for path in files).encode(),
        f"{info}/entry_points.txt": (distribution.read_text("entry_points.txt") or "").encode(),
    }


def _installed(name: str) -> metadata.Distribution | None:
    return next(iter(metadata.distributions(name=name)), None)


@cache
def _providers() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


def _normal(name: str) -> str:
    return re.sub(r"[-_.]+", "_", name).lower()
