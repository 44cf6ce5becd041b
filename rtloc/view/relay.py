"""An ordinary subscriber that keeps the last minute or so, for browsers to catch up on."""

import threading
import time
from collections import deque
from contextlib import ExitStack
from itertools import count, takewhile
from typing import Any, Self

import msgspec

from rtloc.messages import Estimate, Insight, Status
from rtloc.service.subscriber import Subscriber

HISTORY = 3000  # estimates and truths


class _Scene(msgspec.Struct):
    positions_m: list[tuple[float, float, float]]
    channels: list[int]
    heading_deg: float


class _TrueSource(msgspec.Struct):
    theta_deg: float
    range_m: float | None = None
    elevation_deg: float | None = None


class _Truth(msgspec.Struct):
    time_s: float
    sources: list[_TrueSource]


_SCHEMAS = {
    "estimate": Estimate,
    "truth": _Truth,
    "status": Status,
    "scene": _Scene,
    "insight": Insight,
}
Entry = tuple[int, str, Any]  # a serial number, a topic and its message


class Relay:
    """Listens in a thread while it is entered. `insight` is asked for only while `viewers` > 0."""

    def __init__(self, address: str) -> None:
        self.address, self.viewers, self._stopping = address, 0, threading.Event()
        self._subscriber = Subscriber([address], set(_SCHEMAS) - {"insight"})
        self._history: deque[Entry] = deque(maxlen=HISTORY)
        self._latest: dict[str, Entry] = {}
        self._serial, self._lock = count(1), threading.Lock()
        self._heard_s: float | None = None
        self._thread = threading.Thread(target=self._listen, daemon=True)

    def since(self, serial: int) -> tuple[int, bytes]:
        """The newest serial number, and as JSON what came after `serial` and how long ago."""
        with self._lock:
            entries = list(takewhile(lambda entry: entry[0] > serial, reversed(self._history)))
            entries += [entry for entry in self._latest.values() if entry[0] > serial]
        entries.sort(key=lambda entry: entry[0])
        news = {
            "address": self.address,
            "silent_s": self._heard_s and time.monotonic() - self._heard_s,
            "messages": [entry[1:] for entry in entries],
        }
        return entries[-1][0] if entries else serial, msgspec.json.encode(news)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _listen(self) -> None:
        with self._subscriber, ExitStack() as watching:
            insights = None
            while not self._stopping.is_set():
                if self.viewers and not insights:
                    insights = watching.enter_context(Subscriber([self.address], ["insight"]))
                elif insights and not self.viewers:
                    watching.close()
                    insights = None
                if message := self._subscriber.receive(0.1):
                    self._keep(*message)
                while insights and (message := insights.receive(0)):
                    self._keep(*message)

    def _keep(self, topic: str, fields: dict[str, Any]) -> None:
        try:
            message: Any = msgspec.convert(fields, _SCHEMAS[topic])
        except msgspec.ValidationError:
            return
        with self._lock:
            entry, self._heard_s = (next(self._serial), topic, message), time.monotonic()
            if topic in ("estimate", "truth"):
                self._history.append(entry)
            else:
                self._latest[topic] = entry
