"""One run over a class, from the download to the report."""

import math
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from layerlab.classroom.downloads import list_handins
from layerlab.classroom.jobs import JobStore, Options
from layerlab.classroom.ledger import Ledger, Move
from layerlab.classroom.pool import cores, run_here, run_in_processes
from layerlab.classroom.stores import open_store
from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from layerlab.classroom.outputs import ClassSummary
    from layerlab.formats.pack import Pack


@dataclass
class ClassRun:
    platform: str
    graded: int
    reused: int
    """Students whose stored result was still valid."""
    absent: list[str]
    """Students who are not in this download. Their earlier results were kept."""
    moved: list[Move] | None
    """None if no stored result was replaced."""
    summary: "ClassSummary"


def grade_class(
    pack: "Pack",
    submissions: str | Path,
    out_dir: str | Path,
    *,
    quick: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    memory_mb: int | None = None,
    require_sandbox: bool = False,
    scheduler: str | None = None,
    adjustments: str | Path | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> ClassRun:
    """Grade a download into `out_dir`, skipping what is already graded there.

    `jobs` defaults to one for each core. `progress` is told how many students have a result.
    """
    from layerlab.classroom.gradebook import read_adjustments
    from layerlab.classroom.outputs import write_class_outputs

    for option, value in (("--jobs", jobs), ("--timeout", timeout), ("--memory", memory_mb)):
        if value is not None and not 0 < value < math.inf:
            raise LayerlabError(f"{option} must be a positive number, not {value}.")
    download, out_dir = Path(submissions), Path(out_dir)
    adjustments = None if adjustments is None else Path(adjustments)
    if adjustments is not None:
        read_adjustments(adjustments)
    options = Options(quick, timeout and float(timeout), memory_mb, require_sandbox)
    ledger = Ledger(out_dir, pack.assignment)

    with closing(open_store(download)) as store:
        handins = list_handins(store, download, pack.modules, out_dir)
        students = {student for handin in handins for student in handin.students}
        with ledger.locked():
            absent = _absent(ledger, students)
            job_store = JobStore(store, out_dir, pack, options)
            count = min(jobs or cores(), len(handins))
            if scheduler is not None:
                from layerlab.classroom.cluster import run_on_cluster

                outcomes = run_on_cluster(handins, job_store, pack, options, scheduler)
            elif count == 1:
                outcomes = run_here(handins, job_store, pack, options)
            else:
                outcomes = run_in_processes(handins, download, out_dir, pack, options, count)
            done = reused = 0
            progress(done, len(students))
            with closing(outcomes):
                for outcome in outcomes:
                    done += outcome.students
                    reused += outcome.students * outcome.reused
                    progress(done, len(students))
            moved = ledger.report_moves()
            summary = write_class_outputs(out_dir, adjustments)
            ledger.forget_moves()
    platform = handins[0].identities[0]["platform"]
    return ClassRun(platform, done - reused, reused, absent, moved, summary)


def _absent(ledger: Ledger, students: set[str]) -> list[str]:
    """Also reads enough of the stored results to refuse another assignment's before any work."""
    stored = ledger.students()
    any(map(ledger.stored, stored))
    absent = [student for student in stored if student not in students]
    for student in absent:
        ledger.stored(student)
    return absent
