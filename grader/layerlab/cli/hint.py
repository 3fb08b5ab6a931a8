"""`layerlab hint`."""

import sys

import click


@click.argument("names", metavar="[TASK]", nargs=-1)
@click.option("--again", is_flag=True, help="Repeat the hints so far, without giving a new one.")
def hint(names: tuple[str, ...], again: bool) -> None:
    """Get the next hint, from a question up to the formula.

    By default, for the task that you are stuck on.
    """
    from layerlab.catalog import find_template
    from layerlab.grading.views.terminal import Style
    from layerlab.student.asking import ask, help_text
    from layerlab.student.record import Record
    from layerlab.student.status import task_in_hand
    from layerlab.student.work import own_work, read_work
    from layerlab.student.workspace import find_workspace

    pack, task = task_in_hand(names)
    if task is None:
        print("Every task passes, so you need no hint.")
        return
    submission, record = read_work(own_work(), pack), Record(find_workspace())
    help_, earlier = ask(pack, task, submission, find_template(), record, advance=not again)
    print(help_text(help_, earlier, Style.of(sys.stdout)))
