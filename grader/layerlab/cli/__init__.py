"""The command line. Each command is a function in the module of its name."""

import os
import sys
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NoReturn

import click

from layerlab import __version__
from layerlab.errors import LayerlabError, unknown
from layerlab.text import printable

GROUPS = {
    "For students": ("init", "status", "read", "check", "hint", "show", "submit", "list"),
    "For staff: grading a class": ("grade", "pin", "mark", "similar", "export", "term"),
    "For staff: making a course": ("new", "build", "pack", "audit", "release"),
}
COMMANDS = tuple(name for names in GROUPS.values() for name in names)
# Each command says in its own words what is wrong with a path.
PATH = click.Path(path_type=Path, readable=False)


@cache
def command(name: str) -> click.Command:
    module = import_module(f"{__name__}.{name}")
    return click.command(name)(getattr(module, f"{name}_", None) or getattr(module, name))


class _Commands(click.Group):
    """Imports only the command that was asked for, which keeps `check` quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise unknown("command", cmd_name, COMMANDS)
        return command(cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, names in GROUPS.items():
            rows = [(name.ljust(width), command(name).get_short_help_str(200)) for name in names]
            with formatter.section(heading):
                formatter.write_dl(rows)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message="layerlab %(version)s")
def _layerlab() -> None:
    """A build-your-own deep-learning course in NumPy, and its autograder."""


def run(arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    # Left to itself, Click would end an interrupted run with 1, which means "some tasks failed".
    try:
        _layerlab.main(arguments, "layerlab", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:
        sys.exit(130)
    except LayerlabError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except Exception as error:
        if os.environ.get("LAYERLAB_DEBUG"):
            raise
        _fail(f"internal error ({type(error).__name__}: {error}). LAYERLAB_DEBUG=1 shows where.")


def _fail(message: str) -> NoReturn:
    print(f"layerlab: {printable(message)}", file=sys.stderr)
    sys.exit(2)
