"""`layerlab read`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from layerlab.cli import PATH

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack, Task


@click.argument("names", metavar="[NAME]", nargs=-1)
@click.option("--out", type=PATH, help="Write the page to this file.")
@click.option("--open/--no-open", "launch", default=True, help="Open it in your browser.")
def read(names: tuple[str, ...], out: Path | None, launch: bool) -> None:
    """Open a lesson in your browser.

    NAME is an assignment, a task or a Markdown file. By default, the lesson of your next task.
    """
    from layerlab.catalog import find_template, public_packs
    from layerlab.errors import LayerlabError
    from layerlab.student.browser import present, scratch_page
    from layerlab.student.lessons import PAGE, lesson_page, read_lesson
    from layerlab.student.targets import one_target
    from layerlab.student.workspace import find_workspace

    if len(names) == 1 and names[0].lower().endswith(".md"):
        lesson = read_lesson(Path(names[0]))
        for problem in lesson.problems:
            print(f"This formula cannot be typeset: {problem}")
        present(lesson_page(lesson), out or scratch_page("lesson"), launch)
        return
    template = find_template()
    course = public_packs(template)
    pack, task = (course[0], None)
    if names:
        pack, task = one_target(names, template)
    elif find_workspace():
        pack, task = _where_to_read()
    handout = template / "handouts" / pack.assignment / "README.md"
    if not handout.is_file():
        raise LayerlabError(f"{handout} is missing. `layerlab init .` brings it back.")
    if out is None and template == find_workspace():
        page, out = lesson_page(read_lesson(handout), pack, course), handout.with_name(PAGE)
    else:
        page = lesson_page(read_lesson(handout), pack)
    present(page, out or scratch_page(pack.assignment), launch, task.name if task else "")


def _where_to_read() -> tuple["Pack", "Task | None"]:
    from layerlab.student.status import task_in_hand

    pack, task = task_in_hand([])
    # Before the first task comes the introduction.
    return pack, None if task is pack.tasks[0] else task
