"""What the classifier is told about a candidate. Nothing here has a unit or depends on level."""

from typing import NamedTuple

import numpy as np

from rtloc.array.geometry import direction
from rtloc.array.wavefront import paths_m
from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.counters import areg
from rtloc.wideband.background import Background
from rtloc.wideband.candidates import Evidence
from rtloc.wideband.grid import Grid
from rtloc.wideband.peaks import UNEXPLAINED
from rtloc.wideband.tuning import MOST_PEAKS, SHORT
from rtloc.wideband.votes import FULL_VOTE, Cells

DETECTORS = ("onset", "transient", "steady")
ONSET, TRANSIENT, STEADY = range(len(DETECTORS))

_NAMES = (
    # The array.
    "log_voters",
    "line",
    "solid",
    # The peak.
    "log_z",
    "log_strength",
    "log_share",  # of the strongest's strength
    "log_rank",
    "unshared",
    "ambiguity",
    "log_gap",  # its strength over the next peak's
    "above_gap",  # whether AREG counts it
    # Its cells.
    "purity",  # their mean vote
    "log_impurity",  # what that lacks of 1
    "log_depth",  # their power over the background's, in their bins
    "log_loudness",  # their share of all the cells' power
    "log_ownership",  # their share of all the cells' weight
    "log_frames",  # over how many frames they are spread,
    "log_bins",  # over how many bins,
    "log_cells",  # and over how many cells
    "log_octaves",  # the spread of their log frequencies
    "weight",  # their mean, which says how sharply they rose
    "snr",
    "breadth",  # how much of the grid each votes for
    "tonality",  # of the background in their bins
    "log_variability",  # likewise
    # An echo's cells lie among and after its source's. Another talker's form their own patches.
    "clustered",
    "beside",
    "after",
    "correlation",  # of its timeline with a stronger peak's
    "leadership",  # its share of all the votes at its own moments: a talker has some alone
    # The fit.
    "log_bandwidth",  # over its centre frequency
    "log_resolution",  # the array's radius in radians of phase
    "log_misfit",
    "log_scatter",
    "log_delay",  # the RMS phase between channels, which electrical hum lacks
    "log_dissent",  # how far the top of its votes is from it, in cosines,
    "log_aside",  # and across its direction alone
    "length",  # of its cosines
    "steepness",
    "nearness",
    # Its response.
    "log_learnt",
    "log_drift",
    "coverage",
    "directness",
    "log_direct",  # the length of the step to its direct wave,
    "direct_outwards",  # and how much of that is along its direction
    # The stronger candidate that is nearest in bearing. Echoes keep it, and are steeper or farther.
    "log_apart",
    "log_turn",
    "steeper",
    "farther",
    "log_weaker",
    "log_off_image",  # for a line: how far it is from where that one's image in a floor could be
    # The last few seconds at its place.
    "log_onsets",
    "log_onset_share",  # of the greatest at any place
    "onsets_beside",
    "onsets_led",  # the share of them that came while it was the strongest, as an echo's seldom do
    "log_transients",
    "log_persistence",  # its own detector's history there, over its strength
    "log_steady",
    "log_from_greatest",  # how far it is from that place
    "age",  # of its evidence, in windows
    "fresh",
    "log_window",  # in frames
    "maturity",  # of the background
)
FEATURES = np.dtype([(name, np.float32) for name in _NAMES])


class History(NamedTuple):
    """Fading sums of the peaks that were near each place of the grid."""

    strengths: Reals  # (3, P) for each detector
    beside: Reals  # (P,) the onsets' strength × their feature `beside`
    led: Reals  # (P,) their strength while they were the strongest


