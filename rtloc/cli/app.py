"""The subcommands, and how their failures reach the user."""

import io
import logging
import sys
from importlib import import_module
from typing import Annotated

import typer

from rtloc.cli.stderr import StandardError
from rtloc.errors import InputError

COMMANDS = (
    "run",
    "replay",
    "listen",
    "view",
    "fuse",
    "survey",
    "bridge",
    "devices",
    "arrays",
    "check",
    "calibrate",
    "simulate",
    "train",
    "compile",
    "keys",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _name in COMMANDS:
    _command = getattr(import_module(f"rtloc.cli.{_name}"), _name)
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_name)
    else:
        app.command()(_command)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"rtloc {version('rtloc')}")
        raise typer.Exit


@app.callback()
def _rtloc(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Count sources and give their angle and range, live, from a microphone or radio array.

    Try `rtloc run sim --view`, which needs no hardware.
    """


def dispatch() -> None:
    """Run the subcommand that the arguments name. Bad input exits 2 with one message."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal that lacks "°" is no reason to stop
    log = logging.getLogger("rtloc")
    log.addHandler(StandardError())
    log.setLevel(logging.INFO)
    try:
        app(prog_name="rtloc")
    except (InputError, OSError) as error:
        log.error("%s", error)
        sys.exit(2)
