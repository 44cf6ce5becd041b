"""The window's newest samples, and what their spectra say that the covariance does not."""

from functools import lru_cache

import numpy as np

from rtloc.jit import Complexes, Reals

SPECTRUM_FRAMES = 2048  # resolves a thousandth of the band, in one small FFT


class History:
    """The last `capacity` frames. Updates must be of about one length, between resets."""

    def __init__(self, capacity: int, elements: int) -> None:
        self._capacity = capacity
        self._buffer = np.empty((3 * capacity, elements), np.complex64)
        self.reset()

    def reset(self) -> None:
        self._end = 0
        self._held: Complexes = self._buffer[:0]

    def push(self, samples: Complexes) -> None:
        if len(samples) > 2 * self._capacity:  # the next update will replace them all: no copy
            self._held, self._end = samples, 0
            return
        if self._end + len(samples) > len(self._buffer):
            self._buffer[: self._capacity] = self._buffer[self._end - self._capacity : self._end]
            self._end = self._capacity
        self._buffer[self._end : self._end + len(samples)] = samples
        self._end += len(samples)
        self._held = self._buffer[: self._end]

    def last(self, frames: int) -> Complexes:
        """A view of that many frames, or of all there are, valid during this update."""
        return self._held[-min(frames, self._capacity) :]

    def spectra(self, weights: Complexes, mean: Complexes) -> Reals:
        """Power spectra, shape (K, F), of weights (K, M) @ (x − mean); each sums to 1 or 0."""
        samples = self.last(SPECTRUM_FRAMES)
        weights = (weights / np.abs(weights).max()).astype(np.complex64)
        beams = weights @ samples.T - (weights @ mean.astype(np.complex64))[:, None]
        transforms = np.fft.fft(beams * _hann(len(samples)), 1 << (len(samples) - 1).bit_length())
        powers = np.square(np.abs(transforms), dtype=float)
        return powers / (powers.sum(axis=1, keepdims=True) + 1e-300)


@lru_cache(maxsize=8)
def _hann(length: int) -> Reals:
    return np.hanning(length + 2)[1:-1].astype(np.float32)


@lru_cache(maxsize=8)
def offsets_hz(bins: int, rate_hz: float, centre_hz: float) -> Reals:
    """How far each bin of a spectrum is from `centre_hz`, which decimation may have folded."""
    return (np.fft.fftfreq(bins, 1 / rate_hz) - centre_hz + rate_hz / 2) % rate_hz - rate_hz / 2
