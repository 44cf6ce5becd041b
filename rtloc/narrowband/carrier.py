"""Telling a carrier on the centre frequency from the receivers' DC offsets.

Both are constant. But offsets are either alike in every channel or unrelated, and a carrier is a
wave. One that reaches every element in phase, as from a line's broadside, cannot be told.
"""

import numpy as np

from rtloc.jit import Complexes
from rtloc.narrowband.count.echoes import FALSE_WAVE, MODEL_ERROR
from rtloc.narrowband.locate.grid import Grids

UNCHANGED = 0.999  # the overlap with the last mean, above which that one's answer stands


class CentreCarrier:
    """A `CarrierTest`. `common` is an offset that is alike in every channel, once corrected."""

    def __init__(self, grids: Grids, common: Complexes) -> None:
        self._grids, self._common = grids, common / np.linalg.norm(common)
        self.reset()

    def reset(self) -> None:
        self._tested, self._answer = np.zeros_like(self._common), False

    def __call__(self, mean: Complexes) -> bool:
        unit = mean / np.sqrt(np.vdot(mean, mean).real)
        if abs(np.vdot(unit, self._tested)) ** 2 < UNCHANGED:
            self._tested, self._answer = unit, self._is_wave(unit)
        return self._answer

    def _is_wave(self, unit: Complexes) -> bool:
        """A random vector comes within ε of one of G waves with a probability below G ε^(M − 1)."""
        if abs(np.vdot(unit, self._common)) ** 2 > 1 - MODEL_ERROR:
            return False
        for grid in self._grids:
            allowed = min((FALSE_WAVE / len(grid.waves)) ** (1 / (len(unit) - 1)), MODEL_ERROR)
            if 1 - np.abs(grid.waves @ unit.conj().astype(np.complex64)).max() ** 2 < allowed:
                return True
        return False
