"""Telling a carrier on the centre frequency from the receivers' DC offsets.

Both are constant. But offsets are either alike in every channel or unrelated, and a carrier is a
wave. One that reaches every element in phase, as from a line's broadside, cannot be told.
"""

import numpy as np

from rtloc.jit import Complexes
from rtloc.narrowband.count.echoes import FALSE_WAVE, MANIFOLD_ERROR
from rtloc.narrowband.locate.grid import Grid, Grids

UNCHANGED = 0.999  # the overlap with the last mean, above which that one's answer stands
MOST_ROUNDING = 1 / 128  # an 8-bit step: the most that a sample format adds to every channel alike


class CentreCarrier:
    """A `CarrierTest`. `common` is an offset that is alike in every channel, once corrected.

    A test sets `is_in_doubt` if it passes over a mean that may well be a carrier from broadside.
    """

    def __init__(self, grids: Grids, common: Complexes) -> None:
        self._grids, self._common = grids, common / np.linalg.norm(common)
        self._has_broadside = _is_wave(grids.far, self._common)
        self.reset()

    def reset(self) -> None:
        self._tested, self._answer = np.zeros_like(self._common), False
        self.is_in_doubt = False

    def __call__(self, mean: Complexes) -> bool:
        length = float(np.linalg.norm(mean))
        unit = mean / length
        if abs(np.vdot(unit, self._common)) ** 2 > 1 - MANIFOLD_ERROR:
            self.is_in_doubt = self._has_broadside and length > MOST_ROUNDING * len(mean) ** 0.5
            return False
        if abs(np.vdot(unit, self._tested)) ** 2 < UNCHANGED:
            self._tested, self._answer = unit, any(_is_wave(grid, unit) for grid in self._grids)
        return self._answer


def _is_wave(grid: Grid, unit: Complexes) -> bool:
    """A random vector comes within ε of one of G waves with a probability below G ε^(M − 1)."""
    allowed = min((FALSE_WAVE / len(grid.waves)) ** (1 / (len(unit) - 1)), MANIFOLD_ERROR)
    return bool(1 - np.abs(grid.waves @ unit.conj().astype(np.complex64)).max() ** 2 < allowed)
