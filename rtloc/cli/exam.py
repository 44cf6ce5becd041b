"""How well an array's models do on unseen scenes, beside the Cramér-Rao bound."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from rtloc.angles import wrap_deg
from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.jit import Reals
from rtloc.messages import Locator, Source
from rtloc.models.progress import steps
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import spherical_wave
from rtloc.pipeline.pipeline import Pipeline
from rtloc.pipeline.snapshot import locate
from rtloc.train.bound import cramer_rao
from rtloc.train.narrowband import trained_counts
from rtloc.train.scenes import random_places
from rtloc.train.situations import draw_wishart

METHODS: tuple[Locator, ...] = ("msvr", "auto")
SEED = 1000  # training uses the count as its seed
SNR_DB = 10.0
SNAPSHOTS = 1024
NOISE_S = 0.5
NOISE_BAND_HZ = (400.0, 7000.0)


class Score(NamedTuple):
    """Median errors. A null range counts as infinitely wrong; sources beyond reach do not count."""

    sources: int
    method: str  # or "bound"
    angle_deg: float
    range_share: float | None


def narrowband(array: Array, frequency_hz: float, reach_m: float, scenes: int = 200) -> list[Score]:
    """Independent sources at SNR_DB, from SNAPSHOTS snapshots, on an array with no errors."""
    region, rng = Region.of(array, array.wavelength_m(frequency_hz)), np.random.default_rng(SEED)
    array, power, scores = _ideal(array), 10 ** (SNR_DB / 10), []
    per_metre = np.append(np.ones(region.dims), 1 / region.wavelength_m)
    for count in steps(trained_counts(array)):
        places = random_places(array, region, scenes, count, rng)
        waves = np.array([steering(region.elements, scene, 1.0).T for scene in places])
        expected = power * waves @ waves.conj().mT + np.eye(len(array))
        covariances = draw_wishart(rng, expected, SNAPSHOTS)
        for method in METHODS:
            found = [
                locate(one, array, frequency_hz, count, SNAPSHOTS, method) for one in covariances
            ]
            scores.append(_score(array, method, places * per_metre, found, reach_m))
        if 2 * (len(array) - count) >= min(region.dims + 1, 3):  # else free places have no bound
            bounds = [_bound(region.elements, scene, power, SNAPSHOTS) for scene in places]
            bounds = [bound * np.outer(*[np.tile(per_metre, count)] * 2) for bound in bounds]
            scores.append(_at_bound(array, places * per_metre, bounds, reach_m, rng))
    return scores


def wideband(array: Array, rate_hz: float, reach_m: float, scenes: int = 30) -> list[Score]:
    """One source of noise in free field, NOISE_S long and SNR_DB above the noise in its band."""
    array, rng = _ideal(array), np.random.default_rng(SEED)
    places = random_places(array, Region.of(array, 1.0), scenes, 1, rng)
    pipelines = [Pipeline(array, rate_hz, locator=method, sources=1) for method in METHODS]
    found: list[list[list[Source]]] = [[] for _ in METHODS]
    bounds = []
    for scene in steps(list(places)):
        samples, bound = _noise_from(array, scene, rate_hz, rng)
        bounds.append(bound)
        for pipeline, answers in zip(pipelines, found, strict=True):
            pipeline.restart("")
            answers.append(pipeline.push(samples)[-1].sources)
    scores = [
        _score(array, METHODS[n], places, answers, reach_m) for n, answers in enumerate(found)
    ]
    return [*scores, _at_bound(array, places, bounds, reach_m, rng)]


def _ideal(array: Array) -> Array:
    """The same geometry and limits, and so the same models, with plain wiring."""
    keys = ("carrier_hz", "speed_m_s", "heading_deg", "range_m", "theta_deg")
    kept = {key: getattr(array, key) for key in keys}
    return Array(array.positions_m, facing=array.geometry.facing, **kept)


def _noise_from(
    array: Array, place: Reals, rate_hz: float, rng: np.random.Generator
) -> tuple[Reals, Reals]:
    """Samples, and the bound for them: every bin is a snapshot, and their information adds up."""
    frames, power = round(NOISE_S * rate_hz), 10 ** (SNR_DB / 10)
    frequency_hz = np.fft.rfftfreq(frames, 1 / rate_hz)
    inside = np.flatnonzero((frequency_hz >= NOISE_BAND_HZ[0]) & (frequency_hz <= NOISE_BAND_HZ[1]))
    spectra = np.fft.rfft(rng.standard_normal((frames, len(array) + 1)), axis=0)
    elements_m, speed_m_s = array.geometry.elements_m, array.wave_speed_m_s(iq=False)
    for n in inside:
        wave = steering(elements_m, place, speed_m_s / frequency_hz[n])[0]
        spectra[n, 1:] += np.sqrt(power) * spectra[n, 0] * wave
    information = np.zeros((place.size, place.size))
    for group in np.array_split(frequency_hz[inside], 16):
        per_metre = np.append(np.ones(place.size - 1), group.mean() / speed_m_s)
        bound = _bound(elements_m * per_metre[-1], place / per_metre, power, len(group))
        information += np.linalg.pinv(bound * np.outer(per_metre, per_metre), 1e-12)
    return 0.01 * np.fft.irfft(spectra[:, 1:], frames, axis=0), np.linalg.pinv(information, 1e-12)


def _bound(elements: Reals, places: Reals, power: float, snapshots: float) -> Reals:
    waves, slopes = spherical_wave(elements, places)
    powers = power * np.sum(np.abs(steering(elements, places, 1.0)) ** 2, axis=1)
    if places.shape[1] == 4:  # a unit vector cannot move along itself
        radial = places * [1, 1, 1, 0]
        across = np.eye(4) - radial[:, :, None] * radial[:, None]
        slopes = (across @ slopes.reshape(len(places), 4, -1)).reshape(slopes.shape)
    return cramer_rao(waves.T, slopes.T, np.diag(powers), snapshots)


def _score(
    array: Array, method: str, places: Reals, found: list[list[Source]], reach_m: float
) -> Score:
    reported = [
        [(s.theta_deg - array.heading_deg, s.range_m or np.inf) for s in one] for one in found
    ]
    errors = [row for pair in zip(places, reported, strict=True) for row in _errors(array, *pair)]
    return _medians(method, places, np.array(errors), reach_m)


def _at_bound(
    array: Array, places: Reals, bounds: list[Reals], reach_m: float, rng: np.random.Generator
) -> Score:
    """The score of a locator whose errors are Gaussian and as small as the bound allows."""
    errors: list[tuple[float, float, float]] = []
    for scene, bound in zip(places, bounds, strict=True):
        for answer in rng.multivariate_normal(scene.ravel(), bound, 10, check_valid="ignore"):
            reported = [array.geometry.point(place)[:2] for place in answer.reshape(scene.shape)]
            errors += _errors(array, scene, reported)
    return _medians("bound", places, np.array(errors), reach_m)


def _errors(
    array: Array, places: Reals, reported: list[tuple[float, float]]
) -> Iterator[tuple[float, float, float]]:
    """For each true source: the error in degrees, that in range as a share, and its ρ."""
    point = array.geometry.point
    theta_deg, range_m = np.reshape(reported, (-1, 2)).T
    truth = np.array([point(place)[:2] for place in places])
    from_centre_deg = np.array([point(np.append(place[:-1], 0))[0] for place in places])
    true_deg = np.where(np.isinf(range_m), from_centre_deg[:, None], truth[:, :1])
    apart_deg = np.abs(wrap_deg(theta_deg - true_deg))
    partners = dict(zip(*linear_sum_assignment(apart_deg), strict=True))
    for k, place in enumerate(places):
        if (n := partners.get(k)) is None:
            yield np.inf, np.inf, place[-1]
        else:
            yield apart_deg[k, n], abs(range_m[n] / truth[k, 1] - 1), place[-1]


def _medians(method: str, places: Reals, errors: Reals, reach_m: float) -> Score:
    shares = errors[errors[:, 2] * reach_m > 1, 1]
    share = float(np.median(shares)) if len(shares) >= len(errors) / 10 else None
    return Score(places.shape[1], method, float(np.median(errors[:, 0])), share)
