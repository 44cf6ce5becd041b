"""The filter bank and its bins, against their formulas."""

import numpy as np
import pytest

from rtloc.methods.fourier import bit_reversed
from rtloc.narrowband.emission import zero_forcing
from rtloc.narrowband.front.bins import beam_spectra, unpack
from rtloc.narrowband.front.filterbank import TAPS, FilterBank, add_moments, prototype
from rtloc.narrowband.front.occupancy import is_coherent
from tests.radio import noise

BINS = 32


def test_the_bank_is_a_windowed_dft_however_its_input_is_cut():
    rng, waits = np.random.default_rng(0), np.array([0, 45, 7])
    samples, bank = noise(rng, 40_000, 3), FilterBank(BINS, waits)
    pieces = np.split(samples, [3, 20, 21, 500, 39_000])
    parts = np.concatenate([out.spectra for piece in pieces for out in bank.process(piece)], axis=2)
    found = (parts[0] + 1j * parts[1])[..., bit_reversed(BINS)]
    aligned = np.array([samples[45 - wait :, m][:39_955] for m, wait in enumerate(waits)])
    frames = np.lib.stride_tricks.sliding_window_view(aligned, TAPS * BINS, axis=1)[:, ::BINS]
    assert np.allclose(found, np.fft.fft(frames * prototype(BINS).ravel())[..., ::TAPS], atol=1e-5)


def test_a_tone_keeps_its_power_and_reaches_only_the_nearest_bins():
    response = np.abs(np.fft.fft(prototype(BINS).ravel(), 20 * BINS)) ** 2
    assert response.reshape(BINS, 20).sum(axis=0) == pytest.approx(1, abs=0.01)
    assert response[21:-20].max() < 10**-7.5


@pytest.mark.parametrize("bins", [16, 128, 512])
def test_each_bins_covariance_and_a_beams_spectrum(bins):
    rng = np.random.default_rng(1)
    spectra, corrections = noise(rng, 3 * 50, bins).reshape(3, 50, bins), noise(rng, bins, 3) + 0j
    products, squares = np.zeros((3, 3, bins)), np.zeros(bins)
    add_moments(np.array([spectra.real, spectra.imag]), products, squares)
    assert np.allclose(
        squares, np.sum(np.sum(np.abs(spectra) ** 2, axis=0) ** 2, axis=0), rtol=1e-5
    )
    ranks = np.fft.ifftshift(np.arange(bins))
    covariances = unpack(products, squares, ranks, 50, corrections.astype(complex))[0]
    rising = np.fft.fftshift(spectra, axes=2).transpose(2, 0, 1) * corrections[..., None]
    assert np.allclose(covariances, rising @ rising.conj().mT / 50, atol=1e-4)
    waves = noise(rng, 2, 3).astype(complex)
    weights, _ = zero_forcing(waves, covariances[0])
    assert np.allclose(weights @ waves.T, np.eye(2), atol=1e-5)
    powers = np.mean(np.abs(weights @ rising) ** 2, axis=2).T
    assert np.allclose(beam_spectra(covariances, weights), powers / powers.sum(1, keepdims=True))


def test_noise_is_coherent_no_more_often_than_the_gamma_law_says():
    samples = noise(np.random.default_rng(2), 2000 * 5, 300).reshape(2000, 5, 300)
    samples /= np.linalg.norm(samples, axis=2, keepdims=True)
    squares = 300 * np.sum(np.abs(np.triu(samples @ samples.conj().mT, 1)) ** 2, axis=(1, 2))
    one_in_ten = 14.21  # of Gamma(10)
    assert 0.03 < np.mean([is_coherent(float(one), 300.0, 5, one_in_ten) for one in squares]) < 0.1
