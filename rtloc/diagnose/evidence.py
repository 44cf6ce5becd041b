"""What was heard, in a form that can be tried against many supposed wirings at once."""

from typing import NamedTuple, Protocol

import numpy as np

from rtloc.array.geometry import Geometry
from rtloc.jit import Integers, Reals


class Wirings(NamedTuple):
    """H hypotheses, each of shape (H, M): element m is on channel `order[h, m]`, and channel c
    is multiplied by `sign[h, c]` and is late by the time that the wave takes for `lag_m[h, c]`.
    """

    order: Integers
    lag_m: Reals
    sign: Reals

    @classmethod
    def of(cls, order: Integers, lag_m: Reals | float = 0, sign: Reals | float = 1) -> "Wirings":
        return cls(*np.broadcast_arrays(np.atleast_2d(order), lag_m, sign))


class Evidence(Protocol):
    """K observations of sources: `Delays` from wideband sound, `Phases` from a carrier or tones."""

    weight: Reals  # shape (K,), summing to 1
    longest_lag_m: float  # beyond which a lag cannot be told
    max_misfit: float  # a misfit that honest errors and echoes do not reach
    descents: int  # from how many starts a lost order is worth searching for

    def fit(self, geometry: Geometry, wirings: Wirings) -> tuple[Reals, Reals]:
        """Each observation's squared error over its tolerance (H, K), and place (H, K, D + 1)."""

    def admits(self, geometry: Geometry) -> bool:
        """Whether a fit to an array of this other size would mean anything."""

    def starts(self, geometry: Geometry) -> list[Integers]:
        """Orders that may be near the right one, however scrambled the channels are."""

    def suspects(self, geometry: Geometry, order: Integers) -> list[int]:
        """The elements that fit worst, where that can be said."""
