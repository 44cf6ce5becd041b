"""IQ with known emitters, made without rtloc's own code."""

from functools import lru_cache

import numpy as np
from scipy import fft

CARRIER_HZ = 433.92e6
WAVELENGTH_M = 299_792_458 / CARRIER_HZ
_TURNS = 2 * np.pi * np.arange(5) / 5
KRAKEN_M = 0.35 * WAVELENGTH_M * np.c_[np.sin(_TURNS), np.cos(_TURNS)]


def noise(rng, frames, channels=5, centre=0.0, width=1.0):
    """Unit power in each channel, within a band given in cycles a sample."""
    white = rng.standard_normal((int(frames), 2 * channels), np.float32).view(np.complex64)
    if width == 1:
        return white * np.float32(0.5**0.5)
    outside = np.abs(np.fft.fftfreq(len(white)) - centre) > width / 2
    filtered = np.fft.ifft(np.fft.fft(white, axis=0) * ~outside[:, None], axis=0)
    return (filtered / filtered.std()).astype(np.complex64)


def tone(frames, cycles_per_sample):
    return np.exp(2j * np.pi * cycles_per_sample * np.arange(int(frames)))[:, None]


def emitter(signal, theta_deg, positions_m=KRAKEN_M):
    """A (frames, 1) signal from far away, as each antenna receives it."""
    theta = np.radians(theta_deg)
    ahead_m = positions_m @ [np.sin(theta), np.cos(theta)]
    return (signal * np.exp(2j * np.pi * ahead_m / WAVELENGTH_M)).astype(np.complex64)


def channel(offset_hz, width_hz):
    """The `band` of a channel this far from the carrier."""
    return CARRIER_HZ + offset_hz - width_hz / 2, CARRIER_HZ + offset_hz + width_hz / 2


def tuner_noise(rng, frames, rate_hz):
    """Five receivers with no antennas: DC offsets, flicker about them, roll-off, ripple, 8 bits."""
    shaped = fft.ifft(noise(rng, frames) * _tuner_gains(int(frames), rate_hz), axis=0, norm="ortho")
    shaped += noise(np.random.default_rng(1), 1)
    return (np.round(shaped.view(np.float32)) + 0.5).view(np.complex64) / 128


@lru_cache(maxsize=1)
def _tuner_gains(frames, rate_hz):
    cycles = np.abs(np.fft.fftfreq(frames), dtype=np.float32)[:, None]
    flicker = 1 + 2e3 / (cycles * rate_hz + 1)
    passband = (1 + 0.1 * np.cos(60 * cycles)) / (1 + (cycles / 0.42) ** 40)
    return 4 * np.sqrt(flicker * passband) * np.float32([1, 1.3, 0.8, 1.1, 0.9])


def rough(rng, samples):
    """With errors of 0.5 dB and 4° in each channel."""
    gain_db, phase_deg = rng.normal(0, [0.5, 4], (samples.shape[1], 2)).T
    return (samples * 10 ** (gain_db / 20) * np.exp(1j * np.radians(phase_deg))).astype("c8")


# Bearing, offset and width in Hz, and dB over the noise in its own band.
TEN_STATIONS = [
    (37 * k - 170, 210e3 * k - 925e3, width_hz, 12 + 3 * k)
    for k, width_hz in enumerate([200, 3e3, 10e3, 25e3, 12e3, 180e3, 5e3, 12e3, 25e3, 10e3])
]


def ten_stations(rng, frames):
    """At 2.4 MS/s, on a rough KrakenSDR. It repeats with no seam."""
    samples = noise(rng, frames)
    for theta_deg, offset_hz, width_hz, snr_db in TEN_STATIONS:
        signal = noise(rng, frames, 1, offset_hz / 2.4e6, width_hz / 2.4e6)
        samples += emitter(signal * np.sqrt(10 ** (snr_db / 10) * width_hz / 2.4e6), theta_deg)
    return rough(rng, 0.01 * samples)
