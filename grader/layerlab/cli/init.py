"""`layerlab init`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from layerlab.cli import PATH
from layerlab.text import listing

if TYPE_CHECKING:
    from layerlab.student.workspace import Changes


@click.argument("directory", metavar="DIR", type=PATH)
@click.option(
    "--from", "source", type=PATH, help="Your course's student_template folder, if it has its own."
)
@click.option(
    "--notebooks/--modules",
    default=None,
    help="Work in Jupyter notebooks, or in modules. The choice is remembered.",
)
def init(directory: Path, source: Path | None = None, notebooks: bool | None = None) -> None:
    """Make your workspace, or update it. Your work is always kept."""
    from layerlab.catalog import public_packs
    from layerlab.student import workspace
    from layerlab.student.lessons import write_lessons

    template = workspace.choose_template(directory, source)
    first = public_packs(template)[0].assignment
    is_new = not (directory / "solution").exists()
    files = workspace.with_answers(workspace.template_files(template))
    notebooks = workspace.has_notebooks(directory) if notebooks is None else notebooks
    if notebooks:
        from layerlab.student.notebooks.workspace import with_notebooks

        files = with_notebooks(files, template)
    changes = workspace.install(files, directory, template)
    write_lessons(directory, public_packs(directory))
    if not is_new:
        _report(changes)
        print(f"{directory} is up to date, and your work is as you left it.")
        return
    print(f"Your workspace is ready in {directory}. In that folder:")
    if notebooks:
        print(f"  run    jupyter lab {first}.ipynb")
    else:
        print(f"  learn  layerlab read {first}")
        print(f"  edit   solution/{first}.py")
        print(f"  run    layerlab check {first}")
    _report(replace(changes, added=[]))


def _report(changes: "Changes") -> None:
    for name in changes.added:
        print(f"Added {name}")
    for name in changes.updated:
        if name not in changes.set_aside:
            print(f"Updated {name}")
    for name, copy in changes.set_aside.items():
        done = "Replaced the other course's" if name in changes.updated else "Withdrew"
        print(f"{done} {name}; a copy is in {copy}")
    for name, copy in changes.backed_up.items():
        print(f"Updated {name}; your edited copy is in {copy}")
    for name, copy in changes.offered.items():
        print(f"Kept your {name}. Its stub has changed: compare it with {copy}")
    if changes.other_course:
        print(f"Kept {listing(changes.other_course)}, from the course that was here before.")
