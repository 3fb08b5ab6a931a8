"""`layerlab mark`: take in the marks for written answers, and share out those that are left."""

from pathlib import Path

import click

from layerlab.cli import PATH
from layerlab.cli.grade import MARKERS, names_in, summary_lines
from layerlab.errors import LayerlabError
from layerlab.text import printable


@click.argument("directory", metavar="DIR", type=PATH)
@MARKERS
def mark(directory: Path, markers: str) -> None:
    """Take in the marks for written answers.

    DIR is the --out of `layerlab grade`. Every sheet in DIR/marks is read, and the grades and
    pages are brought up to date. No code is run.
    """
    from layerlab.classroom.locking import locked
    from layerlab.classroom.outputs import write_class_outputs

    if not (directory / "results").is_dir():
        raise LayerlabError(f"{directory} holds no results. Run `layerlab grade` into it first.")
    with locked(directory):
        summary = write_class_outputs(directory, markers=names_in(markers))
    if summary.marking_pages and not summary.unmarked:
        click.echo("Every written answer is marked.")
    elif not (summary.marking_pages or markers):
        click.echo("No written answer waits for a mark. Only questions with points are marked.")
    for line in summary_lines(summary):
        click.echo(printable(line))
