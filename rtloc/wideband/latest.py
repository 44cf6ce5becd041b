"""The direction of what has just grown louder, from one update's onsets alone.

Talkers begin their syllables at different moments, so this shows one who is too weak to make a peak
in the whole window. It is often wrong, and proves nothing until other arrays agree (`rtloc.fuse`).
"""

import numpy as np

from rtloc.array.geometry import direction
from rtloc.jit import kernel
from rtloc.wideband.grid import Grid, apart_m
from rtloc.wideband.onsets import Window
from rtloc.wideband.votes import UNIT, tally

LEAST_WEIGHT = 0.5  # in cells: a lighter peak is more often wrong than right
LOBE_STEPS = 4.0  # of the grid, beyond which a place is on another lobe


@kernel
def latest_onset(grid: Grid, window: Window, first: int, end: int) -> tuple[float, float, float]:
    """(theta_deg, elevation_deg, weight) of the highest peak of the frames `first` to `end`.

    The direction is the centroid of the peak's upper half, and the weight its votes beyond chance.
    """
    cells, heads = window.cells, window.heads
    mask, votes = len(cells.about) - 1, np.zeros(len(grid.places), np.int32)
    for cell in range(
        heads[max(first, end + 1 - len(heads)) % len(heads)], heads[end % len(heads)]
    ):
        tally(votes, cells.votes[cell & mask], cells.about[cell & mask].weight)
    best, chance = 0, 0.0
    for p in range(len(votes)):
        chance += votes[p] / len(votes)
        best = p if votes[p] > votes[best] else best
    height = votes[best] - chance
    if height < LEAST_WEIGHT * UNIT or not grid.inside[best]:
        return 0.0, 0.0, 0.0
    place, total, distances_m = np.zeros(grid.places.shape[1]), 0.0, apart_m(grid, best)
    for p in range(len(votes)):
        above = votes[p] - chance - height / 2
        if above > 0 and distances_m[p] < LOBE_STEPS * grid.step_m:
            total += above
            for d in range(len(place)):
                place[d] += above / total * (grid.places[p, d] - place[d])
    x, y, z = direction(grid.axes, place)
    return np.degrees(np.arctan2(x, y)), np.degrees(np.arctan2(z, np.hypot(x, y))), height / UNIT
