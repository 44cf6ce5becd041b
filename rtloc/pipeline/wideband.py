"""Sound in rooms: STFT, sliding votes, count, each source's covariance, PCA-MSVR, refine."""

import numpy as np

from rtloc.array.array import Array
from rtloc.count.peaks import DIRECTION, STRENGTH, explain_away
from rtloc.count.strengths import PRESENT, StrengthCounter, certainty, rising
from rtloc.frontend.votes import VoteWindow
from rtloc.jit import Reals
from rtloc.locator.fix import Fix
from rtloc.locator.wideband import WidebandLocator
from rtloc.messages import Insight
from rtloc.pipeline.settings import Settings

PROOF_S = 0.1  # how long it takes to prove a source that is beyond doubt
LIVELY = 0.1  # the fresh share at which a fix's evidence is wholly new, and not a fading memory
SECTORS = 180  # of the spectrum in an `Insight`


class WidebandChain:
    frequency_hz: float | None = None
    fault: str | None = None
    hold_s = 1.05

    def __init__(
        self, array: Array, sample_rate_hz: float, settings: Settings, background: bool
    ) -> None:
        self._array, self._update_s = array, 1 / settings.updates_per_s
        self._window = VoteWindow(
            array, sample_rate_hz, settings.band_hz, settings.window_s, self._update_s
        )
        self._counter = StrengthCounter(settings.counter, settings.sources, len(array))
        self._locator = WidebandLocator(array, self._window, settings.locator, background)
        self.update(np.zeros((1, len(array)), np.float32))  # compile now, not while samples wait
        self.reset()

    @property
    def counter(self) -> str:
        return self._counter.method

    @property
    def locator(self) -> str:
        return self._locator.method

    def reset(self) -> None:
        self._window.reset()
        self._peaks, self._count = np.empty((0, 5)), 0

    def update(self, samples: Reals) -> list[Fix]:
        window = self._window
        new_frames = len(window.push(samples))
        self._peaks = peaks = explain_away(
            window.ballot, window.cells, window.votes, window.first, window.head, PRESENT
        )
        self._count = count = self._counter.count(peaks) if len(peaks) else 0
        if not count:
            return []
        fixes = self._locator.locate(peaks[:count, DIRECTION].astype(int), new_frames)
        rows, pace = peaks.tolist(), self._update_s / PROOF_S
        return [
            fix._replace(
                certainty=certainty(peak, rows[0][STRENGTH]) * min(pace, fix.fresh / LIVELY)
            )
            for fix, peak in zip(fixes, rows, strict=False)
            if fix
        ]

    def insight(self) -> Insight:
        geometry, ballot = self._array.geometry, self._window.ballot
        strengths = rising(self._peaks)[::-1]
        return Insight(kind="votes", strengths=(strengths / (strengths.sum() or 1)).tolist(), count=self._count)
