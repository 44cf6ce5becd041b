"""A band that has not changed is fitted only once a window, and any change is seen at once."""

from unittest.mock import patch

import numpy as np
import pytest

from rtloc import Array, Pipeline
from rtloc.narrowband.estimator import BandEstimator
from rtloc.narrowband.pacing import change
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise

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


def test_a_still_emitter_is_fitted_once_a_window_and_is_always_active():
    rng = np.random.default_rng(0)
    samples = noise(rng, 5 * RATE_HZ) + 3 * emitter(noise(rng, 5 * RATE_HZ, 1), 40)
    with patch.object(
        BandEstimator, "estimate", autospec=True, side_effect=BandEstimator.estimate
    ) as fits:
        estimates = heard(samples)
    assert 24 <= fits.call_count <= 30
    assert {(s.id, s.active, round(s.theta_deg)) for e in estimates for s in e.sources} == {
        (1, True, 40)
    }


@pytest.mark.parametrize("start_s", [1.0, 1.05, 1.1, 1.15])
def test_a_second_emitter_20_db_down_is_reported_in_its_first_update(start_s):
    rng, frames = np.random.default_rng(0), 2 * RATE_HZ
    second = noise(rng, frames, 1) * (np.arange(frames) >= round(start_s * RATE_HZ))[:, None]
    samples = (
        noise(rng, frames) + 20 * emitter(noise(rng, frames, 1), 40) + 2 * emitter(second, -70)
    )
    first = next(estimate for estimate in heard(samples) if estimate.count == 2)
    assert first.time_s == pytest.approx(start_s + 0.05)
