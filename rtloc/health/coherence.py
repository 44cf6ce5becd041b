"""The coherence between channels, measured on a short snippet of the stream."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.jit import Complexes, Reals

FRAMES = 32  # so that chance coherence is 1/32
LAG = 5  # frames, over which a tone keeps its phase and a voice does not
LEAST_FRAME, MOST_FRAME, MOST_IQ_FRAME = 64, 4096, 512
LEAKAGE = 1e-5  # of the loudest bin's power: a bin below it may hold only the window's sidelobes


class Coherence(NamedTuple):
    """F bins, without the one at 0 Hz. A bin that holds only leakage is left out."""

    frequencies_hz: Reals  # (F,) as they are in the samples
    coherency: Complexes  # (F, M, M) the mean of x xᴴ over its frames, with a diagonal of 1
    powers: Reals  # (F,)
    tonal: NDArray[np.bool_]  # (F,) whether its phase advances steadily


def snippet_frames(array: Array, sample_rate_hz: float, iq: bool) -> int:
    """Samples in a snippet. For sound, four of its bins have wavelengths beyond the aperture."""
    frame_s = max(10 * array.geometry.aperture_m / array.wave_speed_m_s(iq), 0.008)
    size = 32 * round(frame_s * sample_rate_hz / 32)
    return FRAMES * min(max(size, LEAST_FRAME), MOST_IQ_FRAME if iq else MOST_FRAME)


def measure(snippet: NDArray[Any], array: Array, sample_rate_hz: float) -> Coherence:
    """From `snippet_frames` samples of every element, less the errors that `array` knows of."""
    size, iq = len(snippet) // FRAMES, np.iscomplexobj(snippet)
    channels = snippet.T.copy()
    lags = [round(delay_s * sample_rate_hz) for delay_s in array.delay_s or [0.0] * len(array)]
    for m in np.flatnonzero(lags):
        channels[m] = np.roll(channels[m], -lags[m])
    channels -= channels.mean(axis=1, keepdims=True)
    frames = channels.reshape(-1, FRAMES, size)
    frames *= _taper(size) / (np.abs(frames).max() or 1)
    spectra = (scipy.fft.fft if iq else scipy.fft.rfft)(frames).transpose(2, 0, 1)[1:]
    frequencies_hz = (np.fft.fftfreq if iq else np.fft.rfftfreq)(size, 1 / sample_rate_hz)[1:]

    spectra = np.ascontiguousarray(spectra)
    coherency = spectra @ spectra.conj().mT
    diagonals = coherency.diagonal(axis1=1, axis2=2).real
    powers, scales = diagonals.sum(axis=1), (diagonals + 1e-20) ** -0.5
    tonal = np.abs(np.vecdot(spectra[..., :-LAG], spectra[..., LAG:]).sum(axis=1)) > powers / 2
    if array.delay_s or array.phase_deg:
        turns = array.correction(frequencies_hz)
        turns = turns * np.exp(-2j * np.pi * np.outer(frequencies_hz / sample_rate_hz, lags))
        scales = (scales * turns / np.abs(turns)).astype(np.complex64)
    coherency *= scales[:, :, None] * scales[:, None].conj()
    clean = powers > LEAKAGE * powers.max()
    return Coherence(frequencies_hz[clean], coherency[clean], powers[clean], tonal[clean])


@cache
def _taper(size: int) -> Reals:
    return np.hanning(size).astype(np.float32)


class Snippets:
    """Gathers `frames` consecutive samples whenever it is asked to."""

    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._pieces: list[NDArray[Any]] = []
        self.wait_s = 0.0  # before the next one begins

    def restart(self) -> None:
        self._pieces = []

    def take(self, hop: NDArray[Any], duration_s: float) -> NDArray[Any] | None:
        """The snippet, if `hop` (n, M) completes one."""
        if self.wait_s > 0:
            self.wait_s -= duration_s
            return None
        self._pieces.append(hop[: self._frames].copy())
        if sum(map(len, self._pieces)) < self._frames:
            return None
        snippet, self._pieces = np.concatenate(self._pieces)[: self._frames], []
        return snippet
