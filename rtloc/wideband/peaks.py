"""From the cells' votes to a few peaks, by explaining one away at a time."""

import numpy as np

from rtloc.jit import Integers, kernel
from rtloc.wideband import tuning
from rtloc.wideband.grid import Grid, apart_m
from rtloc.wideband.votes import UNIT, Cells, count_votes, tally

MOST_PEAKS = 8
UNEXPLAINED = -1
PEAK = np.dtype(
    [
        ("place", np.int64),  # in the grid
        ("strength", np.float64),  # its votes beyond chance, in cells
        ("z", np.float64),  # the same in standard deviations of chance
        ("unshared", np.float64),  # the share of its votes that no earlier peak explains
        ("rival", np.int64),  # the place on another lobe for which its cells vote most,
        ("ambiguity", np.float64),  # and those votes over its own
    ]
)
LOBE_RAD = np.pi / 2  # the RMS phase at which a main lobe has ended


@kernel
def explain_away(
    grid: Grid,
    cells: Cells,
    slots: Integers,
    owners: Integers,
    peaks: np.ndarray,
    found: int,
    most: int,
    least_z: float,
) -> int:
    """Add to the first `found` of `peaks`, up to `most`, and return their number.

    Each round takes the place with the most votes, then withdraws every vote of every cell that
    voted for it. Its grating lobes go with it, since the same cells made them. `owners` receives
    the peak that explains each of `slots`. Chance is what those cells cast for the average place.
    """
    histogram = count_votes(cells, slots)
    left, before = histogram.copy(), histogram.copy()
    barred = np.zeros(len(left), np.bool_)
    for n in range(len(slots)):
        owners[n] = UNEXPLAINED
    for k in range(most):
        peak = peaks[k]
        if k >= found:
            chance = variance = 0.0
            for n, slot in enumerate(slots):
                if owners[n] == UNEXPLAINED:
                    about = cells.about[slot]
                    chance += about.weight * about.chance
                    variance += about.weight**2 * about.variance
            best = _highest(grid, left, barred)
            peak.place, peak.strength = best, left[best] / UNIT - chance
            # A few chance votes have a longer tail than many, so half a cell is added.
            peak.z = peak.strength / (np.sqrt(variance) + 0.5)
            if (
                not left[best]
                or peak.z <= least_z
                or peak.strength < tuning.LEAST_SHARE * peaks[0].strength
            ):
                return k
            peak.unshared = left[best] / histogram[best]
        distances_m = apart_m(grid, peak.place)
        for p in range(len(left)):
            barred[p] |= distances_m[p] < 2 * grid.step_m
            before[p] = left[p]
        if k < found:
            continue

        weight = moment = 0.0
        for n, slot in enumerate(slots):
            if owners[n] == UNEXPLAINED and cells.votes[slot, peak.place]:
                about, owners[n] = cells.about[slot], k
                tally(left, cells.votes[slot], -about.weight)
                weight, moment = weight + about.weight, moment + about.weight * about.wavenumber
        lobe_m, height, peak.rival = LOBE_RAD * weight / moment, 0, peak.place
        for p in range(len(left)):
            if distances_m[p] > lobe_m and before[p] - left[p] > height and grid.inside[p]:
                height, peak.rival = before[p] - left[p], p
        peak.ambiguity = height / before[peak.place]
    return most


@kernel
def _highest(grid: Grid, histogram: Integers, barred: np.ndarray) -> int:
    """The place with most votes. One outside the array file's sector needs twice as many."""
    best, most = 0, -1
    for p in range(len(histogram)):
        height = histogram[p] if grid.inside[p] else histogram[p] // 2
        if height > most and not barred[p]:
            best, most = p, height
    return best
