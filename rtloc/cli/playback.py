"""The work of `rtloc replay`: a batch's progress, failures and closing reports."""

import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

from rtloc.array.array import Array
from rtloc.cli.outputs import Outputs, log_form, new_file, open_log
from rtloc.cli.progress import BatchProgress
from rtloc.cli.table import summary_lines
from rtloc.errors import InputError
from rtloc.hw.open import STDIN, Recording, open_recordings
from rtloc.messages import Estimate
from rtloc.service.batch import Opened, Replayer, play_in_parallel
from rtloc.service.options import Options
from rtloc.service.summary import Appearance, Summary
from rtloc.service.wire import Event

_log = logging.getLogger(__name__)


def play_back(files: list[str], options: Options) -> int:
    """Replay `files`. The exit status is 1 if some of them failed, and 2 if all did."""
    options = Options(realtime=options.view or None).over(options)
    array = Array.load(options.array) if options.array else None
    recordings = open_recordings(files, options.hints(array), bool(options.merge))
    _check_destinations(recordings, options)
    with ExitStack() as held:
        outputs = Outputs(options, held, live=False)
        reports = _Reports(recordings[0], options, held)
        progress = held.enter_context(closing(BatchProgress(len(recordings), options)))
        failures = 0
        for topic, message in _events(recordings, array, options, outputs):
            if topic == "failed":
                _log.error("%s", message)
                failures += 1
            elif topic == "opened":
                reports.begin(message)
                progress.begin(message)
            else:
                outputs.send(topic, message)
                if topic == "estimate":
                    reports.add(message)
                elif topic == "status":
                    progress.advance(reports.time_s)
        progress.close()
        if failures == len(recordings):
            return 2
        outputs.finish()
        reports.finish()
        if failures:
            _log.error("%d of %d recordings failed", failures, len(recordings))
        if options.view and sys.stderr.isatty():
            _log.info("the replay has ended; Ctrl-C closes the view")
            threading.Event().wait()
    return min(failures, 1)


def _events(
    recordings: list[Recording], array: Array | None, options: Options, outputs: Outputs
) -> Iterator[Event]:
    piped = any(recording.name == STDIN for recording in recordings)
    if options.jobs in (None, 1) or len(recordings) == 1 or options.realtime or piped:
        return chain.from_iterable(map(Replayer(array, options, outputs.wanted).play, recordings))
    return play_in_parallel(recordings, options)


def _check_destinations(recordings: list[Recording], options: Options) -> None:
    """Refuse now what would fail, or destroy an input, after the work is done."""
    inputs = [path for recording in recordings for path in recording.paths]
    taken = {Path(name).resolve() for name in (*inputs, options.array) if name}
    for name in filter(None, (options.out, options.plot, options.annotate)):
        if Path(name).resolve() in taken:
            raise InputError(f"{name} is already an input or output of this replay; choose another")
        taken.add(new_file(name, options.force).resolve())
    if options.plot:
        from rtloc.view.plot import check_ending

        check_ending(Path(options.plot))
    if len(recordings) > 1 and (options.plot or options.annotate):
        raise InputError(
            f"--plot and --annotate describe one recording, and there are {len(recordings)}; "
            "replay them one at a time"
        )


class _Reports:
    """What a replay leaves at its end: the summary, a plot and annotations."""

    def __init__(self, recording: Recording, options: Options, held: ExitStack) -> None:
        self.time_s = 0.0
        self._recording, self._options, self._held = recording, options, held
        self._summary = Summary()
        self._readers: list[Callable[[Estimate], None]] = [self._summary.add]
        columns = [field.name for field in fields(Appearance)]
        self._summary_log = open_log(options, held, columns) if options.summary else None
        self._plot: Any = None

    def begin(self, opened: Opened) -> None:
        self.time_s = 0.0
        self._summary.begin(opened.updates_per_s)
        if self._options.plot:
            from rtloc.view.plot import Plot

            self._plot = Plot(opened.array)
            self._readers.append(self._plot.add)
        if self._options.annotate:
            from rtloc.hw.files.annotations import Annotator

            paths = self._recording.paths[0], Path(self._options.annotate)
            band_hz, force = self._options.settings().band_hz, bool(self._options.force)
            annotator = Annotator(*paths, opened.array.heading_deg, force, band_hz)
            self._readers.append(self._held.enter_context(annotator).add)

    def add(self, estimate: Estimate) -> None:
        self.time_s = estimate.time_s
        for read in self._readers:
            read(estimate)

    def finish(self) -> None:
        options, appearances = self._options, self._summary.appearances()
        if self._summary_log:
            for appearance in appearances:
                self._summary_log.write(appearance)
            self._summary_log.finish()
        else:
            table = "\n".join(summary_lines(appearances))
            print(
                table if options.summary else f"\nSummary\n{table}",
                file=sys.stderr if log_form(options) and not options.out else sys.stdout,
            )
        if options.plot:
            self._plot.save(Path(options.plot))
