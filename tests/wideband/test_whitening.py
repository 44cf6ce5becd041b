"""Whitened powers, against NumPy's inverse and against what they are for."""

import numpy as np
import pytest

from rtloc.wideband.whitening import Factor, factorise, whitened_powers
from tests.radio import noise
from tests.rooms import apart_deg, circle, replay, room, voice

BINS, FRAMES = 21, 64


def whitened(factor, x, gains):
    powers = np.empty(BINS, np.float32)
    whitened_powers(factor, np.pad(x, [(0, 0), (2, 1)]), np.arange(len(x)), 2, gains, powers)
    return powers


@pytest.mark.parametrize("size", [2, 5, 16])
def test_a_power_is_the_quadratic_form_over_its_mean_in_the_background(size):
    rng, factor = np.random.default_rng(size), Factor.identity(size, BINS)
    x, gains = noise(rng, size, BINS), rng.uniform(0.5, 2, size).astype(np.float32)
    level = (gains[:, None] * x).T
    assert whitened(factor, x, gains) == pytest.approx(np.mean(abs(level) ** 2, axis=1), rel=1e-5)

    waves = noise(rng, BINS * size, 3).reshape(BINS, size, 3)
    covariance = waves @ waves.conj().mT / 3
    parts = np.array([covariance.real, covariance.imag]).transpose(0, 2, 3, 1)
    factorise(factor, np.ascontiguousarray(parts), FRAMES)
    inverse = np.linalg.inv(covariance + size / FRAMES * np.eye(size))
    freedom = np.trace(inverse @ covariance, axis1=1, axis2=2).real
    form = np.einsum("km,kmn,kn->k", level.conj(), inverse, level).real
    assert factor.freedom == pytest.approx(freedom, rel=1e-3)
    assert whitened(factor, x, gains) == pytest.approx(form / freedom, rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_a_word_under_a_near_fan_is_heard(seed):
    ring, fan = circle(8, 0.05), np.random.default_rng(seed).standard_normal(64_000)
    word = np.pad(np.trim_zeros(voice(seed, 1.5), "f")[:8000], (48_000, 8000))
    fan = room(ring, [(-60, 0.5)], 4, signals=[np.convolve(fan, np.hanning(6), "same")])
    word = room(ring, [(70, 1.0)], 4, signals=[word], snr_db=80)
    heard = fan + word * fan.std() / word[48_000:56_000].std() * 10 ** (-6 / 20)
    found = [s.theta_deg for e in replay(ring, heard) if 3 < e.time_s < 3.6 for s in e.sources]
    assert min(apart_deg(theta_deg, 70) for theta_deg in found) < 8
