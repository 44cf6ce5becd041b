"""Steady sources that another's echoes hide: the steady detector again, on the `remainder`."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from rtloc.fix import LIKELY, Fix
from rtloc.jit import Complexes
from rtloc.wideband.background import PERIOD
from rtloc.wideband.candidates import CANDIDATE
from rtloc.wideband.description import of_company
from rtloc.wideband.detectors import Detection, Detectors
from rtloc.wideband.features import FEATURES, HIDDEN
from rtloc.wideband.fixes import Verdict
from rtloc.wideband.grid import Grid
from rtloc.wideband.refine import Method
from rtloc.wideband.remainder import LONG, as_background, quiet_long_frames, without
from rtloc.wideband.tuning import MEMORY_FRAMES, STEADY_PEAKS

REVISIT = 2 * PERIOD  # frames between looks, while one may be there. Else each has a new memory
FEWEST = MEMORY_FRAMES // LONG  # long frames for a look, which is half of a memory's


class HiddenLooks:
    """It keeps frames only while there is a steady source. Training takes the same looks.

    `known` has the candidates that were taken out of what `judge` is given. If the last look left
    nothing plausible, `everything` has their fixes.
    """

    def __init__(self, detectors: Detectors, judge: Callable[[Detection], Verdict]) -> None:
        self._detectors, self._judge = detectors, judge
        self._spectra = deque[Complexes](maxlen=MEMORY_FRAMES)
        self.known = np.zeros(0, CANDIDATE)
        self.forget()

    def forget(self) -> None:
        self._spectra.clear()
        self._is_listening, self._due = False, 0
        self.everything = list[Fix]()

    def listen(self) -> None:
        """Keep the frames of the detectors' last `push`."""
        if self._is_listening:
            grid = self._detectors.grid
            band = self._detectors.spectra[..., grid.first_bin :][..., : len(grid.resolution)]
            self._spectra.extend(band.mT.take(grid.voters, axis=2))

    def look(self, steady: Detection, verdict: Verdict, method: Method) -> list[Fix]:
        """Beneath the sources that the latest `steady` look has proven, or else its surest."""
        detectors, surest = self._detectors, _surest(verdict)
        if not verdict.fixes:
            self.forget()
        self._is_listening |= bool(surest)
        if not surest or detectors.frames < self._due or 2 * len(self._spectra) <= FEWEST * LONG:
            return []
        whole, fixes = quiet_long_frames(np.array(self._spectra), detectors.grid.first_bin), []
        self.everything = []
        if is_enough := whole.shape[2] >= FEWEST:
            whole *= detectors.background.gains
            fix_of = dict(zip(verdict.rows, verdict.fixes, strict=True))
            rows = [k for k, fix in fix_of.items() if fix.margin > 0] or surest
            fixes = self._uncover(whole, steady, rows, method)
            if len(self.known) and not fixes:
                self.everything = [fix_of[k] for k in rows]
        wait = MEMORY_FRAMES if is_enough and not fixes else REVISIT
        self._due = detectors.frames + wait - PERIOD // 2  # the nearest steady look
        return fixes

    def _uncover(
        self, whole: Complexes, found: Detection, rows: list[int], method: Method
    ) -> list[Fix]:
        """Take out those `rows` of what was `found`, and then each likely source in turn.

        A wave shows only in a remainder of two dimensions or more.
        """
        detectors, grid = self._detectors, self._detectors.grid
        left, self.known, fixes = whole, found.candidates[:0], list[Fix]()
        while rows and len(self.known) + len(rows) < min(len(grid.voters) - 1, STEADY_PEAKS):
            self.known = np.append(self.known, found.candidates[rows])
            for real, imag in detectors.beams[rows]:
                left = without(left, (real + 1j * imag).T)
            remainder = as_background(left, whole, detectors.background, grid)
            found = following(self.known, detectors.waves_in(remainder, method, 0.0), grid)
            verdict = self._judge(found)
            fixes += sorted(verdict.fixes, key=lambda fix: fix.probability)[-1:]
            rows = _surest(verdict)
        return fixes


def following(known: np.ndarray, found: Detection, grid: Grid) -> Detection:
    """What was `found`, with the features that it has after those `known` candidates."""
    features = np.append(np.zeros(len(known), FEATURES), found.features)
    of_company(features, grid.axes, np.append(known, found.candidates), grid.places.shape[1])
    features["log_rank"] = np.log1p(range(len(features)))
    return Detection(HIDDEN, found.candidates, features[len(known) :])


def without_echoes(fixes: list[Fix], sources: list[Fix]) -> list[Fix]:
    """Where these `sources` explain everything: the nearest fix to each, and any that is proven."""
    if not (sources and fixes):
        return fixes
    apart = [[math.dist(fix.place[:-1], each.place[:-1]) for fix in fixes] for each in sources]
    nearest = np.argmin(apart, axis=1)
    return [fix for k, fix in enumerate(fixes) if fix.margin > 0 or k in nearest]


def _surest(verdict: Verdict) -> list[int]:
    """The row of the likeliest fix, if that is likely at all."""
    pairs = zip((fix.probability for fix in verdict.fixes), verdict.rows, strict=True)
    return [row for probability, row in sorted(pairs)[-1:] if probability > LIKELY]
