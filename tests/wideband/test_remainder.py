"""Long frames, and what is left in them once a source is taken out with its echoes."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.wideband.background import Background
from rtloc.wideband.grid import make_grid
from rtloc.wideband.remainder import LONG, SLICES, as_background, quiet_long_frames, without
from rtloc.wideband.stft import Stft
from tests.rooms import circle, point, room

RING = Array(circle(6, 0.1))
GRID = make_grid(RING, (300.0, 7000.0), 16_000, 512)
BINS = GRID.first_bin + np.arange(len(GRID.resolution))
FRAMES = 48_000


def spectra_of(samples, bins=BINS):
    """Shape (N, K, V)."""
    return Stft(RING, 16_000, 512).push(np.asarray(samples, np.float32)).mT[:, bins].copy()


def fan(theta_deg, seed):
    """Once its echoes have built up."""
    noise = np.random.default_rng(seed).standard_normal(FRAMES + 8000)
    return room(RING.positions_m, [(theta_deg, 2.0)], 3.5, signals=[noise], snr_db=80)[8000:]


def beam(theta_deg):
    leads_s = GRID.voters_m @ point(theta_deg, 1.0) / 343
    return np.exp(2j * np.pi * GRID.bin_hz * np.outer(BINS, leads_s)).astype(np.complex64)


def share(left, whole):
    return np.linalg.norm(left) ** 2 / np.linalg.norm(whole) ** 2


@pytest.mark.parametrize("first_bin", [20, 21])
@pytest.mark.parametrize("piece", range(SLICES))
def test_a_tone_falls_in_the_slice_of_its_frequency(first_bin, piece):
    bins = first_bin + 3 + (piece + 0.5) / SLICES - 0.5
    tone = np.sin(2 * np.pi * bins / 512 * np.arange(FRAMES))[:, None] * np.ones(6)
    tone += 0.1 * np.random.default_rng(0).standard_normal(tone.shape)
    long = quiet_long_frames(spectra_of(tone, first_bin + np.arange(8)), first_bin)
    powers = np.sum(np.abs(long[3]) ** 2, axis=(1, 2))
    assert powers[piece] > 0.99 * powers.sum()


def test_what_is_left_is_the_residual_of_least_squares():
    rng = np.random.default_rng(0)
    long, weights = (rng.standard_normal(n).view(complex) for n in [(3, 2, 9, 8), (3, 8)])
    left = without(long, weights)
    for k, piece in np.ndindex(3, 2):
        heard = (long[k, piece] @ weights[k].conj())[:, None]
        fitted = heard @ np.linalg.lstsq(heard, long[k, piece])[0]
        assert left[k, piece] == pytest.approx(long[k, piece] - fitted)


def test_a_fan_goes_with_its_echoes_which_usual_frames_would_leave():
    spectra = spectra_of(fan(40, 1))
    usual, long = spectra.transpose(1, 0, 2)[:, None], quiet_long_frames(spectra, GRID.first_bin)
    assert share(without(long, beam(40)), long) < share(without(usual, beam(40)), usual) / 4


def test_a_second_fan_stays():
    alone, both = (
        quiet_long_frames(spectra_of(samples), GRID.first_bin)
        for samples in (fan(40, 1), fan(40, 1) + fan(-80, 2))
    )
    assert share(without(both, beam(40)), both) > 4 * share(without(alone, beam(40)), alone)


def test_long_frames_with_a_louder_sound_are_left_out():
    samples = fan(40, 1)
    every = quiet_long_frames(spectra_of(samples), GRID.first_bin)
    samples[:16_000] += fan(-80, 2)[:16_000]
    quiet = quiet_long_frames(spectra_of(samples), GRID.first_bin)
    assert every.shape[2] == (FRAMES // 256 - 1 - LONG) // (LONG // 2) + 1
    assert every.shape[2] - quiet.shape[2] in (3, 4)  # a second is four hops


@pytest.mark.parametrize("gain", [0.0, 1e-12, 1.0, 1e9])
def test_the_remainder_is_a_background_at_any_level(gain):
    whole = quiet_long_frames(spectra_of(gain * fan(40, 1)), GRID.first_bin)
    like = Background.empty(GRID)._replace(power=np.ones(len(BINS), np.float32))
    remainder = as_background(without(whole, beam(40)), whole, like, GRID)
    for name in ("covariance", "power"):  # another type would compile in mid-stream
        ours, usual = getattr(remainder, name), getattr(like, name)
        assert (ours.dtype, ours.shape, ours.flags.c_contiguous) == (usual.dtype, usual.shape, True)
    assert remainder.covariance[0].trace() == pytest.approx(6, rel=1e-4)
    assert np.all((remainder.power > 0) & (remainder.power < 1))
