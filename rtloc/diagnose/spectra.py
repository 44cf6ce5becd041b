"""A short recording, cut into the time-frequency cells that every diagnosis works on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals

Samples = NDArray[Any]  # (frames, channels), real or IQ

AUDIO_FRAME_S = 0.032
AUDIO_BAND_HZ = (200.0, 8000.0)
IQ_FRAME, IQ_BAND_BINS = 256, 24
LEAST_FRAMES = 24  # with fewer, unrelated channels look coherent


@dataclass(frozen=True)
class Cells:
    """`values` has shape (bins, frames, M); `frequency_hz` is each bin's, in the samples."""

    values: Complexes
    frequency_hz: Reals
    bin_hz: float

    @classmethod
    def of(cls, samples: Samples, rate_hz: float, band_hz: tuple[float, float] | None) -> "Cells":
        """The Hann-windowed STFT of `samples`, shape (frames, M), within `band_hz`."""
        if iq := np.iscomplexobj(samples):
            low_hz, high_hz = band_hz or (-rate_hz / 2, rate_hz / 2)
            size = max(IQ_FRAME, int(IQ_BAND_BINS * rate_hz / (high_hz - low_hz)))
        else:
            low_hz, high_hz = band_hz or (AUDIO_BAND_HZ[0], min(AUDIO_BAND_HZ[1], 0.45 * rate_hz))
            size = max(int(AUDIO_FRAME_S * rate_hz), 16)
        size = fft.next_fast_len(size)
        if len(samples) < (least := (LEAST_FRAMES + 1) * size // 2):
            raise InputError(
                f"{len(samples) / rate_hz:.2g} s is too short to judge; "
                f"record at least {least / rate_hz:.2g} s, and better a few seconds"
            )
        frequency_hz = (fft.fftfreq if iq else fft.rfftfreq)(size, 1 / rate_hz)
        kept = (low_hz <= frequency_hz) & (frequency_hz <= high_hz)
        if not kept.any():
            raise InputError("the recording holds nothing of that band; correct --band")
        frames = sliding_window_view(samples, size, axis=0)[:: size // 2]
        spectra = (fft.fft if iq else fft.rfft)(frames * np.hanning(size).astype(np.float32))
        values = np.ascontiguousarray(spectra[..., kept].transpose(2, 0, 1))
        return cls(values, frequency_hz[kept], rate_hz / size)

    def of_elements(self, elements: list[int]) -> "Cells":
        return Cells(self.values[..., elements], self.frequency_hz, self.bin_hz)

    def coherency(self) -> Complexes:
        """R_mn / sqrt(R_mm R_nn) in each bin, shape (bins, M, M), with zero on the diagonal."""
        covariance = covariances(self.values.astype(complex))
        level = np.sqrt(np.einsum("fmm->fm", covariance).real) + 1e-150
        return covariance / level[:, :, None] / level[:, None] * (1 - np.eye(level.shape[1]))


def covariances(values: Complexes) -> Complexes:
    """The mean of x xᴴ over frames: (bins, frames, M) to (bins, M, M)."""
    return values.transpose(0, 2, 1) @ values.conj() / values.shape[1]
