import numpy as np
import pytest
from scipy.signal import upfirdn

from rtloc.errors import InputError
from rtloc.narrowband.front.tuner import Tuner, _design
from tests.radio import noise, tone

RATE_HZ = 240e3


def gain_db(offset_hz):
    tuner = Tuner(RATE_HZ, 50e3, 12.5e3, np.zeros(1))
    tuned = tuner.process(tone(4000, (50e3 + offset_hz) / RATE_HZ).astype(np.complex64))
    return 20 * np.log10(np.abs(tuned).max())


def test_the_response():
    assert [gain_db(hz) for hz in (0, -4600, 4600)] == pytest.approx([0, 0, 0], abs=0.01)
    assert gain_db(6250) == pytest.approx(-6, abs=0.1)
    assert max(gain_db(sign * hz) for hz in np.geomspace(7850, 1e5, 20) for sign in (-1, 1)) < -95


@pytest.mark.parametrize("width_hz", [2e3, 12.5e3, 150e3])
def test_any_cut_of_the_input_gives_plain_filtering_and_decimation(width_hz):
    rng = np.random.default_rng(0)
    samples = noise(rng, 30_000, 2)
    tuner = Tuner(RATE_HZ, -20e3, width_hz, np.zeros(2))
    cuts = np.sort(rng.choice(np.arange(1, 30_000), 9, replace=False))
    tuned = np.concatenate([tuner.process(block) for block in np.split(samples, cuts)])
    taps, factor = _design(RATE_HZ, -20e3, width_hz, np.zeros(1))
    settled = -(-(taps.shape[1] - 1) // factor)
    plain = upfirdn(taps[0], samples, axis=0)[factor - 1 : 30_000 : factor][settled:]
    assert 0 <= len(plain) - len(tuned) < 32
    assert np.allclose(tuned, plain[: len(tuned)], atol=1e-5)


@pytest.mark.parametrize("width_hz", [12.5e3, RATE_HZ])
@pytest.mark.parametrize("late", [[0, 313, -170], [0.5, 313.3, -170.8]])
def test_delays_are_removed(width_hz, late):
    spectrum = np.fft.fft(noise(np.random.default_rng(1), 16384, 1), axis=0)
    lags = np.exp(-2j * np.pi * np.fft.fftfreq(16384)[:, None] * late)
    tuner = Tuner(RATE_HZ, 0 if width_hz == RATE_HZ else 40e3, width_hz, np.divide(late, RATE_HZ))
    tuned = tuner.process(np.fft.ifft(spectrum * lags, axis=0).astype(np.complex64))
    assert np.abs(tuned - tuned[:, :1]).max() < 1e-3 * tuned.std()


def test_limits():
    with pytest.raises(InputError, match="in seconds"):
        Tuner(RATE_HZ, 0, RATE_HZ, np.array([0.0, 313.0]))
    with pytest.raises(InputError, match="widen"):
        Tuner(1e8, 0, 100, np.zeros(5))
