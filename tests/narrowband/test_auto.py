import numpy as np
import pytest

import rtloc
from rtloc.narrowband.count.auto import LEAST_NOISE, equalised
from rtloc.narrowband.count.presence import ONE_IN_100, noise_edge, unit_diagonal
from rtloc.train.situations import draw_bearings, draw_situations, draw_wishart, half_wave_line
from tests.radio import noise


def share_right(covariances, counts, snapshots=1000):
    return np.mean(np.equal([rtloc.count_sources(one, snapshots) for one in covariances], counts))


def scene(rng, size, snrs_db, noise_db=0.0, echo_db=-np.inf, gain_db=0, trials=300, snapshots=1000):
    """Sources on a half-wave line; noise within ±`noise_db`; for each, an echo from nowhere."""
    theta = np.radians(draw_bearings(rng, np.full(trials, len(snrs_db)), 60))
    waves = np.exp(1j * np.pi * np.arange(size)[:, None] * np.sin(theta)[:, None])
    echoes = np.exp(2j * np.pi * rng.random(waves.shape)) * 10 ** (echo_db / 20)
    mixing = np.concatenate([waves, echoes], axis=2) * 10 ** (np.tile(snrs_db, 2) / 20)
    mixing *= 10 ** (rng.uniform(-gain_db, gain_db, (trials, size, 1)) / 20)
    floors = 10 ** (rng.uniform(-noise_db, noise_db, (trials, size, 1)) / 10)
    return draw_wishart(rng, mixing @ mixing.conj().mT + floors * np.eye(size), snapshots)


@pytest.mark.parametrize(("snr_db", "least"), [(-13, 0.88), (-12, 0.94), (-10, 0.985), (-5, 0.995)])
def test_the_papers_evaluation(snr_db, least):
    rng = np.random.default_rng(1)
    drawn = draw_situations(rng, half_wave_line(7), 1000, (snr_db, snr_db), 3000, most_sources=4)
    assert share_right(*drawn) >= least


@pytest.mark.parametrize(("size", "snapshots"), [(2, 50), (3, 1000), (7, 1000), (16, 100)])
def test_noise_is_no_source_whatever_the_gains(size, snapshots):
    rng = np.random.default_rng(2)
    covariances = scene(rng, size, [-np.inf], 3, trials=2000, snapshots=snapshots)
    assert share_right(covariances, 0, snapshots) >= 0.99


@pytest.mark.parametrize(
    ("size", "snrs_db", "flaws"),
    [
        (7, [0] * 5, {}),
        (7, [0] * 6, {}),
        (7, [30, 0], {}),
        (7, [0, 30, 15], {}),
        (7, [-5, -5], {"noise_db": 3}),
        (7, [0], {"noise_db": 10}),
        (9, [20], {"noise_db": 1, "echo_db": -15, "gain_db": 0.5}),
        (9, [40, 35], {"noise_db": 1, "echo_db": -22, "gain_db": 1}),
        (2, [0], {"noise_db": 3}),
        (3, [0], {"noise_db": 3}),
        (3, [15, 15], {}),
        (4, [10, 10], {"noise_db": 3}),
    ],
)
def test_harder_scenes(size, snrs_db, flaws):
    covariances = scene(np.random.default_rng(3), size, snrs_db, **flaws)
    assert share_right(covariances, len(snrs_db)) >= 0.95


def test_level_layout_and_precision_do_not_matter():
    for covariance in scene(np.random.default_rng(4), 7, [0, 5], trials=5):
        variants = 1e-200 * covariance, 1e200 * covariance, covariance.T, covariance.astype("c8")
        assert {rtloc.count_sources(one, np.int64(1000)) for one in variants} == {2}


def test_silence_a_dead_channel_and_no_noise():
    wave = np.exp(1j * np.arange(5.0)) * [1, 1, 0, 1, 1]
    assert rtloc.count_sources(np.zeros((4, 4)), 100) == 0
    assert rtloc.count_sources(np.eye(4), 100) == 0
    assert rtloc.count_sources(np.outer(wave, wave.conj()), 100) == 1


def test_a_named_method_has_no_presence_test():
    assert rtloc.count_sources(np.diag([1, 1.01, 1.02, 1.2]), 1000, "areg") == 1


@pytest.mark.parametrize(
    ("covariance", "snapshots", "method", "cause"),
    [
        (np.ones((4, 100)), 100, "auto", "shape"),
        (np.triu(np.ones((4, 4))), 100, "auto", "Hermitian"),
        (np.full((4, 4), np.nan), 100, "mdl", "finite"),
        (np.eye(4), 0, "auto", "snapshots"),
        (np.eye(4), 100, "bic", "choose from"),
        (np.eye(3), 100, "sorte", "4 elements"),
    ],
)
def test_refusals(covariance, snapshots, method, cause):
    with pytest.raises(rtloc.InputError, match=cause):
        rtloc.count_sources(covariance, snapshots, method)


def test_kernels_match_their_formulas():
    samples = noise(np.random.default_rng(5), 100, 6).astype(complex) * np.arange(1, 7)
    samples[:, 1:] += samples[:, :1]
    covariance = samples.T @ samples.conj() / 100
    scale = np.diag(covariance).real ** -0.5
    coherence = covariance * np.outer(scale, scale)
    assert np.allclose(unit_diagonal(covariance), coherence)
    loaded = coherence + LEAST_NOISE * np.eye(6)
    scale = np.diag(np.linalg.inv(loaded)).real ** 0.5
    assert np.allclose(equalised(coherence, 100.0), loaded * np.outer(scale, scale))


def test_noise_passes_its_edge_about_as_often_as_stated():
    white = np.broadcast_to(np.eye(16, dtype=complex), (4000, 16, 16))
    largest = np.linalg.eigvalsh(draw_wishart(np.random.default_rng(6), white, 500))[:, -1]
    assert 0.003 < np.mean(largest > noise_edge(16, 500.0, ONE_IN_100)) < 0.015
