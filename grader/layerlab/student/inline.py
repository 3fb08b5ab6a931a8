"""`layerlab.show` and `layerlab.hint`: the commands of those names, for a notebook."""

from functools import cache
from pathlib import Path
from typing import Any

from layerlab.catalog import find_template
from layerlab.errors import LayerlabError
from layerlab.grading.views import pages
from layerlab.grading.views.terminal import Style
from layerlab.student.asking import ask, closing_words, help_text
from layerlab.student.browser import picture_page, present
from layerlab.student.notebooks.checking import current_submission
from layerlab.student.notebooks.showing import Panel, current_shell, plain_errors
from layerlab.student.pictures import draw, read_picture_files, to_html, to_page
from layerlab.student.record import Record
from layerlab.student.targets import one_assignment, one_target
from layerlab.student.workspace import find_workspace


def show(name: Any, *tasks: Any) -> None:
    """Draw what your code does: `show("Dense")`, `show("mlp", "Dense")` or `show("mlp")`.

    In a notebook this runs the cells that have been run. Elsewhere it opens a page.
    """
    with plain_errors():
        template, shell, panel = find_template(), current_shell(), Panel()
        target = one_assignment(_names(name, *tasks), template)
        pack, names = target.pack, target.to_draw()
        files, progress = read_picture_files(template, pack.assignment), panel.progress
        work = current_submission(pack)
        galleries = draw(pack, names, work, files, progress=progress if shell else None)
        text = "\n".join(Style().plain(gallery.summary()) for gallery in galleries)
        if shell:
            panel.show({"text/html": to_html(galleries), "text/plain": text})
        else:
            print(text)
            present(to_page(galleries, pack.assignment), picture_page(pack.assignment, names), True)


def hint(name: Any, *task: Any, again: bool = False) -> None:
    """Give the next hint for a task, starting from what fails now: `hint("Dense")`."""
    with plain_errors():
        template, workspace = find_template(), find_workspace()
        pack, chosen = one_target(_names(name, *task), template)
        if chosen is None:
            example = f'layerlab.hint("{pack.assignment}", "{pack.tasks[0].name}")'
            raise LayerlabError(f"Name a task too, as in {example}.")
        record = Record(workspace) if workspace else _record_of_this_session(template)
        help_, earlier = ask(pack, chosen, current_submission(pack), template, record, not again)
        text = help_text(help_, earlier, Style())
        if current_shell():
            page = pages.render("hint.html", help=help_, closing=closing_words(help_, earlier))
            Panel().show({"text/html": page, "text/plain": text})
        else:
            print(text)


def _names(*things: Any) -> list[str]:
    return [str(getattr(thing, "__name__", thing)) for thing in things]


@cache
def _record_of_this_session(template: Path) -> Record:
    return Record(None)
