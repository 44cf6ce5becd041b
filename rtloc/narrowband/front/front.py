"""The narrowband front end: from samples to one covariance, and how many snapshots it is worth."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.front import skew
from rtloc.narrowband.front.colour import Colour
from rtloc.narrowband.front.covariance import SlidingCovariance
from rtloc.narrowband.front.recent import Recent, centroids_hz
from rtloc.narrowband.front.tuner import Tuner

WINDOW_S = 0.2  # by default, unless the band is so narrow that this holds too few snapshots
FEWEST_SNAPSHOTS = 64
MAX_STORED = 1 << 24  # covariance entries in a window


class FrontEnd:
    """After each `update`, `covariance` is the window's, with the array's errors removed.

    `snapshots` is the number of independent samples that it is worth, which is less than the
    number of frames if the noise is coloured or comes in bursts.
    """

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        carrier_hz: float | None,
        band_hz: tuple[float, float] | None,
        window_s: float | None,
        updates_per_s: float,
    ) -> None:
        size = len(array)
        self._offset_hz, self.width_hz = _channel(sample_rate_hz, carrier_hz, band_hz)
        self.centre_hz = (carrier_hz or 0.0) + self._offset_hz
        # A real signal has half its power at negative frequencies.
        self._correction = array.correction(0.0) * (1.0 if carrier_hz else math.sqrt(2))
        self._corrections = np.outer(self._correction, self._correction.conj())
        delays_s = np.array(array.delay_s or [0.0] * size)
        self._tuner = tuner = (
            Tuner(sample_rate_hz, self._offset_hz, self.width_hz, delays_s)
            if self.width_hz < sample_rate_hz or np.ptp(delays_s)
            else None
        )
        self.rate_hz = tuner.rate_hz if tuner else sample_rate_hz
        self.latency_s = tuner.latency_s if tuner else 0.0
        noise_width_hz = tuner.noise_width_hz if tuner else sample_rate_hz

        self.window_s = _window_s(window_s, noise_width_hz, size, updates_per_s)
        self.full_snapshots = self.window_s * noise_width_hz
        slots = max(round(self.window_s * updates_per_s), 1)
        self._most_frames = math.ceil(self.window_s * self.rate_hz)
        self._window = SlidingCovariance(size, slots, tuner.passes_dc if tuner else True)
        self._colour = Colour(slots, self.rate_hz / noise_width_hz)
        self._recent = Recent(min(self._most_frames, skew.FRAMES), size)
        self.reset()

    def reset(self) -> None:
        for stage in (self._tuner, self._window, self._colour, self._recent):
            if stage is not None:
                stage.reset()
        self.snapshots = 0.0

    def update(self, samples: NDArray[Any]) -> None:
        """Slide on by the (frames, M) samples of one update."""
        tuned = (self._tuner.process(samples) if self._tuner else samples)[-self._most_frames :]
        self._window.push(tuned)
        self._recent.push(tuned)
        self.covariance = self._window.covariance * self._corrections
        frames = self._window.frames
        self.held_s, self.fresh = frames / self.rate_hz, len(tuned) / max(frames, 1)
        colour = self._colour.update(self._window, self._recent)
        self.snapshots = float(frames / (colour * self._window.unsteadiness))

    def frequencies_hz(self, waves: Complexes) -> Reals:
        """The mean frequency, shape (K,), of each source whose steering vector is in `waves`."""
        count, size = waves.shape
        weights = np.linalg.solve(waves.conj() @ waves.T + 1e-6 * np.eye(count), waves.conj())
        heard = weights @ self.covariance
        noise = (self.covariance.trace() - np.sum(heard * waves)).real / (size - count)
        powers = np.sum(heard * weights.conj(), axis=1).real + 1e-300
        noise_shares = noise * np.sum(np.abs(weights) ** 2, axis=1) / powers
        spectra = self._recent.spectra(weights * self._correction, self._window.mean)
        # Noise draws each centroid towards the middle of the band, by its share of the beam.
        offsets_hz = centroids_hz(spectra, self.rate_hz, self._offset_hz)
        offsets_hz /= np.fmax(1 - noise_shares, 0.25)
        return self.centre_hz + np.clip(offsets_hz, -self.width_hz / 2, self.width_hz / 2)

    def skew_s(self) -> Reals | None:
        """How late each channel still is (NaN if unknown), or None if none is clearly late."""
        samples = self._recent.last(skew.FRAMES)
        if len(samples) < FEWEST_SNAPSHOTS:
            return None
        if self._tuner:  # interpolating between lags needs the band at 0
            turns = self._offset_hz / self.rate_hz * np.arange(len(samples))
            samples = (samples - self._window.mean) * np.exp(-2j * np.pi * turns)[:, None]
        frames = skew.measure_skew(samples)
        return None if frames is None else frames / self.rate_hz


def _channel(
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
            + (", as radio frequencies in Hz" if carrier_hz else "")
        )
    if carrier_hz and high_hz - low_hz > 0.999 * rate_hz:
        return 0.0, rate_hz
    return (low_hz + high_hz) / 2 - (carrier_hz or 0), high_hz - low_hz


def _window_s(asked_s: float | None, width_hz: float, size: int, updates_per_s: float) -> float:
    """A whole number of updates, or else part of one."""
    least_s = max(FEWEST_SNAPSHOTS, 4 * size) / width_hz
    if asked_s is not None and asked_s < least_s / 2:
        raise InputError(
            f"a window of {asked_s:g} s holds {asked_s * width_hz:.0f} snapshots of this band; "
            f"make `window` at least {0.505 * least_s:.3g} s, or widen `band`"
        )
    window_s = asked_s or max(WINDOW_S, least_s)
    slots = window_s * updates_per_s
    if slots * size**2 > MAX_STORED:
        raise InputError(
            f"a window of {slots:.0f} updates is too long for {size} elements; "
            "shorten `window` or lower `updates`"
        )
    return round(slots) / updates_per_s if slots > 1 else window_s
