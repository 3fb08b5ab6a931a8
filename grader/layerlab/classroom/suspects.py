"""Searching a graded class for suspect lines, once for each different piece of code."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from layerlab.catalog import public_pack
from layerlab.classroom.executors.base import Executor, Failure, run_jobs
from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.jobs import LocateJob
from layerlab.classroom.records import Record
from layerlab.classroom.reuse.environment import digest, environment
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission
from layerlab.grading.locating.locator import is_due


def searched_with(pack: Pack) -> str:
    """What the search depends on besides the student. For a hidden pack it uses the public one."""
    if pack.hidden:
        with suppress(LayerlabError):
            return digest(environment(pack), "hidden", public_pack(pack.assignment).digest)
    return digest(environment(pack), pack.digest)


def search_key(submission: Submission, result: Result, settings: str) -> str:
    """Equal for two results, not yet located, that will get the same suspects. Empty if none."""
    due = list(filter(is_due, result.tasks))
    if not due or not submission.modules:
        return ""
    anonymous = _renaming({file.path: name for name, file in submission.modules.items()})
    code = {name: (file.text, file.cells) for name, file in submission.modules.items()}
    failures = [
        (task.name, task.status, task.score, task.mistake, task.line, anonymous(task.feedback()))
        for task in due
    ]
    return digest(settings, code, failures)


def copy_suspects(source: Result, its: Submission, target: Result, own: Submission) -> None:
    """Both have one `search_key`, but their files may have other names."""
    renamed = _renaming({file.path: own.modules[name].path for name, file in its.modules.items()})
    found = {task.name: task for task in source.tasks if task.located}
    for task in filter(is_due, target.tasks):
        if other := found.get(task.name):
            task.located, task.line, task.place = True, other.line, renamed(other.place)
            task.file = other.file and renamed(other.file)
            task.suspects = [
                {"file": renamed(s["file"]), "line": s["line"]} for s in other.suspects
            ]
            task.leads = [replace(lead, place=renamed(lead.place)) for lead in other.leads]
            task.signature = other.signature
            task.details = list(map(renamed, other.details))


def _renaming(names: dict[str, str]) -> Callable[[str], str]:
    paths = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w/])(?:{paths})(?!\w)")
    return lambda text: pattern.sub(lambda match: names[match[0]], text)


class SuspectSearch:
    """It never changes a grade, so it can be stopped at any time, and resumed by a later run."""

    def __init__(self, folder: GradedFolder) -> None:
        self._folder = folder
        self._waiting: dict[str, list[str]] = defaultdict(list)
        self._known: dict[str, str] = {}
        for student in folder.students():
            if (record := folder.record(student)) and record.locating:
                if any(map(is_due, record.result.tasks)):
                    self._waiting[record.locating].append(student)
                else:
                    self._known[record.locating] = student
        self.total = sum(map(len, self._waiting.values()))

    def run(self, executor: Executor, progress: Callable[[int, int], None]) -> None:
        done = 0
        progress(done, self.total)
        for key in self._waiting.keys() & self._known.keys():
            if located := self._open(self._known[key]):
                done += self._share(located[0].result, located[1], self._waiting.pop(key))
        for (students, submission), result in run_jobs(executor, self._jobs()):
            if not isinstance(result, Failure):
                self._share(result, submission, students)
            done += len(students)
            progress(done, self.total)
        progress(self.total, self.total)

    def _jobs(self) -> Iterator[tuple[tuple[list[str], Submission], LocateJob]]:
        for students in self._waiting.values():
            if first := next(filter(None, map(self._open, students)), None):
                record, submission = first
                yield (students, submission), LocateJob(submission, record.result)

    def _share(self, located: Result, submission: Submission, students: list[str]) -> int:
        for record, own in filter(None, map(self._open, students)):
            copy_suspects(located, submission, record.result, own)
            self._folder.store(record)
        return len(students)

    def _open(self, student: str) -> tuple[Record, Submission] | None:
        record = self._folder.record(student)
        work = self._folder.work(record.work) if record else None
        return (record, work.submission) if record and work else None
