"""`layerlab check`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import click

from layerlab.cli import PATH
from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from layerlab.formats.result import Result


@click.argument("names", metavar="[ASSIGNMENT | FILE] [TASK]...", nargs=-1)
@click.option("--submission", type=PATH, help="A file, folder or zip. By default, this workspace.")
@click.option("--quick", is_flag=True, help="Skip training and speed tasks.")
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@click.option("--watch", is_flag=True, help="Check again on every save.")
@click.option("--pdb", is_flag=True, help="Replay the smallest failing case in the debugger.")
@click.option("--timeout", type=float, metavar="SECONDS", help="CPU seconds for one ordinary task.")
@click.option("--junit", type=PATH, help="Also write JUnit XML to this file.")
@click.option("--markdown", type=PATH, help="Also write a Markdown summary to this file.")
@click.option("--github", is_flag=True, help="Annotate lines and fill GitHub's job summary.")
def check(
    names: tuple[str, ...],
    submission: Path | None,
    quick: bool,
    as_json: bool,
    watch: bool,
    pdb: bool,
    timeout: float | None,
    junit: Path | None,
    markdown: Path | None,
    github: bool,
) -> None:
    """Check your work on the public cases.

    Name an assignment (mlp), a file (solution/mlp.py) or tasks (Dense).
    By default, every task of every assignment. Exit 0: all passed; 1: not all; 2: could not run.
    """
    from layerlab.student.checking import Checker

    if as_json + watch + pdb + github > 1:
        raise LayerlabError("Choose one of --json, --watch, --pdb and --github.")
    if watch and (junit or markdown):
        raise LayerlabError("--watch writes no files: leave out --junit and --markdown.")
    quick = quick or pdb
    with Checker(names, submission, quick=quick, timeout=timeout) as checker:
        if watch:
            checker.watch()
            return
        with _commands_ignored() if github else nullcontext():
            results = checker.check(show=not as_json)
        if as_json:
            found = [result.to_dict() for result in results]
            print(json.dumps(found[0] if checker.is_one_assignment else found, indent=2))
        if junit or markdown or github:
            _report_to_ci(results, junit, markdown, github)
        if pdb:
            checker.debug(results)
    raise SystemExit(0 if all(result.passed for result in results) else 1)


@contextmanager
def _commands_ignored() -> Iterator[None]:
    """Keep GitHub from obeying anything that a student's code has printed."""
    token = os.urandom(16).hex()
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)


def _report_to_ci(
    results: list["Result"], junit: Path | None, markdown: Path | None, github: bool
) -> None:
    from layerlab.files import write_atomically
    from layerlab.grading.views import ci

    if junit:
        write_atomically(junit, ci.junit(results))
    if markdown:
        write_atomically(markdown, ci.markdown(results))
    if github:
        print(*ci.annotations(results), sep="\n")
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "a", encoding="utf-8") as file:
                file.write(ci.markdown(results))
