"""`rtloc run`: the daemon."""

from typing import Annotated

import typer

from rtloc.cli import flags
from rtloc.cli.flags import option
from rtloc.errors import InputError

SOURCES = "sim, sim:SCENE.toml, mic, mic:NAME, kraken://HOST, gnuradio://HOST:PORT, or - for a pipe"


def run(
    context: typer.Context,
    source: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help=f"{SOURCES}.", show_default=False)
    ] = None,
    array: flags.ArrayName = None,
    config: flags.Config = None,
    rate: flags.Rate = None,
    input_channels: flags.InputChannels = None,
    format: flags.Format = None,
    iq: flags.Iq = False,
    carrier: flags.Carrier = None,
    tune: Annotated[float | None, option("--tune", "HZ", "Tune a KrakenSDR.")] = None,
    gain: Annotated[float | None, option("--gain", "DB", "Set a KrakenSDR's gain.")] = None,
    band: flags.Band = None,
    window: flags.Window = None,
    updates: flags.Updates = None,
    hold: flags.Hold = None,
    sources: flags.Sources = None,
    counter: flags.Counter = None,
    locator: flags.Locator = None,
    jsonl: flags.Jsonl = False,
    csv: flags.Csv = False,
    out: flags.Out = None,
    force: flags.Force = False,
    publish: Annotated[
        str | None, option("--publish", "ADDRESS", "Where to publish (tcp://127.0.0.1:5556).")
    ] = None,
    name: Annotated[str | None, option("--name", "NAME", "The stream's name (the host's).")] = None,
    record: Annotated[
        str | None, option("--record", "FOLDER", "Keep the raw input, for `replay`.")
    ] = None,
    view: flags.View = False,
    http: flags.Http = None,
) -> None:
    """Locate sources live, and publish them over ZeroMQ."""
    import socket
    from contextlib import ExitStack, closing
    from pathlib import Path

    from rtloc.cli.outputs import Outputs
    from rtloc.hw.open import is_live, open_live
    from rtloc.service.loop import Loop, live_array, new_run
    from rtloc.service.options import Options
    from rtloc.service.recorder import Recorder
    from rtloc.service.wire import DEFAULT_ADDRESS, stream_name

    options = Options.from_flags(context.params).over(Options(publish=DEFAULT_ADDRESS))
    if not options.source or not is_live(options.source):
        raise InputError(
            f"`rtloc run SOURCE` needs a live input: SOURCE is {SOURCES}. "
            "For a file, use `rtloc replay`"
        )
    elements = live_array(options.source, options.array)
    with ExitStack() as held:
        outputs = Outputs(options, held, live=True)
        opened = held.enter_context(open_live(options.source, options.hints(elements)))
        loop = Loop(elements, options, new_run(), outputs.wanted)
        blocks = None
        if options.record:
            recorder = Recorder(Path(options.record), loop.run, elements, options)
            blocks = held.enter_context(closing(recorder)).tee(opened)
        name = stream_name(options.name or socket.gethostname())
        for topic, message in loop.follow(opened, name, blocks):
            outputs.send(topic, message)
        outputs.finish()
