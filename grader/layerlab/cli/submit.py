"""`layerlab submit`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError
from layerlab.text import listing, points

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack
    from layerlab.formats.result import Result


@click.argument("name")
@click.option("--out", type=PATH, metavar="FILE", help="The zip. By default, NAME.zip.")
@click.option("--quick", is_flag=True, help="Do not run training and speed tasks.")
def submit(name: str, out: Path | None, quick: bool) -> None:
    """Make the zip to hand in, and see what it would earn.

    It holds your code, what that imports, and your written answers. Nothing is sent anywhere.
    """
    from layerlab.files import write_atomically
    from layerlab.grading.grader import Grader
    from layerlab.grading.intake import read_submission
    from layerlab.grading.views.terminal import ProgressLine, Style, render
    from layerlab.student.submitting import files_to_hand_in, zipped
    from layerlab.student.targets import one_target
    from layerlab.student.work import read_work
    from layerlab.student.workspace import find_workspace

    workspace = find_workspace()
    if workspace is None:
        raise LayerlabError("Run this in your workspace, the folder that `layerlab init` made.")
    pack, _ = one_target([name], workspace)
    out = out or workspace
    if out.is_dir():
        out /= f"{pack.assignment}.zip"
    if out.suffix.lower() != ".zip":
        raise LayerlabError(f"--out names a file that ends in .zip, or a folder, not {out}.")

    def read(path: str) -> bytes | None:
        return (workspace / path).read_bytes() if (workspace / path).is_file() else None

    work = read_work(workspace, pack)
    files = files_to_hand_in(pack.assignment, work, read)
    write_atomically(out, zipped(files))
    style, progress = Style.of(sys.stdout), ProgressLine(sys.stderr)
    print(style.plain("\n  ".join([f"Wrote {out}, with:", *files])), end="\n\n", flush=True)
    with Grader(pack, quick=quick) as grader:
        result = grader.grade(read_submission(out, pack.modules), progress=progress, locate=False)
    progress.clear()
    # The zip no longer shows which of two rival files was chosen.
    result.notes = list(dict.fromkeys([*work.notes, *result.notes]))
    print(render(result, style), end="\n\n")
    for remark in (*_on_answers(pack, workspace, files), *_on_points(pack, result)):
        print(*style.paragraph(remark, ""), sep="\n")
    print(style.plain(f"Nothing has been sent: hand in {out.name} as your course asks."))


def _on_answers(pack: "Pack", workspace: Path, files: dict[str, bytes]) -> list[str]:
    from layerlab.formats.answers import path_of
    from layerlab.student.submitting import unanswered

    handout, path = workspace / "handouts" / pack.assignment / "README.md", path_of(pack.assignment)
    asked = handout.read_text("utf-8", "replace") if handout.is_file() else ""
    numbers = unanswered(asked, files.get(path, b"").decode("utf-8", "replace"))
    if not numbers:
        return []
    if path not in files:
        return [f"The lesson asks questions, and {path} is missing: `layerlab init .` writes it."]
    which = "question" if len(numbers) == 1 else "questions"
    return [f"{path} has no answer to {which} {listing(map(str, numbers))}."]


def _on_points(pack: "Pack", result: "Result") -> list[str]:
    remarks = [
        f"On the public cases, this zip earns {points(result.score)} of "
        f"{points(result.max_score)} points. Grading uses such cases with other numbers."
    ]
    if skipped := [task.name for task in result.tasks if task.status == "skipped"]:
        worth = points(sum(pack.task(name).max_score for name in skipped))
        remarks.append(f"Not counted, because of --quick: {listing(skipped)} ({worth} points).")
    return remarks
