"""Each kernel against a plain NumPy statement of its formula."""

import numpy as np
import pytest
from scipy.optimize import least_squares

from rtloc.array.wavefront import steering
from rtloc.methods import algebra
from rtloc.methods.eigen import decompose, eigenpairs
from rtloc.methods.msvr import Regressor, predict
from rtloc.narrowband.locate.model import features
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM, linearise, refine
from rtloc.narrowband.locate.region import Learnt, Region, outside_sector, rho_limits
from rtloc.narrowband.locate.response import response, spherical_wave, unit_waves
from rtloc.narrowband.locate.subspace import signal_subspace
from rtloc.narrowband.locate.uncertainty import with_errors
from rtloc.train.bound import cramer_rao
from tests.narrowband.scenes import KRAKEN, PAPER, SNAPSHOTS, measured, waves

REGION = Region.of(PAPER, 1.0)
PLACES = PAPER.geometry.place([-20, 25], [2.3, 2.9])
FREE = np.zeros(2, int)


def gaussian(rng, rows, columns):
    return rng.standard_normal((rows, 2 * columns)).view(complex)


def subspace_of(covariance, count=2):
    return signal_subspace(*np.linalg.eigh(covariance), count, float(SNAPSHOTS))


@pytest.mark.parametrize("size", [2, 3, 8, 64])
@pytest.mark.parametrize("snapshots", [0, 1, 200])
@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_eigenpairs(size, snapshots, scale):
    samples = gaussian(np.random.default_rng(size), size, snapshots)
    matrix = samples @ samples.conj().T
    values, vectors = eigenpairs(scale * matrix, 2)
    assert np.allclose(values / scale, np.linalg.eigvalsh(matrix), atol=1e-9)
    assert np.allclose(matrix @ vectors, vectors * values[-2:] / scale, atol=1e-9)
    assert np.allclose(vectors.conj().T @ vectors, np.eye(2))
    values, vectors = decompose(matrix)
    assert np.allclose(vectors * values @ vectors.conj().T, matrix)


def test_small_algebra():
    rng = np.random.default_rng(0)
    rows, others = gaussian(rng, 3, 7), gaussian(rng, 2, 7)
    assert np.allclose(algebra.inner(rows, others), rows @ others.conj().T)
    basis, rest = rows.copy(), others.copy()
    assert np.allclose(algebra.orthonormalise(basis) @ basis, rows)
    algebra.project_out(rest, basis)
    assert np.allclose(rest, others - others @ np.linalg.pinv(rows) @ rows)
    for matrix in (rows @ rows.conj().T, (rows @ rows.conj().T).real):
        inverse = matrix.copy()
        algebra.invert(inverse)
        assert np.allclose(inverse, np.linalg.inv(matrix))


def test_predict():
    rng = np.random.default_rng(0)
    shapes = (6,), (4, 6), (4, 50), (2, 50), (2,)
    model = Regressor(*(0.5 * rng.standard_normal(shape, np.float32) for shape in shapes))
    for inputs in rng.standard_normal((10, 6)) * np.geomspace(0.1, 1e3, 10)[:, None]:
        point = model.basis @ (inputs - model.mean)
        likeness = np.exp(-np.sum((point[:, None] - model.supports) ** 2, axis=0))
        assert np.allclose(
            predict(model, inputs), model.weights @ likeness + model.offset, atol=1e-5
        )


def test_features_are_the_projector_of_the_elements_seen():
    signal, seen = gaussian(np.random.default_rng(0), 2, 7), np.array([1, 2, 4, 5])
    projector = signal[:, seen].T @ np.linalg.pinv(signal[:, seen].T)
    square = np.triu(projector.real) + np.tril(projector.imag.T, -1)
    assert np.allclose(features(signal, seen, 0.4), [*square.ravel(), 0.1])


def test_weights():
    values = np.array([0.9, 1.1, 1.02, 11.0]) * 3
    subspace = signal_subspace(np.sort(values), np.eye(4, dtype=complex), 1, 500.0)
    noise = values[:3].mean()
    assert subspace.weights == pytest.approx(2 * 500 * (33 - noise) ** 2 / (33 * noise))
    assert subspace.powers == pytest.approx(33 - noise)
    assert np.allclose(subspace.basis(), [[0, 0, 0, 1]])


