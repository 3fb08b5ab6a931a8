"""`layerlab check`."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from layerlab.errors import LayerlabError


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
) -> None:
    """Check your work on the public cases. Exit 0: all passed; 1: not all; 2: could not run."""
    from layerlab.frontends.checking import Checker

    if as_json + watch + pdb > 1:
        raise LayerlabError("Choose one of --json, --watch and --pdb.")
    with Checker(
        assignment, tasks or [], submission, quick=quick or pdb, timeout=timeout
    ) as checker:
        if watch:
            checker.watch()
            return
        results = checker.check(show=not as_json)
        if as_json:
            found = [result.to_dict() for result in results]
            print(json.dumps(found[0] if assignment else found, indent=2))
        if pdb:
            checker.debug(results)
    sys.stdout.flush()
    raise typer.Exit(0 if all(result.passed for result in results) else 1)
