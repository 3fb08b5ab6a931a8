"""`layerlab term`: add up a term's graded folders."""

from pathlib import Path
from statistics import mean

import click

from layerlab.cli import PATH
from layerlab.files import as_typed
from layerlab.text import one_line, points

_STUDENTS_SHOWN = 10


@click.argument("file", type=PATH)
@click.option("--out", type=PATH, metavar="DIR", help="Default: a folder beside FILE, of its name.")
def term(file: Path, out: Path | None) -> None:
    """Add up a term's grades.

    FILE is a TOML file with each assignment's graded folder, weight and deadline, and the rules
    for slip days and for dropping the lowest. No code is run, and no graded folder changes.
    """
    from layerlab.classroom.term.outputs import write_term
    from layerlab.classroom.term.totals import OUT_OF

    out = out or file.parent / file.stem
    summary = write_term(file, out)
    scores = [total.score for total in summary.totals if not total.withheld]
    average = f", with a mean of {points(mean(scores))} / {OUT_OF}" if scores else ""
    click.echo(f"{len(scores)} of {len(summary.totals)} students have a total{average}.")
    # Every line starts with our own text, so that no name can pose as a command in a CI log.
    for title, reasons in (
        ("No total yet", {total.member.student: total.withheld for total in summary.totals}),
        ("Need a person", {total.member.student: total.review for total in summary.totals}),
    ):
        lines = [f"{student}: {' '.join(why)}" for student, why in reasons.items() if why]
        if lines:
            click.echo(f"{title} ({len(lines)}):")
        for line in lines[:_STUDENTS_SHOWN]:
            click.echo(f"  - {one_line(line, 400)}")
        if len(lines) > _STUDENTS_SHOWN:
            click.echo("  - The others are in the sheet.")
    for warning in summary.warnings:
        click.echo(f"Note: {one_line(warning, 600)}")
    click.echo(one_line(f"Wrote {summary.sheet}, and each student's page in {summary.pages}", 1000))
    click.echo(one_line(f"Next: layerlab export FORMAT {as_typed(out)} SHEET", 1000))
