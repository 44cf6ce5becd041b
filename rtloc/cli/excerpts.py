"""What `check` and `calibrate` share: a few seconds from a device or a file, and their output."""

import logging
from dataclasses import replace
from pathlib import Path

from rtloc.array.array import Array
from rtloc.array.file import dumps
from rtloc.cli.outputs import new_file
from rtloc.diagnose.excerpt import Excerpt
from rtloc.errors import InputError
from rtloc.hw.open import STDIN, is_live, open_live, open_recordings
from rtloc.service.loop import live_array
from rtloc.service.options import Options

LIVE_S, RECORDED_S, LONGEST_S = 5.0, 10.0, 60.0

_log = logging.getLogger(__name__)


def read_excerpt(
    names: list[str], options: Options, seconds: float | None = None
) -> tuple[Excerpt, Array]:
    """An excerpt of the one stream that `names` make, and the array: as named, or its own."""
    if seconds is not None and not 0 < seconds <= LONGEST_S:
        raise InputError(f"seconds is {seconds:g}; give a value up to {LONGEST_S:g}")
    array = Array.load(options.array) if options.array else None
    if len(names) == 1 and names[0] != STDIN and is_live(names[0]):
        array, seconds = live_array(names[0], array), seconds or LIVE_S
        source = open_live(names[0], options.hints(array))
        _log.info("listening for up to %g s; keep a source going near the array", seconds)
    else:
        recordings = open_recordings(names, options.hints(array), bool(options.merge))
        if len(recordings) > 1:
            raise InputError(
                f"that is {len(recordings)} recordings; name one, "
                "or give --merge if they are one recording's channels"
            )
        source = recordings[0].open()
    with source:
        if array is None and source.positions_m is None:
            raise InputError(
                f"{names[0]} does not say where its elements are; give --array a file or a preset "
                "(`rtloc arrays` lists them)"
            )
        array = array or Array(source.positions_m)  # type: ignore[arg-type]
        excerpt = Excerpt.of(source, seconds or RECORDED_S, is_endless=is_live(names[0]))
    array.check_input(excerpt.samples.shape[1])
    return replace(excerpt, band_hz=options.settings().band_hz), array


def destination(name: str, force: bool, inputs: list[str]) -> Path:
    """Where to write an array file, refused now if that would lose anything unasked."""
    if Path(name).resolve() in {Path(each).resolve() for each in inputs}:
        raise InputError(f"{name} is one of the recordings; give --out another name")
    return new_file(name, force)


def write_array(array: Array, path: Path) -> None:
    path.write_text(dumps(array))
    _log.info("wrote %s; use it with --array", path)
