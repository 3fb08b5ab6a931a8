"""Where the course's public files are: the template, its packs and the interface."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from layerlab.errors import unknown

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack

PACKAGE = Path(__file__).resolve().parent
TEMPLATE = "student_template"


def _checkout() -> Path | None:
    """The repository, when layerlab runs from it rather than from an installed wheel."""
    root = PACKAGE.parent.parent
    return root if PACKAGE.parent.name == "grader" and (root / TEMPLATE).is_dir() else None


def bundled_template() -> Path:
    checkout = _checkout()
    return checkout / TEMPLATE if checkout else PACKAGE / "template"


def interface_path() -> Path:
    """The `interface.py` that every worker uses, whatever a submission or a workspace holds."""
    return (_checkout() or bundled_template()) / "interface.py"


def load_interface() -> ModuleType:
    """Import the course's interface, which installing layerlab does not put on the path."""
    if "interface" not in sys.modules:
        spec = importlib.util.spec_from_file_location("interface", interface_path())
        assert spec is not None and spec.loader is not None
        sys.modules["interface"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["interface"])
    return sys.modules["interface"]


def find_template(start: Path | None = None) -> Path:
    """The built course or the workspace that `start` is in; failing that, the bundled course."""
    here = (start or Path.cwd()).resolve()
    for folder in (here, *here.parents):
        for candidate in (folder / TEMPLATE, folder):
            if any(candidate.glob("packs/*.pack")) and (candidate / "handouts").is_dir():
                return candidate
    return bundled_template()


def assignment_names(template: Path | None = None) -> list[str]:
    return sorted(path.stem for path in (template or find_template()).glob("packs/*.pack"))


def public_pack(assignment: str, template: Path | None = None) -> "Pack":
    from layerlab.formats.pack import read_pack

    template = template or find_template()
    names = assignment_names(template)
    if assignment not in names:
        raise unknown("assignment", assignment, names)
    return read_pack(template / "packs" / f"{assignment}.pack")


def public_packs(template: Path | None = None) -> list["Pack"]:
    """Every assignment, in the order of the course."""
    template = template or find_template()
    packs = [public_pack(name, template) for name in assignment_names(template)]
    return sorted(packs, key=lambda pack: pack.order)
