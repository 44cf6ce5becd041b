import numpy as np
import pytest

from rtloc.narrowband.front.covariance import (
    SlidingCovariance,
    SlidingSum,
    moments,
    moments_of_few,
    moments_size,
)
from rtloc.narrowband.front.history import History
from rtloc.narrowband.locate.noise import DAMPING, noise_factors, with_even_noise
from tests.radio import noise


@pytest.mark.parametrize(("frames", "size"), [(0, 3), (1, 2), (511, 5), (3000, 9)])
def test_moments_match_their_formula(frames, size):
    samples = noise(np.random.default_rng(0), frames, size) + np.complex64(2 - 1j)
    extended = np.c_[samples, np.ones(frames)]
    row, precise = np.full((2, moments_size(size)), np.nan, complex)
    moments(samples, row)
    assert np.allclose(row[:-1], np.ravel(extended.T @ extended.conj()), rtol=1e-5)
    centred = samples - samples[:512].sum(axis=0) / np.clip(frames, 1, 512)
    assert row[-1] == pytest.approx(np.sum(np.sum(np.abs(centred) ** 2, axis=1) ** 2), 1e-4)
    if frames <= 512:
        moments_of_few(samples, precise)
        assert np.allclose(precise, row, rtol=1e-4)


@pytest.mark.parametrize("slots", [1, 2, 7])
def test_a_sliding_sum_is_exact(slots):
    values = np.random.default_rng(1).integers(-99, 99, (40, 3))
    window = SlidingSum(slots, 3)
    for n, value in enumerate(values.astype(float)):
        window.push(value)
        assert (value == values[max(n + 1 - slots, 0) : n + 1].sum(axis=0)).all()


def test_a_burst_100_db_up_leaves_no_trace_at_all():
    hops = noise(np.random.default_rng(2), 30 * 200).reshape(30, 200, 5)
    calm, shaken = SlidingCovariance(5, 4, True), SlidingCovariance(5, 4, True)
    for n, hop in enumerate(hops):
        first, second = calm.push(hop), shaken.push(hop * 1e5 if n == 9 else hop)
        assert np.array_equal(first.covariance, second.covariance) == (not 9 <= n < 13)


def test_an_offset_80_db_above_the_noise_is_removed():
    samples = noise(np.random.default_rng(3), 4000) + np.complex64(1e4j)
    *_, window = map(SlidingCovariance(5, 4, True).push, np.split(samples, 4))
    assert np.allclose(window.covariance, np.cov(samples.T.astype(complex), bias=True), atol=1e-4)
    assert window.kurtosis < 1.1


@pytest.mark.parametrize("lengths", [(0, 70), (95, 105), (200, 210)])
def test_history_holds_the_last_frames(lengths):
    rng = np.random.default_rng(4)
    samples, history, end = noise(rng, 6000, 2), History(50, 2), 0
    for length in rng.integers(*lengths, 28):
        history.push(samples[end : end + length])
        end += length
        assert np.array_equal(history.last(99), samples[:end][-50:])


def test_a_step_of_factor_analysis_solves_its_normal_equations():
    samples = noise(np.random.default_rng(5), 400, 6).astype(complex)
    matrix = samples.T @ samples.conj() / 400
    values, vectors = np.linalg.eigh(matrix)
    projector, mean = vectors[:, :4] @ vectors[:, :4].conj().T, values[:4].mean()
    excess = np.diag(projector @ matrix @ projector - mean * projector).real
    step = np.linalg.solve(np.abs(projector) ** 2 + DAMPING * np.eye(6), excess)
    assert np.allclose(noise_factors(values, np.ascontiguousarray(vectors), 2), mean + step)


def test_evening_the_noise_uncovers_a_source_beneath_a_noisy_channel():
    wave = np.exp(1j * np.arange(5.0))
    covariance = 0.05 * np.outer(wave, wave.conj()) + np.diag([1, 3, 0.7, 1, 1.2])
    leading = np.linalg.eigh(with_even_noise(covariance, 1))[1][:, -1]
    assert abs(np.vdot(leading, wave)) ** 2 / 5 > 0.99
