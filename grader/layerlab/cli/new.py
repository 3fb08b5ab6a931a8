"""`layerlab new`."""

from typing import Annotated

import typer


def new(name: Annotated[str, typer.Argument(help="Lower case, as for a Python module.")]) -> None:
    """Add a small working assignment to this course, or start a course in this folder."""
    from layerlab.authoring.scaffold import course_to_extend, scaffold

    for path in scaffold(course_to_extend(), name):
        print(f"Wrote {path}")
    print(f"It works as it is. Make it your own, and run: layerlab build {name}")
