"""`layerlab audit`."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from layerlab.authoring.audit.findings import Findings

_COLUMNS = {
    "named": "mistakes named",
    "general": "no catalogue",
    "mutants": "mutants caught",
    "right": "right accepted",
}


@click.argument("assignments", nargs=-1)
@click.option("--quick", is_flag=True, help="Few seeds, and a sample of the mutants.")
@click.option(
    "--seeds",
    type=click.IntRange(0),
    help="By default 20 for mistakes and 100 for right solutions.",
)
@click.option(
    "--training",
    type=click.IntRange(0),
    default=0,
    help="Also run each training and speed task on this many seeds.",
)
@click.option(
    "--locate/--no-locate",
    default=None,
    help="Measure the localiser on the sets in faults/. By default, unless --quick.",
)
@click.option(
    "--faults",
    multiple=True,
    metavar="SET",
    help="Only measure the localiser, on faults/SET.toml. May be repeated.",
)
@click.option(
    "--messages",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Locate, and write each fault's feedback to this file, beside the truth.",
)
def audit(
    assignments: tuple[str, ...],
    quick: bool,
    seeds: int | None,
    training: int,
    locate: bool | None,
    messages: Path | None,
    faults: tuple[str, ...] = (),
) -> None:
    """Prove that wrong work is caught and right work accepted."""
    from tqdm import tqdm

    from layerlab.authoring.audit.auditor import QUICK, Auditor, Depth
    from layerlab.authoring.audit.findings import Share
    from layerlab.authoring.audit.locating import fault_sets
    from layerlab.authoring.course import Course
    from layerlab.files import write_atomically

    course = Course.find()
    if messages and not messages.parent.is_dir():
        raise click.BadParameter(f"there is no folder {messages.parent}.", param_hint="--messages")
    if locate is False and (messages or faults):
        raise click.UsageError("--no-locate cannot go with --messages or --faults.")
    names = list(assignments) or course.names()
    if faults:
        for name in names:
            course.assignment(name)  # Refuses a name that the course does not have.
        sets = {name: fault_sets(course, name) for name in names}
        known = sorted({own for name in names for own in sets[name]})
        for unknown in sorted(set(faults) - set(known)):
            there = f"Choose from: {', '.join(known)}." if known else "There are none."
            raise click.BadParameter(f"no set is named {unknown}. {there}", param_hint="--faults")
        names = [name for name in names if sets[name].keys() & set(faults)]
    locating = bool(messages) or (not quick if locate is None else locate)
    depth = replace(QUICK if quick else Depth(), training_seeds=training, locating=locating)
    depth = replace(depth, fault_sets=faults)
    if seeds is not None:
        depth = replace(depth, mistake_seeds=seeds, right_seeds=seeds)
    every = []
    for name in names:
        with tqdm(desc=name, bar_format="{desc}", disable=None, leave=False) as line:
            every.append(Auditor(course, name, depth, line.set_description_str).run())
        _print(every[-1], table=not faults)
    if len(every) > 1:
        totals = [sum((found.total(column) for found in every), Share()) for column in _COLUMNS]
        print(_row("whole course", [] if faults else totals).rstrip())
        for name in sorted({name for found in every for name in found.locating}):
            parts = [found.locating[name] for found in every if name in found.locating]
            print(f"  Locating, {name}: {sum(parts[1:], parts[0])}")
    if messages:
        texts = [part.messages() for found in every for part in found.locating.values()]
        write_atomically(messages, "\n".join(texts))
    problems = sum(len(found.problems) for found in every)
    print(f"The audit fails, with {problems} problem(s)." if problems else "The audit holds.")
    raise SystemExit(1 if problems else 0)


def _row(name: str, cells: Iterable[object]) -> str:
    return f"{name:<24}" + "".join(f"{cell!s:>14}" for cell in cells)


def _print_table(found: "Findings") -> None:
    print(_row(found.assignment, [title.split()[0] for title in _COLUMNS.values()]))
    print(_row("", [title.split()[1] for title in _COLUMNS.values()]))
    for name, task in found.tasks.items():
        print(_row(name, [getattr(task, column) for column in _COLUMNS]))
    print(_row("all", [found.total(column) for column in _COLUMNS]))


def _print(found: "Findings", table: bool) -> None:
    if table:
        _print_table(found)
    else:
        print(found.assignment)
    for kind, survivors in (
        ("Equivalent mutant", found.equivalent),
        ("Missed mutant", found.missed),
    ):
        for description, reason in survivors.items():
            print(f"  {kind}: {description}\n      {reason}")
    for name, measurement in found.locating.items():
        print(f"  Locating, {name}: {measurement}")
    for line in [*found.notes, *(f"PROBLEM: {problem}" for problem in found.problems)]:
        print(f"  {line}")
    print(flush=True)
