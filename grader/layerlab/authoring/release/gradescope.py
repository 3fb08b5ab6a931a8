"""An `autograder.zip` for each assignment."""

from pathlib import Path

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import hidden_pack
from layerlab.authoring.release.wheel import (
    BUNDLED_FILES,
    WHEEL,
    for_grading,
    requirements,
    wheel,
    zipped,
)
from layerlab.files import write_atomically
from layerlab.text import points


def release(course: Course, directory: Path, names: list[str]) -> list[str]:
    common = {name: (BUNDLED_FILES / name).read_bytes() for name in ("setup.sh", "run_autograder")}
    common[WHEEL] = wheel(for_grading(course, names))
    lines = []
    for name in names:
        pack = hidden_pack(course, name)
        needed = requirements(f"./{WHEEL}", pack.packages)
        files = common | {"hidden.pack": pack.data, "requirements.txt": needed.encode()}
        path = directory / name / "autograder.zip"
        write_atomically(path, zipped(files), mode=0o600)
        lines.append(f"Wrote {path} ({points(sum(task.max_score for task in pack.tasks))} points)")
    return [
        *lines,
        "Upload each as its assignment's autograder. It holds hidden cases: staff only.",
    ]
