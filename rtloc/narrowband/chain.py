"""From samples to fixes: a front end's bands, each through the papers' chain."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rtloc.array.array import Array
from rtloc.errors import InputError
from rtloc.fix import Fix
from rtloc.messages import Insight
from rtloc.narrowband.count.counter import EigenvalueCounter
from rtloc.narrowband.estimator import BandEstimator, Finding
from rtloc.narrowband.front.band import Band, FrontEnd
from rtloc.narrowband.locate.locator import NarrowbandLocator, fixes
from rtloc.narrowband.skew import SkewMonitor
from rtloc.settings import Settings

VARYING_KURTOSIS = 2.0  # that of a source which is on for half the window


class BandChain:
    """For IQ, and for real samples in a band so narrow that a source has one steering vector.

    The `counter` and the `locator` work without their models until they are given them.
    """

    def __init__(
        self, array: Array, sample_rate_hz: float, iq: bool, settings: Settings, front: FrontEnd
    ) -> None:
        if (settings.sources or 0) >= len(array):
            raise InputError(
                f"{len(array)} elements can locate at most {len(array) - 1} sources in one band; "
                "lower `sources`, or leave it out"
            )
        self.front, self._rate_hz = front, sample_rate_hz
        speed_m_s, choice = array.wave_speed_m_s(iq), settings.sources or settings.counter
        self.counter = EigenvalueCounter(choice, len(array), front.full_snapshots)
        self.locator = NarrowbandLocator(array, speed_m_s / front.centre_hz, settings.locator)
        self._estimator = BandEstimator(array, speed_m_s, settings, self.counter, self.locator)
        self._skew = SkewMonitor(array, sample_rate_hz, front) if iq else None
        front.update(np.zeros((1, len(array)), np.complex64 if iq else np.float32))  # compiles
        self.reset()

    @property
    def fault(self) -> str | None:
        return self._skew.fault if self._skew else None

    def reset(self) -> None:
        self._time_s = 0.0
        self._bands: list[Band] = []
        self._findings: list[Finding] = []
        for stage in (self.front, self._estimator, self._skew):
            if stage is not None:
                stage.reset()

    def update(self, samples: NDArray[Any]) -> list[Fix]:
        self._time_s += len(samples) / self._rate_hz
        self._bands = self.front.update(samples)
        estimates = (self._estimator.estimate(band, self._time_s) for band in self._bands)
        self._findings = [] if self.fault else [finding for finding in estimates if finding]
        if self._skew:
            self._skew.update(len(samples), sum(one.counts[-1] for one in self._findings))
        return [] if self.fault else [fix for one in self._findings for fix in _fixes(one)]

    def insight(self) -> Insight:
        """The spatial spectra of all bands together, and the eigenvalues of the strongest."""
        shown = [(one.band.covariance, len(one.located.places)) for one in self._findings]
        size = self.locator.max_count + 1
        shown = shown or [(sum((b.covariance for b in self._bands), np.zeros((size, size))), 0)]
        spectra = [self.locator.spectrum(*pair) for pair in shown]
        covariance, count = max(shown, key=lambda pair: pair[0].trace().real)
        values = np.maximum(np.linalg.eigvalsh(covariance)[::-1], 0)
        return Insight(
            theta_deg=spectra[0][0].tolist(),
            spectrum=np.max([heights for _, heights in spectra], axis=0).tolist(),
            kind="eigenvalues",
            strengths=(values / (values.sum() or 1.0)).tolist(),
            count=count,
        )


def _fixes(finding: Finding) -> list[Fix]:
    band, emitted = finding.band, finding.emissions
    spans_hz = zip(emitted.offsets_hz.tolist(), emitted.bandwidths_hz.tolist(), strict=True)
    return [
        fix._replace(
            age_s=band.age_s,
            fresh=band.fresh,
            kind="varying" if band.kurtosis > VARYING_KURTOSIS else "steady",
            centre_hz=band.centre_hz + offset_hz,
            bandwidth_hz=bandwidth_hz,
        )
        for fix, (offset_hz, bandwidth_hz) in zip(fixes(finding.located), spans_hz, strict=True)
    ]


def NarrowbandChain(*arguments: Any) -> Any:
    from rtloc.pipeline.narrowband import narrowband_chain

    return narrowband_chain(*arguments)
