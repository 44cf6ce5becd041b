"""Learning a radio array from recordings at known places, and testing that on places held out."""

from typing import NamedTuple

import numpy as np
from scipy.stats import trim_mean
from sklearn.model_selection import KFold

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.diagnose.calibrate import Take
from rtloc.errors import InputError
from rtloc.jit import Complexes, Reals
from rtloc.methods.eigen import decompose
from rtloc.models.progress import steps
from rtloc.narrowband.count.presence import ONE_IN_A_MILLION, is_present, unit_diagonal
from rtloc.narrowband.emission import emissions
from rtloc.narrowband.locate.grid import Grids
from rtloc.narrowband.locate.learnt import Survey, learnt_region
from rtloc.narrowband.locate.noise import with_even_noise
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.search import Search
from rtloc.narrowband.locate.subspace import signal_subspace
from rtloc.track.report import Z_90
from rtloc.train.survey import corrected, fit_kernel

PLACES = (8, 1000)  # the fewest that leave something to hold out, and the most that fit quickly
FOLDS = 10
SECOND_SOURCE = 0.25  # of the first one's power: more than an echo


class Measurement(NamedTuple):
    name: str
    theta_deg: float  # with no heading
    range_m: float
    frequency_hz: float
    bandwidth_hz: float
    wave: Complexes  # as in a `Survey`


class Errors(NamedTuple):
    """Of each of N places when it was held out."""

    theta_deg: Reals
    range_shares: Reals  # NaN where the survey gave no range, or the array cannot tell one
    deviations: tuple[float, float]  # as in a `Survey`: those whose 90% interval holds 90% of them

    def cost(self) -> float:
        """The product of the typical errors in bearing and, if it has any, in range."""
        ranged = np.minimum(self.range_shares[~np.isnan(self.range_shares)], 1)
        return float(
            trim_mean(self.theta_deg, 0.1) * (trim_mean(ranged, 0.1) if len(ranged) else 1)
        )


class Outcome(NamedTuple):
    survey: Survey
    learnt: Errors
    plain: Errors

    @property
    def is_better(self) -> bool:
        """Whether learning gains more than the few per cent that chance gives."""
        return self.learnt.cost() < 0.95 * self.plain.cost()


def measure(array: Array, take: Take) -> Measurement:
    """The wave of the strongest signal in a recording."""
    if not take.excerpt.carrier_hz:
        raise InputError(f"{take.name} is not IQ; --places is for radio, so use --at for sound")
    if not np.isfinite(take.excerpt.samples).all():
        raise InputError(f"{take.name} is not numbers in places; check the sample format")
    theta_deg, geometry = take.theta_deg - array.heading_deg, array.geometry
    if abs(wrap_deg(geometry.point(geometry.place(theta_deg))[0] - theta_deg)) > 1:
        raise InputError(
            f"{take.name} is at {take.theta_deg:g}°, behind a line, which reports only the side "
            "that it faces; leave that place out, or correct it"
        )
    bands = [
        band
        for band in take.excerpt.bands(array)
        if is_present(unit_diagonal(band.covariance), band.snapshots, ONE_IN_A_MILLION)
    ]
    if not bands:
        raise InputError(
            f"{take.name} holds no signal; record it again, with the beacon on and the receiver "
            "tuned a little to one side of it"
        )
    band = max(bands, key=lambda band: band.covariance.trace().real)
    values, vectors = decompose(with_even_noise(band.covariance, 1))
    if values[-2] - values[0] > SECOND_SOURCE * (values[-1] - values[0]):
        raise InputError(f"{take.name} holds more than one signal; give the beacon's --band")
    (offset_hz,), (width_hz,), _ = emissions(band, vectors[:, -1:].T.copy())
    wave = vectors[:, -1] / array.correction(0.0)
    return Measurement(
        take.name, theta_deg, take.range_m, band.centre_hz + offset_hz, width_hz, wave
    )


