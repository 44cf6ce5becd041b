"""From the covariances of a filter bank's bins to those of the stations' bands."""

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import inner, invert
from rtloc.narrowband.count.auto import LEAST_NOISE
from rtloc.narrowband.count.presence import unit_diagonal
from rtloc.narrowband.front.occupancy import VACANT, Bins, coherences, detect, noise_snapshots
from rtloc.narrowband.front.segments import segment

NOISE_BINS = 8  # on each side of a band, from which its noise is judged


@kernel
def find_bands(
    bins: Bins, central_snapshots: float, threshold: float, gap: int
) -> tuple[Complexes, Reals]:
    """The covariances (S, M, M) of the occupied bands, rising, and their other numbers (S, 6).

    Those are the first bin, the one after the last, the saddle, and the rest of `summarise`.
    """
    each, (count, size, _) = noise_snapshots(bins), bins.covariances.shape
    each[count // 2] = min(each[count // 2], central_snapshots)
    scores = coherences(bins, each)
    blocks = detect(bins, each, scores, threshold)
    starts, stops, saddles = segment(bins, scores, blocks, threshold, gap)
    covariances = np.zeros((len(starts), size, size), np.complex128)
    numbers = np.empty((len(starts), 6))
    for n in range(len(starts)):
        row = numbers[n]
        row[0], row[1], row[2] = starts[n], stops[n], saddles[n]
        row[3], row[4], row[5] = summarise(bins, blocks, starts[n], stops[n], covariances[n])
    return covariances, numbers


@kernel
def summarise(
    bins: Bins, blocks: Integers, start: int, stop: int, covariance: Complexes
) -> tuple[float, float, float]:
    """The snapshots, kurtosis and noise of the `Band` that these bins make; adds its `covariance`.

    Beside a band that takes most of the capture, the tuner's roll-off hides how strong noise is.
    """
    size, width, weighted, weights = len(covariance), stop - start, 0.0, 1e-300
    for b in range(start, stop):
        for i in range(size):
            for j in range(size):
                covariance[i, j] += bins.covariances[b, i, j]
        square = _power(bins.covariances[b]) ** 2
        weighted, weights = weighted + square * bins.kurtosis[b], weights + square
    kurtosis = max(weighted / weights, 1.0)
    independent = _noise_bins(covariance, bins.covariances[start:stop]) / bins.impulsiveness
    for i in range(size):
        covariance[i, i] += width * bins.least_noise
    beside = 0.0
    for edge, step in ((start - 1, -1), (stop, 1)):
        beside = max(beside, _vacant_power(bins, blocks, edge, step))
    noise = width * beside if beside > 0 and 2 * width < len(blocks) else np.inf
    return bins.snapshots / kurtosis * max(independent, 1.0), kurtosis, noise


@kernel
def beam_spectra(covariances: Complexes, weights: Complexes) -> Reals:
    """The share of each beam's power w R wᴴ, for `weights` (K, M), that is in each bin: (K, B)."""
    shares = np.empty((len(weights), len(covariances)))
    for k in range(len(weights)):
        column = weights[k].reshape(-1, 1)
        form, total = inner(column, column), 1e-300
        for b in range(len(covariances)):
            shares[k, b] = max(_contract(form, covariances[b]), 0.0)
            total += shares[k, b]
        for b in range(len(covariances)):
            shares[k, b] /= total
    return shares


@kernel
def _noise_bins(covariance: Complexes, covariances: Complexes) -> float:
    """The equivalent width (Σ p)² / Σ p² of the noise, in bins, where their sum is `covariance`.

    With C the coherence, p = tr(C⁻² C_bin) is the power of the quietest beams, which is noise.
    """
    inverse = unit_diagonal(covariance)
    for i in range(len(inverse)):
        inverse[i, i] += 10 * LEAST_NOISE
    invert(inverse)
    form = inner(inverse, inverse)
    for i in range(len(form)):
        for j in range(len(form)):
            scale = np.sqrt(abs(covariance[i, i].real * covariance[j, j].real)) + 1e-300
            form[i, j] = form[i, j].conjugate() * (1 / scale)
    total, squares = 0.0, 1e-300
    for b in range(len(covariances)):
        power = _contract(form, covariances[b])
        total, squares = total + power, squares + power**2
    return total**2 / squares


@kernel
def _vacant_power(bins: Bins, blocks: Integers, b: int, step: int) -> float:
    """The least power of the nearest vacant bins from `b` on, or 0 if there is none."""
    least, count = np.inf, 0
    while 0 <= b < len(blocks) and count < NOISE_BINS:
        power = _power(bins.covariances[b])
        if blocks[b] == VACANT and power > 0:
            least, count = min(least, power + bins.least_noise), count + 1
        b += step
    return least if count else 0.0


@kernel
def _contract(form: Complexes, matrix: Complexes) -> float:
    """Σ form ∘ matrix, which is real if both are Hermitian."""
    total = 0.0
    for i in range(len(form)):
        for j in range(len(form)):
            total += form[i, j].real * matrix[i, j].real - form[i, j].imag * matrix[i, j].imag
    return total


@kernel
def _power(covariance: Complexes) -> float:
    total = 0.0
    for m in range(len(covariance)):
        total += covariance[m, m].real
    return total / len(covariance)
