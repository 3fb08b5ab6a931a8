"""One run over a class, from the download to the report."""

import math
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from layerlab.classroom.downloads import list_handins
from layerlab.classroom.executors.base import Executor, InThisProcess
from layerlab.classroom.executors.processes import Processes, cores
from layerlab.classroom.folder import GradedFolder, LatestRun
from layerlab.classroom.gradebook.adjustments import read_adjustments, recall, remember
from layerlab.classroom.gradebook.roster import read_roster, recall_roster, remember_roster
from layerlab.classroom.jobs import Options, Setup, Workbench
from layerlab.classroom.locking import locked
from layerlab.classroom.moves import Move, Moves
from layerlab.classroom.outputs import ClassSummary, write_class_outputs
from layerlab.classroom.plan import make_plan
from layerlab.classroom.scoring import Scoring
from layerlab.classroom.stores import Unreadable, open_store
from layerlab.classroom.suspects import SuspectSearch
from layerlab.errors import LayerlabError
from layerlab.formats import given
from layerlab.formats.pack import Pack


@dataclass
class ClassRun:
    platform: str
    graded: int
    reused: int
    """Students whose stored result was still valid."""
    absent: list[str]
    """Students who are not in this download. Their earlier work still counts."""
    moved: list[Move] | None
    """None if no stored result was replaced."""
    summary: ClassSummary
    retired: list[str] = field(default_factory=list)
    """Results of work that is now filed under another name. They were moved to `retired/`."""


def grade_class(
    pack: Pack,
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
    roster: str | Path | Iterable[str | Path] = (),
    layout: str | None = None,
    markers: Iterable[str] = (),
    locate: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
    locating_progress: Callable[[int, int], None] = lambda done, total: None,
) -> ClassRun:
    """Grade a download into `out_dir`, skipping what is already graded there.

    `jobs` defaults to one for each core. `progress` is told how many students have a result.
    Every grade is written before the search for suspect lines, which `locate=False` skips.
    """
    for option, value in (("--jobs", jobs), ("--timeout", timeout), ("--memory", memory_mb)):
        if value is not None and not 0 < value < math.inf:
            raise LayerlabError(f"{option} must be a positive number, not {value}.")
    given.require(pack)
    download, folder = Path(submissions), GradedFolder(Path(out_dir))
    rules = read_adjustments(Path(adjustments)) if adjustments else recall(folder.path)[0]
    sheets = [Path(roster)] if isinstance(roster, str | Path) else list(map(Path, roster))
    people = read_roster(sheets) if sheets else recall_roster(folder)
    options = Options(quick, timeout and float(timeout), memory_mb, require_sandbox)

    with closing(open_store(download)) as store:
        handins = list_handins(store, download, pack.modules, folder.path, layout)
        platform = handins[0].identities[0]["platform"]
        count = min(jobs or cores(), len(handins))
        with locked(folder.path), closing(_executor(pack, options, count, scheduler)) as executor:
            plan = make_plan(folder, handins, pack.assignment)
            # A run that is stopped may be resumed without naming these again.
            remember(folder.path, rules)
            remember_roster(folder, people)
            run = _described(pack, platform, quick, plan.absent)
            mark_unfinished = cache(lambda: folder.store_latest_run(replace(run, finished=False)))
            scoring = Scoring(folder, store, pack, options, before_change=mark_unfinished)
            for student in plan.outdated:
                mark_unfinished()
                folder.retire(student)
            scoring.run(plan.items, executor, progress)
            if scoring.unreadable:
                raise _not_all_read(scoring.unreadable)
            folder.store_latest_run(run)

            moves = Moves(folder)
            moved = moves.report()
            named = Path(adjustments) if adjustments else None
            # Names and comments stay on this machine.
            local = None if scheduler else executor
            summary = write_class_outputs(folder.path, named, list(markers), local)
            if locate and (search := SuspectSearch(folder)).total:
                search.run(executor, locating_progress)
                summary = write_class_outputs(folder.path, named, list(markers), local)
            moves.forget()
    return ClassRun(
        platform, scoring.graded, scoring.reused, plan.absent, moved, summary, plan.outdated
    )


def _executor(pack: Pack, options: Options, count: int, scheduler: str | None) -> Executor:
    setup = Setup(pack.data, pack.given_sources, options)
    if scheduler is not None:
        from layerlab.classroom.executors.cluster import Cluster

        return Cluster(setup, scheduler)
    if count == 1:
        return InThisProcess(Workbench(pack, options))
    return Processes(setup, count)


def _described(pack: Pack, platform: str, quick: bool, absent: list[str]) -> LatestRun:
    tasks = {task.name: None if quick and task.slow else task.max_score for task in pack.tasks}
    known = {task.name: [mistake.id for mistake in task.mistakes] for task in pack.tasks}
    return LatestRun(
        pack.assignment, pack.digest, platform, tasks, pack.modules, known, pack.questions, absent
    )


def _not_all_read(errors: list[Unreadable]) -> LayerlabError:
    more = f" Nor could {len(errors) - 1} more of the submissions be read." if errors[1:] else ""
    return LayerlabError(
        f"{errors[0]}{more} That costs nobody points: what was stored is kept, and the others "
        "are graded. Mend it, and run the same command."
    )
