"""`layerlab check`."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from layerlab.errors import LayerlabError

if TYPE_CHECKING:
    from layerlab.result import Result


def check(
    assignment: Annotated[str | None, typer.Argument(help="By default, every one.")] = None,
    tasks: Annotated[list[str] | None, typer.Argument(help="By default, every one.")] = None,
    submission: Annotated[
        Path | None, typer.Option(help="A file, folder or zip. By default, this workspace.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Skip training and speed tasks.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    watch: Annotated[bool, typer.Option("--watch", help="Check again on every save.")] = False,
    pdb: Annotated[
        bool, typer.Option("--pdb", help="Replay the smallest failing case in the debugger.")
    ] = False,
    timeout: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="CPU seconds for an ordinary task.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Also write JUnit XML to this file.")] = None,
    markdown: Annotated[
        Path | None, typer.Option(help="Also write a Markdown summary to this file.")
    ] = None,
    github: Annotated[
        bool,
        typer.Option("--github", help="Annotate lines and fill the summary in GitHub Actions."),
    ] = False,
) -> None:
    """Check your work on the public cases. Exit 0: all passed; 1: not all; 2: could not run."""
    from layerlab.frontends.checking import Checker

    if as_json + watch + pdb + github > 1:
        raise LayerlabError("Choose one of --json, --watch, --pdb and --github.")
    if watch and (junit or markdown):
        raise LayerlabError("--watch writes no files: leave out --junit and --markdown.")
    quick = quick or pdb
    with Checker(assignment, tasks or [], submission, quick=quick, timeout=timeout) as checker:
        if watch:
            checker.watch()
            return
        with _commands_ignored() if github else nullcontext():
            results = checker.check(show=not as_json)
        if as_json:
            found = [result.to_dict() for result in results]
            print(json.dumps(found[0] if assignment else found, indent=2))
        if junit or markdown or github:
            _report_to_ci(results, junit, markdown, github)
        if pdb:
            checker.debug(results)
    raise typer.Exit(0 if all(result.passed for result in results) else 1)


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
    from layerlab.frontends import ci

    if junit:
        write_atomically(junit, ci.junit(results))
    if markdown:
        write_atomically(markdown, ci.markdown(results))
    if github:
        print(*ci.annotations(results), sep="\n")
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "a", encoding="utf-8") as file:
                file.write(ci.markdown(results))
