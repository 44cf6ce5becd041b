"""What a replay leaves at its end: the summary, a plot and annotations."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rtloc.cli.outputs import log_form, open_log
from rtloc.cli.table import summary_lines
from rtloc.hw.files.staging import replacing
from rtloc.service.options import Options
from rtloc.service.sink import Sink
from rtloc.service.summary import Appearance, Summary
from rtloc.service.wire import Opened


class SummaryReport(Sink):
    """A table for people, unless --summary and a form for programs were asked for."""

    topics = ("opened", "estimate")

    def __init__(self, options: Options) -> None:
        self._options, self._summary = options, Summary()
        self._log = open_log(options, False, "summary", Appearance) if options.summary else None

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._summary.begin(message.updates_per_s)
        else:
            self._summary.add(message)

    def finish(self) -> None:
        options, appearances = self._options, self._summary.appearances()
        if self._log:
            for appearance in appearances:
                self._log.send("summary", appearance)
            self._log.finish()
        else:
            table = "\n".join(summary_lines(appearances))
            print(
                table if options.summary else f"\nSummary\n{table}",
                file=sys.stderr if log_form(options) and not options.out else sys.stdout,
                flush=True,
            )

    def close(self) -> None:
        if self._log:
            self._log.close()


class PlotReport(Sink):
    topics = ("opened", "estimate")

    def __init__(self, path: Path) -> None:
        from rtloc.view import plot

        plot.check_ending(path)
        self._path, self._new_plot = path, plot.Plot

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._plot = self._new_plot(message.array)
        else:
            self._plot.add(message)

    def finish(self) -> None:
        with replacing(self._path) as draft:
            self._plot.save(draft)


class AnnotationReport(Sink):
    """`taken` are the command's other files, which neither of this one's two may replace."""

    topics = ("opened", "estimate")

    def __init__(self, recording: Path, options: Options, taken: list[Path]) -> None:
        self._recording, self._options, self._taken = recording, options, taken
        self._held = ExitStack()

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._begin(message)
        else:
            self._annotator.add(message)

    def _begin(self, opened: Opened) -> None:
        from rtloc.hw.files.annotations import Annotator

        options = self._options
        annotator = Annotator(
            self._recording,
            Path(str(options.annotate)),
            opened.array.heading_deg,
            bool(options.force),
            options.settings().band_hz,
            self._taken,
        )
        self._annotator = self._held.enter_context(annotator)

    def finish(self) -> None:
        self._held.close()

    def close(self) -> None:
        self._held.__exit__(InterruptedError, InterruptedError(), None)  # it keeps what it has
