"""Giving each failing task of a result its suspects."""

import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError
from layerlab.formats import given
from layerlab.formats.pack import Pack, Task
from layerlab.formats.result import Lead, Result, Suspect, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.diagnosis.known import signature
from layerlab.grading.locating.bench import Bench
from layerlab.grading.locating.clues import blames_its_data
from layerlab.grading.locating.program import Program
from layerlab.grading.locating.ranking import MOST_SUSPECTS, suspects
from layerlab.grading.locating.repairs import find_repairs
from layerlab.grading.locating.study import study
from layerlab.grading.locating.trust import Trust, trust
from layerlab.grading.locating.wording import where_it_stopped, word
from layerlab.grading.runners.base import OpenSubmission


def is_due(task: TaskResult) -> bool:
    """Whether `locate` has anything to do for this task."""
    return task.status in ("wrong", "error", "timeout") and not task.located


def locate(
    submission: Submission,
    result: Result,
    pack: Pack,
    open_on: Callable[[Pack], AbstractContextManager[OpenSubmission]],
    done: Callable[[TaskResult], None] | None = None,
) -> None:
    """Fill in the suspects of `result`, in place. `done` is told of each task in turn.

    `open_on` opens the submission for the cases of a pack, which is never a hidden one.
    """
    due = list(filter(is_due, result.tasks))
    public = _public(pack) if due else None
    for graded in due:
        found: list[tuple[Suspect, Lead]] | None = None
        task = _counterpart(graded.name, pack, public)
        if public and task and submission.modules and not submission.problem:
            try:
                with open_on(public) as session:
                    bench = Bench(session, task, Program(submission, [task.name, *task.needs]))
                    trusted = trust(bench.program, public, task, graded, result)
                    found = _search(bench, graded, trusted, pack.hidden)
            except Exception:
                # The grade is settled, and no code of a student's may cost them their feedback.
                if os.environ.get("LAYERLAB_DEBUG"):
                    raise
        _record(graded, _from_grading(graded, submission) if found is None else found)
        if done:
            done(graded)


def _search(
    bench: Bench, graded: TaskResult, trusted: Trust, hidden: bool
) -> list[tuple[Suspect, Lead]] | None:
    """None if the line where it stopped, if any, is the best that can be offered."""
    bench.endless = graded.status == "timeout"
    first = study(bench, ()) if bench.program.steps else None
    if first is None:
        return None
    if hidden:
        graded.signature = signature([v for own in first.verdicts.values() for v in own])
    clues = suspects(find_repairs(first, trusted), trusted)
    found = [word(clue, bench.program, hidden) for clue in clues]
    faults = (verdict.fault for own in first.verdicts.values() for verdict in own)
    return found if found or any(blames_its_data(bench.program, f) for f in faults) else None


def _public(pack: Pack) -> Pack | None:
    """What is learnt on hidden cases would tell of them, so the search never sees one."""
    if not pack.hidden:
        return pack
    with suppress(LayerlabError):
        public = public_pack(pack.assignment)
        given.require(public)
        return public
    return None


def _counterpart(name: str, pack: Pack, public: Pack | None) -> Task | None:
    """The task to search on. A slow one is far too dear to run again and again."""
    if public is None or public.packages != pack.packages:
        return None
    own, other = (
        next((task for task in (*one.tasks, *one.stages) if task.name == name), None)
        for one in (pack, public)
    )
    return other if own and other and own.driver == other.driver and not own.slow else None


def _from_grading(graded: TaskResult, submission: Submission) -> list[tuple[Suspect, Lead]]:
    files = [file for file in submission.modules.values() if file.path == graded.file]
    if not (graded.stopped and files and graded.line):
        return []
    return [where_it_stopped(files[0], graded.line, graded.place, graded.status == "timeout")]


def _record(graded: TaskResult, found: list[tuple[Suspect, Lead]]) -> None:
    graded.suspects, graded.leads, graded.located = [], [], True
    for suspect, lead in found:
        if suspect not in graded.suspects and len(graded.suspects) < MOST_SUSPECTS:
            graded.suspects.append(suspect)
            graded.leads.append(lead)
    if found:
        graded.file, graded.line = found[0][0]["file"], found[0][0]["line"]
        graded.place = found[0][1].place
