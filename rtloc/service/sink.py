"""The one interface behind which every output sits."""

import logging
import queue
import threading
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any, Protocol, Self, TypeVar

from rtloc.errors import InputError
from rtloc.service.wire import Event

MAX_BACKLOG = 10_000  # messages: eight minutes of estimates, in about 10 MB
LONGEST_WAIT_S = 1.0
CLOSING_S = 0.5

_log = logging.getLogger(__name__)


class Sink(Protocol):
    """Takes messages. Subclass it for the defaults, and write `topics` and `send`.

    Besides the published topics there is `opened`, which begins each stream. Messages are shared
    between sinks, so none may change one. A sink that cannot go on raises `InputError`.
    """

    topics: Collection[str]
    trouble: str | None = None  # what is wrong with it just now, for the status

    def send(self, topic: str, message: Any) -> None:
        """Take a message on one of `topics`."""

    def wanted(self) -> Collection[str]:
        """The topics that are worth computing just now."""
        return self.topics

    def finish(self) -> None:
        """The input has ended well: write whatever comes last."""
        return

    def close(self) -> None:
        """Let go of everything, also after a failure or a signal. It may be called twice."""
        return


AnySink = TypeVar("AnySink", bound=Sink)


class Sinks:
    """A command's outputs, as a context manager. Their troubles join each status's `detail`."""

    def __init__(self) -> None:
        self._sinks: list[Sink] = []
        self._held = ExitStack()

    def add(self, sink: AnySink) -> AnySink:
        self._held.callback(sink.close)
        self._sinks.append(sink)
        return sink

    def wanted(self) -> set[str]:
        return set().union(*(sink.wanted() for sink in self._sinks))

    def send(self, topic: str, message: Any) -> None:
        if topic == "status" and (troubles := [s.trouble for s in self._sinks if s.trouble]):
            message = replace(message, detail="; ".join(filter(None, (message.detail, *troubles))))
        for sink in self._sinks:
            if topic in sink.topics:
                sink.send(topic, message)

    def finish(self) -> None:
        for sink in self._sinks:
            sink.finish()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()


class Background(Sink):
    """Runs a sink in a thread, so that a stuck pipe, terminal or disk holds up nothing else.

    Messages queue while it is slow, and are dropped once the queue is full. If it fails it stops,
    and says so in `trouble`. `what` names it there, such as "the log".
    """

    def __init__(self, sink: Sink, what: str) -> None:
        self.topics = sink.topics
        self._sink, self._what = sink, what
        self._backlog: queue.Queue[Event | None] = queue.Queue(MAX_BACKLOG)
        self._began_s = time.monotonic()
        self._dropping = self._finishing = False
        self._failure: BaseException | None = None
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def send(self, topic: str, message: Any) -> None:
        self._check()
        # Waiting costs nothing while the input is ahead of the clock, as a file in a pipe is.
        ahead_s = getattr(message, "time_s", 0.0) - (time.monotonic() - self._began_s)
        try:
            wait_s = 0.0 if self._dropping else min(max(ahead_s, 0.0), LONGEST_WAIT_S)
            self._backlog.put((topic, message), timeout=wait_s)
            self._dropping &= self._backlog.qsize() > MAX_BACKLOG // 2
        except queue.Full:
            if not self._dropping:
                _log.warning("%s is too slow, and is missing messages", self._what)
            self._dropping = True
        if self._failure is None:
            slow = f"{self._what} is too slow, and is missing messages"
            self.trouble = slow if self._dropping else self._sink.trouble

    def finish(self) -> None:
        self._finishing = True
        self._backlog.put(None)
        self._thread.join()
        self._check()

    def close(self) -> None:
        with suppress(queue.Full):
            self._backlog.put(None, timeout=CLOSING_S / 2)
            self._thread.join(CLOSING_S)

    def _work(self) -> None:
        events = iter(self._backlog.get, None)
        try:
            for event in events:
                self._sink.send(*event)
            if self._finishing:
                self._sink.finish()
        except Exception as error:
            self._failure = error
            if isinstance(error, InputError):
                _log.error("%s. So %s has stopped; localisation goes on", error, self._what)
        self._sink.close()
        for _ in events:  # nobody may wait for a sink that has stopped
            pass

    def _check(self) -> None:
        """A reader that has left, as `head` does, or a bug ends the command as usual."""
        if isinstance(self._failure, InputError):
            self.trouble = f"{self._what} has stopped: {self._failure}"
        elif self._failure:
            raise self._failure
