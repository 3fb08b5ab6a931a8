"""`layerlab release`."""

from pathlib import Path
from typing import Annotated

import typer

from layerlab.errors import LayerlabError, unknown
from layerlab.text import printable

PLATFORMS = ("nbgrader", "gradescope", "github", "github-staff")


def release(
    platform: Annotated[str, typer.Argument(help="nbgrader, gradescope, github or github-staff.")],
    directory: Annotated[Path, typer.Argument(metavar="DIR", help="Where the files go.")],
    assignments: Annotated[list[str] | None, typer.Argument(help="By default, every one.")] = None,
) -> None:
    """Write what a platform needs in order to hand out and grade the course."""
    from importlib import import_module

    from layerlab.authoring.course import Course

    if platform not in PLATFORMS:
        raise unknown("platform", platform, PLATFORMS)
    course = Course.find()
    known = course.names()
    names = list(dict.fromkeys(assignments or known))
    if not names:
        raise LayerlabError(f"{course.root} has no assignments to release.")
    for name in names:
        if name not in known:
            raise unknown("assignment", name, known)
    if directory.exists() and not directory.is_dir():
        raise LayerlabError(f"{directory} is a file, not a folder.")
    if directory.resolve().is_relative_to(course.template):
        raise LayerlabError(f"{directory} is inside what students receive. Choose another folder.")
    module = import_module(f"layerlab.release.{platform.replace('-', '_')}")
    for line in module.release(course, directory, names):
        print(printable(line))