@kernel
def describe(
    grid: Grid,
    background: Background,
    history: History,
    evidence: Evidence,
    candidates: np.ndarray,
    worth: float,
) -> np.ndarray:
    """The FEATURES of each candidate. This also adds them to the `history`, `worth` times."""
    detector, cells, slots, owners, peaks, timing = evidence[:6]
    features = np.zeros(len(peaks), FEATURES)
    of_peaks(features, grid, peaks)
    of_fits(features, grid, candidates)
    of_cells(features, grid, background, cells, slots, owners, peaks)
    of_neighbours(features, cells, slots, owners, detector)
    of_company(features, grid.axes, candidates, grid.places.shape[1])
    of_history(features, grid, history, detector, peaks, candidates, worth)
    for k in range(len(peaks) if detector == ONSET else 0):
        features[k].age = candidates[k].age_s / (timing.frames * timing.frame_s)
        features[k].fresh, features[k].log_window = candidates[k].fresh, np.log(timing.frames)
    return features


@kernel
def of_peaks(features: np.ndarray, grid: Grid, peaks: np.ndarray) -> None:
    roots, strongest = np.zeros(MOST_PEAKS), 0.0
    for k in range(len(peaks)):
        strongest = max(strongest, peaks[k].strength)
        roots[MOST_PEAKS - 1 - k] = np.sqrt(peaks[k].strength)
    for k in range(MOST_PEAKS - 1, 0, -1):  # they nearly fall already
        roots[k - 1] = min(roots[k - 1], roots[k])
    counted = areg(roots, 0.05 * roots[-1])
    for k in range(len(peaks)):
        f, peak, dims = features[k], peaks[k], grid.places.shape[1] - 1
        f.log_voters, f.line, f.solid = np.log(len(grid.voters)), dims == 1, dims == 3
        f.log_z, f.log_strength = np.log(peak.z), np.log(peak.strength)
        f.log_share, f.log_rank = np.log(peak.strength / strongest), np.log(k + 1)
        f.log_gap = np.log(peak.strength / (peaks[k + 1].strength if k + 1 < len(peaks) else 1))
        f.unshared, f.ambiguity, f.above_gap = peak.unshared, min(peak.ambiguity, 1), k < counted


@kernel
def of_fits(features: np.ndarray, grid: Grid, candidates: np.ndarray) -> None:
    for k in range(len(features)):
        f, fit = features[k], candidates[k]
        place, wavenumber = fit.place[: grid.places.shape[1]], fit.wavenumber
        paths, square, mean, mean_square = paths_m(grid.voters_m, place), 0.0, 0.0, 0.0
        dissent = outwards = 0.0
        for d, cosine in enumerate(place[:-1]):
            square, dissent = square + cosine * cosine, dissent + (fit.tip[d] - cosine) ** 2
            outwards += (fit.tip[d] - cosine) * cosine
        f.log_dissent = np.log(dissent + 1e-4) / 2
        f.log_aside = np.log(dissent - outwards**2 / (square + 1e-9) + 1e-4) / 2
        for path in paths:
            mean, mean_square = mean + path / len(paths), mean_square + path * path / len(paths)
        f.log_resolution = np.log(wavenumber * grid.radius_m)
        f.log_bandwidth = np.log(fit.bandwidth_hz / fit.centre_hz)
        f.log_misfit = np.log(wavenumber * fit.misfit_m + 0.01)
        f.log_scatter = np.log(wavenumber * fit.scatter[0] / fit.dilution[0] + 0.01)
        f.log_delay = np.log(wavenumber * np.sqrt(max(mean_square - mean**2, 0.0)) + 0.003)
        f.length, f.steepness = np.sqrt(square), abs(direction(grid.axes, place)[2])
        f.nearness = np.arcsinh(4 * place[-1] * grid.radius_m)
        step = outwards = 0.0
        for d, cosine in enumerate(place[:-1]):
            step, outwards = step + fit.direct[d] ** 2, outwards + fit.direct[d] * cosine
        f.log_learnt, f.log_drift = np.log(fit.learnt + 1), np.log(fit.drift + 0.01)
        f.coverage, f.directness, f.log_direct = (
            fit.coverage,
            fit.directness,
            np.log(step + 1e-4) / 2,
        )
        f.direct_outwards = outwards / np.sqrt((square + 1e-9) * (step + 1e-3))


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
def of_company(features: np.ndarray, axes: Reals, candidates: np.ndarray, size: int) -> None:
    for k in range(len(features)):
        f, own = features[k], candidates[k]
        x, y, z = direction(axes, own.place[:size])
        f.log_turn = f.log_apart = f.log_off_image = np.log(4.0)
        for other in candidates[:k]:
            a, b, c = direction(axes, other.place[:size])
            turn = np.log(abs(np.arctan2(x * b - y * a, x * a + y * b)) + 0.02)
            rho, other_rho = max(own.place[size - 1], 0.0), max(other.place[size - 1], 0.0)
            rho_std = own.scatter[size - 1] + other.scatter[size - 1] + 0.1 * other_rho + 1e-9
            # An image in a surface that runs along a line keeps its position along that line.
            along = own.place[0] - other.place[0] * (rho + rho_std) / (other_rho + rho_std)
            if size == 2 and rho < other_rho:
                f.log_off_image = min(f.log_off_image, np.log(abs(along) + 0.02))
            if turn < f.log_turn:
                f.log_turn, f.steeper = turn, abs(z) - abs(c)
                f.log_apart = np.log(np.sqrt((x - a) ** 2 + (y - b) ** 2 + (z - c) ** 2) + 0.02)
                f.farther = np.arcsinh((other_rho - rho) / rho_std)
                f.log_weaker = np.log(other.strength / own.strength)


