"""A replay's progress, on standard error."""

import logging
import sys
import time
from typing import TYPE_CHECKING, Any

from rtloc.cli.text import printable
from rtloc.service.options import Options
from rtloc.service.sink import Sink

if TYPE_CHECKING:
    from rich.progress import Progress

LINE_EVERY_S = 5.0

_log = logging.getLogger(__name__)


class BatchProgress(Sink):
    """A bar on a terminal, and elsewhere a line now and then. A short replay shows neither."""

    topics = ("opened", "estimate", "status")

    def __init__(self, stream_count: int, options: Options) -> None:
        self._stream_count, self._begun = stream_count, 0
        self._live_table = options.realtime and sys.stdout.isatty()
        self._due_s: float | None = None
        self._bar: Progress | None = None

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._opened, self._time_s = message, 0.0
            self._begun += 1
        elif topic == "estimate":
            self._time_s = message.time_s
        else:
            self._advance(self._time_s)

    def finish(self) -> None:
        self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()

    def _advance(self, time_s: float) -> None:
        if not time_s or self._live_table:  # training and the table each want the terminal
            return
        now_s = time.monotonic()
        self._due_s = self._due_s or now_s + (0.5 if sys.stderr.isatty() else LINE_EVERY_S)
        if now_s < self._due_s:
            return
        duration_s = self._opened.duration_s
        where = f"{printable(self._opened.name)} at {time_s:.0f} s"
        if self._stream_count > 1:
            where += f" ({self._begun} of {self._stream_count})"
        done = (
            self._begun - 1 + min(time_s / (duration_s or float("inf")), 1)
        ) / self._stream_count
        if sys.stderr.isatty():
            bar = self._bar or self._open_bar()
            bar.update(bar.task_ids[0], completed=done, description=where)
        else:
            self._due_s = now_s + LINE_EVERY_S
            _log.info("%s%s", where, f", {done:.0%} done" if done else "")

    def _open_bar(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(),
            console=Console(stderr=True, soft_wrap=True),
            transient=True,
            redirect_stdout=sys.stdout.isatty(),
        )
        self._bar.add_task("", total=1 if self._opened.duration_s else None)
        self._bar.start()
        return self._bar
