"""A file that may hold a student's code."""

import re
from collections.abc import Iterable
from functools import cached_property

from layerlab.formats.submission import SourceFile
from layerlab.grading.intake import outline
from layerlab.grading.intake.files import MAX_SOURCE_MB, MB, File, Refused
from layerlab.grading.intake.magics import script_as_python
from layerlab.grading.intake.notebooks import read_notebook, with_plain_line_ends
from layerlab.text import Decoded, decode, listing

_EXTENSIONS = re.compile(r"(?:\.(?:py3?|pyw|ipynb|txt|json))+$")
_DOCUMENTS = (b"%PDF", b"{\\rtf", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff", b"PK\x03\x04")
_COPY_SUFFIX = re.compile(r"(?:-\d+|-[0-9a-f-]{36}| ?\(\d+\)|(?: -)? copy(?: \d+)?| \d+)$")


def module_name(file_name: str) -> str:
    """ "MLP (2).py.txt" is "mlp": without what platforms and file managers add."""
    stem = _EXTENSIONS.sub("", file_name.lower()[-255:]).removeprefix("copy of ").strip()
    while (shorter := _COPY_SUFFIX.sub("", stem)) != stem:
        stem = _EXTENSIONS.sub("", shorter)
    return stem


class Candidate:
    """Reads its file once, and looks no deeper into it than it is asked to."""

    def __init__(self, file: File) -> None:
        self.path = file.path
        self.name = module_name(file.name)
        if self.name == "__init__":
            self.name = ["", *file.path.lower().split("/")][-2]
        self.fault: str | None = None
        """Why the file cannot be used. Its source is then empty."""
        self.saves: list[str] = []
        self.not_run: list[tuple[str, str]] = []
        self._text = ""
        try:
            self._text = self._read(file)
        except Refused as refusal:
            self.fault = str(refusal)

    def _read(self, file: File) -> str:
        if file.text is None:
            data = file.read()
            decoded = None if data.startswith(_DOCUMENTS) else decode(data)
        else:
            decoded = Decoded(file.text, "utf-8")
        if decoded is None or "\x01" in decoded.content[:200]:
            raise Refused(f"{self.path} is not plain text. Hand in the Python file or notebook.")
        # Python refuses these, which joined files and interrupted saves leave behind.
        text = with_plain_line_ends(re.sub("[\x00\x1a\ufeff]", "", decoded.content))
        if re.match(r"(?i)\s*+<(?:!doctype|html|head|meta|!--|\?xml)", text):
            raise Refused(
                f"{self.path} is a web page, not code. Download the notebook or module itself "
                "(File > Download), and hand that in."
            )
        if len(text) > MAX_SOURCE_MB * MB and not _is_notebook(text):
            raise Refused(f"{self.path} holds more than {MAX_SOURCE_MB} MB of code.")
        return text

    @cached_property
    def source(self) -> SourceFile:
        if not _is_notebook(self._text):
            text, unfolded = script_as_python(self._text)
            return SourceFile(self.path, text, unfolded=unfolded)
        try:
            notebook = read_notebook(self._text, self.path)
        except Refused as refusal:
            self.fault = str(refusal)
            return SourceFile(self.path, "")
        self.saves, self.not_run = notebook.saves, notebook.not_run
        return notebook.source

    @property
    def is_blank(self) -> bool:
        return not self.source.text.strip()

    def defines(self, tasks: list[str]) -> set[str]:
        if not any(task in self._text for task in tasks):
            return set()
        return self._names.intersection(tasks)

    @cached_property
    def _names(self) -> set[str]:
        return outline.defined_names(self.source.text)

    @cached_property
    def parts(self) -> dict[str, str]:
        return outline.written_parts(self.source.text)

    def work(self, tasks: list[str]) -> set[str]:
        """The written parts of these tasks."""
        return {part for part in _own(self.parts) if outline.owner_of(part) in tasks}

    def work_not_run(self, tasks: list[str]) -> list[str]:
        """A remark for each cell that is not run, and has parts of a task that the code lacks."""
        remarks = []
        for text, why in [] if self.is_blank else self.not_run:
            if not any(f"class {task}" in text or f"def {task}" in text for task in tasks):
                continue
            parts = outline.written_parts(text).keys() - self.parts.keys()
            if lost := [task for task in tasks if task in map(outline.owner_of, _own(parts))]:
                remarks.append(f"{self.path}: your {listing(lost)} was not run, because {why}.")
        return remarks

    def disagrees_with(self, other: "Candidate") -> bool:
        return any(other.parts.get(part, code) != code for part, code in self.parts.items())


def _own(parts: Iterable[str]) -> list[str]:
    """Without the parts that every stub comes with."""
    return [part for part in parts if not part.endswith((".__init__", ".build"))]


def _is_notebook(text: str) -> bool:
    return text[:200].lstrip().startswith("{")
