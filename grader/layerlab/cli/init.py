"""`layerlab init`."""

from pathlib import Path

import click

from layerlab.cli import PATH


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
    """Write a student workspace. Run again, it updates the given files and keeps your work."""
    from layerlab.catalog import public_packs
    from layerlab.student.workspace import choose_template, has_notebooks, install, template_files

    template = choose_template(directory, source)
    first = public_packs(template)[0].assignment
    is_new = not (directory / "solution").exists()
    files = template_files(template)
    notebooks = has_notebooks(directory) if notebooks is None else notebooks
    if notebooks:
        from layerlab.student.notebooks.workspace import with_notebooks

        files = with_notebooks(files, template)
    changes = install(files, directory, template)
    if is_new and notebooks:
        print(f"Your workspace is ready in {directory}. In that folder:")
        print(f"  run    jupyter lab {first}.ipynb")
        return
    if is_new:
        print(f"Your workspace is ready in {directory}. In that folder:")
        print(f"  read   handouts/{first}/README.md")
        print(f"  edit   solution/{first}.py")
        print(f"  run    layerlab check {first}")
        return
    for name in changes.added:
        print(f"Added {name}")
    for name in changes.updated:
        print(f"Updated {name}")
    for name, copy in changes.backed_up.items():
        print(f"Updated {name}; your edited copy is in {copy}")
    for name, copy in changes.offered.items():
        print(f"Kept your {name}. Its stub has changed: compare it with {copy}")
    print(f"{directory} is up to date, and your work is as you left it.")
