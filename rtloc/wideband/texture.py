"""The features of a peak's cells: what they are like, and how they lie among the others'."""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.background import Background
from rtloc.wideband.features import TRANSIENT
from rtloc.wideband.grid import Grid
from rtloc.wideband.peaks import UNEXPLAINED
from rtloc.wideband.tuning import SHORT
from rtloc.wideband.votes import FULL_VOTE, Cells


@kernel
def of_cells(
    features: np.ndarray,
    grid: Grid,
    background: Background,
    cells: Cells,
    slots: Integers,
    owners: Integers,
    peaks: np.ndarray,
) -> None:
    """Means over each peak's cells, weighted by the votes that they give it."""
    count, everything, all_power = len(peaks), 0.0, 0.0
    totals, squares, powers = np.zeros(count), np.zeros(count), np.zeros(count)
    spectra = np.zeros((count, len(grid.resolution)))
    log_variability = np.empty_like(background.variability)
    for b, variability in enumerate(background.variability):
        log_variability[b] = np.log(variability + np.float32(0.1))
    for n, slot in enumerate(slots):
        about, k = cells.about[slot], owners[n]
        everything, all_power = everything + about.weight, all_power + about.power
        if k == UNEXPLAINED:
            continue
        f, vote = features[k], cells.votes[slot, peaks[k].place] / FULL_VOTE
        mass, octave = about.weight * vote, np.float64(np.log2(about.wavenumber))
        depth = min(about.power / background.power[about.bin], np.float32(1e6))
        totals[k] += mass
        squares[k] += mass * octave**2
        spectra[k, about.bin] += mass
        f.log_ownership += about.weight
        f.log_cells += mass * mass
        f.log_octaves += mass * octave
        f.weight += mass * about.weight
        powers[k] += about.power
        f.log_depth += mass * np.log(depth + np.float32(1e-4))
        f.snr += mass * about.snr
        f.breadth += mass * about.chance
        f.tonality += mass * background.tonality[about.bin]
        f.log_variability += mass * log_variability[about.bin]
    blocks = 0
    for block in range(len(background.sums.frames)):
        blocks += background.sums.frames[block, -1] > 0
    for k in range(count):
        f, total = features[k], totals[k]
        f.purity, f.log_ownership = total / f.log_ownership, np.log(f.log_ownership / everything)
        f.log_impurity, f.log_depth = np.log(1.003 - f.purity), f.log_depth / total
        f.log_loudness = np.log(powers[k] / all_power + 1e-5)
        variance = squares[k] / total - (f.log_octaves / total) ** 2
        f.log_octaves = np.log(max(variance, 0.0) + 1e-3) / 2
        f.log_bins, f.weight = np.log(_participation(spectra[k])), np.log(f.weight / total)
        f.log_cells = np.log(total**2 / f.log_cells)
        f.snr, f.breadth, f.tonality = f.snr / total, f.breadth / total, f.tonality / total
        f.log_variability, f.maturity = f.log_variability / total, np.log(max(blocks, 1))


@kernel
def of_neighbours(
    features: np.ndarray, cells: Cells, slots: Integers, owners: Integers, detector: int
) -> None:
    """Who owns the cells around each peak's own, and how its votes are spread in time."""
    step, count = SHORT if detector == TRANSIENT else 1, len(features)
    oldest, bins = cells.about[slots[0]].frame, 0
    frames = cells.about[slots[-1]].frame - oldest + 1
    for slot in slots:
        bins = max(bins, cells.about[slot].bin // step + 1)
    chart = np.full((frames + 3, bins + 4), UNEXPLAINED, np.int8)
    for n, slot in enumerate(slots):
        chart[cells.about[slot].frame - oldest + 2, cells.about[slot].bin // step + 2] = owners[n]
    timelines, totals, around = np.zeros((count, frames)), np.zeros(count), np.empty(count)
    for n, slot in enumerate(slots):
        about, k = cells.about[slot], owners[n]
        if k == UNEXPLAINED:
            continue
        t, b = about.frame - oldest, about.bin // step
        own = beside = after = 0
        for dt in range(4):
            row, after = chart[t + dt], beside if dt == 2 else after
            for db in range(5):
                owner = row[np.uint64(b + db)]  # unsigned, so that no test for a sign is needed
                own += owner == k
                beside += (owner != k) & (owner != UNEXPLAINED)
        features[k].clustered += about.weight * (own - 1)
        features[k].beside += about.weight * beside
        features[k].after += about.weight * after
        timelines[k, t] += about.weight
        totals[k] += about.weight
    for t in range(frames):
        everyone = 1e-9
        for k in range(count):
            around[k] = 0
            for near in range(max(t - 3, 0), min(t + 3, frames)):
                around[k] += timelines[k, near]
            everyone += around[k]
        for k in range(count):
            features[k].leadership += timelines[k, t] / totals[k] * around[k] / everyone
    for k in range(count):
        f = features[k]
        f.clustered, f.beside = f.clustered / totals[k], f.beside / totals[k]
        f.after, f.log_frames = f.after / totals[k], np.log(_participation(timelines[k]))
        for stronger in range(k):
            f.correlation = max(f.correlation, _correlation(timelines[k], timelines[stronger]))


@kernel
def _participation(weights: Reals) -> float:
    """The number of equal weights that would be as evenly spread:  (Σ w)² / Σ w²."""
    total = square = 0.0
    for weight in weights:
        total, square = total + weight, square + weight * weight
    return total * total / square


@kernel
def _correlation(first: Reals, second: Reals) -> float:
    """Pearson's coefficient. An echo comes and goes with its source; two talkers take turns."""
    a = b = aa = ab = bb = 0.0
    for i in range(len(first)):
        a, b = a + first[i], b + second[i]
        aa, ab, bb = aa + first[i] ** 2, ab + first[i] * second[i], bb + second[i] ** 2
    n = len(first)
    return (n * ab - a * b) / np.sqrt(max((n * aa - a * a) * (n * bb - b * b), 1e-9))
