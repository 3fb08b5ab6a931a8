"""A private staff repository, which grades many student repositories on hidden packs."""

from pathlib import Path

from layerlab.authoring.course import Course
from layerlab.authoring.freezing import hidden_pack
from layerlab.authoring.release.wheel import BUNDLED_FILES, WHEEL, for_grading, requirements, wheel
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically

_ROSTER = "# One student a line: an id for the gradebook, then the address to clone.\n"


def release(course: Course, directory: Path, names: list[str]) -> list[str]:
    if (directory / "handouts").exists() or (directory / "solution").exists():
        raise LayerlabError(f"{directory} looks like students' work. Hidden packs go elsewhere.")
    files = {
        WHEEL: wheel(for_grading(course, names)),
        ".github/workflows/grade.yml": (BUNDLED_FILES / "grade.yml").read_bytes(),
        ".gitattributes": b"*.pack binary\n*.whl binary\n*.sh eol=lf\n",
        "collect.sh": (BUNDLED_FILES / "collect.sh").read_bytes(),
    }
    for name in names:
        pack = hidden_pack(course, name)
        files[f"packs/{name}.pack"] = pack.data
        files[f"requirements/{name}.txt"] = requirements(f"./{WHEEL}", pack.packages).encode()
    if not (directory / "repositories.txt").exists():
        files["repositories.txt"] = _ROSTER.encode()
    for path, content in files.items():
        write_atomically(directory / path, content)
    return [
        f"Wrote a staff repository to {directory}. It holds hidden packs: keep it private.",
        "Fill in repositories.txt, and add a secret STUDENTS_TOKEN that can read them.",
    ]
