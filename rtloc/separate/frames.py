"""A short-time Fourier transform with fine bins and a short delay, and its inverse.

The analysis window rises slowly and falls fast, and only a frame's last two hops are used in
synthesis (Mauler and Martin, "A low delay, variable resolution, perfect reconstruction spectral
analysis-synthesis system for speech enhancement", 2007). The delay is two hops, not a frame.
"""

import math

import numpy as np
from scipy import fft

from rtloc.array.array import Array
from rtloc.jit import Complexes, Reals

# A frame is eight units, 60 ms, and a hop is three. Two hops and an update stay within 0.1 s.
UNIT_S = 0.0075
FEWEST_SAMPLES = 4  # in a unit, so that the slowest rates still have 17 bins


class Framing:
    """Frame n ends at sample (n + 1) × hop, and completes the output up to sample n × hop."""

    def __init__(self, sample_rate_hz: float, crossing_s: float) -> None:
        """A frame is also kept much longer than `crossing_s`, the longest delay in the array."""
        samples = math.ceil(max(UNIT_S, crossing_s) * sample_rate_hz)
        unit = fft.next_fast_len(max(samples, FEWEST_SAMPLES), real=True)
        self.size, self.hop = size, hop = 8 * unit, 3 * unit
        self.frequencies_hz: Reals = fft.rfftfreq(size, 1 / sample_rate_hz)
        rise = np.sin(np.pi / 2 * (np.arange(size - hop) + 0.5) / (size - hop))
        root_hann = np.sin(np.pi / 2 * (np.arange(2 * hop) + 0.5) / hop)
        self.analysis = np.concatenate([rise, root_hann[hop:]]).astype(np.float32)
        self.synthesis = (root_hann**2 / self.analysis[-2 * hop :]).astype(np.float32)

    def synthesise(self, spectra: Complexes, tails: Reals) -> Reals:
        """The samples (K, T × hop) that `spectra` (K, T, bins) complete, and new `tails`."""
        frames = fft.irfft(spectra, self.size)[..., -2 * self.hop :] * self.synthesis
        heads, ends = frames[..., : self.hop], frames[..., self.hop :]
        if spectra.shape[1]:
            heads[:, 0] += tails
            heads[:, 1:] += ends[:, :-1]
            tails[:] = ends[:, -1]
        return heads.reshape(len(spectra), spectra.shape[1] * self.hop)


class Analyser:
    """The spectra of some of an array's elements, with their measured errors removed."""

    def __init__(
        self, framing: Framing, array: Array, elements: list[int], sample_rate_hz: float
    ) -> None:
        self._framing, self._elements = framing, elements
        # A delay's whole samples hold the other elements back; the rest is a turn of phase.
        delays_s = np.array(array.delay_s or [0.0] * len(array))[elements]
        self._waits = np.round((delays_s.max() - delays_s) * sample_rate_hz).astype(int).tolist()
        self.delay_s = max(self._waits) / sample_rate_hz  # behind the earliest element
        done_s = delays_s.max() - np.array(self._waits) / sample_rate_hz
        correction = array.correction(framing.frequencies_hz).T[elements]
        correction *= np.exp(-2j * np.pi * np.outer(done_s, framing.frequencies_hz))
        self._correction = correction.astype(np.complex64)
        self._samples: Reals = np.zeros((len(elements), 0), np.float32)
        self.reset()

    def reset(self) -> None:
        self._samples[:] = 0
        self._filled = self._framing.size - self._framing.hop

    def push(self, samples: Reals) -> Complexes:
        """The spectra (T, M, bins) of the frames that `samples` (n, every element) complete."""
        size, hop, wait = self._framing.size, self._framing.hop, max(self._waits)
        start, end = self._filled, self._filled + len(samples)
        if (short := end + wait - self._samples.shape[1]) > 0:
            self._samples = np.pad(self._samples, ((0, 0), (0, short)))
        kept = self._samples
        for row, element, late in zip(kept, self._elements, self._waits, strict=True):
            row[start + late : end + late] = samples[:, element]
        count = (end - size) // hop + 1
        frames = np.empty((count, len(kept), size), np.float32)
        for t, frame in enumerate(frames):
            np.multiply(kept[:, t * hop : t * hop + size], self._framing.analysis, out=frame)
        self._filled = end - count * hop
        kept[:, : self._filled + wait] = kept[:, count * hop : end + wait]
        spectra: Complexes = fft.rfft(frames)
        spectra *= self._correction
        return spectra
