"""`layerlab export`: put a class's grades into a learning platform's sheet."""

from pathlib import Path

import click

from layerlab.cli import PATH


@click.argument("platform", metavar="FORMAT")
@click.argument("directory", metavar="DIR", type=PATH)
@click.argument("sheet", type=PATH)
@click.option("--out", type=PATH, help="Where to write the copy. Default: DIR/FORMAT-upload.csv.")
@click.option("--overwrite", is_flag=True, help="Let --out be SHEET itself.")
@click.option("--encoding", help="The sheet's encoding, such as cp1251. Default: detected.")
@click.option("--column", help="The column to fill: its heading, title or id.")
@click.option("--id-column", help="The heading over the students' ids, if translated.")
@click.option("--max-column", help="The heading over the maximum, if translated.")
@click.option(
    "--adjustments", type=PATH, help="Late penalties and the like. Default: as last used with DIR."
)
@click.option(
    "--scale/--no-scale",
    default=None,
    help="Whether to convert the scores when the sheet has another maximum.",
)
@click.option("--out-of", type=float, help="Scale to this maximum, whatever the sheet says.")
@click.option("--keep-existing", is_flag=True, help="Leave rows that have a grade.")
@click.option("--skip-review", is_flag=True, help="Leave rows that need a person.")
@click.option("--match-names", is_flag=True, help="Where no id fits, use a name that one row has.")
@click.option("--trust-ids", is_flag=True, help="Fill in a row whose id fits but not its name.")
def export(
    platform: str,
    directory: Path,
    sheet: Path,
    out: Path | None,
    overwrite: bool,
    encoding: str | None,
    column: str | None,
    id_column: str | None,
    max_column: str | None,
    adjustments: Path | None,
    scale: bool | None,
    out_of: float | None,
    keep_existing: bool,
    skip_review: bool,
    match_names: bool,
    trust_ids: bool,
) -> None:
    """Fill in a platform's grade sheet.

    FORMAT is canvas, moodle or blackboard, DIR is the --out of `layerlab grade`, and SHEET is
    the sheet that you downloaded. A copy is filled in.
    """
    from layerlab.classroom.gradebook.adjustments import read_adjustments, recall
    from layerlab.classroom.gradebook.book import Gradebook
    from layerlab.classroom.gradebook.export import Options, fill_sheet
    from layerlab.classroom.gradebook.sheets import Headings
    from layerlab.classroom.outputs import write_class_outputs
    from layerlab.errors import LayerlabError
    from layerlab.text import one_line

    rules, edited = (read_adjustments(adjustments), True) if adjustments else recall(directory)
    platform = platform.lower()
    out = out or directory / f"{platform}-upload.csv"
    ours = [directory / "grades.csv", *([Path(rules.source)] if rules.source else [])]
    if out.resolve() in [path.resolve() for path in ours]:
        raise LayerlabError(f"--out would replace {out}, which is in use. Choose another file.")
    options = Options(
        Headings(grade=column, id=id_column, maximum=max_column),
        scale=scale,
        out_of=out_of,
        match_names=match_names,
        trust_ids=trust_ids,
        keep_existing=keep_existing,
        skip_review=skip_review,
        encoding=encoding,
        overwrite=overwrite,
    )
    book = Gradebook(directory, rules)
    done = fill_sheet(platform, book, sheet, out, options)
    if rules.source:
        done.notes.insert(0, f"The scores include the adjustments in {rules.source}.")
    if edited or book.questions or book.roster.people:
        write_class_outputs(directory, adjustments)
        done.notes.insert(1, "grades.csv, the report and the feedback pages were updated to match.")

    # Every line starts with our own text, so that no name can pose as a command in a CI log.
    click.echo(one_line(f"Filled in {done.filled} of {done.rows} rows under '{done.column}'."))
    for title, lines in done.lists.items():
        if lines:
            click.echo(f"\n{title} ({len(lines)}):")
        for line in lines:
            click.echo(f"  - {one_line(line, 500)}")
    click.echo()
    for note in done.notes:
        click.echo(f"Note: {one_line(note, 600)}")
    click.echo(one_line(f"Upload {out}", 1000))
