"""`layerlab show`."""

import sys
from pathlib import Path

import click

from layerlab.cli import PATH


@click.argument("names", metavar="[TASK]...", nargs=-1)
@click.option("--out", type=PATH, help="Write the page to this file.")
@click.option("--open/--no-open", "launch", default=True, help="Open it in your browser.")
@click.option("--timeout", type=float, metavar="SECONDS", help="CPU seconds for one ordinary task.")
def show(names: tuple[str, ...], out: Path | None, launch: bool, timeout: float | None) -> None:
    """Draw what your code does, and where it is wrong.

    For an assignment, all its tasks but training and speed. By default, the task in hand.
    """
    from layerlab.catalog import find_template
    from layerlab.grading.views.terminal import ProgressLine, Style
    from layerlab.student.browser import picture_page, present
    from layerlab.student.pictures import draw, read_picture_files, to_page
    from layerlab.student.status import task_in_hand
    from layerlab.student.targets import Target, one_assignment
    from layerlab.student.work import own_work, read_work

    path, template = own_work(), find_template()
    if names:
        target = one_assignment(names, template)
    else:
        pack, task = task_in_hand([])
        target = Target(pack, [task.name] if task else [])
    pack, assignment = target.pack, target.pack.assignment
    tasks = target.to_draw()
    files, progress = read_picture_files(template, assignment), ProgressLine(sys.stderr)
    galleries = draw(pack, tasks, read_work(path, pack), files, timeout=timeout, progress=progress)
    progress.clear()
    style = Style.of(sys.stdout)
    for gallery in galleries:
        print(*style.paragraph(gallery.summary(), ""), sep="\n")
    for task in pack.tasks:
        if not target.tasks and task.name not in tasks:
            print(style.plain(f"{task.name} takes longer: layerlab show {assignment} {task.name}"))
    present(to_page(galleries, assignment), out or picture_page(assignment, tasks), launch)
