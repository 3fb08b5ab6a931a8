"""Turning a worker's word about where something happened into the student's own file and line."""

import re

from layerlab.formats.report import Frame
from layerlab.formats.submission import SourceFile, Submission
from layerlab.text import one_line


class Places:
    """All text comes from the judge's copy of the source, so none of it can be a hidden value."""

    def __init__(self, submission: Submission) -> None:
        self._files = {file.path: file for file in submission.modules.values()}

    def real(self, frames: list[Frame]) -> list[Frame]:
        """The frames that point at a line that exists."""
        return [f for f in frames if f.path in self._files and self._files[f.path].line(f.line)]

    def describe(self, frame: Frame) -> str:
        file, function = self._files[frame.path], frame.function.rpartition(".")[2]
        known = function.isidentifier() and f"def {function}" in file.text
        return one_line(file.place(frame.line)) + (f", in {function}" if known else "")

    def code(self, frame: Frame) -> str:
        return one_line(self._files[frame.path].line(frame.line), 200)

    def mentions(self, name: str) -> bool:
        """Whether a name, perhaps dotted, is made of words that the student wrote."""
        words = name.split(".")
        return all(word.isidentifier() and self._has_word(word) for word in words)

    def defines(self, name: str) -> bool:
        return any(re.search(rf"(?m)^(class|def) {re.escape(name)}\b", f.text) for f in self._all())

    def definitions(self) -> list[str]:
        return [
            name for f in self._all() for name in re.findall(r"(?m)^(?:class|def) (\w+)", f.text)
        ]

    def is_stub(self, name: str) -> bool:
        """Whether the last definition of `name` still has a part left to write."""
        start = rf"(?ms)^(?:class|def) {re.escape(name)}\b.*?(?=^(?:class |def )|\Z)"
        bodies = [body for file in self._all() for body in re.findall(start, file.text)]
        return bool(bodies and re.search(r"raise NotImplementedError|return \.\.\.", bodies[-1]))

    def assignment_of(self, attribute: str, start: Frame) -> Frame:
        """The line of a method that sets `self.<attribute>`, or else the method's first."""
        lines = self._files[start.path].text.split("\n")[start.line : start.line + 200]
        for offset, line in enumerate(lines, 1):
            if re.match(r"\s*(def|class) ", line):
                break
            if re.match(rf"\s*self\.{re.escape(attribute)}\b[^=]*=", line):
                return start._replace(line=start.line + offset)
        return start

    def _has_word(self, word: str) -> bool:
        return any(re.search(rf"\b{word}\b", file.text) for file in self._all())

    def _all(self) -> list[SourceFile]:
        return list(self._files.values())
