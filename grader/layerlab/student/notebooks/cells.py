"""Notebook cells as plain JSON, with the marks that nbgrader reads."""

import hashlib
import re
from typing import Any

Cell = dict[str, Any]

_CHECK = re.compile(r'(?m)^layerlab\.check\("(\w+)", "(\w+)"\)\s*\Z')


def cell_id(role: str, name: object) -> str:
    """The same in every release, since nbgrader's gradebook knows cells by it."""
    plain = f"{role}-{name}"
    if re.fullmatch(r"[\w-]{1,64}", plain, re.ASCII):
        return plain
    return f"{role}-{hashlib.sha256(plain.encode()).hexdigest()[:12]}"


def markdown(identifier: str, text: str) -> Cell:
    source = text.splitlines(keepends=True)
    return {"cell_type": "markdown", "id": identifier, "metadata": {}, "source": source}


def code(identifier: str, text: str) -> Cell:
    not_run: Cell = {"cell_type": "code", "execution_count": None, "outputs": []}
    return markdown(identifier, text) | not_run


def marks(grade_id: str, *, solution: bool, points: float | None = None) -> dict[str, Any]:
    """nbgrader's metadata. What is not a solution is locked, and what has points is graded."""
    graded = {"grade": False} if points is None else {"grade": True, "points": points}
    kind = {"solution": solution, "locked": not solution, "task": False}
    return {"schema_version": 3, "grade_id": grade_id} | graded | kind


def check_source(assignment: str, task: str) -> str:
    return f'import layerlab\nlayerlab.check("{assignment}", "{task}")'


def checked_by(source: str) -> tuple[str, str] | None:
    """The assignment and the task, if this is the source of a check cell."""
    match = _CHECK.search(source)
    return (match[1], match[2]) if match else None
