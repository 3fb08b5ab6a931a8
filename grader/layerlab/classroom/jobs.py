"""The work for one hand-in: read it, grade it unless that is done, store the result.

A `JobStore` needs the disk and a `Marker` needs the pack. On a cluster the two are apart.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from layerlab import __version__
from layerlab.classroom.handins import Handin
from layerlab.classroom.ledger import Ledger
from layerlab.classroom.stores import Store
from layerlab.errors import LayerlabError
from layerlab.formats.result import Result
from layerlab.formats.submission import Submission
from layerlab.text import one_line

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack
    from layerlab.grading.grader import Grader


@dataclass(frozen=True)
class Options:
    """All that decides a grade, apart from the pack and the submission."""

    quick: bool = False
    timeout: float | None = None
    memory_mb: int | None = None
    require_sandbox: bool = False


class Outcome(NamedTuple):
    """What the run needs to know of a finished hand-in. The result itself is on disk."""

    students: int
    reused: bool


class Job(NamedTuple):
    handin: Handin
    submission: Submission
    key: str
    """Empty where the result says nothing about the work, so that the next run tries again."""


class JobStore:
    def __init__(self, store: Store, out_dir: Path, pack: "Pack", options: Options) -> None:
        self._store = store
        self._ledger = Ledger(out_dir, pack.assignment)
        self._modules = pack.modules
        sandbox = os.environ.get("LAYERLAB_SANDBOX", "")
        self._settings = [pack.digest, asdict(options), sandbox, __version__]

    def prepare(self, handin: Handin) -> Job:
        try:
            submission = handin.read(self._store, self._modules)
        except Exception as error:  # Even a fault of ours must not stop the class.
            return given_up(handin, f"reading it failed ({error!r})")
        decisive = [submission.digest(), handin.identities, *self._settings]
        return Job(handin, submission, hashlib.sha256(json.dumps(decisive).encode()).hexdigest())

    def is_done(self, job: Job) -> bool:
        results = map(self._ledger.stored, job.handin.students)
        return bool(job.key) and all(result and result.key == job.key for result in results)

    def record(self, job: Job, result: Result) -> Outcome:
        handin = job.handin
        for student, identity in zip(handin.students, handin.identities, strict=True):
            self._ledger.record(replace(result, student=student, identity=identity, key=job.key))
        return Outcome(len(handin.students), reused=False)


class Marker:
    """A grader that starts when it is first needed, and afresh after it has failed."""

    def __init__(self, pack: "Pack", options: Options) -> None:
        self._pack = pack
        self._options = options
        self._grader: Grader | None = None

    def grade(self, submission: Submission) -> Result:
        from layerlab.grading.grader import Grader

        if self._grader is None:
            self._grader = Grader(self._pack, **asdict(self._options)).__enter__()
        try:
            return self._grader.grade(submission, student="")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        grader, self._grader = self._grader, None
        if grader is not None:
            grader.__exit__(None, None, None)


def carry_out(job: Job, job_store: JobStore, marker: Marker) -> Outcome:
    if job_store.is_done(job):
        return Outcome(len(job.handin.students), reused=True)
    try:
        result = marker.grade(job.submission)
    except LayerlabError:
        raise
    except Exception as error:
        job = given_up(job.handin, f"the grader failed ({error!r})")
        result = marker.grade(job.submission)
    return job_store.record(job, result)


def given_up(handin: Handin, cause: str) -> Job:
    problem = f"This submission was not graded: {one_line(cause)}. The next run tries it again."
    return Job(handin, Submission(review=(problem,), problem=problem), "")
