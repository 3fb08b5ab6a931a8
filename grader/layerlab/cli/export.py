"""`layerlab export`: put a class's grades into a learning platform's sheet."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

_COLUMNS, _SCORES, _ROWS = "Columns", "Scores", "Rows"


def export(
    platform: Annotated[str, Argument(metavar="FORMAT", help="canvas, moodle or blackboard.")],
    directory: Annotated[Path, Argument(metavar="DIR", help="The --out of `layerlab grade`.")],
    sheet: Annotated[Path, Argument(help="The grade sheet downloaded from the platform.")],
    out: Annotated[
        Path | None, Option(help="Where to write the copy.", show_default="DIR/FORMAT-upload.csv")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --out be SHEET itself.")] = False,
    encoding: Annotated[
        str | None, Option(help="The sheet's encoding, such as cp1251.", show_default="detected")
    ] = None,
    column: Annotated[
        str | None,
        Option(help="The column to fill: its heading, title or id.", rich_help_panel=_COLUMNS),
    ] = None,
    id_column: Annotated[
        str | None,
        Option(help="The heading over the students' ids, if translated.", rich_help_panel=_COLUMNS),
    ] = None,
    max_column: Annotated[
        str | None,
        Option(help="The heading over the maximum, if translated.", rich_help_panel=_COLUMNS),
    ] = None,
    adjustments: Annotated[
        Path | None,
        Option(
            help="Late penalties, extensions and manual changes.",
            show_default="the file last used with DIR",
            rich_help_panel=_SCORES,
        ),
    ] = None,
    scale: Annotated[
        bool | None,
        Option(
            "--scale/--no-scale",
            help="Whether to convert the scores when the sheet has another maximum.",
            show_default=False,
            rich_help_panel=_SCORES,
        ),
    ] = None,
    out_of: Annotated[
        float | None,
        Option(help="Scale to this maximum, whatever the sheet says.", rich_help_panel=_SCORES),
    ] = None,
    keep_existing: Annotated[
        bool,
        Option("--keep-existing", help="Leave rows that have a grade.", rich_help_panel=_ROWS),
    ] = False,
    skip_review: Annotated[
        bool,
        Option("--skip-review", help="Leave rows that need a person.", rich_help_panel=_ROWS),
    ] = False,
    match_names: Annotated[
        bool,
        Option(
            "--match-names",
            help="Where no id fits, use a name that only one row has.",
            rich_help_panel=_ROWS,
        ),
    ] = False,
    trust_ids: Annotated[
        bool,
        Option(
            "--trust-ids",
            help="Fill in a row whose id fits even if its name does not.",
            rich_help_panel=_ROWS,
        ),
    ] = False,
) -> None:
    """Fill in a copy of the grade sheet that you downloaded from Canvas, Moodle or Blackboard."""
    from layerlab.errors import LayerlabError
    from layerlab.frontends.outputs import write_class_outputs
    from layerlab.gradebook.adjustments import read_adjustments, recall
    from layerlab.gradebook.book import Gradebook
    from layerlab.gradebook.export import Options, fill_sheet
    from layerlab.gradebook.sheets import Headings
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
    done = fill_sheet(platform, Gradebook(directory, rules), sheet, out, options)
    if rules.source:
        done.notes.insert(0, f"The scores include the adjustments in {rules.source}.")
    if edited:
        write_class_outputs(directory, adjustments)
        done.notes.insert(1, "grades.csv, the report and the feedback pages were updated to match.")

    # Every line starts with our own text, so that no name can pose as a command in a CI log.
    typer.echo(one_line(f"Filled in {done.filled} of {done.rows} rows under '{done.column}'."))
    for title, lines in done.lists.items():
        if lines:
            typer.echo(f"\n{title} ({len(lines)}):")
        for line in lines:
            typer.echo(f"  - {one_line(line, 500)}")
    typer.echo()
    for note in done.notes:
        typer.echo(f"Note: {one_line(note, 600)}")
    typer.echo(one_line(f"Upload {out}", 1000))
