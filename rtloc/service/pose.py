"""Following a moving array: its poses arrive in a thread, and each block is given its own."""

import math
import threading
import time
from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, Self

from rtloc.angles import wrap_deg
from rtloc.hw.source import POLL_S, Block, Outage, SampleSource
from rtloc.messages import Pose
from rtloc.service.options import Options
from rtloc.service.pieces import pieces

if TYPE_CHECKING:
    from rtloc.service.subscriber import Subscriber

STEP_S = 0.025  # a block is given one heading for no longer than this
MAX_AGE_S = 1.0  # a pose that says it is older on arrival, or newer, is on another clock
MAX_FORECAST_S = 0.1
STALE_S = 3.0
HISTORY = 5000  # 5 s of a fast IMU, which is longer than any input lags


class _Timed(NamedTuple):
    unix_s: float
    pose: Pose


class PoseFeed:
    """The poses from `gpsd://HOST`, or a ZeroMQ publisher. Asking for one never waits."""

    def __init__(self, address: str, keys: str | None = None) -> None:
        self._address = address
        self._history: deque[_Timed] = deque(maxlen=HISTORY)
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._outage: str | None = None
        self._heard_s = -math.inf
        self._poses: Iterable[Pose | Outage | None]
        if address.startswith("gpsd:"):
            from rtloc.hw.gpsd import Gpsd

            self._poses = Gpsd(address)
        else:
            from rtloc.service.subscriber import Subscriber  # it brings in asyncio and OpenSSL

            self._poses = _published(Subscriber([address], {"pose": Pose}, keys))

    def __enter__(self) -> Self:
        threading.Thread(target=self._listen, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()

    def at(self, unix_s: float) -> Pose | None:
        """The pose at that time, with its heading interpolated. None until the first has come.

        Past the newest, the last turn goes on for as long as the next pose should take to come.
        """
        with self._lock:
            if len(self._history) < 2:
                return self._history[0].pose if self._history else None
            later = bisect_left(self._history, unix_s, 1, len(self._history) - 1, key=_time_s)
            (from_s, before), (to_s, after) = self._history[later - 1], self._history[later]
        step_s = to_s - from_s
        if unix_s > to_s + 2 * min(step_s, MAX_FORECAST_S):  # no more are coming
            return after
        # Rare poses, as from a turntable after each move, say nothing of the time between.
        if step_s > STALE_S or (unix_s > to_s and step_s > MAX_FORECAST_S):
            return after if unix_s >= to_s else before
        share = min(max((unix_s - from_s) / step_s, 0), 2)
        heading_deg = before.heading_deg + share * wrap_deg(after.heading_deg - before.heading_deg)
        return replace(after if share > 0.5 else before, heading_deg=wrap_deg(heading_deg))

    @property
    def trouble(self) -> str | None:
        if time.monotonic() - self._heard_s < STALE_S:
            return None
        cause = f" ({self._outage})" if self._outage else ""
        if self._history:
            return f"poses from {self._address} have stopped{cause}; keeping the last heading"
        return f"no pose has come from {self._address}{cause}"

    def attach(self, items: Iterable[Block | Outage]) -> Iterator[Block | Outage]:
        """`items` in short pieces, each with the pose at its middle."""
        unix_s = None
        for item in pieces(items, STEP_S):
            if isinstance(item, Block):
                duration_s = len(item.samples) / item.sample_rate_hz
                if item.unix_s is not None or item.lost_frames or item.skipped_frames:
                    unix_s = item.unix_s
                pose = self.at((unix_s or time.time() - duration_s) + duration_s / 2)
                unix_s = unix_s and unix_s + duration_s
                warning = "; ".join(filter(None, (item.warning, self.trouble))) or None
                item = replace(item, pose=pose, warning=warning)
            yield item

    def _listen(self) -> None:
        for item in self._poses:
            if self._stopping.is_set():
                return
            if isinstance(item, Outage):
                self._outage = item.reason
            elif item and not _is_possible(item):
                self._outage = "its numbers are not possible ones"
            elif item:
                self._keep(item)

    def _keep(self, pose: Pose) -> None:
        now_s = time.time()
        is_our_clock = pose.unix_s is not None and abs(pose.unix_s - now_s) < MAX_AGE_S
        timed = _Timed((is_our_clock and pose.unix_s) or now_s, replace(pose, unix_s=None))
        with self._lock:
            while self._history and self._history[-1].unix_s >= timed.unix_s:  # a clock stepped
                self._history.pop()
            self._history.append(timed)
        self._heard_s, self._outage = time.monotonic(), None


@contextmanager
def posed(source: SampleSource, options: Options) -> Iterator[Iterable[Block | Outage]]:
    """A live source's blocks, with their poses if `options` say where those come from."""
    if options.pose is None:
        yield source
        return
    source.moving = True
    with PoseFeed(options.pose, options.keys) as feed:
        yield feed.attach(source)


def _published(subscriber: "Subscriber") -> Iterator[Pose | None]:
    with subscriber:
        while True:
            received = subscriber.receive_from(POLL_S)
            yield received.message if received else None


def _time_s(timed: _Timed) -> float:
    return timed.unix_s


def _is_possible(pose: Pose) -> bool:
    latitude_deg, longitude_deg = pose.latitude_deg or 0, pose.longitude_deg or 0
    return math.isfinite(pose.heading_deg) and abs(latitude_deg) <= 90 and abs(longitude_deg) <= 360
