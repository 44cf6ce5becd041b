"""From samples to fixes: a front end's bands, each through the papers' chain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.fix import Fix
from rtloc.jit import Complexes
from rtloc.narrowband.carrier import CentreCarrier
from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.estimator import BandEstimator, BandResult
from rtloc.narrowband.front.band import Band, FrontEnd
from rtloc.narrowband.locate.learnt import LearntLocator
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.narrowband.merging import merged_fixes
from rtloc.narrowband.pacing import Pacing
from rtloc.narrowband.skew import SkewMonitor
from rtloc.settings import Settings

MAX_STATIONS = 64  # in one capture, which bounds the time that an update takes


class BandChain:
    """For IQ, and for real samples in a band so narrow that a source has one steering vector.

    The `counter` and the `locator` work without their models until they are given them.
    `results` is what the last update found in each band.
    """

    def __init__(
        self,
        array: Array,
        sample_rate_hz: float,
        iq: bool,
        settings: Settings,
        front: FrontEnd,
        learnt: LearntLocator | None,
    ) -> None:
        if (settings.sources or 0) >= len(array):
            raise InputError(
                f"{len(array)} elements can locate at most {len(array) - 1} sources in one band; "
                "lower `sources`, or leave it out"
            )
        self.front, self.learnt, self._rate_hz = front, learnt, sample_rate_hz
        speed_m_s, choice = array.wave_speed_m_s(iq), settings.sources or settings.counter
        self.counter = EigenvalueCounter(choice, len(array), front.full_snapshots)
        self.locator = NarrowbandLocator(array, speed_m_s / front.centre_hz, settings.locator)
        self._estimator = BandEstimator(
            array, speed_m_s, settings, self.counter, self.locator, learnt
        )
        self._pacing = Pacing(self._estimator.estimate)
        self._skew = SkewMonitor(array, sample_rate_hz, front) if iq else None
        central = self._estimator.locator_at(front.centre_hz)
        self._carrier = CentreCarrier(central.grids(central.region), array.correction(0.0))
        nothing = np.zeros((1, len(array)), np.complex64 if iq else np.float32)
        front.update(nothing, self._carrier)  # compile now, not while samples wait
        self.reset()

    @property
    def fault(self) -> str | None:
        return self._skew.fault if self._skew else None

    @property
    def is_saturated(self) -> bool:
        return len(self._bands) > MAX_STATIONS

    @property
    def hides_carrier(self) -> bool:
        return self._carrier.is_in_doubt

    @property
    def unplaced(self) -> bool:
        is_crowded = any(result.crowding for result in self.results)
        return is_crowded or self.is_saturated or self.hides_carrier

    def reset(self) -> None:
        self._time_s = self._began_s = 0.0
        self._bands: list[Band] = []
        self.results: list[BandResult] = []
        self._pacing.forget()
        for stage in (self.front, self._estimator, self._skew, self._carrier):
            if stage is not None:
                stage.reset()

    def forget_before(self, age_s: float) -> None:
        """Empty the window if it holds anything older."""
        self._pacing.forget()
        if age_s < min(self._time_s - self._began_s, self.front.window_s):
            self.front.empty()
            self._began_s = self._time_s

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        self._time_s += len(samples) / self._rate_hz
        self._carrier.is_in_doubt = False
        self._bands = bands = self.front.update(samples, self._carrier)
        least = -1.0  # the power that a band needs, to be among the strongest
        if len(bands) > MAX_STATIONS:
            least = sorted(band.covariance.trace().real for band in bands)[-MAX_STATIONS - 1]
        results = self._pacing.results(bands, self._time_s, least)
        self.results, fixes = [result for result in results if result], []
        if any(result.band.fresh for result in self.results):
            fixes = [fix for fix in merged_fixes(bands, results) if fix.fresh]
        if self._skew:
            counts = (result.counts[-1] for result in self.results)
            self._skew.update(len(samples), max(counts, default=0))
        return [] if self.fault else fixes

    def covariances(self) -> list[tuple[NarrowbandLocator, Complexes, int]]:
        """Of each band that had sources at the last update, with its count; or else of all."""
        found = [(f.locator, f.band.covariance, len(f.located.places)) for f in self.results]
        nothing = np.zeros((self.locator.max_count + 1,) * 2, complex)
        return found or [(self.locator, sum((band.covariance for band in self._bands), nothing), 0)]
