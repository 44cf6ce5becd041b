"""The papers' chain: tune, sliding covariance, count, PCA-MSVR, refine."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.errors import InputError
from rtloc.fix import Fix
from rtloc.messages import Insight
from rtloc.methods.eigen import eigenpairs
from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.count.echoes import are_sources
from rtloc.narrowband.count.presence import ONE_IN_100, stands_out
from rtloc.narrowband.front.front import FrontEnd
from rtloc.narrowband.front.noise import with_even_noise
from rtloc.narrowband.locate.dispersion import blur, count_distinct, refit
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.narrowband.locate.subspace import weigh
from rtloc.narrowband.skew import SkewWatch
from rtloc.settings import Settings

ONE_FREQUENCY = 0.01  # in a band narrower than this share of its centre, sources count as central
MOST_TRIALS = 3  # of counts beyond AREG's first gap
RETRY_S = 0.19  # fitting sources to echoes is slow, so counts that failed wait this long


class NarrowbandChain:
    """For IQ, and for real samples in a band so narrow that a source has one steering vector."""

    hold_s = 0.5

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        carrier_hz: float | None,
        settings: Settings,
        background: bool,
    ) -> None:
        if (settings.sources or 0) >= len(array):
            raise InputError(
                f"{len(array)} elements can locate at most {len(array) - 1} sources in one band; "
                "lower `sources`, or leave it out"
            )
        self._front = front = FrontEnd(
            array,
            sample_rate_hz,
            carrier_hz,
            settings.band_hz,
            settings.window_s,
            settings.updates_per_s,
        )
        self.frequency_hz = front.centre_hz if carrier_hz else None
        self._settings = settings
        self._width = front.width_hz / front.centre_hz
        self._elements_m = array.geometry.elements_m
        self._wavelength_m = array.wave_speed_m_s(iq=bool(carrier_hz)) / front.centre_hz
        self._counter = EigenvalueCounter(
            settings.sources or settings.counter,
            self._elements_m[:, :2] / self._wavelength_m,
            front.full_snapshots,
            background,
        )
        self._locator = NarrowbandLocator(array, self._wavelength_m, settings.locator, background)
        self._skew = SkewWatch(array, sample_rate_hz, front) if carrier_hz else None
        self._rehearse(np.complex64 if carrier_hz else np.float32)

    @property
    def counter(self) -> str:
        return self._counter.method

    @property
    def locator(self) -> str:
        return self._locator.method

    @property
    def fault(self) -> str | None:
        return self._skew.fault if self._skew else None

    def reset(self) -> None:
        self._front.reset()
        self._count = 0
        self._refuted: list[int] = []
        self._refuted_s = 0.0
        if self._skew:
            self._skew.reset()

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        front = self._front
        front.update(samples)
        self._eigen = eigenpairs(front.covariance, len(front.covariance))
        counts = self._counter.counts(front.covariance, self._eigen[0], front.snapshots)
        if self._skew:
            self._skew.update(len(samples), counts[-1] if counts else 0)
        fixes = self._at_own_frequencies(self._locate(counts)) if counts and not self.fault else []
        self._count = len(fixes)
        age_s = front.held_s / 2 + front.latency_s
        return [fix._replace(age_s=age_s, fresh=front.fresh) for fix in fixes]

    def insight(self) -> Insight:
        covariance = self._front.covariance
        theta_deg, spectrum = self._locator.spectrum(covariance, self._count)
        values = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)
        return Insight(
            theta_deg=theta_deg,
            spectrum=spectrum,
            kind="eigenvalues",
            strengths=(values / (values.sum() or 1.0)).tolist(),
            count=self._count,
        )

    def _locate(self, counts: list[int]) -> list[Fix]:
        """The fixes of the greatest count that they bear out."""
        sure, *possible = counts[: 1 + MOST_TRIALS]
        if possible != self._refuted or self._refuted_s >= RETRY_S:
            for count in reversed(possible):
                if len(fixes := self._fit(count)) == count and self._bear_out(fixes):
                    self._refuted = []
                    return fixes
            self._refuted, self._refuted_s = possible, 0.0
        self._refuted_s += 1 / self._settings.updates_per_s
        return self._fit(sure)

    def _fit(self, count: int) -> list[Fix]:
        """Locate this many sources, and keep the decomposition that they were fitted to."""
        covariance, snapshots = self._front.covariance, self._front.snapshots
        self._fitted = self._eigen
        if stands_out(self._eigen[0][:-count], snapshots, ONE_IN_100):
            covariance = with_even_noise(covariance, count)
            self._fitted = eigenpairs(covariance, len(covariance))
        return self._locator.locate(covariance, count, snapshots, self._fitted)

    def _bear_out(self, fixes: list[Fix]) -> bool:
        places = np.array([fix.place for fix in fixes])
        return are_sources(
            steering(self._elements_m, places, self._wavelength_m),
            min(places.shape[1], 3),
            self._fitted,
            self._front.snapshots,
            blur(self._elements_m, places, self._wavelength_m, self._width),
        )

    def _at_own_frequencies(self, fixes: list[Fix]) -> list[Fix]:
        """A source need not be at the band's centre. Move each fix, or else widen its bias."""
        if self._width <= ONE_FREQUENCY or not fixes:
            unknown = self._width / math.sqrt(12)
            return [fix._replace(bias=np.hypot(fix.bias, unknown * fix.place)) for fix in fixes]
        places = np.array([fix.place for fix in fixes])
        waves = steering(self._elements_m, places, self._wavelength_m)
        ratios = self._front.frequencies_hz(waves) / self._front.centre_hz
        places[:, :-1] /= ratios[:, None]
        if self._settings.locator == "auto":
            signal = weigh(*self._fitted, len(fixes), self._front.snapshots).signal
            places = refit(self._elements_m, signal, places, self._wavelength_m / ratios)
        # A source that fills the band can count as two, one at each end, which now coincide.
        distinct = count_distinct(steering(self._elements_m, places, self._wavelength_m))
        if distinct < len(fixes) and self.counter == "auto" and not self._settings.sources:
            return self._at_own_frequencies(self._fit(distinct))
        return [fix._replace(place=place) for fix, place in zip(fixes, places, strict=True)]

    def _rehearse(self, dtype: type) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        size = len(self._elements_m)
        self._front.update(np.zeros((1, size), dtype))
        eigenpairs(self._front.covariance, size)
        steering(self._elements_m, np.zeros((1, 2)), 1.0)
        if self._width > ONE_FREQUENCY:
            refit(self._elements_m, np.ones((1, size), complex), np.zeros((1, 2)), np.ones(1))
        self.reset()
