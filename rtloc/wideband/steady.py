"""Steady sources: the waves in the background's covariance.

Each bin's principal eigenvector, after whitening by a diffuse field, is a cell that votes like any
other. CLEAN-SC (Sijtsma, 2007) then removes all that is coherent with the peak's beam, its echoes
included, and the bins vote again. So a source that wins no cell is found beneath the others.
"""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Integers, Reals, disjoint, kernel
from rtloc.methods.elementary import log
from rtloc.wideband.background import Background
from rtloc.wideband.grid import Grid
from rtloc.wideband.peaks import LEAST_Z, UNEXPLAINED, explain_away
from rtloc.wideband.responses import Responses
from rtloc.wideband.stft import leakage, reassigned
from rtloc.wideband.tuning import LEAST_WEIGHT, POWER_ITERATIONS, TILE_BINS
from rtloc.wideband.votes import Cells, Whitener, cast, phase_transform, prepare


class Steady(NamedTuple):
    """K bins. Matrices and vectors have their real and imaginary parts on the first axis."""

    whitener: Whitener  # for a diffuse field alone
    inverse: Reals  # (2, V, V, K) its Q⁻¹, with bins last so that loops over them vectorise
    voting: Cells  # slot k holds bin k's eigenvector
    waves: Cells  # slot K × peak + k holds what that peak's beam hears in bin k
    responses: Responses  # each peak's,
    ideals: Reals  # (peaks, 2, V, K) the wave a from its place,
    beams: Reals  # and Q⁻¹ a

    @classmethod
    def empty(cls, grid: Grid, peaks: int) -> "Steady":
        whitener, nothing = Whitener.empty(grid), Background.empty(grid).covariance
        bins = len(grid.resolution)
        for k in range(bins):
            prepare(whitener, grid, nothing, k)
        inverse = np.array([whitener.inverse.real, whitener.inverse.imag]).transpose(0, 2, 3, 1)
        voting, waves = (Cells.empty(n * bins, len(grid.voters), grid) for n in (1, peaks))
        aims = np.zeros((2, peaks, 2, len(grid.voters), bins), np.float32)
        responses = Responses.empty(grid)
        return cls(whitener, np.ascontiguousarray(inverse), voting, waves, responses, *aims)


@kernel
def find_waves(
    steady: Steady, grid: Grid, background: Background, peaks: np.ndarray
) -> tuple[int, Integers]:
    """Fill `peaks`, `waves` and `responses`. Returns their number, and each slot's owner."""
    residual, bins, voting = background.covariance.copy(), len(background.power), steady.voting
    powers = np.empty(bins + 2, np.float32)
    for k in range(bins + 2):
        powers[k] = background.power[min(max(k - 1, 0), bins - 1)]
    leaked = np.empty_like(powers)
    leakage(powers, leaked)
    for k in range(bins):
        about = voting.about[k]
        about.bin, about.weight = k, 0.0
        about.wavenumber = grid.rad_m_per_bin * (grid.first_bin + reassigned(powers, k + 1) - 1)

    slots, changed = np.arange(bins), np.zeros(bins, np.int64)
    owners = np.full(bins * len(peaks), UNEXPLAINED)
    for found in range(len(peaks)):
        noise = _vote(steady, grid, background, residual, leaked[1:], changed)
        # One tone may have too few bins to be significant, however clear it is.
        least_z = LEAST_Z if found else 0.0
        if explain_away(grid, voting, slots, changed, peaks, found, found + 1, least_z) == found:
            return found, owners
        _respond(steady, changed, found)
        _clean(steady, grid, residual, noise, peaks[found].place, changed, found)
        for k in range(bins):
            owners[bins * found + k] = changed[k]
            if changed[k] != UNEXPLAINED:
                _describe(steady.waves, bins * found + k, background)
    return len(peaks), owners


