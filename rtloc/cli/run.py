"""`rtloc run`: the daemon."""

from typing import Annotated

import typer

from rtloc.cli.flags import takes
from rtloc.errors import InputError
from rtloc.service.options import Options

SOURCES = "sim, sim:SCENE.toml, mic, mic:NAME, kraken://HOST, gnuradio://HOST:PORT, or - for a pipe"


@takes(
    *("array", "config", "input", "tune", "gain", "pose", "processing"),
    *("log", "publish", "page", "record", "sound", "store"),
    out="Append to this file: CSV if it ends .csv, else JSON Lines.",
    force="Start that file afresh.",
    publish="Where to publish (tcp://127.0.0.1:5556).",
    name="The stream's name (the host's).",
)
def run(
    options: Options,
    source: Annotated[
        str | None, typer.Argument(metavar="SOURCE", help=f"{SOURCES}.", show_default=False)
    ] = None,
) -> None:
    """Locate sources live, and publish them over ZeroMQ."""
    import socket
    from contextlib import ExitStack, closing
    from pathlib import Path

    from rtloc.cli.outputs import check_outputs, open_outputs
    from rtloc.hw.open import is_live, open_live
    from rtloc.service.loop import Loop, live_array, new_run
    from rtloc.service.pose import posed
    from rtloc.service.reads import files_read
    from rtloc.service.recorder import Recorder
    from rtloc.service.wire import DEFAULT_ADDRESS, stream_name

    options, source = options.over(Options(publish=DEFAULT_ADDRESS)), source or options.source
    if not source or not is_live(source):
        raise InputError(
            f"`rtloc run SOURCE` needs a live input: SOURCE is {SOURCES}. "
            "For a file, use `rtloc replay`"
        )
    array = live_array(source, options.array)
    check_outputs(options, live=True, inputs=files_read([source], array))
    with ExitStack() as held:
        sinks = held.enter_context(open_outputs(options, live=True))
        opened = held.enter_context(open_live(source, options.hints(array)))
        loop = Loop(array, options, new_run(), sinks.wanted)
        blocks = held.enter_context(posed(opened, options))
        if options.record:
            recorder = Recorder(Path(options.record), loop.run, loop.array, options)
            blocks = held.enter_context(closing(recorder)).tee(blocks, opened.live)
        name = stream_name(options.name or socket.gethostname())
        for topic, message in loop.follow(opened, name, blocks):
            sinks.send(topic, message)
        sinks.finish()
