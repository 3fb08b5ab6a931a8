"""One piece of work in a download: whose it is and where it lies. It is read only when graded."""

from dataclasses import dataclass, field, replace
from typing import Any

from layerlab.classroom.marking.answers import find_answers
from layerlab.classroom.records import Work
from layerlab.classroom.stores import Entry, Store
from layerlab.formats.submission import Submission
from layerlab.grading.intake.candidates import Candidate, module_name
from layerlab.grading.intake.files import MAX_SUBMISSION_MB, MB, File, Refused
from layerlab.grading.intake.reading import read_files
from layerlab.text import one_line

Identity = dict[str, Any]


@dataclass(slots=True)
class Handin:
    identities: list[Identity]
    """Several for a group."""
    parts: list[tuple[Entry, str]]
    """Each file with the name that the student gave it, and each folder with ""."""
    notes: tuple[str, ...] = ()
    review: tuple[str, ...] = ()
    problem: str | None = None
    in_upload_order: bool = False
    """A later file replaces an earlier version of itself."""
    students: list[str] = field(default_factory=list)
    """The name of each identity's result. Given once the whole download is known."""

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry, _ in self.parts]

    def read(self, store: Store, modules: dict[str, list[str]]) -> Work:
        """Raises `Unreadable` rather than give work of which the system withheld a part."""
        notes, files = list(self.notes), []
        try:
            if self.problem:
                raise Refused(self.problem)
            files = self._files(store, notes)
            if self.in_upload_order and len(files) > 1:
                files = _latest_versions(files, modules, notes)
            submission = read_files(files, modules, notes)
        except Refused as refusal:
            problem = one_line(str(refusal), 600)
            submission = Submission(notes=self.notes, review=(problem,), problem=problem)
        review = (*map(one_line, self.review), *submission.review)
        answers = find_answers(files, next(iter(modules)), submission)
        store.confirm(self.entries)
        return Work(replace(submission, review=review), answers)

    def _files(self, store: Store, notes: list[str]) -> list[File]:
        files = []
        for entry, name in self.parts:
            if entry.is_folder:
                inner = store.files_under(entry, notes)
                files += [f._replace(path=f"{name}/{f.path}") for f in inner] if name else inner
            else:
                files.append(store.file(entry)._replace(path=name))
        return files


def identity(platform: str, raw_id: str, name: str, **known: Any) -> Identity:
    present = {key: value for key, value in known.items() if value not in (None, "")}
    return {"platform": platform, "id": raw_id, "name": name} | present


def _latest_versions(
    files: list[File], modules: dict[str, list[str]], notes: list[str]
) -> list[File]:
    """Keep mlp-1.py and not mlp.py, but keep both of part-1.py and part-2.py if they differ."""
    tasks = [task for names in modules.values() for task in names]

    def kind(file: File) -> tuple[str, str]:
        stem, _, extension = file.name.lower().partition(".")
        return module_name(stem), extension

    def replaces(new: File, old: File) -> bool:
        if max(new.size, old.size) > MAX_SUBMISSION_MB * MB:
            return True
        ours, theirs = Candidate(new).defines(tasks), Candidate(old).defines(tasks)
        return bool(ours & theirs) or not theirs

    kept: dict[tuple[str, str], list[File]] = {}
    for file in reversed(files):
        later = kept.setdefault(kind(file), [])
        if later and replaces(later[0], file):
            notes.append(f"{later[0].path} was uploaded after {file.path}, and replaces it.")
        else:
            later.append(file)
    return [file for versions in kept.values() for file in versions]
