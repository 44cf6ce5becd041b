"""A few seconds of an input, held in memory."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy import fft

from rtloc.array.array import Array
from rtloc.diagnose.lags import aligned, long_lags
from rtloc.diagnose.spectra import AUDIO_FRAME_S, Cells, Samples
from rtloc.errors import InputError
from rtloc.hw.source import Block, SampleSource
from rtloc.jit import Integers
from rtloc.narrowband.front.band import Band
from rtloc.narrowband.front.choice import front_ends
from rtloc.settings import MAX_UPDATES_PER_S, Settings

MOST_VALUES = 1 << 23  # frames × channels
PATIENCE_S = 5.0


@dataclass(frozen=True)
class Excerpt:
    """`samples` has shape (frames, input channels). `band_hz` is in radio frequency for IQ."""

    samples: Samples
    rate_hz: float
    carrier_hz: float | None = None
    band_hz: tuple[float, float] | None = None

    @classmethod
    def of(cls, source: SampleSource, seconds: float, is_endless: bool) -> "Excerpt":
        """The loudest `seconds` of `source` or, if it may never end, the first."""
        stretches = islice(_stretches(source, seconds), 1 if is_endless else None)
        best = max(stretches, key=cls._energy, default=None)
        if best is None:
            raise InputError("the input holds no samples; record a few seconds of a source")
        return best

    def _energy(self) -> float:
        finite = np.nan_to_num(self.samples, posinf=0, neginf=0)
        return float(np.median(finite.var(axis=0))) * len(finite)

    def corrected(self, array: Array) -> Samples:
        """The elements' samples, less their offsets and the errors that `array` knows of."""
        samples = self.samples[:, list(array.channels or range(len(array)))]
        iq = np.iscomplexobj(samples)
        samples = samples.astype(np.complex64 if iq else np.float32)
        samples -= samples.mean(axis=0, dtype=complex if iq else float)
        samples /= np.abs(samples).max() or 1  # so that no power overflows or vanishes
        if not (array.gain_db or array.phase_deg or array.delay_s):
            return samples
        size = fft.next_fast_len(len(samples))
        spectra = (fft.fft if iq else fft.rfft)(samples, size, axis=0)
        spectra *= array.correction((fft.fftfreq if iq else fft.rfftfreq)(size, 1 / self.rate_hz))
        return (fft.ifft if iq else fft.irfft)(spectra, size, axis=0)[: len(samples)]

    def cells(self, array: Array) -> tuple[Cells, Integers]:
        """The corrected elements' cells, and the long lags, in samples, taken out to get them."""
        samples, band_hz = self.corrected(array), self.band_hz
        slack_s = 1.1 * array.geometry.aperture_m / array.wave_speed_m_s(bool(self.carrier_hz))
        if self.carrier_hz is None:
            slack_s = max(slack_s, AUDIO_FRAME_S / 8)
        elif band_hz:
            band_hz = band_hz[0] - self.carrier_hz, band_hz[1] - self.carrier_hz
        lags = long_lags(samples, round(slack_s * self.rate_hz))
        return Cells.of(aligned(samples, lags), self.rate_hz, band_hz), lags

    def bands(self, array: Array) -> list[Band]:
        """Of IQ: each station's band, or else the one given, over the whole excerpt."""
        samples = self.samples[:, list(array.channels or range(len(array)))]
        duration_s = min(max(len(samples) / self.rate_hz, 1 / MAX_UPDATES_PER_S), 10)
        settings = Settings(self.band_hz, duration_s, updates_per_s=1 / duration_s)
        (front,) = front_ends(array, self.rate_hz, self.carrier_hz, settings)
        return front.update(np.ascontiguousarray(samples, np.complex64), lambda mean: False)


def _stretches(source: SampleSource, seconds: float) -> Iterator[Excerpt]:
    """The input in consecutive pieces, none of which spans a retune."""
    pieces: list[np.ndarray] = []
    tuning: tuple[float, float | None] = (0.0, None)
    room, heard_s = 0, time.monotonic()
    for block in source:
        if not isinstance(block, Block):
            if time.monotonic() - heard_s > PATIENCE_S:
                raise InputError(f"no samples arrive: {block.reason}")
            continue
        samples, heard_s = block.samples, time.monotonic()
        while len(samples):
            if not room or tuning != (block.sample_rate_hz, block.carrier_hz):
                if pieces:
                    yield Excerpt(np.concatenate(pieces), *tuning)
                pieces, tuning = [], (block.sample_rate_hz, block.carrier_hz)
                room = max(min(round(seconds * tuning[0]), MOST_VALUES // samples.shape[1]), 1)
            pieces.append(samples[:room].copy())
            samples, room = samples[room:], room - len(pieces[-1])
    if pieces:
        yield Excerpt(np.concatenate(pieces), *tuning)
