"""`layerlab export`: put a class's grades into a learning platform's sheet."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.text import one_line

if TYPE_CHECKING:
    from layerlab.classroom.gradebook.export import Export, Options

_FEEDBACK_FORMS = {
    "canvas": "Re-Upload Submissions",
    "moodle": "Upload multiple feedback files in a zip",
}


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

    FORMAT is canvas, moodle, blackboard or brightspace. DIR is the --out of `layerlab grade`, or
    what `layerlab term` wrote. SHEET is the sheet that you downloaded, of which a copy is filled
    in. For Canvas and Moodle, an assignment's feedback is put into a zip as well.
    """
    from layerlab.classroom.gradebook.export import Options, fill_sheet
    from layerlab.classroom.gradebook.sheets import Headings
    from layerlab.classroom.term.totals_sheet import find_totals, read_totals

    platform, totals = platform.lower(), find_totals(directory)
    out = out or (totals.parent if totals else directory) / f"{platform}-upload.csv"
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
    if totals:
        if adjustments:
            raise LayerlabError("--adjustments is for one assignment's folder, not for a term.")
        _refuse_to_replace(out, [totals])
        done, feedback = fill_sheet(platform, read_totals(totals), sheet, out, options), None
    else:
        done, feedback = _export_class(platform, directory, sheet, out, options, adjustments)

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
    if feedback:
        click.echo(one_line(f"Upload {feedback} with '{_FEEDBACK_FORMS[platform]}'", 1000))


def _export_class(
    platform: str,
    directory: Path,
    sheet: Path,
    out: Path,
    options: "Options",
    adjustments: Path | None,
) -> tuple["Export", Path | None]:
    from layerlab.classroom.gradebook.adjustments import read_adjustments, recall
    from layerlab.classroom.gradebook.book import Gradebook, some
    from layerlab.classroom.gradebook.export import fill_sheet, read_class
    from layerlab.classroom.gradebook.feedback_zips import feedback_zip
    from layerlab.classroom.outputs import write_class_outputs

    rules, edited = (read_adjustments(adjustments), True) if adjustments else recall(directory)
    _refuse_to_replace(out, [directory / "grades.csv", Path(rules.source)])
    book = Gradebook(directory, rules)
    done = fill_sheet(platform, read_class(book), sheet, out, options)
    if rules.source:
        done.notes.insert(0, f"The scores include the adjustments in {rules.source}.")
    if edited or book.questions or book.roster.people:
        write_class_outputs(directory, adjustments)
        done.notes.insert(1, "grades.csv, the report and the feedback pages were updated to match.")
    if platform not in _FEEDBACK_FORMS:
        return done, None

    feedback = feedback_zip(platform, book, done.rows_of)
    path = directory / f"{platform}-feedback.zip"
    if feedback.left_out:
        why = "Canvas attaches feedback only to a student's own upload in its download"
        if book.run is None:
            why = "An earlier layerlab did not keep Canvas's file names. Run `layerlab grade` again"
        done.notes.append(f"No feedback was zipped for {some(feedback.left_out)}. {why}.")
    if not feedback.count:
        # One from an earlier export would not match this sheet.
        path.unlink(missing_ok=True)
        return done, None
    write_atomically(path, feedback.data)
    return done, path


def _refuse_to_replace(out: Path, in_use: list[Path]) -> None:
    if out.resolve() in [path.resolve() for path in in_use]:
        raise LayerlabError(f"--out would replace {out}, which is in use. Choose another file.")