@pytest.mark.parametrize("array", [PAPER, KRAKEN])
def test_response_is_the_wave_and_its_derivative(array):
    elements, place = array.geometry.elements_m, array.geometry.place([30], 2.5, 20)
    (wave,), slopes = spherical_wave(elements, place)
    exact = steering(elements, place, 1.0)[0]
    assert np.allclose(wave * np.linalg.norm(exact), exact)
    steps = 1e-6 * np.eye(place.size)
    change = steering(elements, place + steps, 1.0) - steering(elements, place - steps, 1.0)
    assert np.allclose(slopes * np.linalg.norm(exact), change / 2e-6, atol=1e-6)


def test_a_learnt_response_and_its_derivative():
    rng = np.random.default_rng(0)
    fields = rng.random((6, 2)), np.array([2.0, 3.0]), gaussian(rng, 6, 8), gaussian(rng, 1, 8)[0]
    region, place = REGION._replace(learnt=Learnt(*fields)), PLACES[:1]
    (wave,), slopes = response(region, place)
    assert np.allclose(wave, unit_waves(region, place))
    steps = 1e-6 * np.eye(2)
    change = (unit_waves(region, place + steps) - unit_waves(region, place - steps)) / 2e-6
    across = np.eye(8) - np.outer(wave.conj(), wave)  # a wave's length does not matter
    assert np.allclose(slopes @ across, change @ across, atol=1e-6)


def test_refine_reaches_the_minimum_that_another_optimiser_finds():
    rng = np.random.default_rng(0)
    signal = subspace_of(measured(rng, waves(PAPER, [-20, 25], [2.3, 2.9]))).signal

    def residual(flat):
        rows = steering(REGION.elements, flat.reshape(2, 2), 1.0)
        return (signal - signal @ np.linalg.pinv(rows) @ rows).ravel().view(float)

    other = least_squares(residual, PLACES.ravel())
    ours = refine(REGION, signal, PLACES + 0.08, FREE)
    assert ours.misfit == pytest.approx(2 * other.cost, abs=0.05)
    assert np.allclose(ours.places.ravel(), other.x, atol=1e-3)


def test_constraints_hold():
    region, start = Region.of(KRAKEN, 1.0), np.array([[0.3, 0.6, 0.1]])
    signal = subspace_of(measured(np.random.default_rng(0), waves(KRAKEN, [40], 2, 30)), 1).signal
    (place,) = refine(region, signal, start, np.array([FIXED_RANGE | ON_RIM])).places
    assert place[2] == 0.1
    assert np.hypot(*place[:2]) == pytest.approx(1)
    assert np.degrees(np.arctan2(*place[:2])) == pytest.approx(40, abs=1)


def test_random_error_is_the_cramer_rao_bound():
    rows, slopes = spherical_wave(REGION.elements, PLACES)
    powers = np.array([[50, 20j], [-20j, 80]])
    subspace = subspace_of(rows.T @ powers @ rows.conj() + np.eye(8))
    fit = linearise(REGION.elements, None, subspace.signal, PLACES)
    located = with_errors(REGION, subspace, PLACES, fit, FREE)
    bound = cramer_rao(rows.T, slopes.T, powers, SNAPSHOTS)
    assert np.allclose(located.std.ravel(), np.sqrt(bound.diagonal()), rtol=1e-4)
    assert np.allclose(located.powers, [50, 80])


def test_limits_are_measured_from_the_origin():
    for theta_deg in (-55, 0, 40):
        for end, range_m in enumerate((3.1, 2.1)):
            place = PAPER.geometry.place(theta_deg, range_m)
            assert rho_limits(REGION, place)[end] == pytest.approx(place[-1])
    assert outside_sector(REGION, PAPER.geometry.place([-70, -58, 58, 70], 2.5)).tolist() == [
        1,
        0,
        0,
        1,
    ]
