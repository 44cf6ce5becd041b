"""The front end for a whole capture: channelise, and find each station's band."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.jit import Complexes, Reals, hold
from rtloc.narrowband.front import skew
from rtloc.narrowband.front.band import (
    MAX_STORED,
    Band,
    CarrierTest,
    Spectra,
    fewest_snapshots,
    window_length_s,
)
from rtloc.narrowband.front.bins import beam_spectra, find_bands
from rtloc.narrowband.front.centre import CentralBin
from rtloc.narrowband.front.covariance import Moments
from rtloc.narrowband.front.filterbank import REJECTION_DB, FilterBank
from rtloc.narrowband.front.history import History
from rtloc.narrowband.front.occupancy import Bins, coherence_threshold
from rtloc.narrowband.front.window import Window, take_update
from rtloc.settings import Settings

BIN_HZ = 1500.0  # at most: a quarter of the closest spacing of channels, which is 6.25 kHz
GAP_HZ = 4000.0  # a narrower gap may lie between the spectral lines of one voice transmitter
FEWEST_BINS = 16  # fewer would leave no vacant bins beside a station
SINGLE_PRECISION = 1e-12  # the most that rounding leaves in other bins, of a DC offset's power


def bin_count(elements: int, sample_rate_hz: float, settings: Settings) -> int:
    """As many as give BIN_HZ, if each then has enough snapshots; 0 if too few would."""
    window_s = window_length_s(settings.window_s, sample_rate_hz, elements, settings.updates_per_s)
    stored = (window_s * settings.updates_per_s + 8) * elements**2  # the ring, and what it gives
    most = min(window_s * sample_rate_hz / fewest_snapshots(elements), MAX_STORED / stored)
    wanted = max(sample_rate_hz / BIN_HZ, FEWEST_BINS)
    bins = 2 ** min(math.ceil(math.log2(wanted)), math.floor(math.log2(most)))
    return bins if bins >= FEWEST_BINS else 0


class Stations:
    """The `FrontEnd` for IQ with no band given. `bins` is from `bin_count`."""

    def __init__(
        self, array: Array, sample_rate_hz: float, carrier_hz: float, bins: int, settings: Settings
    ) -> None:
        size, updates_per_s = len(array), settings.updates_per_s
        self.centre_hz, self._rate_hz = float(carrier_hz), sample_rate_hz
        self.window_s = window_length_s(settings.window_s, sample_rate_hz, size, updates_per_s)
        self.full_snapshots = self.window_s * sample_rate_hz
        self._bin_hz = sample_rate_hz / bins
        self._offsets_hz = (np.arange(bins) - bins // 2) * self._bin_hz
        self._threshold = coherence_threshold(size, bins)

        delays = np.array(array.delay_s or [0.0] * size) * sample_rate_hz
        whole = np.round(delays - delays.min()).astype(int)
        self._bank = FilterBank.of(bins, whole.max() - whole)
        self._fractions_s = (delays - whole) / sample_rate_hz
        self._corrections = array.correction(self._offsets_hz)
        self._corrections *= np.exp(
            -2j * np.pi * np.outer(self._offsets_hz, whole) / sample_rate_hz
        )
        if np.ptp(delays - whole) > 0.01:  # the first bin holds both edges, whose phases differ
            self._corrections[0] = 0

        slots = max(round(self.window_s * updates_per_s), 1)
        self._most_frames = math.ceil(self.full_snapshots) + self._bank.memory - bins
        self._window = Window.empty(self._bank, slots, self._corrections)
        self._held = hold(self._window)
        self._centre = CentralBin(size, math.ceil(self.full_snapshots / bins))
        history = min(math.ceil(self.full_snapshots), skew.FRAMES) + int(whole.max())
        self._history = History(history, size)
        self._warm_up(size, bins)
        self.reset()

    def reset(self) -> None:
        self._bank.reset()
        self._history.reset()
        self.empty()

    def empty(self) -> None:
        self._window.ring[:] = self._updates = 0
        self._centre.reset()
        self._bins: Bins | None = None

    def update(self, samples: NDArray[Any], is_carrier: CarrierTest) -> list[Band]:
        self._history.push(samples)
        if len(samples) > self._most_frames:  # the window is shorter than an update
            self._bank.reset()
        newest = samples[-self._most_frames :]
        latest, centre, peak, beside = take_update(self._held, newest, self._updates)
        self._updates += 1
        self._centre.push(latest, centre)
        self._bins = bins = self._as_bins(centre, peak, is_carrier)
        if not centre.frames:
            return []
        age_s = centre.frames / self._bin_hz / 2 + self._bank.latency / self._rate_hz
        return self._bands(bins, self._centre.colour(beside), age_s, len(latest) / centre.frames)

    def skew_s(self) -> Reals | None:
        samples, waits = self._history.last(MAX_STORED), self._bank.waits
        most = waits.max()
        length = max(len(samples) - most, 0)
        rows = [samples[most - wait :, m][:length] for m, wait in enumerate(waits)]
        frames = skew.measure_skew(np.transpose(rows))
        if frames is None:
            return None
        return frames / self._rate_hz - (self._fractions_s - self._fractions_s[0])

    def spectrum(self) -> tuple[Reals, Reals]:
        if self._bins is None:
            return np.empty(0), np.empty(0)
        powers = self._bins.covariances.diagonal(axis1=1, axis2=2).real.mean(axis=1)
        kept = self._corrections[:, 0] != 0
        return self.centre_hz + self._offsets_hz[kept], powers[kept]

    def _as_bins(self, centre: Moments, peak: float, is_carrier: CarrierTest) -> Bins:
        """The window until the next update. `peak` is the greatest power outside its `centre`."""
        covariances, middle = self._window.covariances, len(self._corrections) // 2
        if (carrier := self._centre.carrier(self._corrections[middle], is_carrier)) is not None:
            covariances[middle] += carrier
        leakage = max(peak, covariances.item(middle, 0, 0).real) * 10 ** (-REJECTION_DB / 10)
        squared_samples, squared_runs = self._window.squares.tolist()
        return Bins(
            covariances,
            self._window.kurtosis,
            snapshots=centre.frames / self._bank.colour,
            impulsiveness=max(squared_samples / (2 * squared_runs or 1), 1.0),
            least_noise=max(leakage + 1e-300, SINGLE_PRECISION * centre.offset),
        )

    def _bands(self, bins: Bins, central_colour: float, age_s: float, fresh: float) -> list[Band]:
        middle, gap, bands = len(bins.kurtosis) // 2, max(round(GAP_HZ / self._bin_hz), 1), []
        found, numbers = find_bands(bins, bins.snapshots / central_colour, self._threshold, gap)
        for n, (start, stop, saddle, snapshots, kurtosis, noise) in enumerate(numbers.tolist()):
            middle_hz = ((start + stop - 1) / 2 - middle) * self._bin_hz
            band = Band(
                found[n],
                snapshots,
                centre_hz=self.centre_hz + middle_hz,
                width_hz=(stop - start) * self._bin_hz,
                age_s=age_s,
                fresh=fresh,
                kurtosis=kurtosis,
                spectra=partial(self._spectra, bins, int(start), int(stop), middle_hz),
                saddle=saddle / self._bin_hz,
                noise=noise,
            )
            bands.append(band)
        return bands

    def _spectra(
        self, bins: Bins, start: int, stop: int, middle_hz: float, weights: Complexes
    ) -> Spectra:
        shares = beam_spectra(bins.covariances[start:stop], weights)
        averages = bins.snapshots * (stop - start)
        return Spectra(self._offsets_hz[start:stop] - middle_hz, shares, self._bin_hz, averages)

    def _warm_up(self, size: int, count: int) -> None:
        """Run the kernels that only a station reaches."""
        bins = Bins(np.ones((count, size, size), complex), np.ones(count), 1e3, 1.0, 1.0)
        self._bands(bins, 1.0, 0.0, 0.0)[0].spectra(np.ones((1, size), complex))
