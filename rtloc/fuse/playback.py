"""Fusing a timeline of recorded or simulated messages."""

import math
import time
from collections.abc import Iterable, Iterator

from rtloc.fuse.fuser import UPDATE_S, Fuser
from rtloc.fuse.takes import Timed
from rtloc.messages import Status
from rtloc.service.wire import Event

LONGEST_GAP_S = 15.0  # of a time that no array covers, only this much is played


def play(
    fuser: Fuser, timeline: Iterable[Timed], zero_unix_s: float | None, realtime: bool
) -> Iterator[Event]:
    """The site's messages, on a grid of `UPDATE_S`. Each uses only what came before it."""
    step, time_s, due_s = None, 0.0, None
    for time_s, name, message in timeline:
        if isinstance(message, Status):
            fuser.feeds[name].hear(message, time_s, time_s)
            yield from fuser.status(time_s)
            continue
        last = math.ceil(round(time_s / UPDATE_S, 4))
        step = last if step is None else step
        for number in range(step, min(last, step + round(LONGEST_GAP_S / UPDATE_S))):
            if realtime:
                due_s = max((due_s or 0.0) + UPDATE_S, time.monotonic() - 1)
                time.sleep(max(due_s - time.monotonic(), 0))
            now_s = round(number * UPDATE_S, 6)
            yield from fuser.update(now_s, None if zero_unix_s is None else zero_unix_s + now_s)
        step = max(step, last)
        if message is None:
            fuser.feeds[name].end()
        else:
            fuser.feeds[name].hear(message, time_s, time_s)
    yield from fuser.status(time_s)
