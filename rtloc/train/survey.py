"""Learning an array's response from a survey: the kernel, the labels' errors, and PCA-MSVR."""

import itertools
from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from rtloc.array.array import Array
from rtloc.array.wavefront import steering
from rtloc.jit import Reals
from rtloc.models.recipe import Model
from rtloc.narrowband.locate.learnt import Survey, by_coordinate, learnt_region, measured_factors
from rtloc.narrowband.locate.response import similarities
from rtloc.train import narrowband

ROUNDS = 6  # of correcting labels, each of which goes half way, since neighbours move too
NUGGET = 1e-6  # keeps the kernel matrix well conditioned


def fit_kernel(array: Array, survey: Survey) -> Survey:
    """`survey` with the `scales` and `noise` that suit it, once its labels are corrected."""
    survey = _likeliest_kernel(array, survey)
    for _ in range(2):
        best = _likeliest_kernel(array, corrected(array, survey))
        survey = survey._replace(scales=best.scales, noise=best.noise)
    return survey


def corrected(array: Array, survey: Survey) -> Survey:
    """`survey` with each bearing moved towards where the other measurements put it.

    A wrong label tilts a measurement's phases in just one way, and noise in all ways alike. That
    gives the variances of both, and so the share of each tilt that is the label's (empirical
    Bayes).
    """
    labels_deg, size = survey.theta_deg, len(array)
    wavelength_m = array.wave_speed_m_s(iq=True) / survey.frequency_hz
    for _ in range(ROUNDS):
        places, factors = measured_factors(array, survey)
        inverse = np.linalg.inv(_gram(places, survey.scales, survey.noise))
        misses = inverse @ (factors - factors.mean(axis=0)) / inverse.diagonal()[:, None]
        expected = factors - misses  # from all the others
        before, after = (
            steering(array.geometry.elements_m, nearby, wavelength_m)
            for nearby in array.geometry.place(
                survey.theta_deg + np.c_[[-0.05, 0.05]], survey.range_m
            )
        )
        tilts, weights = 10 * np.angle(after / before), np.abs(expected) ** 2  # for each degree
        tilts -= np.average(tilts, axis=1, weights=weights, keepdims=True)
        slopes, information = 1j * tilts * expected, np.sum(weights * tilts**2, axis=1) + 1e-12
        steps_deg = np.sum(slopes.conj() * misses, axis=1).real / information
        noise = np.mean(np.abs(misses - steps_deg[:, None] * slopes) ** 2) * size / (2 * size - 3)
        offsets_deg = survey.theta_deg + steps_deg - labels_deg
        variances = noise / information
        of_labels = max(np.average(offsets_deg**2 - variances, weights=information), 0.0)
        goal_deg = labels_deg + offsets_deg * of_labels / (of_labels + variances + 1e-12)
        survey = survey._replace(theta_deg=(survey.theta_deg + goal_deg) / 2)
    return survey


def train_regressors(array: Array, survey: Survey) -> Model:
    """PCA-MSVR for each count, on sums of the learnt responses, within the surveyed region."""
    rising_deg = np.sort(survey.theta_deg % 360)
    gaps_deg = np.diff(rising_deg, append=rising_deg[0] + 360)
    first_deg, width_deg = rising_deg[(gaps_deg.argmax() + 1) % len(gaps_deg)], 360 - gaps_deg.max()
    if gaps_deg.max() < 2 * np.sort(gaps_deg)[-2]:  # it goes all round
        width_deg = 360.0
    limits_m = (survey.range_m.min(), survey.range_m.max()) if survey.scales[1] else None
    region = learnt_region(array, survey)._replace(first_deg=first_deg, width_deg=width_deg)
    return narrowband.train(replace(array, range_m=limits_m), region, channel_errors=False)


def _likeliest_kernel(array: Array, survey: Survey) -> Survey:
    """By the marginal likelihood, with the factors' own variance profiled out."""
    places, factors = measured_factors(array, survey)
    targets = np.ascontiguousarray(factors - factors.mean(axis=0)).view(float)
    aperture = array.geometry.aperture_m * survey.frequency_hz / array.wave_speed_m_s(iq=True)
    # Range can matter only if it bends the wave, by π ρ (aperture / 2)², more than noise might.
    rho_span = np.ptp(places[:, -1])
    rho_unit = 1 / rho_span if np.pi * rho_span * (aperture / 2) ** 2 > 0.01 else 0.0

    def kernel(logs: Reals) -> tuple[tuple[float, float], float]:
        direction, rho, noise = np.exp(logs).tolist()
        return (direction, float(rho * rho_unit)), noise + NUGGET

    def cost(logs: Reals) -> float:
        root = cho_factor(_gram(places, *kernel(logs)))
        square = np.sum(targets * cho_solve(root, targets)) + 1e-300
        return len(targets) * np.log(square) + 2 * np.log(root[0].diagonal()).sum()

    starts = np.log(list(itertools.product((1, 3, 10, 30), (0.3, 2), (1e-4, 1e-2, 1))))
    bounds = np.log([(0.1, 300), (0.01, 30), (NUGGET, 100)])
    scales, noise = kernel(minimize(cost, min(starts, key=cost), bounds=bounds, tol=1e-4).x)
    return survey._replace(scales=scales, noise=noise)


def _gram(places: Reals, scales: tuple[float, float], noise: float) -> Reals:
    similar = similarities(places, places, by_coordinate(scales, places.shape[1] - 1))
    return similar + noise * np.eye(len(places))
