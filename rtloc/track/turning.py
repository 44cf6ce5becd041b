"""An array that turns: its heading over time, and what a turn does to a place."""

import math
from collections import deque

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.array.geometry import Geometry, direction
from rtloc.jit import Reals
from rtloc.track.tuning import SMEAR_DEG
from rtloc.wideband.tuning import BLOCK_FRAMES, FRAME_S, MEMORY_S

REMEMBERED = 4096  # headings
LONGEST_S = MEMORY_S + BLOCK_FRAMES * FRAME_S / 2  # that any evidence is kept


class Headings:
    """The headings that were given, clockwise in degrees, against stream time. At first 0."""

    def __init__(self) -> None:
        self._times_s: deque[float] = deque(maxlen=REMEMBERED)
        self._headings_deg: deque[float] = deque(maxlen=REMEMBERED)  # unwrapped

    def add(self, time_s: float, heading_deg: float) -> None:
        if self._times_s:
            last_deg = self._headings_deg[-1]
            heading_deg = last_deg + wrap_deg(heading_deg - last_deg)
            if time_s <= self._times_s[-1]:
                self._headings_deg[-1] = heading_deg
                return
        self._times_s.append(time_s)
        self._headings_deg.append(heading_deg)

    def at(self, time_s: float) -> float:
        """The heading then: interpolated, or else the nearest that is known."""
        if not self._times_s:
            return 0.0
        later: tuple[float, float] | None = None
        for known_s, known_deg in zip(
            reversed(self._times_s), reversed(self._headings_deg), strict=True
        ):
            if known_s <= time_s:
                share = (time_s - known_s) / (later[0] - known_s) if later else 0.0
                return known_deg + share * (later[1] - known_deg) if later else known_deg
            later = known_s, known_deg
        return later[1] if later else 0.0

    def smear(self, now_s: float, age_s: float) -> float:
        """The error, in cosines, of taking one heading for evidence whose mean age is `age_s`.

        It is greatest, at a quarter of the turn, when a turn starts or ends.
        """
        turn_deg = abs(self.at(now_s) - self.at(now_s - 2 * age_s))
        return math.radians(min(turn_deg, SMEAR_DEG)) / 4

    def still_for_s(self, now_s: float, time_scale: float) -> float | None:
        """How long the heading has been within SMEAR_DEG of the present, if it lately turned."""
        if not self._times_s:
            return None
        now_deg = self.at(now_s)
        for known_s, known_deg in zip(
            reversed(self._times_s), reversed(self._headings_deg), strict=True
        ):
            if now_s - known_s > LONGEST_S * time_scale:
                break
            if known_s <= now_s and abs(known_deg - now_deg) > SMEAR_DEG:
                return now_s - known_s
        return None


def facing_axes(geometry: Geometry, behind: bool) -> Reals:
    """The array's axes, for a source that is on the side that it faces, or else `behind` it."""
    if not behind:
        return geometry.axes
    return geometry.axes * np.where(np.arange(3) == geometry.dims, -1.0, 1.0)[:, None]


def turned(
    geometry: Geometry, state: np.ndarray, behind: bool, turn_deg: float
) -> tuple[np.ndarray, bool]:
    """A track's state, and its side, as the array sees them once it has turned clockwise."""
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))
    rotation = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    axes, dims, state = facing_axes(geometry, behind), geometry.dims, state.copy()
    for model in (1, 0):
        filters = state[:, model]
        towards = np.array(direction(axes, np.ascontiguousarray(filters["x"])))
        filters["x"][:dims] += axes[:dims] @ (rotation @ towards - towards)
        filters["v"][:dims] = axes[:dims] @ rotation @ axes[:dims].T @ filters["v"][:dims]
    return state, dims < 3 and bool(geometry.axes[dims] @ rotation @ towards < -1e-9)
