"""The front end for one given band: tune, and slide a covariance over the samples."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.front import skew
from rtloc.narrowband.front.band import Band, CarrierTest, Spectra, window_length_s
from rtloc.narrowband.front.colour import Colour
from rtloc.narrowband.front.covariance import Moments, SlidingCovariance
from rtloc.narrowband.front.history import SPECTRUM_FRAMES, History, offsets_hz
from rtloc.narrowband.front.tuner import Tuner
from rtloc.settings import Settings


class TunedBand:
    """The `FrontEnd` for `band_hz`, or for the whole capture as one band if that is None."""

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        carrier_hz: float | None,
        band_hz: tuple[float, float] | None,
        settings: Settings,
    ) -> None:
        size, updates_per_s = len(array), settings.updates_per_s
        self._offset_hz, self._width_hz = map(float, _tuning(sample_rate_hz, carrier_hz, band_hz))
        self.centre_hz = (carrier_hz or 0.0) + self._offset_hz
        # A real signal has half its power at negative frequencies.
        self._correction = array.correction(0.0) * (1.0 if carrier_hz else math.sqrt(2))
        delays_s = np.array(array.delay_s or [0.0] * size)
        self._tuner = tuner = (
            Tuner(sample_rate_hz, self._offset_hz, self._width_hz, delays_s)
            if self._width_hz < sample_rate_hz or np.ptp(delays_s)
            else None
        )
        self._rate_hz = tuner.rate_hz if tuner else sample_rate_hz
        self._latency_s = tuner.latency_s if tuner else 0.0
        noise_width_hz = tuner.noise_width_hz if tuner else sample_rate_hz

        self.window_s = window_length_s(settings.window_s, noise_width_hz, size, updates_per_s)
        self.full_snapshots = self.window_s * noise_width_hz
        slots = max(round(self.window_s * updates_per_s), 1)
        self._most_frames = math.ceil(self.window_s * self._rate_hz)
        self._window = SlidingCovariance(size, slots, tuner.passes_dc if tuner else True)
        self._colour = Colour(slots, self._rate_hz / noise_width_hz)
        self._history = History(min(self._most_frames, skew.FRAMES), size)
        self.reset()

    def reset(self) -> None:
        if self._tuner:
            self._tuner.reset()
        self.empty()

    def empty(self) -> None:
        for stage in (self._window, self._colour, self._history):
            stage.reset()
        self._latest: Moments | None = None

    def update(self, samples: NDArray[Any], is_carrier: CarrierTest) -> list[Band]:
        tuned = (self._tuner.process(samples) if self._tuner else samples)[-self._most_frames :]
        window = self._window.push(tuned)
        self._history.push(tuned)
        self._latest = window
        colour = self._colour.update(window, self._history)
        band = Band(
            covariance=window.restored(self._correction, is_carrier),
            snapshots=float(window.frames / (colour * window.kurtosis)),
            centre_hz=self.centre_hz,
            width_hz=self._width_hz,
            age_s=window.frames / self._rate_hz / 2 + self._latency_s,
            fresh=len(tuned) / max(window.frames, 1),
            kurtosis=window.kurtosis,
            spectra=partial(self._spectra, window.mean),
        )
        return [band]

    def skew_s(self) -> Reals | None:
        samples = self._history.last(skew.FRAMES)
        if self._tuner and len(samples):  # interpolating between lags needs the band at 0
            turns = self._offset_hz / self._rate_hz * np.arange(len(samples))
            samples = (samples - samples.mean(axis=0)) * np.exp(-2j * np.pi * turns)[:, None]
        frames = skew.measure_skew(samples)
        return None if frames is None else frames / self._rate_hz

    def spectrum(self) -> tuple[Reals, Reals]:
        if self._latest is None or not self._latest.frames:
            return np.empty(0), np.empty(0)
        spectra = self._spectra(self._latest.mean, np.eye(len(self._correction), dtype=complex))
        powers = self._latest.covariance.diagonal().real * np.abs(self._correction) ** 2
        order = np.argsort(spectra.offsets_hz)
        order = order[np.abs(spectra.offsets_hz[order]) <= self._width_hz / 2]
        mean_powers = powers @ spectra.shares[:, order] / len(powers)
        return self.centre_hz + spectra.offsets_hz[order], mean_powers

    def _spectra(self, mean: Complexes, weights: Complexes) -> Spectra:
        shares = self._history.spectra(weights * self._correction, mean)
        bins, frames = shares.shape[1], len(self._history.last(SPECTRUM_FRAMES))
        bins_hz = offsets_hz(bins, self._rate_hz, self._offset_hz)
        return Spectra(bins_hz, shares, 2 * self._rate_hz / frames, frames / 2)  # Hann's halves


def _tuning(
    rate_hz: float, carrier_hz: float | None, band_hz: tuple[float, float] | None
) -> tuple[float, float]:
    """The band's centre, as a frequency in the samples, and its width."""
    if band_hz is None:
        return 0.0, rate_hz
    low_hz, high_hz = band_hz
    first_hz, last_hz = (
        (carrier_hz - rate_hz / 2 if carrier_hz else 0),
        (carrier_hz or 0) + rate_hz / 2,
    )
    if low_hz < first_hz - 1e-6 * rate_hz or high_hz > last_hz + 1e-6 * rate_hz:
        raise InputError(
            f"the band {low_hz:.10g}:{high_hz:.10g} is not within the input's "
            f"{first_hz:.10g}:{last_hz:.10g} Hz; give a band inside it"
            + (
                ", as radio frequencies in Hz, or retune the receiver (--tune for a KrakenSDR)"
                if carrier_hz
                else ""
            )
        )
    if carrier_hz and high_hz - low_hz > 0.999 * rate_hz:
        return 0.0, rate_hz
    return (low_hz + high_hz) / 2 - (carrier_hz or 0), high_hz - low_hz
