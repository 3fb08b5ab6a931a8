"""`layerlab pin`: make one piece of a student's work count, whatever later downloads hold."""

from pathlib import Path

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError
from layerlab.text import one_line


@click.argument("directory", metavar="DIR", type=PATH)
@click.argument("student")
@click.argument("file", type=PATH, required=False)
@click.option("--by", metavar="NAME", default="", help="Who decided this.")
@click.option("--why", metavar="TEXT", default="", help="The reason, for the staff.")
@click.option("--previous", is_flag=True, help="Pin the work that the latest replaced.")
@click.option("--remove", is_flag=True, help="Let the download count again.")
def pin(
    directory: Path,
    student: str,
    file: Path | None,
    by: str,
    why: str,
    previous: bool,
    remove: bool,
) -> None:
    """Pin a regrade, or work that came by email.

    DIR is the --out of `layerlab grade`. FILE is graded for STUDENT from now on, whatever a
    download holds. Without FILE, the work that was graded last is pinned.
    """
    from layerlab.classroom.pins import pin_work, unpin_work

    if sum([file is not None, previous, remove]) > 1:
        raise LayerlabError("Give only one of FILE, --previous and --remove.")
    if remove:
        lines = unpin_work(directory, student)
    elif by.strip() and why.strip():
        lines = pin_work(directory, student, file, by.strip(), why.strip(), previous)
    else:
        raise LayerlabError("Say who decided this and why, with --by and --why.")
    for line in lines:
        click.echo(one_line(line, 1000))
