"""`rtloc replay`: the same pipeline over recordings."""

from typing import Annotated

import typer

from rtloc.cli.flags import takes
from rtloc.service.options import Options


@takes(
    *("array", "config", "merge", "input", "processing", "realtime", "jobs"),
    *("log", "summary", "plot", "annotate", "turns", "sound", "store", "publish", "page"),
    publish="Publish here, once a subscriber has come.",
    name="The stream's name (the file's).",
)
def replay(
    options: Options,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Recordings, folders of them, or - for a pipe."),
    ],
) -> None:
    """Locate the sources in recordings."""
    from rtloc.cli.playback import play_back

    raise typer.Exit(play_back(files, options))
