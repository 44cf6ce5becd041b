"""`rtloc.stream`: the daemon's loop, in the caller's own process."""

from collections.abc import Iterator
from os import PathLike, fspath
from typing import Any

from threadpoolctl import threadpool_limits

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.hw.open import is_live, open_live, open_recordings
from rtloc.hw.source import SampleSource
from rtloc.messages import Estimate
from rtloc.service.loop import Loop, live_array, new_run
from rtloc.service.options import Options
from rtloc.service.pose import posed


def stream(
    source: str | PathLike[str],
    array: "Array | str | PathLike[str] | None" = None,
    *,
    audio: bool = False,
    **options: Any,
) -> Iterator[Estimate]:
    """Capture and locate in this process. `source` is as for `rtloc run`, or a recording.

    The keywords are the command line's input and processing options, `name`, `pose` and `keys`.
    `audio` gives each source its own sound. While a live input is away there are no estimates, and
    the reason is logged. BLAS is held to one thread for as long as the stream is open, since its
    idle threads would spin.
    """
    spec, chosen = fspath(source), Options(**options)
    array = live_array(spec, array)
    loop = Loop(array, chosen, new_run() if is_live(spec) else 0, audible=audio)
    with threadpool_limits(1, "blas"):
        for name, opened in _inputs(spec, array, chosen):
            with opened, posed(opened, chosen) as blocks:
                for topic, message in loop.follow(opened, chosen.name or name, blocks):
                    if topic == "estimate":
                        yield message


def _inputs(spec: str, array: Array, options: Options) -> Iterator[tuple[str, SampleSource]]:
    if is_live(spec):
        yield spec, open_live(spec, options.hints(array))
    elif options.pose is not None:
        raise InputError("live poses do not belong to a recording; leave out `pose`")
    else:
        for recording in open_recordings([spec], options.hints(array)):
            yield recording.name, recording.open()
