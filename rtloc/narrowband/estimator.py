"""The papers' chain on one band: count by eigenvalue gaps, locate by PCA-MSVR, refine, verify."""

import math
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.jit import Reals
from rtloc.methods.eigen import Eigen, decompose
from rtloc.narrowband.count.auto import has_one_more
from rtloc.narrowband.count.counter import QUANTILE, EigenvalueCounter
from rtloc.narrowband.count.echoes import are_sources
from rtloc.narrowband.count.presence import ONE_IN_100, exceeds_noise
from rtloc.narrowband.crowding import Crowding, crowding
from rtloc.narrowband.emission import Emissions, emissions, spectral_moments, zero_forcing
from rtloc.narrowband.front.band import Band
from rtloc.narrowband.locate.dispersion import count_distinct, dispersion, refit
from rtloc.narrowband.locate.learnt import LearntLocator
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.narrowband.locate.noise import with_even_noise
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import response
from rtloc.narrowband.locate.subspace import signal_subspace
from rtloc.narrowband.locate.uncertainty import Located
from rtloc.settings import Settings

ONE_FREQUENCY = 0.01  # in a band narrower than this share of its centre, sources count as central
RETRY_S = 0.19  # a fit is slow, so one that failed or that still stands waits for a new window


class BandResult(NamedTuple):
    """What one band holds."""

    band: Band
    eigenvalues: Reals  # rising
    counts: list[int]  # the counter's
    located: Located
    emissions: Emissions
    locator: NarrowbandLocator
    crowding: Crowding
    is_untaught: bool  # whether the array has a model that was not taught all of this


class Fit(NamedTuple):
    located: Located
    eigen: Eigen  # the decomposition that the sources were fitted to


class Rejection(NamedTuple):
    """Counts that were possible in a band, and that no sources confirmed."""

    centre_hz: float
    counts: list[int]
    time_s: float


