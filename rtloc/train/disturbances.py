"""What reaches microphones without being a wave, and so must be taken for no source."""

import numpy as np

from rtloc.jit import Reals
from rtloc.train import sounds
from rtloc.train.sounds import RATE_HZ


def hum(frames: int, elements: int, rng: np.random.Generator) -> Reals:
    """The mains and its harmonics, which reach every channel at once. Shape (n, M)."""
    mains_hz = rng.choice([50, 60, 100, 120]) + rng.normal(0, 0.05)
    wave = sounds.harmonics(frames, rng, mains_hz, rng.uniform(400, 4000))
    return np.outer(wave, rng.uniform(0.6, 1.4, elements))


def disturbed(samples: Reals, rng: np.random.Generator) -> Reals:
    """`samples` (n, M) with loud hum, or with wind or bumps that differ at every microphone."""
    (frames, elements), samples = samples.shape, samples.copy()
    level = samples.std()
    if rng.random() < 0.4:
        samples += level * 10 ** rng.uniform(0, 2) * hum(frames, elements, rng)
        return samples
    if rng.random() < 0.25:
        knots = np.arange(0, frames + RATE_HZ // 8, RATE_HZ // 8)
        gusts = rng.normal(0, 0.9, len(knots)) + rng.normal(0, 0.4, (elements, len(knots)))
        level *= 10 ** rng.uniform(-1, 0)
        for channel, gust in zip(samples.T, np.exp(gusts), strict=True):
            spectrum = np.fft.rfft(rng.standard_normal(frames)) * sounds.colour(frames, rng) ** 2
            wind = np.fft.irfft(spectrum, frames)
            channel += level * np.interp(np.arange(frames), knots, gust) * wind / wind.std()
        return samples
    for start in rng.integers(0, frames - RATE_HZ // 4, rng.integers(1, 4)):
        part = samples[start:][: round(10 ** rng.uniform(1, 3.6))]
        touched = rng.random(elements) < rng.choice([0.3, 1, 1])
        decay = np.exp(-np.linspace(0, rng.choice([0, 5]), len(part)))[:, None]
        part += (
            level * 10 ** (5 * rng.random() ** 2) * touched * decay * rng.normal(size=part.shape)
        )
    return samples
