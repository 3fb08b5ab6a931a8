"""`layerlab build`."""

from typing import Annotated

import typer


def build(
    assignments: Annotated[list[str] | None, typer.Argument(help="By default, every one.")] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Write nothing; exit 1 if the template is out of date.")
    ] = False,
) -> None:
    """Verify the reference against its oracles, and regenerate student_template/."""
    from layerlab.authoring import template
    from layerlab.authoring.course import Course

    course = Course.find()
    changed = template.build(course, assignments or [], check)
    for remark in template.remarks(course, assignments or []):
        print(remark)
    for path in changed:
        print(f"{'Out of date:' if check else 'Rebuilt'} student_template/{path}")
    if check and changed:
        print("Run layerlab build.")
        raise typer.Exit(1)
    print("The reference agrees with its oracles, and student_template/ is up to date.")
