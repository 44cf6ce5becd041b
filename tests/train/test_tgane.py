import numpy as np
import pytest
from sklearn.mixture import GaussianMixture

import rtloc
from rtloc.models.store import fetch
from rtloc.pipeline.narrowband import threshold
from rtloc.train.mixture import Mixture, fit_mixture
from rtloc.train.situations import (
    PAPER_LOW_SNR_DB,
    PAPER_SNR_DB,
    draw_bearings,
    draw_situations,
    draw_wishart,
    half_wave_line,
)
from rtloc.train.tgane import fit_threshold, gap_sets, recipe
from tests.radio import KRAKEN_M, WAVELENGTH_M, noise


def test_the_papers_thresholds_and_error():
    wide, low = (
        fetch(recipe(half_wave_line(7), 1000, snr))["threshold"]
        for snr in (PAPER_SNR_DB, PAPER_LOW_SNR_DB)
    )
    assert wide[0] == pytest.approx(0.0113, abs=0.001)
    assert wide[1] == pytest.approx(0.157, abs=0.01)
    assert low[0] == pytest.approx(0.0125, abs=0.001)


@pytest.mark.parametrize("elements", [half_wave_line(2), KRAKEN_M / WAVELENGTH_M])
def test_a_threshold_for_another_array_counts_unseen_situations(elements):
    gap = threshold(elements, 5000, (-5, 5))
    drawn = draw_situations(np.random.default_rng(1), elements, 5000, (-5, 5), 500, 2)
    nn_gaps, ns_gaps = gap_sets(np.linalg.eigvalsh(drawn[0]), drawn[1])
    assert np.mean(ns_gaps <= gap) < 0.05
    assert np.sum(nn_gaps > gap) < 0.02 * 500


def test_a_backward_snr_range_is_refused():
    with pytest.raises(rtloc.InputError, match="snr_db"):
        rtloc.count_sources(np.eye(7), 1000, "tgane", snr_db=(10, -20))


def test_gap_sets():
    spectra = np.array([[1, 2, 4, 13], [1, 2, 4, 13], [2, 3, 5, 10]])
    nn_gaps, ns_gaps = gap_sets(spectra, np.array([1, 3, 0]))
    assert (20 * nn_gaps).round().tolist() == [1, 2, 1, 2, 5]
    assert (20 * ns_gaps).round().tolist() == [9, 1]


def test_the_threshold_is_where_two_known_densities_cross():
    rng = np.random.default_rng(2)
    training = fit_threshold(rng.normal(0.3, 0.05, 50_000), rng.normal(0.5, 0.05, 50_000), 3)
    assert training.threshold == pytest.approx(0.4, abs=0.003)


def test_the_mixture_and_its_bic_are_scikit_learns():
    rng = np.random.default_rng(3)
    values = rng.normal([0.2, 0.2, 0.4, 0.7], [0.03, 0.03, 0.06, 0.02], (2000, 4)).reshape(-1, 1)
    mixture, bic = fit_mixture(values[:, 0], 6, blur=0.001)
    theirs = GaussianMixture(3, tol=1e-7, random_state=0).fit(values)
    assert np.sort(mixture.means) == pytest.approx(np.sort(theirs.means_[:, 0]), abs=1e-3)
    assert bic.min() == pytest.approx(theirs.bic(values), abs=3)


def test_densities_are_truncated_to_the_unit_interval():
    mixture = Mixture(np.array([0.5, 0.5]), np.array([0.0, 0.9]), np.array([0.01, 0.04]))
    x = np.linspace(0, 1, 2001)
    assert np.trapezoid(mixture.density(x), x) == pytest.approx(1, abs=1e-4)
    half = np.trapezoid(mixture.density(x[:1001]), x[:1001])
    assert mixture.below(np.array([0, 0.5, 1])) == pytest.approx([0, half, 1], abs=1e-4)


@pytest.mark.parametrize("snapshots", [2, 12])
def test_wishart_draws_have_the_eigenvalues_of_real_averages(snapshots):
    rng = np.random.default_rng(4)
    root = noise(rng, 3, 3).astype(complex)
    samples = root @ noise(rng, 8000 * 3, snapshots).reshape(8000, 3, snapshots)
    averaged = np.linalg.eigvalsh(samples @ samples.conj().mT / snapshots)
    drawn = np.linalg.eigvalsh(
        draw_wishart(rng, np.tile(root @ root.conj().T, (8000, 1, 1)), snapshots)
    )
    assert drawn.mean(axis=0) == pytest.approx(averaged.mean(axis=0), rel=0.04, abs=1e-9)
    assert drawn.std(axis=0) == pytest.approx(averaged.std(axis=0), rel=0.08, abs=1e-9)


def test_bearings_keep_apart_and_within_their_span():
    counts = np.arange(1, 7).repeat(100)
    theta_deg = draw_bearings(np.random.default_rng(5), counts, 60)
    assert (np.isfinite(theta_deg).sum(axis=1) == counts).all()
    assert 59 < np.nanmax(np.abs(theta_deg)) <= 60
    assert 15 <= np.nanmin(np.diff(theta_deg)) < 15.5
