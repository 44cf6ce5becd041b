"""The watch on a stream: which elements work, which are wired in reverse, and what goes unheard."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.health import wiring
from rtloc.health.baselines import Baselines
from rtloc.health.coherence import Coherence, Snippets, measure, snippet_frames
from rtloc.health.levels import DEAD, INVALID, LevelMonitor
from rtloc.health.order import OrderCheck
from rtloc.health.unplaced import unplaced_sound
from rtloc.messages import Channel

PERIOD_S = 4.0  # between snippets once all has been well for that long, which sets the cost
CONFIRMATIONS = 2  # verdicts running that must agree, before anything is changed or said


class Watch:
    """Levels are checked on every sample, and coherence on a snippet now and then.

    `band_hz` is where sound is listened for, and None for IQ.
    """

    def __init__(
        self, array: Array, sample_rate_hz: float, band_hz: tuple[float, float] | None, live: bool
    ) -> None:
        self._array, self._rate_hz, self._band_hz, self._live = array, sample_rate_hz, band_hz, live
        self._speed_m_s = array.wave_speed_m_s(iq=band_hz is None)
        self._baselines = Baselines.of(array.positions_m)
        self._levels = LevelMonitor(len(array))
        self._snippets = Snippets(snippet_frames(array, sample_rate_hz, band_hz is None))
        self._order = OrderCheck(array, sample_rate_hz, live)
        self._pending: dict[str, tuple[object, int]] = {}
        self._deaf = np.zeros(len(array), bool)
        self._signs = np.ones(len(array), np.float32)
        self._worst = 0
        self._calm_s = 0.0  # since the start, or the latest verdict that called for a change
        self._accounted = False  # whether any source was reported during this snippet
        self._mended = self._changed = False
        self._snippet: NDArray[Any] | None = None  # complete, and not yet examined
        self.kept = list(range(len(array)))
        self.unplaced: str | None = None

    @property
    def fault(self) -> str | None:
        if self._worst >= DEAD:
            broken = (
                "is not numbers, or is beyond any scale" if self._worst == INVALID else "has died"
            )
            return f"a channel's signal {broken}"
        return self._order.fault

    @property
    def channels(self) -> list[Channel]:
        channels = self._levels.channels
        for channel, deaf, sign in zip(channels, self._deaf, self._signs, strict=True):
            if channel.health in ("ok", "clipped") and (deaf or sign < 0):
                channel.health = "dead" if deaf else "reversed"
        return channels

    def inspect(self, hop: NDArray[Any]) -> bool:
        """Take the samples (n, M) of every element. Returns whether `mend` now does otherwise."""
        self.catch_up()
        duration_s = len(hop) / self._rate_hz
        self._calm_s += duration_s
        self._worst, changed = self._levels.inspect(hop, duration_s)
        if self._worst >= DEAD:
            self._snippets.restart()
        else:
            self._snippet = self._snippets.take(hop, duration_s)
        changed, self._changed = changed or self._changed, False
        if changed:
            self.kept = np.flatnonzero(~(self._deaf | self._levels.levels["dropped"])).tolist()
            self._mended = len(self.kept) < len(self._array) or self._signs.min() < 0
            self._order = OrderCheck(self._array, self._rate_hz, self._live)
        if self._order.is_listening and self._worst < DEAD and len(self.kept) == len(self._array):
            self._order.take(self.mend(hop), duration_s)
        return changed

    def catch_up(self) -> None:
        """Examine the snippet that the last `inspect` completed. The next one acts on it."""
        if self._snippet is not None:
            self._changed, self._snippet = self._examine(self._snippet), None

    def mend(self, hop: NDArray[Any]) -> NDArray[Any]:
        """The samples of the elements that work, each the right way up."""
        return (
            np.ascontiguousarray(hop[:, self.kept] * self._signs[self.kept])
            if self._mended
            else hop
        )

    def skip(self) -> None:
        self._snippets.restart()

    def account(self) -> None:
        """Note that some source was reported."""
        self._accounted, self.unplaced = True, None

    def _examine(self, snippet: NDArray[Any]) -> bool:
        snippet[~np.isfinite(snippet)] = 0  # a dropped channel may hold anything
        coherence = measure(snippet, self._array, self._rate_hz)
        hearing = wiring.hearing(coherence, self._baselines, self._band_hz is None)
        dropped = self._levels.levels["dropped"]
        deaf = np.where(hearing, hearing < 0, self._deaf | dropped)
        changed = self._confirmed("deaf", deaf.tolist(), (self._deaf | dropped).tolist())
        if changed:
            dropped &= deaf
            self._deaf = deaf & ~dropped
        elif self._band_hz and (~deaf).sum() > 1:
            changed = self._examine_sound(coherence, np.flatnonzero(~deaf), self._band_hz)
        self._snippets.wait_s = min(self._calm_s, PERIOD_S)
        self._accounted = False
        return changed

    def _examine_sound(
        self, coherence: Coherence, alive: NDArray[Any], band_hz: tuple[float, float]
    ) -> bool:
        signs, baselines = self._signs[alive], self._baselines
        if len(alive) < len(self._array) or self._mended:
            baselines = Baselines.of(self._array.positions_m[alive])
            coherency = coherence.coherency[:, alive[:, None], alive] * np.outer(signs, signs)
            coherence = coherence._replace(coherency=coherency)
        flips = wiring.polarity(coherence, baselines, self._speed_m_s)
        if flips is not None and self._confirmed("flips", flips.tolist(), [1.0] * len(alive)):
            self._signs[alive] *= flips * (1 if signs @ flips >= 0 else -1)
            return True

        askew = wiring.out_of_order(coherence, baselines, self._speed_m_s)
        if self._confirmed("askew", askew, False):
            self._order.suspect()
        cause = None
        if not self._accounted:
            cause = unplaced_sound(coherence, baselines, self._speed_m_s, band_hz)
        if self._confirmed("unplaced", bool(cause), bool(self.unplaced)):
            self.unplaced = cause
        return False

    def _confirmed(self, question: str, answer: object, accepted: object) -> bool:
        """Whether `answer` differs from the `accepted` one, and has now been given often enough."""
        before, times = self._pending.pop(question, (None, 0))
        times = 1 + times * (answer == before)
        if answer != accepted:
            self._calm_s = 0.0
            if times < CONFIRMATIONS:
                self._pending[question] = answer, times
        return answer != accepted and times >= CONFIRMATIONS
