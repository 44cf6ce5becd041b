"""From the cells' votes to a few peaks, by explaining one away at a time."""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.grid import Grid, apart_m
from rtloc.wideband.tuning import LEVELS
from rtloc.wideband.votes import UNIT, Cells, count_votes, tally

UNEXPLAINED = -1
LEAST_Z = 1.645  # a peak is worth locating if it is significant at 5%
PEAK = np.dtype(
    [
        ("place", np.int64),  # in the grid
        ("strength", np.float64),  # its votes beyond chance, in cells
        ("z", np.float64),  # the same in standard deviations of chance
        ("unshared", np.float64),  # the share of its votes that no earlier peak explains
        ("rival", np.int64),  # the place on another lobe for which its cells vote most,
        ("ambiguity", np.float64),  # and those votes over its own
        ("centres", np.float64, (2, 3)),  # the cosines of its `centroid` above each of LEVELS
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
    left, own = histogram.copy(), histogram.copy()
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
            if not left[best] or peak.z <= least_z:
                return k
            peak.unshared = left[best] / histogram[best]
        distances_m = apart_m(grid, peak.place)
        for p in range(len(left)):
            barred[p] |= distances_m[p] < 2 * grid.step_m
            own[p] = left[p]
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
            own[p] -= left[p]
            if distances_m[p] > lobe_m and own[p] > height and grid.inside[p]:
                height, peak.rival = own[p], p
        peak.ambiguity = height / own[peak.place]
        for n, level in enumerate(LEVELS):
            centroid(grid, own, level * own[peak.place], distances_m, lobe_m, peak.centres[n])
    return most


@kernel
def centroid(
    grid: Grid, votes: Integers, level: float, distances_m: Reals, lobe_m: float, cosines: Reals
) -> None:
    """Fill `cosines` (3,) with the middle of what `votes` have above `level`, within one lobe."""
    total = x = y = z = np.float32(0)
    for p in range(len(votes)):
        mass = max(np.float32(votes[p]) - np.float32(level), np.float32(0))
        mass = mass if distances_m[p] <= np.float32(lobe_m) else np.float32(0)
        total, x = total + mass, x + mass * grid.cosines[0, p]
        y, z = y + mass * grid.cosines[1, p], z + mass * grid.cosines[2, p]
    cosines[0], cosines[1], cosines[2] = x / total, y / total, z / total


@kernel
def _highest(grid: Grid, histogram: Integers, barred: np.ndarray) -> int:
    """The place with most votes. One outside the array file's sector needs twice as many."""
    best, most = 0, -1
    for p in range(len(histogram)):
        height = histogram[p] if grid.inside[p] else histogram[p] // 2
        if height > most and not barred[p]:
            best, most = p, height
    return best
