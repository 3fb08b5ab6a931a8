"""`layerlab similar`: list the pairs of submissions that may be copies."""

from pathlib import Path

import click

from layerlab.cli import PATH
from layerlab.text import one_line

_PAIRS_SHOWN = 10


@click.argument("directory", metavar="DIR", type=PATH)
@click.option(
    "--against",
    type=PATH,
    metavar="PATH",
    multiple=True,
    help="Also compare with the reference, or an earlier term's graded folder or download. "
    "May be given several times.",
)
def similar(directory: Path, against: tuple[Path, ...]) -> None:
    """List the pairs of submissions that may be copies.

    DIR is the --out of `layerlab grade`. No code is run, and no grade changes.
    """
    from layerlab.classroom.similarity.search import find_similar

    found = find_similar(directory, against)
    count = len(found.pairs)
    pairs = "1 pair is" if count == 1 else f"{count or 'no'} pairs are"
    click.echo(f"Among {found.compared} submissions, {pairs} worth a look.")
    # Every line starts with our own text, so that no name can pose as a command in a CI log.
    for pair in found.pairs[:_PAIRS_SHOWN]:
        names = f"{one_line(pair.a.name, 80)} and {one_line(pair.b.name, 80)}"
        click.echo(f"  {pair.similarity:.2f}  {names}. {pair.evidence()}")
    if count > _PAIRS_SHOWN:
        click.echo(f"  ... and {count - _PAIRS_SHOWN} more.")
    for note in found.notes:
        click.echo(f"Note: {one_line(note, 600)}")
    click.echo(one_line(f"Wrote {found.table}. Open {found.page} to see the code.", 1000))
