"""What has just grown louder, from the newest onsets alone.

Talkers begin their syllables at different moments, so this shows one who is too weak to make a peak
in the whole window. It is often wrong, and proves nothing until other arrays agree (`rtloc.fuse`).
It also says when the costly stages have nothing new to find.
"""

from typing import NamedTuple

import numpy as np

from rtloc.array.geometry import direction
from rtloc.jit import Held, Integers, kernel
from rtloc.wideband.grid import Grid, apart_m
from rtloc.wideband.onsets import Front, Window, window_slots
from rtloc.wideband.votes import UNIT, count_votes

LEAST_WEIGHT = 1.0  # in cells: a lighter peak is more often wrong than right
LOBE_STEPS = 4.0  # of the grid, beyond which a place is on another lobe


class Latest(NamedTuple):
    """The highest peak of some frames' votes. Votes are counted in cells."""

    theta_deg: float
    elevation_deg: float
    weight: float  # its votes beyond chance; 0 if it is too light to have a direction
    novelty: float  # its votes beyond those for any known place, and beyond chance


@kernel
def latest_onset(
    state: Held[tuple[Front, Window]], known: Integers, first: int, end: int
) -> tuple[float, ...]:
    """The fields of `Latest`, for the frames `first` to `end` and the grid's places `known`."""
    front, window = state.value
    votes = count_votes(
        window.cells, window_slots(window, max(first, end - len(window.excess)), end)
    )
    best = total = 0
    for p in range(len(votes)):
        total += votes[p]
        best = p if votes[p] > votes[best] else best
    explained = chance = total / len(votes)
    for p in known:
        explained = max(explained, votes[p])
    theta_deg = elevation_deg = weight = 0.0
    if votes[best] - chance >= LEAST_WEIGHT * UNIT and front.grid.inside[best]:
        theta_deg, elevation_deg = _centroid(front.grid, votes, best, (votes[best] + chance) / 2)
        weight = (votes[best] - chance) / UNIT
    novelty = (votes[best] - explained) / UNIT
    return theta_deg, elevation_deg, weight, novelty


@kernel
def _centroid(grid: Grid, votes: Integers, best: int, level: float) -> tuple[float, float]:
    """(theta_deg, elevation_deg) of what the peak at `best` has above `level`."""
    place, total, distances_m = np.zeros(grid.places.shape[1]), 0.0, apart_m(grid, best)
    for p in range(len(votes)):
        if votes[p] > level and distances_m[p] < LOBE_STEPS * grid.step_m:
            total += votes[p] - level
            for d in range(len(place)):
                place[d] += (votes[p] - level) / total * (grid.places[p, d] - place[d])
    x, y, z = direction(grid.axes, place)
    return np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, np.hypot(x, y)))
