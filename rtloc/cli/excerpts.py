"""What `check` and `calibrate` share: a few seconds from a device or a file, and their output."""

import logging
from dataclasses import replace
from pathlib import Path

from rtloc.array.array import Array
from rtloc.array.file import dumps
from rtloc.diagnose.excerpt import Excerpt
from rtloc.errors import InputError
from rtloc.hw.files.staging import check_free, replacing
from rtloc.hw.open import STDIN, is_live, open_live, open_recordings
from rtloc.service.batch import own_array
from rtloc.service.loop import live_array
from rtloc.service.options import Options
from rtloc.service.reads import files_read

LIVE_S, RECORDED_S, LONGEST_S = 5.0, 10.0, 60.0
FOREIGN_ENDINGS = (".xml", ".cfg", ".csv")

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
        array = array or own_array(source)
        excerpt = Excerpt.of(source, seconds or RECORDED_S, is_endless=is_live(names[0]))
    array = array.with_input_channels(options.input_channels)
    array.check_input(excerpt.samples.shape[1])
    return replace(excerpt, band_hz=options.settings().band_hz), array


def destination(
    name: str, force: bool | None, inputs: list[str], options: Options | None = None
) -> Path:
    """Where to write an array file. Of the files that are read, it may replace only its own."""
    options, path = options or Options(), Path(name)
    array = Array.load(options.array) if options.array else None
    read = files_read(inputs, array, options.hints(array))
    # Another program's geometry is not replaced by a file of ours under the same name.
    foreign = [each for each in options.paths("read") if each.suffix.lower() in FOREIGN_ENDINGS]
    check_free([path], force, [*read, *foreign])
    return path


def write_array(array: Array, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(dumps(array, path.parent), encoding="utf-8")
    _log.info("wrote %s; use it with --array", path)
