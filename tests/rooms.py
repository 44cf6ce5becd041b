"""Rooms made by pyroomacoustics, a simulator that shares nothing with rtloc, and ways to judge."""

import numpy as np
import pyroomacoustics as pra
from scipy.signal import fftconvolve, resample_poly

from rtloc import Array, Pipeline
from rtloc.hw.sim.signals import Speech

SIZE_M = np.array([7.0, 6.0, 3.0])
MIDDLE_M = np.array([3.3, 2.9, 1.3])


def line(count, pitch_m):
    return Array.load(f"line:{count}x{pitch_m}").positions_m


def circle(count, radius_m):
    return Array.load(f"circle:{count}x{radius_m}").positions_m


def grid(side, pitch_m):
    ticks = pitch_m * (np.arange(side) - (side - 1) / 2)
    return np.array([[x, y, 0] for x in ticks for y in ticks])


def point(theta_deg, range_m, elevation_deg=0.0):
    theta, elevation = np.radians(theta_deg), np.radians(elevation_deg)
    level = np.cos(elevation)
    return range_m * np.stack(
        [level * np.sin(theta), level * np.cos(theta), np.sin(elevation) + 0 * theta], -1
    )


def voice(seed, seconds, rate_hz=16_000):
    frames = round(16_000 * seconds)
    speech = (Speech((0, 8000), (seed,)).read(0, frames) * 1j ** (np.arange(frames) % 4)).real
    return resample_poly(speech, rate_hz, 16_000)


def room(positions_m, talkers, seconds=2.5, rate_hz=16_000, rt60_s=0.3, snr_db=25, signals=None):
    """Float32 samples of equally loud talkers, each (theta_deg, range_m[, elevation_deg])."""
    absorption, order = pra.inverse_sabine(rt60_s, SIZE_M)
    box = pra.ShoeBox(
        SIZE_M, fs=rate_hz, materials=pra.Material(absorption), max_order=min(order, 10)
    )
    box.add_microphone_array((MIDDLE_M + positions_m).T)
    for talker in talkers:
        box.add_source(MIDDLE_M + point(*talker))
    box.compute_rir()
    frames = round(seconds * rate_hz)
    samples = np.zeros((frames, len(positions_m)))
    for k in range(len(talkers)):
        signal = signals[k] if signals else voice(k, seconds, rate_hz)
        heard = np.array([fftconvolve(signal, responses[k])[:frames] for responses in box.rir]).T
        samples += heard / heard.std()
    return noisy(samples, snr_db)


def open_air(positions_m, path_m, signal, rate_hz=16_000):
    """A spherical wave from a point, or from one for each sample, with no echoes."""
    distances_m = np.linalg.norm(np.reshape(path_m, (-1, 1, 3)) - positions_m, axis=2)
    sent = 16 * (np.arange(len(signal))[:, None] - distances_m / 343 * rate_hz)
    fine = resample_poly(signal, 16, 1)
    heard = np.interp(sent, np.arange(len(fine)), fine, left=0) / distances_m
    return heard * distances_m.mean()


def diffuse(positions_m, seconds):
    """Noise from all round, at 16 kHz: its coherence is sinc(k d)."""
    apart_m = np.linalg.norm(positions_m[:, None] - positions_m, axis=2)
    coherence = np.sinc(2 * np.arange(8001)[:, None, None] * apart_m / 343)
    shape = (*coherence.shape[:2], 2 * seconds)
    white = np.random.default_rng(0).standard_normal(shape)
    mixed = np.linalg.cholesky(coherence + 1e-3 * np.eye(len(positions_m))) @ white
    seconds_apart = np.fft.irfft(mixed.view(complex), axis=0).transpose(2, 0, 1)
    return seconds_apart.reshape(-1, len(positions_m)).astype(np.float32, order="C")


def noisy(samples, snr_db=25):
    hiss = np.random.default_rng(0).standard_normal(samples.shape) * 10 ** (-snr_db / 20)
    return (0.02 * (samples + hiss)).astype(np.float32)


def replay(positions_m, samples, rate_hz=16_000, **options):
    array = positions_m if isinstance(positions_m, Array) else Array(positions_m)
    return Pipeline(array, rate_hz, **options).push(samples)


def apart_deg(first_deg, second_deg):
    return np.abs((np.asarray(first_deg) - second_deg + 180) % 360 - 180)


def share_right(estimates, theta_deg, within_deg=3.0, from_s=1.0):
    """The share of estimates that hold sources at these bearings, and no others."""

    def is_right(estimate):
        found_deg = [source.theta_deg for source in estimate.sources]
        return len(found_deg) == len(theta_deg) and all(
            apart_deg(found_deg, theta).min() <= within_deg for theta in theta_deg
        )

    return np.mean([is_right(estimate) for estimate in estimates if estimate.time_s >= from_s])


def nearest(estimate, theta_deg):
    return min(estimate.sources, key=lambda source: apart_deg(source.theta_deg, theta_deg))
