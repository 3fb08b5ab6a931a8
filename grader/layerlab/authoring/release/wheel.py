"""A wheel of the layerlab that is running. It is on no package index, so a bundle carries it."""

import base64
import hashlib
from importlib import metadata
from pathlib import Path

from layerlab import __version__
from layerlab.authoring.course import Course
from layerlab.authoring.freezing import freeze
from layerlab.catalog import PACKAGE, interface_path
from layerlab.formats.given import beside_packs
from layerlab.formats.pack import seal
from layerlab.student.submitting import zipped
from layerlab.student.workspace import template_files

WHEEL = f"layerlab-{__version__}-py3-none-any.whl"
BUNDLED_FILES = Path(__file__).parent / "files"


def wheel(template: dict[str, bytes]) -> bytes:
    """Repack the installed files, so that no source tree or build tool is needed.

    `template` becomes the course that the wheel's own `layerlab init` writes.
    """
    own = {n: data for n, data in template_files(PACKAGE).items() if not n.startswith("template/")}
    files = {f"layerlab/{name}": data for name, data in own.items()}
    files |= {f"layerlab/template/{name}": data for name, data in template.items()}
    installed, info = metadata.distribution("layerlab"), f"layerlab-{__version__}.dist-info"
    for name in ("METADATA", "entry_points.txt", "licenses/LICENSE"):
        files[f"{info}/{name}"] = (installed.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = (
        b"Wheel-Version: 1.0\nGenerator: layerlab\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    )
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{info}/RECORD"] = "".join([*record, f"{info}/RECORD,,\n"]).encode()
    return zipped(files)


def for_grading(course: Course, names: list[str]) -> dict[str, bytes]:
    """As much of a template as a machine needs that only grades.

    The search for a faulty line runs on the public cases, and needs no known mistakes.
    """
    files = {
        f"packs/{name}.pack": seal(freeze(course, name, mistakes=False)).data for name in names
    }
    return (
        files
        | {"interface.py": interface_path().read_bytes()}
        | beside_packs(course.given, "packs/")
    )


def requirements(wheel_path: str, packages: list[str]) -> str:
    """The wheel, and an assignment's further packages in the versions that built its pack."""
    further = [name for name in packages if name not in ("numpy", "tqdm")]
    pins = [f"{name}=={metadata.version(name).partition('+')[0]}" for name in further]
    return "".join(f"{line}\n" for line in [wheel_path, *pins])


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
