"""`rtloc replay`: the same pipeline over recordings."""

from typing import Annotated

import typer

from rtloc.cli import flags
from rtloc.cli.flags import option


def replay(
    context: typer.Context,
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help="Recordings, folders of them, or - for a pipe."),
    ],
    array: flags.ArrayName = None,
    config: flags.Config = None,
    merge: Annotated[
        bool, option("--merge", None, "The files are one recording's channels, in order.")
    ] = False,
    rate: flags.Rate = None,
    input_channels: flags.InputChannels = None,
    format: flags.Format = None,
    iq: flags.Iq = False,
    carrier: flags.Carrier = None,
    band: flags.Band = None,
    window: flags.Window = None,
    updates: flags.Updates = None,
    hold: flags.Hold = None,
    sources: flags.Sources = None,
    counter: flags.Counter = None,
    locator: flags.Locator = None,
    realtime: Annotated[bool, option("--realtime", None, "Play at the recording's pace.")] = False,
    jobs: Annotated[int | None, option("--jobs", "N", "Replay N files at once.")] = None,
    jsonl: flags.Jsonl = False,
    csv: flags.Csv = False,
    summary: Annotated[bool, option("--summary", None, "Give only a row for each source.")] = False,
    out: flags.Out = None,
    plot: Annotated[str | None, option("--plot", "IMAGE", "Draw the plan and timelines.")] = None,
    annotate: Annotated[
        str | None, option("--annotate", "NEW.sigmf-meta", "Write results as SigMF annotations.")
    ] = None,
    force: flags.Force = False,
    publish: Annotated[
        str | None, option("--publish", "ADDRESS", "Publish here, once a subscriber has come.")
    ] = None,
    name: Annotated[str | None, option("--name", "NAME", "The stream's name (the file's).")] = None,
    view: flags.View = False,
    http: flags.Http = None,
) -> None:
    """Locate the sources in recordings."""
    from rtloc.cli.playback import play_back
    from rtloc.service.options import Options

    raise typer.Exit(play_back(files, Options.from_flags(context.params)))
