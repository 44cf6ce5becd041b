"""The window's newest samples, and what their spectra say that the covariance does not."""

import numpy as np

from rtloc.jit import Complexes, Reals


class Recent:
    """The last `capacity` frames."""

    def __init__(self, capacity: int, elements: int) -> None:
        self._capacity = capacity
        self._buffer = np.empty((2 * capacity, elements), np.complex64)
        self._end = 0

    def reset(self) -> None:
        self._end = 0

    def push(self, samples: Complexes) -> None:
        samples = samples[-self._capacity :]
        if self._end + len(samples) > len(self._buffer):
            self._buffer[: self._capacity] = self.last(self._capacity)
            self._end = self._capacity
        self._buffer[self._end : self._end + len(samples)] = samples
        self._end += len(samples)

    def last(self, frames: int) -> Complexes:
        """A view of that many frames, or of all there are."""
        return self._buffer[max(self._end - min(frames, self._capacity), 0) : self._end]


def beam_spectra(samples: Complexes, mean: Complexes, weights: Complexes) -> Reals:
    """Power spectra, shape (K, F), of weights (K, M) @ (x − mean), each with a sum of 1 or 0."""
    beams = weights @ (samples - mean).T
    beams *= np.hanning(len(samples) + 2)[1:-1]
    powers = np.abs(np.fft.fft(beams, 1 << (len(samples) - 1).bit_length())) ** 2
    return powers / (powers.sum(axis=1, keepdims=True) + 1e-300)


def frames_per_snapshot(spectra: Reals) -> float:
    """How many frames of noise with these spectra (K ≥ 2, F) are worth one independent sample.

    The variance of two independent channels' sample covariance is F Σ Pᵢ(f) Pⱼ(f) times what
    white noise would give. Taking products of different beams leaves no bias from the estimates'
    own scatter, and none from a tone that is in only one of them.
    """
    beams, bins = spectra.shape
    products = np.sum(spectra.sum(axis=0) ** 2) - np.sum(spectra**2)
    return float(bins * products / (beams * (beams - 1)))


def centroids_hz(spectra: Reals, rate_hz: float, centre_hz: float) -> Reals:
    """Each spectrum's mean frequency, shape (K,), as an offset from `centre_hz`."""
    bins_hz = np.fft.fftfreq(spectra.shape[1], 1 / rate_hz)
    return spectra @ ((bins_hz - centre_hz + rate_hz / 2) % rate_hz - rate_hz / 2)
