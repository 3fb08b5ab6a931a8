"""`layerlab new`."""

import click


@click.argument("name")
def new(name: str) -> None:
    """Add a small working assignment, or start a course with one.

    NAME is in lower case, as for a Python module.
    """
    from layerlab.authoring.scaffold import course_to_extend, scaffold

    for path in scaffold(course_to_extend(), name):
        print(f"Wrote {path}")
    print(f"It works as it is. Make it your own, and run: layerlab build {name}")
