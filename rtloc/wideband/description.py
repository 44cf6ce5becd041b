"""From a detector's candidates to their FEATURES."""

import numpy as np

from rtloc.array.geometry import direction
from rtloc.array.wavefront import paths_m
from rtloc.jit import Reals, kernel
from rtloc.methods.counters import areg
from rtloc.wideband.background import Background
from rtloc.wideband.candidates import Evidence
from rtloc.wideband.features import FEATURES, ONSET
from rtloc.wideband.grid import Grid
from rtloc.wideband.history import History, of_history
from rtloc.wideband.texture import of_cells, of_neighbours
from rtloc.wideband.tuning import MOST_PEAKS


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
