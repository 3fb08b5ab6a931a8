"""`layerlab grade`: a class's download in, results and a report out."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError
from layerlab.text import one_line, points, printable

if TYPE_CHECKING:
    from tqdm import tqdm

    from layerlab.classroom import ClassRun
    from layerlab.classroom.outputs import ClassSummary
    from layerlab.formats.pack import Pack

_MOVES_SHOWN = 10
_LOCATING = "suspect lines"
_SOURCES = {"folder": "", "nbgrader": " from nbgrader"}
MARKERS = click.option(
    "--markers", metavar="A,B", default="", help="Split the written answers among these people."
)


@click.argument("assignment")
@click.argument("submissions", type=PATH)
@click.option(
    "--out", type=PATH, metavar="DIR", required=True, help="Where results and the report go."
)
@click.option("--pack", type=PATH, metavar="FILE", help="A hidden pack, instead of the public one.")
@click.option("--quick", is_flag=True, help="Skip training and speed tasks.")
@click.option("--jobs", type=int, metavar="N", help="Submissions at a time. Default: one a core.")
@click.option("--timeout", type=float, metavar="SECONDS", help="CPU seconds for one ordinary task.")
@click.option("--memory", type=int, metavar="MB", help="Memory for one submission. Default: 1024.")
@click.option("--require-sandbox", is_flag=True, help="Refuse to grade without every protection.")
@click.option("--scheduler", metavar="ADDRESS", help="Grade on the Dask cluster at ADDRESS.")
@click.option(
    "--adjustments",
    type=PATH,
    metavar="FILE",
    help="Late penalties, extensions and manual changes.",
)
@click.option(
    "--roster",
    type=PATH,
    metavar="FILE",
    multiple=True,
    help="Who is in the class, with any groups and submission times. May be given several times.",
)
@MARKERS
@click.option(
    "--layout",
    metavar="NAME",
    help="Read SUBMISSIONS as canvas, moodle, blackboard, brightspace, gradescope, nbgrader or "
    "folder.",
)
@click.option("--no-locate", is_flag=True, help="Skip the search for suspect lines.")
@click.option(
    "--gradebook",
    is_flag=True,
    help="For nbgrader's submitted/: use its hidden pack, and write to its gradebook.",
)
def grade(
    assignment: str,
    submissions: Path,
    out: Path,
    pack: Path | None = None,
    quick: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    memory: int | None = None,
    require_sandbox: bool = False,
    scheduler: str | None = None,
    adjustments: Path | None = None,
    gradebook: bool = False,
    roster: tuple[Path, ...] = (),
    markers: str = "",
    layout: str | None = None,
    no_locate: bool = False,
) -> None:
    """Grade a class.

    SUBMISSIONS is a platform's download, or a folder with one entry for each student. Run it
    again to resume, or to grade only what has changed.
    """
    from layerlab.classroom import grade_class

    chosen = _choose_pack(assignment, pack)
    book = None
    if gradebook:
        from layerlab.authoring.release.nbgrader_gradebook import NbgraderBook

        if quick:
            raise LayerlabError("--gradebook needs every task graded, so it cannot be --quick.")
        book = NbgraderBook(submissions, assignment, chosen if pack else None)
        chosen = book.pack
    bars = _ProgressBars()
    try:
        run = grade_class(
            chosen,
            submissions,
            out,
            quick=quick,
            jobs=jobs,
            timeout=timeout,
            memory_mb=memory,
            require_sandbox=require_sandbox,
            scheduler=scheduler,
            adjustments=adjustments,
            roster=roster,
            layout=layout and layout.lower(),
            markers=names_in(markers),
            locate=not no_locate,
            progress=partial(bars.show, assignment),
            locating_progress=partial(bars.show, _LOCATING),
        )
    except KeyboardInterrupt:
        saved = "Every grade is written. " if bars.label == _LOCATING else ""
        click.echo(f"\nStopped. {saved}Run the same command to resume.", err=True)
        raise SystemExit(130) from None
    finally:
        bars.close()
    for line in _closing_lines(run, assignment, out):
        click.echo(printable(line))
    if book:
        for line in book.write(out, run.absent):
            click.echo(printable(line))
    elif run.platform == "nbgrader":
        click.echo("To write the scores into nbgrader's gradebook too, add --gradebook.")


def names_in(text: str) -> list[str]:
    return [name for part in text.split(",") if (name := " ".join(part.split()))]


class _ProgressBars:
    """One bar after another, where there is a terminal."""

    def __init__(self) -> None:
        self.label = ""
        self._bar: tqdm[NoReturn] | None = None

    def show(self, label: str, done: int, total: int) -> None:
        from tqdm import tqdm

        tqdm.monitor_interval = 0  # Its thread would keep the job processes from being forked.
        if self._bar is None or label != self.label:
            self.close()
            self.label = label
            self._bar = tqdm(total=total, desc=label, unit=" students", disable=None)
        self._bar.update(done - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _choose_pack(assignment: str, path: Path | None) -> "Pack":
    from layerlab.catalog import public_pack
    from layerlab.formats.pack import read_pack

    if path is None:
        return public_pack(assignment)
    pack = read_pack(path)
    if pack.assignment != assignment:
        raise LayerlabError(f"{path} is a pack for {pack.assignment}, not for {assignment}.")
    return pack


def _closing_lines(run: "ClassRun", assignment: str, out: Path) -> Iterator[str]:
    from layerlab.classroom.gradebook.values import some

    summary = run.summary
    source = _SOURCES.get(run.platform, f" from {run.platform.title()}")
    unchanged = f", {run.reused} unchanged" if run.reused else ""
    so_far = " so far" if summary.unmarked else ""
    yield (
        f"{assignment}: {_students(run.graded + run.reused)}{source}, {run.graded} graded"
        f"{unchanged}. Mean {points(summary.mean)} / {points(summary.max_score)}{so_far}."
    )
    if run.moved:
        yield f"The grade of {_students(len(run.moved))} moved ({out / 'moved.csv'}):"
        for move in run.moved[:_MOVES_SHOWN]:
            before = f"{points(move.before)} / {points(move.max_before)}"
            after = f"{points(move.after)} / {points(move.max_after)}"
            yield f"  {one_line(move.student)}: {before} -> {after}"
        if len(run.moved) > _MOVES_SHOWN:
            yield f"  and {len(run.moved) - _MOVES_SHOWN} more"
    elif run.moved is not None:
        yield "No grade moved."
    if run.absent:
        yield (
            f"Kept the earlier results of {_students(len(run.absent))} not in this download: "
            f"{some(run.absent)}."
        )
    if run.retired:
        yield (
            f"Moved to {out / 'retired'} the results that are now filed under another name: "
            f"{some(run.retired)}."
        )
    yield from summary_lines(summary)


def summary_lines(summary: "ClassSummary") -> Iterator[str]:
    if summary.without_work:
        yield f"Handed in nothing: {_students(summary.without_work)}, left out of the mean."
    yield from (f"Warning: {warning}" for warning in summary.warnings)
    yield from (f"Note: {notice}" for notice in summary.notices)
    if summary.need_a_person:
        yield f"Needs a person: {_students(summary.need_a_person)}, listed in the report."
    if summary.unmarked:
        yield (
            f"Written answers to mark: {summary.unmarked}. Open {summary.marking_pages[0]} or the "
            "sheets beside it, then run `layerlab mark`."
        )
    yield f"Grades: {summary.grades}"
    yield f"Report: {summary.report}"


def _students(count: int) -> str:
    return "1 student" if count == 1 else f"{count} students"
