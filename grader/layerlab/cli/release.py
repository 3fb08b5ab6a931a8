"""`layerlab release`."""

from pathlib import Path

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError, unknown
from layerlab.text import printable

PLATFORMS = ("nbgrader", "gradescope", "github", "github-staff", "web")


@click.argument("platform")
@click.argument("directory", metavar="DIR", type=PATH)
@click.argument("assignments", nargs=-1)
@click.option(
    "--as-built",
    is_flag=True,
    help="For web: take student_template/ as it stands, which needs no PyTorch.",
)
def release(
    platform: str, directory: Path, assignments: tuple[str, ...] = (), as_built: bool = False
) -> None:
    """Write what a platform needs to hand out and grade the course.

    PLATFORM is nbgrader, gradescope, github, github-staff, or web: a static site that checks work
    in the browser. By default, every assignment.
    """
    from importlib import import_module

    from layerlab.authoring.course import Course

    if platform not in PLATFORMS:
        raise unknown("platform", platform, PLATFORMS)
    if as_built and platform != "web":
        raise LayerlabError("--as-built is only for web.")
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
    module = import_module(f"layerlab.authoring.release.{platform.replace('-', '_')}")
    if as_built:
        lines = module.release_as_built(course.template, directory, names)
    else:
        lines = module.release(course, directory, names)
    for line in lines:
        print(printable(line))