@kernel
def of_history(
    features: np.ndarray,
    grid: Grid,
    history: History,
    detector: int,
    peaks: np.ndarray,
    candidates: np.ndarray,
    worth: float,
) -> None:
    """Add what is new in each peak to the history, and read it at the peak's place."""
    reach = np.float32(max(0.12, 2 * grid.step_m / grid.radius_m))  # in cosines
    strengths, (xs, ys, zs) = history.strengths[detector], grid.cosines
    for k in range(len(peaks)):
        x, y, z = xs[peaks[k].place], ys[peaks[k].place], zs[peaks[k].place]
        new = np.float32(worth * peaks[k].strength * candidates[k].fresh)
        beside = np.float32(features[k].beside * (detector == ONSET))
        led = np.float32((k == 0) & (detector == ONSET))
        for p in range(len(strengths)):
            square = (
                (xs[p] - x) * (xs[p] - x) + (ys[p] - y) * (ys[p] - y) + (zs[p] - z) * (zs[p] - z)
            )
            added = new * max(np.float32(1) - square / (reach * reach), np.float32(0))
            strengths[p] += added
            history.beside[p] += added * beside
            history.led[p] += added * led
    top = 0
    for p in range(len(strengths)):
        top = p if history.strengths[ONSET, p] > history.strengths[ONSET, top] else top
    greatest = history.strengths[ONSET, top]
    for k in range(len(peaks)):
        f, p = features[k], peaks[k].place
        onsets = history.strengths[ONSET, p] + 0.3
        f.log_onsets, f.log_onset_share = np.log(onsets), np.log(onsets / (greatest + 0.3))
        f.onsets_beside, f.onsets_led = history.beside[p] / onsets, history.led[p] / onsets
        f.log_transients = np.log(history.strengths[TRANSIENT, p] + 0.3)
        f.log_persistence = np.log((strengths[p] + 0.3) / peaks[k].strength)
        square = (xs[p] - xs[top]) ** 2 + (ys[p] - ys[top]) ** 2 + (zs[p] - zs[top]) ** 2
        f.log_from_greatest = np.log(np.sqrt(square) + 0.05) * (greatest > 0)
        f.log_steady = np.log(history.strengths[STEADY, p] + 0.3)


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
