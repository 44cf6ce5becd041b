"""`rtloc keys`: make the keys that `--keys` takes."""

from pathlib import Path
from typing import Annotated

import typer

from rtloc.cli.text import printable


def keys(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where to put the new keys.")],
) -> None:
    """Make keys that encrypt what is published, and keep other subscribers out."""
    from rtloc.service.keys import make_keys

    make_keys(folder)
    print(
        f"Give --keys {printable(str(folder))} to each command that publishes or subscribes.\n"
        "On another machine, a daemon needs server.key_secret and client.key,\n"
        "and a subscriber needs server.key and client.key_secret."
    )
