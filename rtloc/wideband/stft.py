"""The short-time Fourier transform of a stream, with each element's measured error removed."""

from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Complexes, Held, Integers, Reals, hold, kernel
from rtloc.methods.fourier import RealPlan, real_transform
from rtloc.wideband.tuning import SHORT


class _Framing(NamedTuple):
    plan: RealPlan
    window: Reals
    lags: Integers  # (M,) how many samples later each element's frame starts


class Stft:
    """Hann frames that overlap by half, scaled so that the bins' powers sum to the mean square."""

    def __init__(self, array: Array, sample_rate_hz: float, size: int) -> None:
        self.size, self._sample_s = size, 1 / sample_rate_hz
        # A delay's whole samples move that element's frame; the rest is a turn of phase.
        delays_s = np.array(array.delay_s or [0.0] * len(array))
        self._lags = np.round((delays_s - delays_s.min()) * sample_rate_hz).astype(np.int64)
        self._long, self._short = (
            hold(_Framing(RealPlan.of(n), _hann(n), self._lags)) for n in (size, size // SHORT)
        )
        frequencies_hz = np.fft.rfftfreq(size, self._sample_s)
        moved = np.exp(-2j * np.pi * np.outer(self._lags * self._sample_s, frequencies_hz))
        correction = (array.correction(frequencies_hz).T * moved).astype(np.complex64)
        self._correction = None if np.all(correction == 1) else correction
        self._span = size + int(self._lags.max())
        self._held = np.zeros((len(array), 4 * self._span), np.float32)
        self.reset()

    @property
    def lag_s(self) -> float:
        """How long ago the middle of the newest frame was."""
        return (self._end - self._next - self._span + self.size) * self._sample_s

    def reset(self) -> None:
        self._held[:] = 0
        self._next = self._end = self.size  # in `_held`: the next frame's start, the samples' end

    def push(self, samples: Reals) -> Complexes:
        """The spectra (frames, M, bins) that float32 `samples` (n, M) complete."""
        if self._end + len(samples) > self._held.shape[1]:
            kept = self._held[:, self._next - self.size : self._end]
            self._next, self._end = self.size, kept.shape[1]
            if self._end + len(samples) > self._held.shape[1]:
                self._held = np.empty((len(kept), 4 * (self._end + len(samples))), np.float32)
            self._held[:, : self._end] = kept
        hop, start, end = self.size // 2, self._next, self._end
        count = max((end + len(samples) - start - self._span) // hop + 1, 0)
        self._next, self._end = start + count * hop, end + len(samples)
        _append(samples, self._held, end)
        return self._corrected(_spectra(self._long, self._held, start, hop, count), 1)

    def short_spectra(self, back: int) -> Complexes:
        """Short frames that overlap by three quarters, across two frames of the last `push`.

        The later of the two is `back` frames before the newest. Short bin k is bin SHORT × k.
        """
        hop, step = self.size // 2, self.size // SHORT // 4
        count = (3 * hop - self.size // SHORT) // step + 1
        start = self._next - (back + 2) * hop
        return self._corrected(_spectra(self._short, self._held, start, step, count), SHORT)

    def short_samples(self, back: int) -> Reals:
        """The samples (M, n) that those short frames span."""
        hop = self.size // 2
        starts = self._next - (back + 2) * hop + self._lags
        return np.array(
            [row[start : start + 3 * hop] for row, start in zip(self._held, starts, strict=True)]
        )

    def _corrected(self, spectra: Complexes, spacing: int) -> Complexes:
        if self._correction is not None:
            spectra *= self._correction[:, ::spacing]
        return spectra


def fast_size(samples: float) -> int:
    """The nearest frame size that `RealPlan` suits, with whole short frames and steps."""
    sizes = (odd << power for odd in range(1, 12, 2) for power in range(4, 26))
    return min(sizes, key=lambda size: abs(size - samples))


def _hann(size: int) -> Reals:
    window = np.hanning(size + 1)[:-1]
    return (window * np.sqrt(2 / np.mean(window**2)) / size).astype(np.float32)


@kernel
def _append(samples: Reals, held: Reals, end: int) -> None:
    for m in range(len(held)):
        channel = held[m, end:]
        for n in range(len(samples)):
            channel[n] = samples[n, m]


@kernel
def _spectra(framing: Held[_Framing], held: Reals, start: int, step: int, count: int) -> Complexes:
    plan, window, lags = framing.value
    spectra = np.empty((count, len(held), len(window) // 2 + 1), np.complex64)
    for t in range(count):
        for m in range(len(held)):
            real_transform(plan, held[m, start + lags[m] + t * step :], window, spectra[t, m])
    return spectra


@kernel
def mean_powers(spectrum: Complexes, powers: Reals) -> None:
    """Fill `powers` with the mean over elements of |spectrum|², from bin 0 up."""
    share = np.float32(1 / len(spectrum))
    for k in range(len(powers)):
        powers[k] = 0
    for m in range(len(spectrum)):
        for k in range(len(powers)):
            value = spectrum[m, k]
            powers[k] += share * (value.real * value.real + value.imag * value.imag)


@kernel
def leakage(powers: Reals, skirts: Reals) -> None:
    """Fill `skirts` with the most that louder bins may have spilt into each, in their own phase.

    It bounds the Hann window's sidelobes: −22 dB two bins off, 4 dB less each bin, and −75 dB.
    """
    step = np.float32(0.4)
    skirt = loudest = np.float32(0)
    for k in range(len(powers)):
        skirt, loudest = max(step * skirt, powers[k]), max(loudest, powers[k])
        skirts[k] = skirt
    skirt = np.float32(0)
    for k in range(len(powers) - 1, -1, -1):
        skirt = max(step * skirt, skirts[k])
        skirts[k] = max(np.float32(0.04) * skirt, np.float32(3e-8) * loudest)


@kernel
def reassigned(powers: Reals, k: int) -> float:
    """The frequency, in bins, of the power in bin `k`. It is exact for a tone within one bin.

    With the magnitudes a, b, c of bins k − 1, k, k + 1:  k + 2 (c − a) / (a + 2b + c).
    """
    a, b, c = np.sqrt(powers[k - 1]), np.sqrt(powers[k]), np.sqrt(powers[k + 1])
    return k + 2 * (c - a) / (a + 2 * b + c)
