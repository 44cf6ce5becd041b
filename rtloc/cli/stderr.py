"""Troubles and progress, on standard error."""

import logging
import queue
import sys
import threading
from contextlib import suppress

from rtloc.cli.text import printable

PATIENCE_S = 0.2
MAX_WAITING = 10_000


class StandardError(logging.Handler):
    """Prints from a thread, and waits for that only briefly, since nobody may be reading."""

    def __init__(self) -> None:
        super().__init__()
        self._waiting: queue.Queue[tuple[str, threading.Event]] = queue.Queue(MAX_WAITING)
        threading.Thread(target=self._print, daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        text = "\n".join(map(printable, self.format(record).split("\n")))
        is_stuck, printed = self._waiting.unfinished_tasks > 0, threading.Event()
        with suppress(queue.Full):
            self._waiting.put_nowait((f"rtloc: {text}\n", printed))
        printed.wait(0 if is_stuck else PATIENCE_S)

    def flush(self) -> None:
        """Python calls this at exit."""
        self._waiting.join()

    def _print(self) -> None:
        while True:
            text, printed = self._waiting.get()
            with suppress(OSError, ValueError):
                # A live display replaces `sys.stderr`, to keep its place.
                print(text, end="", file=sys.stderr, flush=True)
            self._waiting.task_done()
            printed.set()
