"""When to look for channels that are samples apart, and what to say about them."""

import math

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Reals
from rtloc.narrowband.front.band import FrontEnd

PERIOD_S = 2.0  # between looks while nothing changes, which sets the cost
ALERT_S = 0.2  # of looking at every update: an emitter may have only just begun
LINGER_S = 2.5  # a fault outlasts its evidence by this much, beyond the window


class SkewMonitor:
    """Looks now and then, since correlating is costly, and at every update after a count rises."""

    def __init__(self, array: Array, sample_rate_hz: float, front: FrontEnd) -> None:
        self._known_s = np.array(array.delay_s or [0.0] * len(array))
        self._rate_hz = sample_rate_hz
        self._front = front
        self.reset()

    def reset(self) -> None:
        self.fault: str | None = None
        self._time_s = self._due_s = self._alert_s = 0.0
        self._seen_s = -math.inf
        self._count = 0

    def update(self, frames: int, count: int) -> None:
        """Follow the front end, which took `frames` more and now shows this many sources."""
        self._time_s += frames / self._rate_hz
        if count > max(self._count, 1):
            self._alert_s = self._time_s + min(self._front.window_s, ALERT_S)
        is_due = self._time_s >= self._due_s
        self._count = count if is_due else max(count, self._count)  # a count may flicker
        if is_due or (self._time_s <= self._alert_s and not self.fault):
            self._due_s = self._time_s + min(self._time_s, PERIOD_S)
            if (late_s := self._front.skew_s()) is not None:
                self._seen_s, self.fault = self._time_s, self._describe(late_s)
        if self._time_s > self._seen_s + self._front.window_s + LINGER_S:
            self.fault = None

    def _describe(self, late_s: Reals) -> str:
        late = np.round((late_s + self._known_s - self._known_s[0]) * self._rate_hz, 1) + 0.0
        samples = ", ".join("?" if math.isnan(value) else f"{value:g}" for value in late)
        remedy = "check the channels marked ?, which share no signal with the first"
        if np.isfinite(late).all():
            delays = ", ".join(f"{value:.7g}" for value in late / self._rate_hz)
            remedy = f"put delay_s = [{delays}] in the array file, or run `rtloc calibrate`"
        return f"the channels are not aligned in time, but {samples} samples late; {remedy}"
