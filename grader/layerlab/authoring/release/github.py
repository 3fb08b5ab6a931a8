"""A student repository, which checks every push on the public packs."""

from pathlib import Path

from layerlab.authoring import template
from layerlab.authoring.course import Course
from layerlab.authoring.release.wheel import BUNDLED_FILES, WHEEL, requirements, wheel
from layerlab.catalog import bundled_template, public_pack
from layerlab.student.workspace import install, template_files, with_answers

_IGNORED = b"__pycache__/\n.venv/\n.pytest_cache/\n.ipynb_checkpoints/\njunit.xml\n"
_IGNORED += b"/*.zip\n/pictures/\n/handouts/*/index.html\n/.layerlab/progress.json\n"
_SETUP = """
## This repository

Install the checker with `python -m pip install -r requirements.txt` (Python 3.11 or newer).
Every push is checked on GitHub too: see the Actions tab. That is feedback. Your grade comes from
the course staff, who take only your own modules and notebooks from here.
"""


def release(course: Course, directory: Path, names: list[str]) -> list[str]:
    template.build(course, names)
    packs = [public_pack(name, course.template) for name in names]
    modules = {module for pack in packs for module in pack.modules}
    files = {
        path: content
        for path, content in template_files(course.template).items()
        if _is_released(path, names, modules)
    }
    files["README.md"] += _SETUP.encode()
    # Nobody should wait for torch on every push before the one assignment that needs it.
    needed_by_all = [name for name in packs[0].packages if all(name in p.packages for p in packs)]
    needed = requirements(f"./.layerlab/{WHEEL}", needed_by_all)
    for pack in packs:
        for pin in requirements("", sorted({*pack.packages} - {*needed_by_all})).split():
            needed += f"# Remove the next line's # when you start {pack.assignment}.\n# {pin}\n"
    extras = {
        f".layerlab/{WHEEL}": wheel(files),
        ".github/workflows/check.yml": (BUNDLED_FILES / "check.yml").read_bytes(),
        ".gitignore": _IGNORED,
        ".gitattributes": b"*.pack binary\n*.whl binary\n",
        "requirements.txt": needed.encode(),
    }
    # To students, the course in the wheel is the bundled one.
    install(with_answers(files) | extras, directory, bundled_template())
    return [
        f"Wrote a student repository to {directory}. It holds nothing hidden: push it.",
        "For the grade of record, run: layerlab release github-staff DIR",
    ]


def _is_released(path: str, names: list[str], modules: set[str]) -> bool:
    folder, _, rest = path.partition("/")
    owner = rest.partition("/")[0].partition(".")[0].removeprefix("test_")
    if path.startswith("packs/given/"):
        return True
    if folder == "solution":
        return owner in modules or owner == "__init__"
    return owner in names if folder in ("packs", "tests", "handouts") else True
