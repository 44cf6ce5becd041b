"""What has just grown louder, from the newest onsets alone.

Talkers begin their syllables at different moments, so this shows one who is too weak to make a peak
in the whole window. It is often wrong, and proves nothing until other arrays agree (`rtloc.fuse`).
It also says when the costly stages have nothing new to find.
"""

from typing import NamedTuple

import numpy as np

from rtloc.array.geometry import direction
from rtloc.jit import Held, Integers, kernel
from rtloc.wideband.grid import apart_m
from rtloc.wideband.onsets import Front, Window, window_slots
from rtloc.wideband.peaks import LOBE_RAD, centroid
from rtloc.wideband.tuning import LEAST_ONSET
from rtloc.wideband.votes import UNIT, count_votes


class Latest(NamedTuple):
    """The highest peak of some frames' votes. Votes are counted in cells."""

    theta_deg: float
    elevation_deg: float
    weight: float  # its votes beyond chance; 0 if it is too light to have a direction
    centre_hz: float  # the mean of its cells' frequencies
    novelty: float  # its votes beyond those for any known place, and beyond chance


@kernel
def latest_onset(
    state: Held[tuple[Front, Window]], known: Integers, first: int, end: int
) -> tuple[float, ...]:
    """The fields of `Latest`, for the frames `first` to `end` and the grid's places `known`."""
    front, window = state.value
    slots = window_slots(window, max(first, end - len(window.excess)), end)
    grid, votes = front.grid, count_votes(window.cells, slots)
    best = total = 0
    for p in range(len(votes)):
        total += votes[p]
        best = p if votes[p] > votes[best] else best
    explained = chance = total / len(votes)
    for p in known:
        explained = max(explained, votes[p])
    theta_deg = elevation_deg = weight = wavenumber = 0.0
    if votes[best] - chance >= LEAST_ONSET * UNIT and grid.inside[best]:
        place = np.zeros(4)
        for slot in slots:
            wavenumber += window.cells.about[slot].wavenumber / len(slots)
        level = (votes[best] + chance) / 2
        centroid(grid, votes, level, apart_m(grid, best), LOBE_RAD / wavenumber, place)
        x, y, z = direction(grid.axes, place[: grid.places.shape[1]])
        theta_deg = np.degrees(np.arctan2(x, y))
        elevation_deg = np.degrees(np.arctan2(z, np.hypot(x, y)))
        weight = (votes[best] - chance) / UNIT
    novelty = (votes[best] - explained) / UNIT
    return theta_deg, elevation_deg, weight, wavenumber * grid.bin_hz / grid.rad_m_per_bin, novelty
