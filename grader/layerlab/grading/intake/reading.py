"""From a path, or a list of files, to a `Submission`."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.formats.submission import Submission
from layerlab.grading.intake.candidates import Candidate, module_name
from layerlab.grading.intake.files import MAX_SUBMISSION_MB, MB, File, Refused, on_disk, walk
from layerlab.grading.intake.selection import Selection
from layerlab.text import listing, one_line

MAX_CODE_FILES = 500
_MOST_REMARKS = 10
_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz", ".gz", ".bz2", ".xz", ".rar", ".7z")
_ARCHIVE_MAGIC = (b"PK\x03\x04", b"PK\x05\x06", b"\x1f\x8b", b"Rar!", b"7z\xbc\xaf", b"\xfd7zXZ")
_CODE = re.compile(r"\.(?:py[3w]?|ipynb)(?:[- (\d)]*\.(?:txt|json))?$", re.IGNORECASE)
_TEST = re.compile(r"(?:^|/)(?:tests?/|test_[^/]*$)|_test\.py$", re.IGNORECASE)


def read_submission(path: str | Path, modules: dict[str, list[str]]) -> Submission:
    """Read a Python file, a notebook, a folder or an archive of those.

    `modules` is `Pack.modules`. Whatever is wrong with the contents is told in the submission.
    """
    notes: list[str] = []
    if os.path.isdir(path):
        return read_files(walk(path, notes), modules, notes)
    if os.path.isfile(path):
        return read_files([on_disk(path, os.path.basename(path))], modules, notes)
    reason = "is not a file or a folder" if os.path.exists(path) else "does not exist"
    raise LayerlabError(f"The submission {path} {reason}.")


def read_files(
    files: Iterable[File], modules: dict[str, list[str]], notes: list[str]
) -> Submission:
    """Like `read_submission`. `notes` holds what was noticed while the files were listed."""
    reader = _Reader(modules, notes)
    try:
        selection = reader.select(list(files))
    except Refused as refusal:
        problem = one_line(str(refusal), 600)
        return Submission(notes=_tidy(notes), review=(problem,), problem=problem)
    return Submission(
        selection.sources(),
        notes=_tidy(notes + reader.faults + selection.notes),
        review=_tidy(reader.faults + selection.review),
    )


class _Reader:
    def __init__(self, modules: dict[str, list[str]], notes: list[str]) -> None:
        self._modules = modules
        self._own, self._tasks = next(iter(modules.items()))
        self._notes = notes
        self.faults: list[str] = []
        self._seen: dict[str, File] = {}
        self._candidates: list[Candidate] = []

    def select(self, files: list[File]) -> Selection:
        archives = self._take(files)
        selection = Selection(self._candidates, self._modules)
        if self._are_needed(archives, selection):
            self._unpack(archives, alone=len(files) == 1)
            selection = Selection(self._candidates, self._modules)
        if not selection.chosen:
            return self._last_resort()
        # The real work may be in a file that could not be read, whatever that is called.
        self.faults += [candidate.fault for candidate in self._candidates if candidate.fault]
        return selection

    def _take(self, files: list[File]) -> list[File]:
        """Read the code among `files`, and return the archives."""
        self._seen |= {file.path: file for file in files}
        code = [file for file in files if _is_code(file) and not _TEST.search(file.path)]
        if len(files) == 1 and not _is_office(files[0]):
            _check_size(files)
            data = files[0].read()
            only = files[0]._replace(read=lambda: data)
            if data.startswith(_ARCHIVE_MAGIC):
                return [only]
            code = [only] if code else []
        self._add(code)
        return [file for file in files if file.name.lower().endswith(_ARCHIVE_SUFFIXES)]

    def _add(self, files: list[File]) -> None:
        _check_size(files)
        if len(self._candidates) + len(files) > MAX_CODE_FILES:
            raise Refused(f"The submission holds more than {MAX_CODE_FILES} files of code.")
        self._candidates += [Candidate(file) for file in sorted(files, key=lambda f: f.path)]

    def _are_needed(self, archives: list[File], selection: Selection) -> bool:
        """Beside the work itself, an archive is mostly an earlier hand-in or a data set."""
        if not archives:
            return False
        chosen = selection.chosen
        if chosen.keys() >= self._modules.keys() and chosen[self._own].work(self._tasks):
            defined = set().union(*(found.defines(self._tasks) for found in chosen.values()))
            if defined == set(self._tasks):
                names = listing(archive.path for archive in archives[:3])
                self._notes.append(f"Not opened, since your code was found outside: {names}.")
                return False
        return True

    def _unpack(self, archives: list[File], alone: bool) -> None:
        from layerlab.grading.intake.archives import Unpacker

        unpacker = Unpacker(self._notes)
        pending = [(archive, 0) for archive in archives]
        handed_in = []
        while pending:
            archive, depth = pending.pop(0)
            handed_in += [archive] if depth == 0 else []
            try:
                _check_size(handed_in if depth == 0 else [archive])
                prefix = "" if alone and depth == 0 else archive.path + "/"
                files = unpacker.unpack(archive, depth, prefix)
                self._seen.pop(archive.path, None)
                inner = self._take(files)
            except Refused as refusal:
                self.faults.append(str(refusal))
                if len(self.faults) > _MOST_REMARKS:
                    return
                continue
            if inner and self._are_needed(inner, Selection(self._candidates, self._modules)):
                pending += [(file, depth + 1) for file in inner]

    def _last_resort(self) -> Selection:
        """Try the files whose names do not look like a solution's, or say what is wrong."""
        tried = {candidate.path for candidate in self._candidates}
        unlikely = [
            file
            for file in self._seen.values()
            if file.path not in tried
            and (len(self._seen) == 1 or _is_code(file) or _may_be_text(file))
            and file.size <= MB
        ]
        code = list(self._candidates)
        extra = [Candidate(file) for file in unlikely[:50]]
        self._candidates += [candidate for candidate in extra if candidate.defines(self._tasks)]
        selection = Selection(self._candidates, self._modules)
        if selection.chosen:
            return selection
        faults = self.faults + [c.fault for c in code if c.is_blank and c.fault]
        if faults:
            raise Refused(faults[0])
        if not self._seen:
            raise Refused("The submission is empty: it holds no files.")
        if code and all(candidate.is_blank for candidate in code):
            raise Refused(f"{code[0].path} is empty.")
        names = sorted(self._seen)[:5] + (["more"] if len(self._seen) > 5 else [])
        wanted = f"Hand in {self._own}.py or its notebook."
        if not code:
            raise Refused(f"No Python file with your work was found in {listing(names)}. {wanted}")
        raise Refused(f"No task of {self._own} is defined in {listing(names)}. {wanted}")


