import numpy as np
import pytest

from rtloc.train.bound import cramer_rao
from tests.narrowband.scenes import PAPER, waves


def derivatives(function, at):
    return [(function(at + step) - function(at - step)) / 2e-5 for step in 1e-5 * np.eye(len(at))]


@pytest.mark.parametrize("correlation", [0, 4 + 3j])
def test_against_a_numerical_fisher_matrix(correlation):
    def steering(places):
        return waves(PAPER, places[::2], places[1::2])

    def powers(p):
        return np.array([[p[0], p[2] + 1j * p[3]], [p[2] - 1j * p[3], p[1]]])

    def covariance(p):
        return steering(p[:4]) @ powers(p[4:8]) @ steering(p[:4]).conj().T + p[8] * np.eye(8)

    truth = np.array([-20, 2.3, 15, 2.9, 10, 6, correlation.real, correlation.imag, 1.0])
    whitened = np.linalg.solve(covariance(truth), derivatives(covariance, truth))
    fisher = 1024 * np.einsum("imn,jnm->ij", whitened, whitened).real
    slopes = np.array(derivatives(steering, truth[:4])).sum(axis=2).T
    bound = cramer_rao(steering(truth[:4]), slopes, powers(truth[4:8]), 1024)
    assert np.allclose(bound, np.linalg.inv(fisher)[:4, :4], rtol=1e-4, atol=1e-9)


def test_against_the_closed_form_for_one_far_source():
    size, power, steps = 6, 2.0, np.arange(6)[:, None]
    wave = np.exp(0.4j * steps)
    expected = 6 * (1 + 1 / (size * power)) / (100 * power * size * (size**2 - 1))
    assert cramer_rao(wave, 1j * steps * wave, np.array([[power]]), 100) == pytest.approx(expected)
