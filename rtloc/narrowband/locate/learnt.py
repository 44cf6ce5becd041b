"""Locating on a real array, whose response was measured from known places.

The measurements over the spherical wave are interpolated by Gaussian-process regression (Rasmussen
and Williams, 2006). PCA-MSVR is trained on sums of these responses, and refinement fits them too.
"""

import math
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.jit import Complexes, Integers, Reals
from rtloc.narrowband.locate.locator import NarrowbandLocator
from rtloc.narrowband.locate.model import LOG_BAND
from rtloc.narrowband.locate.region import Learnt, Region
from rtloc.narrowband.locate.response import similarities
from rtloc.narrowband.locate.uncertainty import Located

DRIFT_RAD = 0.1  # of an echo's phase with frequency, up to which the survey holds as it is


class Survey(NamedTuple):
    """N measurements by M elements at one frequency, and what was made of them.

    Each pair of numbers is for a direction's cosines, and for ρ in wavelengths.
    """

    frequency_hz: float
    theta_deg: Reals  # (N,), with no heading
    range_m: Reals  # (N,), infinite if far
    waves: Complexes  # (N, M), as received: the array file's measured errors are still in them
    scales: tuple[float, float] = (1.0, 0.0)  # the inverse widths of the kernel
    noise: float = 1.0  # the variance of a measurement, over that of the learnt factors
    errors: tuple[float, float] = (0.0, 0.0)  # deviations at places that were held out,
    untaught_errors: tuple[float, float] = (0.0, 0.0)  # and there with only the mean gains learnt

    def taking(self, chosen: Integers) -> "Survey":
        theta_deg, range_m, waves = self.theta_deg[chosen], self.range_m[chosen], self.waves[chosen]
        return self._replace(theta_deg=theta_deg, range_m=range_m, waves=waves)


def measured_factors(array: Array, survey: Survey) -> tuple[Reals, Complexes]:
    """The places (N, P) in wavelengths, and each measurement over its spherical wave, (N, M).

    A measurement has no scale or phase of its own, so each is given those of their mean.
    """
    wavelength_m = array.wave_speed_m_s(iq=True) / survey.frequency_hz
    places = array.geometry.place(survey.theta_deg, survey.range_m)
    ideal = steering(array.geometry.elements_m, places, wavelength_m)
    factors = survey.waves * array.correction(0.0) / ideal
    factors *= math.sqrt(len(array)) / np.linalg.norm(factors, axis=1, keepdims=True)
    typical = np.linalg.svd(factors, full_matrices=False).Vh[0]
    places[:, -1] *= wavelength_m
    return places, factors * np.exp(-1j * np.angle(factors @ typical.conj()))[:, None]


def by_coordinate(pair: tuple[float, float], dims: int) -> Reals:
    return np.repeat(np.asarray(pair, float), [dims, 1])


def learnt_region(array: Array, survey: Survey) -> Region:
    region = Region.of(array, array.wave_speed_m_s(iq=True) / survey.frequency_hz)
    places, factors = measured_factors(array, survey)
    scales, gains = by_coordinate(survey.scales, region.dims), factors.mean(axis=0)
    gram = similarities(places, places, scales) + survey.noise * np.eye(len(places))
    weights = np.ascontiguousarray(np.linalg.solve(gram, factors - gains))
    errors = by_coordinate(survey.errors, region.dims)
    return region._replace(learnt=Learnt(places, scales, weights, gains), least_bias=errors)


class LearntLocator(NarrowbandLocator):
    def __init__(self, array: Array, survey: Survey, method: str = "auto") -> None:
        region = learnt_region(array, survey)
        super().__init__(array, region.wavelength_m, method, region)
        self.frequency_hz = survey.frequency_hz
        self._untaught_errors = by_coordinate(survey.untaught_errors, region.dims)
        self._untaught_errors[-1] /= region.wavelength_m
        # An echo from a mount or a roof travels some two apertures and a wavelength farther.
        self._detuning = DRIFT_RAD / (2 * np.pi * (2 * region.aperture + 1))
        # A place is among those taught if one is as near as the most lonely one's neighbour.
        places = array.geometry.place(survey.theta_deg, survey.range_m)
        self._directions = places[:, :-1]
        apart = np.linalg.norm(self._directions[:, None] - self._directions, axis=2)
        apart[apart <= apart.max() / len(apart) / 4] = np.inf  # one bearing, at several ranges
        self._spacing = apart.min(axis=1).max()
        self._rho_span = places[:, -1].min(), places[:, -1].max()

    def covers(self, frequency_hz: float) -> bool:
        """Whether the survey is likely to be nearer to the truth there than the spherical wave."""
        return abs(math.log(frequency_hz / self.frequency_hz)) < LOG_BAND / 2

    def with_doubts(self, located: Located, frequency_hz: float) -> tuple[Located, bool]:
        """`located` with wider errors for whatever was not taught, and whether anything was not."""
        places, doubt = located.places, 3 * np.hypot(located.std[:, -1], located.bias[:, -1])
        apart = np.linalg.norm(places[:, None, :-1] - self._directions, axis=2).min(axis=1)
        untaught = np.abs(places[:, -1] - np.clip(places[:, -1], *self._rho_span)) > doubt
        untaught |= apart > self._spacing + self.region.least_bias[0]
        untaught |= abs(frequency_hz / self.frequency_hz - 1) > self._detuning
        bias = np.maximum(located.bias, np.outer(untaught, self._untaught_errors))
        return located._replace(bias=bias), bool(untaught.any())