def _is_code(file: File) -> bool:
    is_given = module_name(file.name) in ("interface", "conftest")
    is_given = is_given or re.search(r"(?:^|/)handouts/[^/]+/pictures\.py$", file.path) is not None
    return _CODE.search(file.name[-255:]) is not None and not is_given


def _may_be_text(file: File) -> bool:
    return "." not in file.name or file.name.lower().endswith((".txt", ".json"))


def _is_office(file: File) -> bool:
    """These are zips too, but opening them would only confuse the message."""
    return file.name.lower().endswith((".docx", ".odt", ".pages", ".pptx", ".xlsx"))


def _check_size(files: list[File]) -> None:
    size = sum(file.size for file in files)
    if size > MAX_SUBMISSION_MB * MB:
        largest = max(files, key=lambda file: file.size)
        raise Refused(
            f"The submission is too large: {size / MB:.1f} MB, and the limit is "
            f"{MAX_SUBMISSION_MB} MB. The largest file is {largest.path}."
        )


def _tidy(remarks: list[str]) -> tuple[str, ...]:
    distinct = list(dict.fromkeys(remarks))
    kept = [one_line(remark, 600) for remark in distinct[:_MOST_REMARKS]]
    if len(distinct) > _MOST_REMARKS:
        kept.append(f"{len(distinct) - _MOST_REMARKS} more remarks were left out.")
    return tuple(kept)
