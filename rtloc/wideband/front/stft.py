"""The short-time Fourier transform of a stream, with each element's measured error removed."""

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Complexes, Integers, Reals, kernel


class Stft:
    """Hann frames that overlap by half, scaled so that the bins' powers sum to the mean square."""

    def __init__(self, array: Array, sample_rate_hz: float, frame_s: float) -> None:
        self.size = _fast_size(frame_s * sample_rate_hz)
        self.hop_s = self.size / 2 / sample_rate_hz
        self.bin_hz = sample_rate_hz / self.size
        self._sample_s = 1 / sample_rate_hz
        hann = np.hanning(self.size + 1)[:-1]
        self._window = (hann * np.sqrt(2 / np.mean(hann**2))).astype(np.float32)
        # A delay's whole samples move that element's frame; the rest is a turn of phase.
        delays_s = np.array(array.delay_s or [0.0] * len(array))
        self._lags = np.round((delays_s - delays_s.min()) * sample_rate_hz).astype(np.int64)
        frequencies_hz = self.bin_hz * np.arange(self.size // 2 + 1)
        moved = np.exp(-2j * np.pi * np.outer(self._lags * self._sample_s, frequencies_hz))
        correction = (array.correction(frequencies_hz).T * moved).astype(np.complex64)
        self._correction = None if np.all(correction == 1) else correction
        self._span = self.size + int(self._lags.max())
        self._kept = np.zeros((len(array), self._span), np.float32)
        self._waiting = 0

    @property
    def lag_s(self) -> float:
        """How long ago the middle of the newest frame was."""
        return (self._waiting - self._span + self.size) * self._sample_s

    def reset(self) -> None:
        self._waiting = 0

    def push(self, samples: Reals) -> Complexes:
        """The spectra (frames, M, bins) that float32 `samples` (n, M) complete."""
        frames, self._waiting = _cut(samples, self._kept, self._waiting, self._lags, self._window)
        spectra = np.fft.rfft(frames, norm="forward")
        if self._correction is not None:
            spectra *= self._correction
        return spectra


def _fast_size(samples: float) -> int:
    """The nearest even size with only small factors."""
    sizes = (odd << power for odd in (1, 3, 5, 9, 15, 45) for power in range(1, 26))
    return min(sizes, key=lambda size: abs(size - samples))


@kernel
def _cut(
    samples: Reals, kept: Reals, waiting: int, lags: Integers, window: Reals
) -> tuple[Reals, int]:
    """Windowed frames of the `waiting` samples in `kept` and then `samples`; keep what is left."""
    size, length = len(window), waiting + len(samples)
    count = max((length - kept.shape[1]) // (size // 2) + 1, 0)
    frames = np.empty((count, len(kept), size), np.float32)
    channel = np.empty(length, np.float32)
    for m in range(len(kept)):
        for n in range(waiting):
            channel[n] = kept[m, n]
        fresh = channel[waiting:]
        for n in range(len(samples)):
            fresh[n] = samples[n, m]
        for t in range(count):
            piece = channel[t * (size // 2) + lags[m] :]
            for n in range(size):
                frames[t, m, n] = piece[n] * window[n]
        left = channel[count * (size // 2) :]
        for n in range(len(left)):
            kept[m, n] = left[n]
    return frames, length - count * (size // 2)
