"""The work of `rtloc replay`: a batch's events, its outputs and its failures."""

import logging
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from rtloc.array.array import Array
from rtloc.cli.outputs import check_outputs, open_outputs
from rtloc.cli.progress import BatchProgress
from rtloc.cli.reports import AnnotationReport, PlotReport, SummaryReport
from rtloc.errors import InputError
from rtloc.hw.open import STDIN, Recording, open_recordings
from rtloc.service.batch import Replayer, play_in_parallel
from rtloc.service.options import Options
from rtloc.service.reads import files_read
from rtloc.service.sink import Sinks
from rtloc.service.turns import Turns
from rtloc.service.wire import Event

_log = logging.getLogger(__name__)


def play_back(files: list[str], options: Options) -> int:
    """Replay `files`. The exit status is 1 if some of them failed, and 2 if all did."""
    array = Array.load(options.array) if options.array else None
    recordings = open_recordings(files, options.hints(array), bool(options.merge))
    inputs = [*files_read(recordings, array), *options.paths("read")]
    check_outputs(options, live=False, inputs=inputs)
    if len(recordings) > 1 and (options.plot or options.annotate):
        raise InputError(
            f"--plot and --annotate describe one recording, and there are {len(recordings)}; "
            "replay them one at a time"
        )
    with open_outputs(options, live=False) as sinks:
        sinks.add(BatchProgress(len(recordings), options))
        sinks.add(SummaryReport(options))
        if options.turns:
            sinks.add(Turns(Path(options.turns)))
        if options.plot:
            sinks.add(PlotReport(Path(options.plot)))
        if options.annotate:
            others = [path for path in options.paths("written") if path != Path(options.annotate)]
            sinks.add(AnnotationReport(recordings[0].paths[0], options, inputs + others))
        failures = 0
        for topic, message in _events(recordings, array, options, sinks):
            if topic == "failed":
                _log.error("%s", message)
                failures += 1
            else:
                sinks.send(topic, message)
        if failures == len(recordings):
            return 2
        sinks.finish()
        if failures:
            _log.error("%d of %d recordings failed", failures, len(recordings))
    return min(failures, 1)


def _events(
    recordings: list[Recording], array: Array | None, options: Options, sinks: Sinks
) -> Iterator[Event]:
    piped = any(recording.name == STDIN for recording in recordings)
    watched = options.realtime or options.view
    if options.jobs in (None, 1) or len(recordings) == 1 or watched or piped:
        return chain.from_iterable(map(Replayer(array, options, sinks.wanted).play, recordings))
    return play_in_parallel(recordings, options)