@kernel
def _vote(
    steady: Steady,
    grid: Grid,
    background: Background,
    residual: Reals,
    leaked: Reals,
    changed: Integers,
) -> Reals:
    """Let each bin that has changed vote anew. Returns each one's noise, as a multiple of Q."""
    size, bins, cells = residual.shape[1], residual.shape[3], steady.voting
    wave, beam = np.empty((2, size, bins), np.float32), np.empty((2, size, bins), np.float32)
    for part in range(2):  # a column of the covariance is already near its eigenvector
        for i in range(size):
            for k in range(bins):
                wave[part, i, k] = residual[part, i, 0, k] + residual[part, i, size // 2, k] / 2
    for _ in range(POWER_ITERATIONS):
        multiply(steady.inverse, wave, beam)
        _scale(beam, inner(beam, wave))
        multiply(residual, beam, wave)
    largest, noise = inner(beam, wave), np.zeros(bins, np.float32)
    for i in range(size):
        for j in range(size):
            for part in range(2):
                for k in range(bins):
                    noise[k] += steady.inverse[part, i, j, k] * residual[part, i, j, k]
    for k in range(bins):
        trace, noise[k] = noise[k], max(noise[k] - largest[k], 0) / (size - 1)
        if changed[k] == UNEXPLAINED:
            continue
        about, x, energy = cells.about[k], cells.values[k], 0.0
        for v in range(size):
            x[v] = complex(wave[0, v, k], wave[1, v, k])
            energy += x[v].real ** 2 + x[v].imag ** 2
        about.power = energy / size / (largest[k] + 1e-20) * background.power[k]
        about.snr = np.log(1 + largest[k] / (noise[k] + 1e-4 * largest[k] + 1e-20))
        share = (largest[k] - noise[k]) / trace if about.power > leaked[k] / 4 else 0.0
        about.weight = about.snr * share * grid.resolution[k]  # so a tone outweighs a rumble
        if about.weight > LEAST_WEIGHT:
            cast(cells, k, grid, steady.whitener, grid.floor)
        else:
            about.weight = 0.0
            for p in range(len(grid.places)):
                cells.votes[k, p] = 0
    return noise


@kernel
def _respond(steady: Steady, owners: Integers, peak: int) -> None:
    """A peak's response is every bin's eigenvector, as far as the bins around it are the peak's."""
    response, cells = steady.responses.about[peak], steady.voting
    waves, weights = steady.responses.waves[peak], steady.responses.weights[peak]
    owned, response.weight = np.zeros(len(owners) // TILE_BINS + 1), 0.0
    for k in range(len(owners)):
        owned[k // TILE_BINS] += (owners[k] != UNEXPLAINED) / TILE_BINS
    for k in range(len(owners)):
        weights[k] = cells.about[k].weight * owned[k // TILE_BINS]
        response.weight += weights[k]
        for v, value in enumerate(cells.values[k]):
            waves[0, v, k], waves[1, v, k] = value.real, value.imag
    response.unsolved = response.weight


@kernel
def _clean(
    steady: Steady,
    grid: Grid,
    residual: Reals,
    noise: Reals,
    place: int,
    owners: Integers,
    peak: int,
) -> None:
    """In the bins that voted for `place`:  h = R w,  R −= h hᴴ / wᴴh,  with w = Q⁻¹ a.

    h, less the noise's part in it, is the source's wave, and is kept as a cell.
    """
    size, bins = residual.shape[1], residual.shape[3]
    ideal, beam, wave = steady.ideals[peak], steady.beams[peak], np.empty((2, size, bins), "f4")
    for k in range(bins):
        for v in range(size):
            ideal[0, v, k] = grid.steering[k, v, 0, place]
            ideal[1, v, k] = -grid.steering[k, v, 1, place]
    multiply(steady.inverse, ideal, beam)
    multiply(residual, beam, wave)
    heard, x = inner(beam, wave), np.empty(size, np.complex64)
    for k in range(bins):
        if owners[k] == UNEXPLAINED:
            heard[k] = 1e30
            continue
        for v in range(size):
            real, imag = wave[0, v, k], wave[1, v, k]
            x[v] = complex(real - noise[k] * ideal[0, v, k], imag - noise[k] * ideal[1, v, k])
        slot = bins * peak + k
        phase_transform(x, steady.waves.phasors[slot])
        steady.waves.about[slot] = steady.voting.about[k]
        for p in range(len(grid.places)):
            steady.waves.votes[slot, p] = 0
        steady.waves.votes[slot, place] = steady.voting.votes[k, place]
    _scale(wave, heard)
    for i in range(size):
        for j in range(size):
            a, b, c, d = wave[0, i], wave[1, i], wave[0, j], wave[1, j]
            for k in range(bins):
                residual[0, i, j, k] -= a[k] * c[k] + b[k] * d[k]
            for k in range(bins):
                residual[1, i, j, k] -= b[k] * c[k] - a[k] * d[k]


@kernel
def _describe(waves: Cells, slot: int, background: Background) -> None:
    """A wave's traits. An echo makes a comb, so most are its rise over bins ever farther off."""
    about, traits, powers = waves.about[slot], waves.traits[slot], background.power
    k, last, own = about.bin, len(powers) - 1, log(about.power)
    traits[0], traits[1], traits[2] = about.snr, background.tonality[k], own - log(powers[k])
    for j in range(1, 6):
        below, above = powers[max(k - (1 << j), 0)], powers[min(k + (1 << j), last)]
        traits[2 + j] = own - (log(below) + log(above)) / 2


@kernel
@disjoint
def multiply(matrices: Reals, vectors: Reals, products: Reals) -> None:
    size, bins = vectors.shape[1], vectors.shape[2]
    for i in range(size):
        real, imag = products[0, i], products[1, i]
        for k in range(bins):
            real[k] = imag[k] = 0
        for j in range(size):
            a, b, c, d = matrices[0, i, j], matrices[1, i, j], vectors[0, j], vectors[1, j]
            for k in range(bins):
                product = a[k] * c[k] - b[k] * d[k], a[k] * d[k] + b[k] * c[k]
                real[k] += product[0]
                imag[k] += product[1]


@kernel
def inner(first: Reals, second: Reals) -> Reals:
    """The real part of firstᴴ second, in each bin."""
    products = np.zeros(first.shape[2], np.float32)
    for part in range(2):
        for v in range(first.shape[1]):
            for k in range(len(products)):
                products[k] += first[part, v, k] * second[part, v, k]
    return products


@kernel
def _scale(vectors: Reals, squares: Reals) -> None:
    """Divide each bin's vector by the root of its square."""
    for k in range(len(squares)):
        squares[k] = np.float32(1) / np.sqrt(max(squares[k], np.float32(1e-20)))
    for part in range(2):
        for v in range(vectors.shape[1]):
            for k in range(len(squares)):
                vectors[part, v, k] *= squares[k]
