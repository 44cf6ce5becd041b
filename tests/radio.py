"""IQ with known emitters, made without rtloc's own code."""

import numpy as np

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
