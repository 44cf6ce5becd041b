"""The filter bank and its bins, against their formulas."""

import numpy as np
import pytest

from rtloc.jit import hold
from rtloc.methods.fourier import bit_reversed
from rtloc.narrowband.emission import zero_forcing
from rtloc.narrowband.front.bins import beam_spectra
from rtloc.narrowband.front.filterbank import CHUNK, TAPS, FilterBank, channelise, prototype
from rtloc.narrowband.front.occupancy import is_coherent
from rtloc.narrowband.front.window import Window, take_update
from tests.radio import noise

BINS = 32


def windowed_dft(channels, bins):
    """Of rows of samples: shape (M, T, bins)."""
    frames = np.lib.stride_tricks.sliding_window_view(channels, TAPS * bins, axis=1)[:, ::bins]
    return np.fft.fft(frames * prototype(bins).ravel())[..., ::TAPS]


@pytest.mark.parametrize("bins", [16, 128, 512])
def test_the_bank_is_a_windowed_dft_however_its_input_is_cut(bins):
    rng, waits = np.random.default_rng(0), np.array([0, 45, 7])
    samples, bank = noise(rng, 30_000, 3), FilterBank.of(bins, waits)
    pieces = np.split(samples, [3, 20, 21, 500, 500 + CHUNK, 29_000])
    parts = np.concatenate([channelise(bank, piece).spectra for piece in pieces], axis=2)
    found = (parts[0] + 1j * parts[1])[..., bit_reversed(bins)]
    aligned = np.array([samples[45 - wait :, m][:29_955] for m, wait in enumerate(waits)])
    assert np.allclose(found, windowed_dft(aligned, bins), atol=1e-5)


def test_a_tone_keeps_its_power_and_reaches_only_the_nearest_bins():
    response = np.abs(np.fft.fft(prototype(BINS).ravel(), 20 * BINS)) ** 2
    assert response.reshape(BINS, 20).sum(axis=0) == pytest.approx(1, abs=0.01)
    assert response[21:-20].max() < 10**-7.5


@pytest.mark.parametrize("bins", [16, 128, 512])
def test_the_window_holds_each_bins_covariance_over_its_last_updates(bins):
    rng, hop = np.random.default_rng(1), CHUNK + 2 * bins
    samples, corrections = noise(rng, 5 * hop, 3), noise(rng, bins, 3).astype(complex)
    samples *= np.linspace(0, 2, len(samples), dtype="f4")[:, None] ** 4  # for some kurtosis
    window = Window.empty(FilterBank.of(bins, np.zeros(3, int)), 2, corrections)
    for n, update in enumerate(np.split(samples + np.complex64(3j), 5)):
        latest, centre, peak, beside = take_update(hold(window), update, n)
    spectra = windowed_dft(samples.T, bins)[:, -2 * hop // bins :]
    rising = np.fft.fftshift(spectra, axes=2).transpose(2, 0, 1)
    central = rising[bins // 2]
    central -= central.mean(axis=1, keepdims=True)
    assert np.allclose(latest - centre.mean, central.T[len(latest) :], atol=1e-4)
    raw = rising @ rising.conj().mT / centre.frames
    expected = raw * corrections[..., None] * corrections[:, None].conj()
    assert np.allclose(window.covariances, expected, atol=1e-4)
    powers, outer = np.trace(raw, axis1=1, axis2=2).real, np.arange(bins) != bins // 2
    fourths = np.mean(np.sum(np.abs(rising) ** 2, axis=1) ** 2, axis=1)
    kurtosis = fourths / (powers**2 + np.sum(np.abs(raw) ** 2, axis=(1, 2)))
    assert np.allclose(window.kurtosis[outer], kurtosis.clip(1)[outer], rtol=1e-4)
    assert peak == pytest.approx(powers[outer].max() / 3, rel=1e-4)
    assert beside == pytest.approx(min(expected[bins // 2 + k].trace().real for k in (-2, 2)), 1e-4)


def test_a_beams_spectrum():
    rng = np.random.default_rng(1)
    spectra = noise(rng, BINS * 3, 50).reshape(BINS, 3, 50).astype(complex)
    covariances, waves = spectra @ spectra.conj().mT / 50, noise(rng, 2, 3).astype(complex)
    weights, _ = zero_forcing(waves, covariances[0])
    assert np.allclose(weights @ waves.T, np.eye(2), atol=1e-5)
    powers = np.mean(np.abs(weights @ spectra) ** 2, axis=2).T
    assert np.allclose(beam_spectra(covariances, weights), powers / powers.sum(1, keepdims=True))


def test_noise_is_coherent_no_more_often_than_the_gamma_law_says():
    samples = noise(np.random.default_rng(2), 2000 * 5, 300).reshape(2000, 5, 300)
    samples /= np.linalg.norm(samples, axis=2, keepdims=True)
    squares = 300 * np.sum(np.abs(np.triu(samples @ samples.conj().mT, 1)) ** 2, axis=(1, 2))
    one_in_ten = 14.21  # of Gamma(10)
    assert 0.03 < np.mean([is_coherent(float(one), 300.0, 5, one_in_ten) for one in squares]) < 0.1
