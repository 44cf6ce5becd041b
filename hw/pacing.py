"""Noticing lost samples from when they arrive, since drivers do not always say.

A chunk's *lag* is its arrival time less the stream time of its last frame. It is constant but for
jitter and the drift between two clocks. After a stall it rises, and then either falls back, if the
samples were only late, or stays up by as much as was lost.
"""

from typing import Generic, NamedTuple, TypeVar

JITTER_S = 0.08
SETTLE_S = 0.4  # a lag that has not fallen for this long is a loss
FALL_S = 0.02
DRIFT = 0.005  # the most by which a card's clock may run slow
MAX_HELD_S = 5.0

Item = TypeVar("Item")


class Timed(NamedTuple, Generic[Item]):
    """`first_frame` counts lost frames too, and came at `time_s` on the arrivals' clock."""

    item: Item
    first_frame: int
    time_s: float


class _Held(NamedTuple, Generic[Item]):
    item: Item
    first_frame: int
    arrived_s: float
    lag_s: float


class Pacing(Generic[Item]):
    """Places chunks in time. It holds late ones back until it knows that no gap lies among them."""

    def __init__(self, sample_rate_hz: float) -> None:
        self._rate_hz = sample_rate_hz
        self._usual_s: float | None = None  # the least lag
        self._missing = 0  # frames that the device never counted
        self._end = 0
        self._held: list[_Held[Item]] = []
        self._least = 0  # the held chunk at which the lag last fell
        self._broken = False

    def reopen(self) -> None:
        """The device begins again from frame 0, after a break of unknown length."""
        self._missing, self._held, self._broken = self._end, [], True

    def take(
        self, item: Item, first_frame: int, frames: int, arrived_s: float, overflow: bool = False
    ) -> list[Timed[Item]]:
        """The chunks, of this one and those held, whose place is now known."""
        first_frame += self._missing
        self._end = first_frame + frames
        lag_s = arrived_s - self._end / self._rate_hz
        if self._usual_s is None:
            self._usual_s, self._broken = lag_s, False
        if overflow:
            self._held, self._broken = [], True
        if not self._held or lag_s < self._held[self._least].lag_s - FALL_S:
            self._least = len(self._held)
        self._held.append(_Held(item, first_frame, arrived_s, lag_s))

        if not self._broken and lag_s < self._usual_s + JITTER_S:
            self._usual_s = min(lag_s, self._usual_s + DRIFT * frames / self._rate_hz)
            return self._release(self._held, self._usual_s, 0)
        fresh = self._held[self._least :]
        if (self._end - fresh[0].first_frame) / self._rate_hz > SETTLE_S:
            # The gap lies somewhere before the lag stopped falling, so only later chunks are kept.
            excess_s = min(held.lag_s for held in fresh) - self._usual_s
            return self._release(fresh, self._usual_s, max(round(excess_s * self._rate_hz), 1))
        if (self._end - self._held[0].first_frame) / self._rate_hz > MAX_HELD_S:
            self._held, self._least = fresh, 0
        return []

    def _release(self, held: list[_Held[Item]], lag_s: float, lost: int) -> list[Timed[Item]]:
        self._held, self._broken = [], False
        self._missing += lost
        self._end += lost
        return [
            Timed(item, first_frame + lost, (first_frame + lost) / self._rate_hz + lag_s)
            for item, first_frame, _, _ in held
        ]