def learn(array: Array, measurements: list[Measurement]) -> Outcome:
    """The survey, ready to use, and how it and the plain geometry do on places held out."""
    _, theta_deg, range_m, frequency_hz, _, waves = map(np.array, zip(*measurements, strict=True))
    _check_one_beacon(measurements)
    if len(np.unique(theta_deg % 360)) < PLACES[0] // 2:
        raise InputError(f"the places are on too few bearings; survey at least {PLACES[0] // 2}")
    survey = fit_kernel(array, Survey(float(np.median(frequency_hz)), theta_deg, range_m, waves))
    waves, ranged = waves * array.correction(0.0), bool(survey.scales[1])
    found = np.empty((2, len(waves), array.geometry.dims + 1))
    folds = KFold(min(FOLDS, len(waves)), shuffle=True, random_state=0)
    for taught, held in steps(list(folds.split(waves))):
        region = learnt_region(array, corrected(array, survey.taking(taught)))
        assert region.learnt
        only_gains = region.learnt._replace(weights=np.zeros_like(region.learnt.weights))
        found[0, held] = _located(region, waves[held], ranged)
        found[1, held] = _located(region._replace(learnt=only_gains), waves[held], ranged)
    ideal = region._replace(learnt=None)
    learnt, untaught, plain = (
        _errors(array, survey, places, region)
        for places in (*found, _located(ideal, waves, ranged))
    )
    worse = np.maximum(learnt.deviations, untaught.deviations).tolist()
    survey = corrected(array, survey)._replace(errors=learnt.deviations, untaught_errors=worse)
    return Outcome(survey, learnt, plain)


def _check_one_beacon(measurements: list[Measurement]) -> None:
    typical = sorted(measurements, key=lambda one: one.frequency_hz)[len(measurements) // 2]
    for one in measurements:
        drift_hz = 1e-5 * typical.frequency_hz  # of a cheap crystal
        if abs(one.frequency_hz - typical.frequency_hz) > typical.bandwidth_hz + drift_hz:
            raise InputError(
                f"the strongest signal is at {one.frequency_hz:.0f} Hz in {one.name}, but at "
                f"{typical.frequency_hz:.0f} Hz in {typical.name}; give the beacon's --band, and "
                "survey each frequency into its own file"
            )


def _located(region: Region, waves: Complexes, ranged: bool) -> Reals:
    """The place in the array's plane that best fits each wave, as the locator's search finds it."""
    grids, places = Grids.of(region), []
    level = np.array([(ON_RIM if region.dims > 1 else 0) | (0 if ranged else FIXED_RANGE)])
    for wave in waves:
        eigen = decompose(
            np.outer(wave, wave.conj()) / np.vdot(wave, wave) + 1e-3 * np.eye(len(wave))
        )
        subspace = signal_subspace(*eigen, 1, 1e4)
        solutions = Search(region, grids.whole if ranged else grids.far, subspace, level)
        places.append(min(solutions, key=lambda solution: solution.misfit).places[0])
    return np.array(places)


def _errors(array: Array, survey: Survey, found: Reals, region: Region) -> Errors:
    geometry = array.geometry
    true = geometry.place(survey.theta_deg, survey.range_m)
    true[:, -1] *= region.wavelength_m
    missed = np.linalg.norm((found - true)[:, :-1], axis=1), np.abs(found - true)[:, -1]
    direction, rho = np.quantile(missed, 0.9, axis=1, method="higher") / Z_90
    found = found / np.append(np.ones(region.dims), region.wavelength_m)
    theta_deg, range_m, _ = np.transpose([geometry.point(place) for place in found])
    ranged = np.isfinite(survey.range_m) & bool(survey.scales[1])
    shares = np.abs(np.where(ranged, range_m, np.nan) / survey.range_m - 1)
    return Errors(np.abs(wrap_deg(theta_deg - survey.theta_deg)), shares, (direction, rho))
