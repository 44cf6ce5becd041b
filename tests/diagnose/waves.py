"""Recordings of known sources, made with no rtloc code."""

from functools import cache

import numpy as np
from scipy.signal import fftconvolve

from rtloc import Array
from rtloc.diagnose.excerpt import Excerpt

CARRIER_HZ = 433.92e6


def point(theta_deg, range_m):
    return range_m * np.array([np.sin(np.radians(theta_deg)), np.cos(np.radians(theta_deg)), 0])


def bursts(rng, frames, rate_hz):
    """Noise that comes and goes like syllables."""
    levels = rng.uniform(0, 1, 1 + 8 * frames // int(rate_hz)) ** 3
    return rng.standard_normal(frames) * np.repeat(levels, rate_hz // 8)[:frames]


def open_air(array, *places, rate_hz=16_000, carrier_hz=None, errors=None, signal=None, seed=0):
    """Two seconds of noise sources at (theta_deg, range_m), 20 dB above each channel's own noise.

    `errors` is the channels' (gain_db, phase_deg, delay_s).
    """
    rng, frames = np.random.default_rng(seed), min(2 * rate_hz, 40_000)
    frequency_hz = np.fft.fftfreq(frames, 1 / rate_hz)[:, None]
    side = 1 if carrier_hz else np.sign(frequency_hz)

    def noise(*shape):
        return rng.standard_normal(shape) + bool(carrier_hz) * 1j * rng.standard_normal(shape)

    spectra = np.zeros((frames, len(array)), complex)
    for place in places:
        distance_m = np.linalg.norm(point(*place) - array.positions_m, axis=1)
        delay_s = (distance_m - place[1]) / (299_792_458 if carrier_hz else 343)
        wave = np.exp(-2j * np.pi * (frequency_hz + (carrier_hz or 0)) * delay_s)
        sent = noise(frames) if signal is None else signal(np.arange(frames) / rate_hz)
        spectra += np.fft.fft(sent)[:, None] * wave * place[1] / distance_m
    if errors is not None:
        gain_db, phase_deg, delay_s = map(np.asarray, errors)
        turn = side * np.radians(phase_deg) - 2 * np.pi * frequency_hz * delay_s
        spectra *= 10 ** (gain_db / 20) * np.exp(1j * turn)
    samples = 0.05 * (np.fft.ifft(spectra, axis=0) + 0.1 * noise(frames, len(array)))
    samples = samples.astype(np.complex64) if carrier_hz else samples.real.astype(np.float32)
    return Excerpt(samples, rate_hz, carrier_hz)


@cache
def room(name, *places):
    """Three seconds of talkers in a room that rings for 0.4 s, by pyroomacoustics."""
    import pyroomacoustics as pra

    array, rng = Array.load(name), np.random.default_rng(0)
    size_m, centre_m = [6.0, 5.0, 2.8], np.array([3.1, 2.2, 1.2])
    absorption = pra.Material(pra.inverse_sabine(0.4, size_m)[0])
    box = pra.ShoeBox(size_m, fs=16_000, materials=absorption, max_order=12)
    box.add_microphone_array((centre_m + array.positions_m).T)
    for place in places:
        box.add_source(centre_m + point(*place))
    box.compute_rir()
    voices = [bursts(rng, 48_000, 16_000) for _ in places]
    heard = [
        sum(fftconvolve(v, h)[:48_000] for v, h in zip(voices, rirs, strict=True))
        for rirs in box.rir
    ]
    samples = np.transpose(heard) / np.std(heard) + 0.05 * rng.standard_normal((48_000, len(array)))
    return Excerpt((0.03 * samples).astype(np.float32), 16_000)
