"""The papers' chain: tune, sliding covariance, count, PCA-MSVR, refine."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.count import rules
from rtloc.count.auto import above_even_noise, areg_counts
from rtloc.count.echoes import are_sources
from rtloc.count.presence import ONE_IN_100, ONE_IN_A_MILLION, is_present, stands_out, unit_diagonal
from rtloc.count.threshold import threshold
from rtloc.errors import InputError
from rtloc.frontend.narrowband import FrontEnd
from rtloc.frontend.noise import with_even_noise
from rtloc.jit import Complexes, Reals
from rtloc.locator.dispersion import blur, rescale
from rtloc.locator.fix import Fix
from rtloc.locator.narrowband import NarrowbandLocator
from rtloc.messages import Insight
from rtloc.pipeline.settings import Settings
from rtloc.pipeline.skew import SkewWatch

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
        if settings.sources is None:
            rules.check_size(settings.counter, len(array))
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
        self._locator = NarrowbandLocator(array, self._wavelength_m, settings.locator, background)
        self._skew = SkewWatch(array, sample_rate_hz, front) if carrier_hz else None
        self._threshold: float | None = None
        self._ask_for_threshold(background)
        self._rehearse(np.complex64 if carrier_hz else np.float32)

    @property
    def counter(self) -> str:
        """T-GANE gives way to `auto` while its threshold trains."""
        waiting = self._settings.counter == "tgane" and self._threshold is None
        return "auto" if waiting else self._settings.counter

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
        self._ask_for_threshold(background=True)
        counts = self._counts()
        if self._skew:
            self._skew.update(len(samples), counts[-1] if counts else 0)
        fixes = self._locate(counts) if counts and not self.fault else []
        self._count = len(fixes)
        self._allow_for_frequency(fixes)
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

    def _counts(self) -> list[int]:
        """The count that is sure, then any greater ones that are possible; none for no source."""
        covariance, snapshots = self._front.covariance, self._front.snapshots
        if snapshots < len(covariance):
            return []
        coherence = unit_diagonal(covariance)
        if not is_present(coherence, snapshots, ONE_IN_A_MILLION):
            return []
        if self._settings.sources:
            return [self._settings.sources]
        if self.counter == "auto":
            counts = areg_counts(coherence, snapshots, ONE_IN_A_MILLION)
            return counts + above_even_noise(covariance, counts[-1], snapshots, ONE_IN_A_MILLION)
        # The threshold was trained for a full window of white noise, and NN gaps go as 1 / √L.
        gap = (self._threshold or 0.0) * math.sqrt(self._front.full_snapshots / snapshots)
        count = rules.by_name(self.counter, np.linalg.eigvalsh(covariance), snapshots, gap)
        return [count] if count else []

    def _locate(self, counts: list[int]) -> list[Fix]:
        """The fixes of the greatest count that they bear out."""
        sure, *possible = counts[: 1 + MOST_TRIALS]
        if possible != self._refuted or self._refuted_s >= RETRY_S:
            for count in reversed(possible):
                fixes, eigen = self._fit(count)
                if len(fixes) == count and self._bear_out(fixes, eigen):
                    self._refuted = []
                    return fixes
            self._refuted, self._refuted_s = possible, 0.0
        self._refuted_s += 1 / self._settings.updates_per_s
        return self._fit(sure)[0]

    def _fit(self, count: int) -> tuple[list[Fix], tuple[Reals, Complexes]]:
        covariance, snapshots = self._front.covariance, self._front.snapshots
        eigen = np.linalg.eigh(covariance)
        if stands_out(eigen[0][:-count], snapshots, ONE_IN_100):
            covariance = with_even_noise(covariance, count)
            eigen = np.linalg.eigh(covariance)
        return self._locator.locate(covariance, count, snapshots, eigen), eigen

    def _bear_out(self, fixes: list[Fix], eigen: tuple[Reals, Complexes]) -> bool:
        places = np.array([fix.place for fix in fixes])
        spread = blur(self._elements_m, places, self._wavelength_m, self._width)
        coordinates = min(places.shape[1], 3)
        return are_sources(self._waves(fixes), coordinates, eigen, self._front.snapshots, spread)

    def _allow_for_frequency(self, fixes: list[Fix]) -> None:
        """A source need not be at the band's centre. Move each fix, or else widen its bias."""
        if self._width <= ONE_FREQUENCY:
            for fix in fixes:
                np.hypot(fix.bias, fix.place * (self._width / math.sqrt(12)), out=fix.bias)
        elif fixes:
            ratios = self._front.frequencies_hz(self._waves(fixes)) / self._front.centre_hz
            for fix, ratio in zip(fixes, ratios, strict=True):
                rescale(self._elements_m, fix.place, ratio)

    def _waves(self, fixes: list[Fix]) -> Complexes:
        places = np.array([fix.place for fix in fixes])
        return steering(self._elements_m, places, self._wavelength_m)

    def _ask_for_threshold(self, background: bool) -> None:
        if self.counter != self._settings.counter and not self._settings.sources:
            elements = self._elements_m[:, :2] / self._wavelength_m
            learnt = threshold(elements, self._front.full_snapshots, background=background)
            self._threshold = learnt.gap if learnt else None

    def _rehearse(self, dtype: type) -> None:
        """Run every kernel once, so that none is compiled while samples wait."""
        size = len(self._elements_m)
        self._front.update(np.zeros((1, size), dtype))
        rules.areg(np.ones(size), 0.0)
        if self._settings.counter != "auto":
            rules.by_name(self._settings.counter, np.ones(size), 1.0, 0.0)
        place = np.full(2, 0.5)
        if self._width > ONE_FREQUENCY:
            rescale(self._elements_m, place, 1.0)
        steering(self._elements_m, place[None], 1.0)
        self.reset()
