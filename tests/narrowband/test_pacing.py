"""A band that has not changed is seldom fitted, and any change is seen at once."""

from unittest.mock import patch

import numpy as np
import pytest

from rtloc import Array, Pipeline
from rtloc.narrowband.estimator import BandEstimator
from rtloc.narrowband.pacing import change, divergence
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise, rough

RATE_HZ = 40_000


def heard(samples):
    return Pipeline(Array(KRAKEN_M), RATE_HZ, carrier_hz=CARRIER_HZ).push(0.01 * samples)


@pytest.mark.parametrize("seed", range(5))
def test_the_change_is_that_of_the_powers_in_an_orthonormal_basis(seed):
    rng = np.random.default_rng(seed)
    waves, *roots = (noise(rng, rows).astype(complex) for rows in (2, 7, 7))
    before, now = (root.T @ root.conj() for root in roots)
    basis = np.linalg.qr(waves.T, "complete").Q
    old, new = (np.diag(basis.conj().T @ each @ basis).real for each in (before, now))
    ratios = [*(new[:2] / old[:2]), new[2:].sum() / old[2:].sum() / 1.5]
    assert change(before, now, waves, 1.5) == pytest.approx(np.abs(np.log(ratios)).max())


def test_the_divergence_of_two_windows_of_one_scene_is_chi_squared():
    rng, snapshots = np.random.default_rng(0), 2000
    mixing = noise(rng, 5).astype(complex)
    windows = noise(rng, 600 * snapshots).reshape(300, 2, snapshots, 5) @ mixing
    scaled = [snapshots / 2 * divergence(*pair) for pair in windows.mT @ windows.conj()]
    assert (np.mean(scaled), np.var(scaled)) == (
        pytest.approx(25, rel=0.1),
        pytest.approx(50, rel=0.3),
    )


@pytest.mark.parametrize("start_s", [2.0, 2.3, 2.6])
def test_a_settled_emitter_that_moves_by_a_degree_is_fitted_again_within_two_windows(start_s):
    rng, start = np.random.default_rng(0), round(start_s * RATE_HZ)
    signal = 3 * noise(rng, start + RATE_HZ // 2, 1)
    waves = np.r_[emitter(signal[:start], 40), emitter(signal[start:], 41)]
    estimates = heard(rough(rng, waves + noise(rng, len(signal))))
    before, after = estimates[-11], estimates[-1]
    assert after.sources[0].theta_deg - before.sources[0].theta_deg == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("amplitude", "least", "most", "digits"), [(3, 5, 9, 0), (0.3, 24, 40, -1)]
)
def test_a_still_emitter_is_fitted_while_averaging_helps_and_is_always_active(
    amplitude, least, most, digits
):
    rng = np.random.default_rng(0)
    samples = noise(rng, 5 * RATE_HZ) + amplitude * emitter(noise(rng, 5 * RATE_HZ, 1), 40)
    with patch.object(
        BandEstimator, "estimate", autospec=True, side_effect=BandEstimator.estimate
    ) as fits:
        estimates = heard(samples)
    assert least <= fits.call_count <= most
    said = {(s.id, s.active, round(s.theta_deg, digits)) for e in estimates for s in e.sources}
    assert said == {(1, True, 40)}


@pytest.mark.parametrize("start_s", [1.0, 1.05, 1.1, 1.15])
def test_a_second_emitter_20_db_down_is_reported_in_its_first_update(start_s):
    rng, frames = np.random.default_rng(0), 2 * RATE_HZ
    second = noise(rng, frames, 1) * (np.arange(frames) >= round(start_s * RATE_HZ))[:, None]
    samples = (
        noise(rng, frames) + 20 * emitter(noise(rng, frames, 1), 40) + 2 * emitter(second, -70)
    )
    first = next(estimate for estimate in heard(samples) if estimate.count == 2)
    assert first.time_s == pytest.approx(start_s + 0.05)
