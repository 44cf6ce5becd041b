"""Sound in rooms: STFT, sliding votes, count, each source's covariance, PCA-MSVR, refine."""

import numpy as np

from rtloc.array.array import Array
from rtloc.fix import Fix
from rtloc.jit import Reals
from rtloc.messages import Insight
from rtloc.settings import Settings
from rtloc.wideband.count.mirrors import mirrors
from rtloc.wideband.count.peaks import DIRECTION, STRENGTH, explain_away
from rtloc.wideband.count.strengths import PRESENT, StrengthCounter, certainty, rising, significance
from rtloc.wideband.front.votes import BAND_HZ, VoteWindow
from rtloc.wideband.locate.locator import WidebandLocator

PROOF_S = 0.1  # how long it takes to prove a source that is beyond doubt
LIVELY = 0.03  # the fresh share at which a fix's evidence is wholly new, and not a fading memory
# A fix that lies where another's echo would, by how many times that other is the stronger.
MAYBE_ECHO, SURELY_ECHO = 0.6, 3.0  # it cannot start a track; it cannot even keep one
IDLE_AFTER_S = 2.0  # with no plausible peak: then faint cells and faint peaks are passed over


class WidebandChain:
    """For real samples in a wide band, where sources are parted first and counted after."""

    frequency_hz: float | None = None
    fault: str | None = None
    unplaced = False
    notice: str | None = None
    hold_s = 1.1

    def __init__(
        self, array: Array, sample_rate_hz: float, settings: Settings, background: bool
    ) -> None:
        self._geometry, self._update_s = array.geometry, 1 / settings.updates_per_s
        self._window = VoteWindow(
            array, sample_rate_hz, settings.band_hz, settings.window_s, self._update_s
        )
        self._counter = StrengthCounter(settings.counter, settings.sources, len(array))
        self._locator = WidebandLocator(array, self._window, settings.locator, background)
        self._tone = None
        if 2 <= (settings.sources or 0) < len(array):
            from rtloc.wideband.tone import ToneWatch

            self._tone = ToneWatch(array, sample_rate_hz, settings.band_hz or BAND_HZ, settings)
        self.reset()
        # Compile now, not while samples wait.
        self.update(np.zeros((1, len(array)), np.float32))
        mirrors(self._geometry.axes, np.ones(2), np.ones(2), 1.0)
        self.reset()

    @property
    def counter(self) -> str:
        return self._counter.method

    @property
    def locator(self) -> str:
        return self._locator.method

    def reset(self) -> None:
        self._window.reset()
        self._peaks: Reals = np.empty((0, 5))
        self._count = 0
        self._silent_s = 0.0
        if self._tone:
            self._tone.reset()

    def update(self, samples: Reals) -> list[Fix]:
        window = self._window
        new_frames = window.push(samples, idle=self._silent_s > IDLE_AFTER_S)
        self._peaks = peaks = explain_away(
            window.ballot, window.cells, window.votes, window.first, window.head, PRESENT
        )
        self._count = count = self._counter.count(peaks) if len(peaks) else 0
        rows = peaks[:count].tolist()
        plausible = any(certainty(row, 1.0) for row in rows)
        self._silent_s = 0.0 if plausible else self._silent_s + self._update_s
        if self._tone and (coherent := self._tone.update(samples)) is not None:
            return coherent
        if not count or self._silent_s > IDLE_AFTER_S:
            return []
        located = self._locator.locate(
            peaks[:count, DIRECTION].astype(int), np.array([*map(significance, rows)]), new_frames
        )
        return self._weigh(located, rows)

    def _weigh(self, located: list[tuple[Fix, int, float]], peaks: list[list[float]]) -> list[Fix]:
        """Give each fix its certainty, and drop those that are surely another's echo."""
        found = [(fix.place, share * peaks[k][STRENGTH]) for fix, k, share in located]
        axes, fixes = self._geometry.axes, []
        for (fix, k, share), (_, strength) in zip(located, found, strict=True):
            outdone, rho_std = 0.0, fix.std[-1] + fix.bias[-1]
            for place, other in found:
                rivals = place is not fix.place and other > MAYBE_ECHO * strength
                if rivals and mirrors(axes, place, fix.place, rho_std):
                    outdone = max(outdone, other / strength)
            if outdone < SURELY_ECHO:
                proof = 0.0 if outdone else certainty(peaks[k], share)
                pace = min(self._update_s / PROOF_S, fix.fresh / LIVELY)
                fixes.append(fix._replace(probability=proof * pace))
        return fixes

    def insight(self) -> Insight:
        theta_deg, heights = self._window.by_bearing()
        strengths = rising(self._peaks)[::-1]
        return Insight(
            theta_deg=theta_deg.tolist(),
            spectrum=heights.tolist(),
            kind="votes",
            strengths=(strengths / (strengths.sum() or 1)).tolist(),
            count=self._count,
        )
