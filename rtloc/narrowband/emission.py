"""Where in its band each located source's power lies, from the spectrum of its own beam."""

from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Reals, kernel
from rtloc.methods.algebra import inner, invert
from rtloc.narrowband.front.band import Band

LEAST_SIGNAL = 0.25  # the share of a beam, below which correcting for its noise adds only scatter


class Emissions(NamedTuple):
    """Each field has shape (K,)."""

    offsets_hz: Reals  # of the mean frequency, from the band's centre
    bandwidths_hz: Reals  # of the flat spectrum that has the same variance
    peaks: Reals  # the share of the source's power in each hertz, where that is greatest


def emissions(band: Band, waves: Complexes) -> Emissions:
    """Of the sources whose steering vectors are `waves`, shape (K, M)."""
    weights, noise_shares = zero_forcing(waves, band.covariance)
    return Emissions(*spectral_moments(*band.spectra(weights), noise_shares, band.width_hz))


@kernel
def zero_forcing(waves: Complexes, covariance: Complexes) -> tuple[Complexes, Reals]:
    """Weights W = (A* Aᵀ)⁻¹ A*, which pass one source each; and the noise's share of each beam."""
    count, size = waves.shape
    inverse = inner(waves, waves)
    for k in range(count):
        inverse[k, k] += 1e-7  # two sources may coincide
    invert(inverse)
    weights = np.zeros((count, size), np.complex128)
    for k in range(count):
        for j in range(count):
            for m in range(size):
                weights[k, m] += (inverse[k, j] * waves[j, m]).conjugate()
    noise, shares = 0.0, np.empty(count)
    for m in range(size):
        noise += covariance[m, m].real
    for k in range(count):
        power, gain = 1e-300, 0.0
        for n in range(size):
            heard = 0j
            for m in range(size):
                heard += weights[k, m] * covariance[m, n]
            noise -= (heard * waves[k, n]).real
            power += (heard * weights[k, n].conjugate()).real
            gain += weights[k, n].real ** 2 + weights[k, n].imag ** 2
        shares[k] = gain / power
    for k in range(count):
        shares[k] *= max(noise, 0.0) / (size - count)
    return weights, shares


@kernel
def spectral_moments(
    offsets_hz: Reals,
    shares: Reals,
    step_hz: float,
    averages: float,
    noise_shares: Reals,
    width_hz: float,
) -> tuple[Reals, Reals, Reals]:
    """The fields of `Emissions`, less what noise that is flat over `width_hz` adds to a `Spectra`.

    A bandwidth is never less than the bins and the noise could tell from zero.
    """
    count = len(shares)
    means_hz, bandwidths_hz, peaks = np.empty(count), np.empty(count), np.zeros(count)
    for k in range(count):
        first = second = 0.0
        for f in range(len(offsets_hz)):
            first += shares[k, f] * offsets_hz[f]
            second += shares[k, f] * offsets_hz[f] ** 2
            peaks[k] = max(peaks[k], shares[k, f] / step_hz)
        signal = max(1 - noise_shares[k], LEAST_SIGNAL)
        means_hz[k] = min(max(first / signal, -width_hz / 2), width_hz / 2)
        of_noise = (1 - signal) * width_hz**2 / signal
        square = 12 * (second / signal - means_hz[k] ** 2) - of_noise
        least = step_hz**2 + 2 * of_noise / np.sqrt(averages)
        bandwidths_hz[k] = min(np.sqrt(max(square, least)), width_hz)
    return means_hz, bandwidths_hz, peaks
