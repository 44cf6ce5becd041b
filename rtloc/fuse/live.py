"""Fusing the arrays' daemons as they speak."""

import time
from collections import deque
from collections.abc import Iterator

from rtloc.errors import InputError
from rtloc.fuse.feed import is_possible
from rtloc.fuse.fuser import UPDATE_S, Fuser
from rtloc.fuse.site import Site
from rtloc.messages import Estimate, Status
from rtloc.service.pose import PoseFeed
from rtloc.service.subscriber import Subscriber
from rtloc.service.wire import Event

WINDOW_S = 10.0


class Clock:
    """Puts a daemon's stream time on ours, without trusting its wall clock.

    A message can be delayed but cannot come early, so the least difference between its arrival and
    its stream time, over the last seconds, is the offset of the two clocks.
    """

    def __init__(self) -> None:
        self._run: int | None = None
        self._least: deque[tuple[float, float]] = deque()  # (arrival, difference), both rising

    def time_s(self, estimate: Estimate, arrived_s: float) -> float:
        """Our time of the estimate's newest sample."""
        least, offset_s = self._least, arrived_s - estimate.time_s
        if estimate.run != self._run:
            self._run = estimate.run
            least.clear()
        while least and least[-1][1] >= offset_s:
            least.pop()
        least.append((arrived_s, offset_s))
        while least[0][0] < arrived_s - WINDOW_S:
            least.popleft()
        return estimate.time_s + least[0][1]


def addresses(site: Site) -> dict[str, str]:
    """Each array's name, by its daemon's address."""
    if missing := [station.name for station in site.stations if not station.address]:
        raise InputError(
            f"the site gives no `address` for {', '.join(map(repr, missing))}; add its daemon's, "
            'such as address = "desk.local:5556", or give a recording of each array as NAME=FILE'
        )
    return {str(station.address): station.name for station in site.stations}


def posed_array(site: Site) -> str:
    """The name of the array that --pose is for."""
    moving = [station for station in site.stations if station.moving] or site.stations
    if len(moving) > 1:
        raise InputError(
            "--pose is for one array, and the site does not say which; give only that one "
            "`moving = true`, or give --pose to each moving array's own daemon"
        )
    return moving[0].name


def follow(
    fuser: Fuser, subscriber: Subscriber, names: dict[str, str], poses: dict[str, PoseFeed]
) -> Iterator[Event]:
    """The site's messages, without end. `poses` has the feed of a moving array, by its name."""
    clocks = {name: Clock() for name in names.values()}
    began_s, due_s = time.monotonic(), UPDATE_S
    while True:
        # Waking once for an update costs far less than waking for each message.
        if (early_s := began_s + due_s - time.monotonic()) > 0:
            time.sleep(early_s)
        received = subscriber.receive_from(0)
        now_s, unix_s = time.monotonic() - began_s, time.time()
        if received:
            name, message = names[received.address], received.message
            feed = fuser.feeds[name]
            if isinstance(message, Status):
                feed.hear(message, now_s, now_s)
            elif is_possible(message):
                time_s = clocks[name].time_s(message, now_s)
                then_s, pose = unix_s - (now_s - time_s), None
                if name in poses:
                    feed.pose_trouble = poses[name].trouble
                    pose = None if feed.pose_trouble else poses[name].at(then_s)
                feed.clock_s = message.unix_s and round(message.unix_s - then_s, 2)
                feed.hear(message, time_s, now_s, pose)
        # First read all that has queued, unless it keeps coming for a whole update.
        if now_s >= due_s + (UPDATE_S if received else 0):
            yield from fuser.update(round(now_s, 3), unix_s)
            due_s = max(due_s + UPDATE_S, now_s + UPDATE_S / 2)
