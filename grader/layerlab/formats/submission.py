"""What intake hands to the grader: one student's code, as text."""

import hashlib
import json
from bisect import bisect_right
from dataclasses import asdict, dataclass, field
from typing import Any


@dataclass(frozen=True)
class SourceFile:
    """Python source with "\\n" line ends. For a notebook, its code cells one after another."""

    path: str
    """As the student knows it, relative and with forward slashes: "solution/mlp.py"."""
    text: str
    cells: tuple[tuple[int, int], ...] = ()
    """For a notebook: each code cell's first line in `text`, and its place in the notebook."""
    headings: tuple[str, ...] = ()
    """The heading above each of `cells`, by which it is easier to find than by its number."""
    unfolded: tuple[tuple[int, int], ...] = ()
    """For an exported notebook: each line of `text` where one of the file's became several, and
    how many more."""

    def place(self, line: int) -> str:
        """Where a line of `text` is, in the student's terms."""
        index = bisect_right(self.cells, line, key=lambda cell: cell[0]) - 1
        if index < 0:
            added = sum(min(more, line - start) for start, more in self.unfolded if start < line)
            return f"{self.path}:{line - added}"
        first_line, number = self.cells[index]
        place = f"{self.path}, cell {number}, line {line - first_line + 1}"
        heading = self.headings[index] if self.headings else ""
        return f'{place} (under "{heading}")' if heading else place

    def line(self, number: int) -> str:
        """The text of a line, or nothing if there is no such line."""
        lines = self.text.split("\n")
        return lines[number - 1].strip() if 1 <= number <= len(lines) else ""


@dataclass(frozen=True)
class Submission:
    """Modules by the name under which they are imported: "mlp" is `solution.mlp`."""

    modules: dict[str, SourceFile] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    """What the student should know about how the files were read."""
    review: tuple[str, ...] = ()
    """Why a person should look at this submission."""
    problem: str | None = None
    """Why nothing can be graded: empty, too large, damaged, ambiguous."""

    def for_loading(self) -> dict[str, dict[str, Any]]:
        """The modules as plain data, in the form that the worker's loader takes."""
        return {
            name: {"path": file.path, "text": file.text, "cell_starts": [c[0] for c in file.cells]}
            for name, file in self.modules.items()
        }

    def digest(self) -> str:
        """Equal for two submissions that must get the same result."""
        return hashlib.sha256(json.dumps(asdict(self), sort_keys=True).encode()).hexdigest()
