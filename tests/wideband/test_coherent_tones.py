"""The near-field paper's two signals, as sound through the whole pipeline."""

import numpy as np
import pytest

from rtloc import Array, Pipeline
from rtloc.settings import Settings
from rtloc.wideband.coherent_tones import ToneWatch

RATE_HZ = 16000
WAVELENGTH_M = 343 / 2000
ARRAY = Array(np.c_[np.arange(8) / 4, np.zeros(8)] * WAVELENGTH_M)
THETA_DEG, RANGE_M = np.array([-20, 25]), np.array([2.3, 2.9]) * WAVELENGTH_M


def tones(frequency_hz, seconds=1.0, phase=1.0):
    """Each 10 dB above white noise."""
    points = RANGE_M * np.array([np.sin(np.radians(THETA_DEG)), np.cos(np.radians(THETA_DEG))])
    distances_m = np.linalg.norm(ARRAY.positions_m[:, :2, None] - points, axis=1)
    time_s = np.arange(round(seconds * RATE_HZ))[:, None, None] / RATE_HZ - distances_m / 343
    heard = np.cos(2 * np.pi * time_s * frequency_hz + [0, phase]) * RANGE_M / distances_m
    noise = np.random.default_rng(0).standard_normal(heard.shape[:2])
    return (0.01 * (np.sqrt(20) * heard.sum(axis=2) + noise)).astype(np.float32)


def watch():
    return ToneWatch(ARRAY, RATE_HZ, (400, 7000), Settings(sources=2))


@pytest.mark.parametrize("frequency_hz", [2000, 1733.3])
@pytest.mark.parametrize("seconds", [0.05, 1])
def test_a_coherent_pair_is_parted_at_its_own_frequency(frequency_hz, seconds):
    fixes = watch().update(tones(frequency_hz, seconds))
    theta_deg, range_m, _ = np.transpose(sorted(ARRAY.geometry.point(fix.place) for fix in fixes))
    assert theta_deg == pytest.approx(THETA_DEG, abs=2)
    assert range_m == pytest.approx(RANGE_M, rel=0.15)
    assert [fix.level_db for fix in fixes] == pytest.approx([-30, -30], abs=2)


def test_anything_else_is_left_to_the_votes():
    noise = np.random.default_rng(1).standard_normal((RATE_HZ, 8))
    murmur = np.convolve(noise[:, 0], np.hanning(8), "same")[:, None]
    for samples in (tones([2000, 1600]), tones(2000) + 0.02 * murmur, noise, 0 * noise):
        assert watch().update(samples) is None


@pytest.mark.parametrize(
    ("frequency_hz", "band"), [(2000, None), (2000, (1900, 2100)), ([2000, 1600], None)]
)
def test_both_sources_are_reported(frequency_hz, band):
    last = Pipeline(ARRAY, RATE_HZ, sources=2, band=band).push(tones(frequency_hz))[-1]
    sources = sorted(last.sources, key=lambda source: source.theta_deg)
    assert [source.theta_deg for source in sources] == pytest.approx(THETA_DEG, abs=1)
    assert [source.range_m for source in sources] == pytest.approx(RANGE_M, rel=0.1)
