"""Talkers in random shoebox rooms, by Allen and Berkley's image method, to train thresholds on."""

import numpy as np

from rtloc.array.array import SOUND_M_S
from rtloc.hw.sim.signals import Speech
from rtloc.jit import Reals

RATE_HZ = 16_000
RESPONSE_S = 0.25
FINE = 8  # echoes are placed on a grid this much finer than the samples


def talk_in_room(
    elements_m: Reals, talkers_m: Reals, frames: int, rng: np.random.Generator
) -> Reals:
    """Float32 samples (frames, M) of talkers (K, 3), all placed about the room's middle.

    Reverberation lasts 0.2 to 0.7 s, levels differ by up to 6 dB, and the SNR is 10 to 35 dB.
    """
    size_m = rng.uniform([5.5, 5.5, 2.6], [9, 7, 3.4])
    middle_m = np.append(size_m[:2] / 2 + rng.uniform(-0.5, 0.5, 2), rng.uniform(0.8, 1.3))
    area_m2 = 2 * np.sum(size_m * np.roll(size_m, 1))
    reflection = np.sqrt(1 - 0.161 * size_m.prod() / area_m2 / rng.uniform(0.2, 0.7))  # Sabine
    samples = np.zeros((frames, len(elements_m)))
    for talker_m in talkers_m:
        response = _response(middle_m + elements_m, middle_m + talker_m, size_m, reflection)
        envelope = Speech((0, RATE_HZ / 2), (int(rng.integers(2**32)),)).read(0, frames)
        voice = (envelope * 1j ** (np.arange(frames) % 4)).real
        heard = np.fft.irfft(
            np.fft.rfft(response, 2 * frames) * np.fft.rfft(voice, 2 * frames), 2 * frames
        )[:, :frames].T
        samples += heard / heard.std() * 10 ** rng.uniform(-0.3, 0)
    samples += rng.standard_normal(samples.shape) * 10 ** (-rng.uniform(10, 35) / 20)
    return samples.astype(np.float32)


def _response(elements_m: Reals, talker_m: Reals, size_m: Reals, reflection: float) -> Reals:
    """Impulse responses, shape (M, taps)."""
    reach_m, taps = SOUND_M_S * RESPONSE_S, round(RESPONSE_S * RATE_HZ)
    counts = [np.arange(-most, most + 1) for most in (reach_m / size_m).astype(int)]
    bounces = np.stack(np.meshgrid(*counts), axis=-1).reshape(-1, 3)
    images_m = bounces * size_m + np.where(bounces % 2, size_m - talker_m, talker_m)
    gains = reflection ** np.abs(bounces).sum(axis=1)
    fine = np.zeros((len(elements_m), FINE * taps))
    for row, element_m in zip(fine, elements_m, strict=True):
        distances_m = np.linalg.norm(images_m - element_m, axis=1)
        arrivals = np.round(distances_m / SOUND_M_S * RATE_HZ * FINE).astype(int)
        row[:] = np.bincount(arrivals, gains / distances_m, len(row))[: len(row)]
    spectra = np.fft.rfft(fine)[:, : taps // 2 + 1]
    spectra[:, : round(80 * RESPONSE_S)] = 0  # every image has the same sign, which makes a hum
    return np.fft.irfft(spectra)
