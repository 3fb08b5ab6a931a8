"""The command line. Each command is a function in the module of its name."""

import os
import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from layerlab import __version__
from layerlab.errors import LayerlabError
from layerlab.text import printable

COMMANDS = {
    "For students": ("init", "list", "check"),
    "For grading a class": ("grade", "export", "release"),
    "For writing a course": ("new", "build", "pack", "audit"),
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"layerlab {__version__}")
        raise typer.Exit


def _overview(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """A build-your-own deep-learning course in NumPy, and its autograder."""


def run(arguments: list[str]) -> None:
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_overview)
    panels = {name: panel for panel, names in COMMANDS.items() for name in names}
    # Importing only the command that was asked for keeps `check` quick.
    for name in [name for name in arguments[:1] if name in panels] or panels:
        if find_spec(f"{__name__}.{name}"):
            module = import_module(f"{__name__}.{name}")
            function = getattr(module, f"{name}_", None) or getattr(module, name)
            app.command(name, rich_help_panel=panels[name])(function)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="layerlab")
    except BrokenPipeError:
        os._exit(1)
    except LayerlabError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except Exception as error:
        if os.environ.get("LAYERLAB_DEBUG"):
            raise
        # Exit 1 would read as "some tasks failed".
        _fail(f"internal error ({type(error).__name__}: {error}). LAYERLAB_DEBUG=1 shows where.")


def _fail(message: str) -> None:
    print(f"layerlab: {printable(message)}", file=sys.stderr)
    sys.exit(2)
