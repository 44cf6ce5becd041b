"""How far a real array may be from its description, which no simulated room shows."""

import math
from typing import NamedTuple

from rtloc.array.array import Array
from rtloc.wideband.tuning import MOST_VOTERS, RANGE_ERROR_S


class Build(NamedTuple):
    """An error in the elements' paths that curves as a wave does passes for a change of range.

    But the rest of that error is left as the fit's misfit, with a degree of freedom for each
    `spare` element. The prior, `doubt_m`, counts as one more, so each path's error is

        √((doubt² + spare × misfit²) / (1 + spare))
    """

    dims: int
    spare: int  # elements beyond those that a common delay, the cosines and the range use up
    doubt_m: float

    @classmethod
    def of(cls, array: Array) -> "Build":
        dims, doubt_m = array.geometry.dims, RANGE_ERROR_S * array.wave_speed_m_s(iq=False)
        return cls(dims, max(min(len(array), MOST_VOTERS) - dims - 2, 0), doubt_m)

    @property
    def least_error_m(self) -> float:
        """That error, for a wave that fits perfectly."""
        return self.doubt_m / math.sqrt(1 + self.spare)
