"""The first milliseconds of a sudden sound: their cells, and when they began."""

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.wideband.onsets import Front, enter
from rtloc.wideband.stft import leakage, mean_powers, reassigned
from rtloc.wideband.tuning import LEAST_WEIGHT, SHORT
from rtloc.wideband.votes import Cells


@kernel
def take_transient(front: Front, cells: Cells, spectra: Complexes, frame: int) -> int:
    """Fill `cells` with the onsets of short `spectra` (frames, M, bins); return their number.

    These frames are over before the first echoes are in. A cell's weight is the squared logarithm
    of its excess over twice its bin's peak so far, which favours the very first sound.
    """
    grid, count = front.grid, 0
    first = -(-grid.first_bin // SHORT)
    bins = (grid.first_bin + len(grid.resolution) - 1) // SHORT + 1 - first
    size = min(front.work.shape[1], spectra.shape[2])
    powers, leaked, peaks = front.work[0, :size], front.work[1, :size], front.work[2]
    for b in range(bins):
        peaks[b] = 0
    for k, before in enumerate(front.before_jump):
        peaks[min(max((grid.first_bin + k + SHORT // 2) // SHORT - first, 0), bins - 1)] += before
    for t in range(len(spectra)):
        mean_powers(spectra[t], powers)
        leakage(powers, leaked)
        for b in range(bins):
            power, k = powers[first + b], SHORT * (first + b) - grid.first_bin
            hurdle = max(2 * peaks[b], leaked[first + b])
            peaks[b] = max(peaks[b], power)
            weight = grid.resolution[k] * np.log(power / hurdle) ** 2 / 4 if power > hurdle else 0.0
            if weight > LEAST_WEIGHT and count < len(cells.about):
                about = cells.about[count]
                about.frame, about.bin, about.power = t, k, power / SHORT
                about.weight = min(weight, 8.0)
                about.wavenumber = grid.rad_m_per_bin * SHORT * reassigned(powers, first + b)
                enter(front, cells, count, spectra[t], first + b, grid.floor, frame)
                count += 1
    return count


@kernel
def first_arrival(samples: Reals) -> int:
    """The sample of (M, n) at which the power steps up, by Maeda's form of Akaike's criterion.

    It is the k that minimises  k log P(before k) + (n − k) log P(from k on),  up to the peak.
    """
    sums, total, size, peak = np.empty(samples.shape[1] - 1), 1e-300, 2, 0.0
    for n in range(len(sums)):
        power = 0.0
        for row in samples:
            power += np.float64(row[n + 1] - row[n]) ** 2  # differences whiten rumble
        sums[n] = total = total + power
        if power > peak:
            size, peak = max(n + 1, 2), power
    arrival, least = 0, np.inf
    for k in range(1, size):
        before, after = sums[k - 1] / k, (sums[size - 1] - sums[k - 1] + 1e-300) / (size - k)
        criterion = k * np.log(before) + (size - k) * np.log(after)
        if criterion < least:
            arrival, least = k + 1, criterion
    return arrival
