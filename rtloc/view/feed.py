"""The last minute or so of a live stream, for browsers to catch up on."""

import math
import threading
import time
from collections import deque
from collections.abc import Collection
from itertools import count, takewhile
from typing import Any, NamedTuple

from rtloc.fuse.messages import Positions, SiteView
from rtloc.messages import TOPICS
from rtloc.service.sink import Sink

# The topics that the page shows. Sound is not among them.
SHOWN = {topic: TOPICS[topic] for topic in ("estimate", "status", "scene", "truth", "insight")}
SHOWN |= {"positions": Positions, "site": SiteView}

HISTORIES = ("estimate", "truth", "positions")  # of the other topics, only the latest is kept
HISTORY = 3000
WATCHED_S = 2.0  # an open page asks for news far more often than this


class _Entry(NamedTuple):
    serial: int
    topic: str
    message: Any


class Feed(Sink):
    """A sink that browsers read from other threads. `address` is the daemon's, if it is remote."""

    topics: Collection[str] = (*SHOWN, "opened")

    def __init__(self, address: str | None = None) -> None:
        self.has_ended = False
        self._address, self._is_finite = address, False
        self._history: deque[_Entry] = deque(maxlen=HISTORY)
        self._latest: dict[str, _Entry] = {}
        self._serials, self._lock = count(1), threading.Lock()
        self._heard_s: float | None = None
        self._asked_s = -math.inf

    def wanted(self) -> Collection[str]:
        """`insight` costs the daemon something, so it is wanted only while a page is open.

        A finite scene may be over before that, and its last picture should be whole.
        """
        is_watched = self._is_finite or time.monotonic() - self._asked_s < WATCHED_S
        return SHOWN if is_watched else SHOWN.keys() - {"insight"}

    def send(self, topic: str, message: Any) -> None:
        if topic == "opened":
            self._is_finite = message.duration_s is not None
            return
        with self._lock:
            entry, self._heard_s = _Entry(next(self._serials), topic, message), time.monotonic()
            if topic in HISTORIES:
                self._history.append(entry)
            else:
                self._latest[topic] = entry

    def finish(self) -> None:
        self.has_ended = True

    def news(self, since: int) -> dict[str, Any]:
        """What came after the serial number `since`, the newest number, and how long ago."""
        self._asked_s = time.monotonic()
        with self._lock:
            entries = list(takewhile(lambda entry: entry.serial > since, reversed(self._history)))
            entries += [entry for entry in self._latest.values() if entry.serial > since]
        entries.sort(key=lambda entry: entry.serial)
        return {
            "address": self._address,
            "silent_s": self._heard_s and time.monotonic() - self._heard_s,
            "serial": entries[-1].serial if entries else since,
            "messages": [(entry.topic, entry.message) for entry in entries],
        }