class BandEstimator:
    def __init__(
        self,
        array: Array,
        speed_m_s: float,
        settings: Settings,
        counter: EigenvalueCounter,
        locator: NarrowbandLocator,
        learnt: LearntLocator | None,
    ) -> None:
        self._elements_m, self._speed_m_s = array.geometry.elements_m, speed_m_s
        self._settings, self._counter, self._locator = settings, counter, locator
        self._learnt = learnt
        self._warm_up()
        self.reset()

    def reset(self) -> None:
        self._rejections: list[Rejection] = []

    def locator_at(self, frequency_hz: float) -> NarrowbandLocator:
        return self._learnt if self._learnt and self._learnt.covers(frequency_hz) else self._locator

    def estimate(self, band: Band, time_s: float) -> BandResult | None:
        """None if the band holds only noise."""
        eigen = decompose(band.covariance)
        counts = self._counter.counts(band.covariance, eigen.values, band.snapshots)
        if not counts:
            return None
        evened = cache(partial(_evened, band, eigen))
        if self._counter.is_open and _has_one_more(band, eigen, evened(counts[-1]), counts[-1]):
            counts.append(counts[-1] + 1)
        locator = self.locator_at(band.centre_hz)
        region = locator.region.at(self._speed_m_s / band.centre_hz)
        fit = self._greatest_confirmed(band, region, evened, counts, time_s)
        crowded = None
        if not self._settings.sources:
            crowded = crowding(band, eigen, counts, fit.located.waves)
        located, emitted = self._at_own_frequencies(band, region, eigen, fit)
        is_untaught = self._learnt is not None
        if isinstance(locator, LearntLocator):
            located, is_untaught = locator.with_doubts(located, band.centre_hz)
        return BandResult(
            band, eigen.values, counts, located, emitted, locator, crowded, is_untaught
        )

    def _greatest_confirmed(
        self,
        band: Band,
        region: Region,
        evened: Callable[[int], Eigen],
        counts: list[int],
        time_s: float,
    ) -> Fit:
        """`evened` gives the decomposition with even noise, for a count."""
        sure, *possible = counts
        if possible and not self._was_rejected(band, possible, time_s):
            for count in reversed(possible):
                fit = self._fit(band, region, evened(count), count, is_trial=True)
                if len(fit.located.places) == count and self._is_confirmed(band, region, fit):
                    return fit
            self._rejections.append(Rejection(band.centre_hz, possible, time_s))
        return self._fit(band, region, evened(sure), sure)

    def _was_rejected(self, band: Band, counts: list[int], time_s: float) -> bool:
        self._rejections = [one for one in self._rejections if time_s - one.time_s < RETRY_S]
        return any(
            one.counts == counts and abs(one.centre_hz - band.centre_hz) < band.width_hz / 2
            for one in self._rejections
        )

    def _fit(
        self, band: Band, region: Region, eigen: Eigen, count: int, is_trial: bool = False
    ) -> Fit:
        locator = self.locator_at(band.centre_hz)
        return Fit(locator.fit(region, eigen, count, band.snapshots, is_trial), eigen)

    def _is_confirmed(self, band: Band, region: Region, fit: Fit) -> bool:
        places, width = fit.located.places, band.width_hz / band.centre_hz
        spread = dispersion(self._elements_m, places, region.wavelength_m, width)
        coordinates = min(places.shape[1], 3)
        return are_sources(fit.located.waves, coordinates, fit.eigen, band.snapshots, spread)

    def _at_own_frequencies(
        self, band: Band, region: Region, eigen: Eigen, fit: Fit
    ) -> tuple[Located, Emissions]:
        """A source need not be at the band's centre. Move each one, or else widen its bias."""
        located, width = fit.located, band.width_hz / band.centre_hz
        count, emitted = len(located.places), emissions(band, located.waves)
        if width <= ONE_FREQUENCY:
            np.hypot(located.bias, width / math.sqrt(12) * located.places, out=located.bias)
            return located, emitted
        ratios, places = 1 + emitted.offsets_hz / band.centre_hz, located.places
        places[:, :-1] /= ratios[:, None]
        if self._settings.locator == "auto":
            signal = signal_subspace(*fit.eigen, count, band.snapshots).signal
            places = refit(region, signal, places, region.wavelength_m / ratios)
        # A source that fills the band can count as two, one at each end, which now coincide.
        in_wavelengths = places * np.append(np.ones(region.dims), region.wavelength_m)
        distinct = count_distinct(response(region, in_wavelengths)[0])
        if distinct < count and self._counter.is_open:
            fewer = self._fit(band, region, _evened(band, eigen, distinct), distinct)
            return self._at_own_frequencies(band, region, eigen, fewer)
        return located._replace(places=places), emitted

    def _warm_up(self) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        region, size = self._locator.region, len(self._elements_m)
        place, one = np.zeros((1, region.dims + 1)), np.ones(1)
        dispersion(self._elements_m, place, 1.0, 0.0)
        zero_forcing(response(region, place)[0], np.eye(size, dtype=complex))
        spectral_moments(one, np.ones((1, 1)), 1.0, 1.0, one, 1.0)
        with_even_noise(np.eye(size, dtype=complex), 1)


def _has_one_more(band: Band, eigen: Eigen, evened: Eigen, count: int) -> bool:
    """Whether one more eigenvalue stands out, and uneven noise does not explain it."""
    return exceeds_noise(evened.values[:-count], band.snapshots, ONE_IN_100) and any(
        has_one_more(one.values, count, band.snapshots, QUANTILE) for one in (eigen, evened)
    )


def _evened(band: Band, eigen: Eigen, count: int) -> Eigen:
    """The band's own `eigen` if the noise beside `count` sources is even, or else once it is."""
    if exceeds_noise(eigen.values[:-count], band.snapshots, ONE_IN_100):
        return decompose(with_even_noise(band.covariance, count))
    return eigen
