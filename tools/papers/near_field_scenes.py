"""The near-field paper's array and signals. Lengths are in wavelengths of the higher tone.

A scene is an array (K, 2) of each source's angle in degrees and range, from the first element.
Nothing here uses rtloc's own wave model.
"""

from dataclasses import dataclass

import numpy as np

from rtloc import Array
from rtloc.train.bound import cramer_rao

UNIFORM = np.arange(8) / 4
UNEVEN = np.array([0, 0.2, 0.5, 0.65, 1.0, 1.3, 1.45, 1.75])
SNAPSHOTS = 1024
TONES, COHERENT = (1 / 8, 1 / 10), (1 / 8, 1 / 8)  # in cycles a sample
SPAN_DEG, APART_DEG, RANGES = 60.0, 15.0, (2.1, 3.1)
FREQUENCY_HZ = 343.0  # which makes a wavelength of sound 1 m


def array_file(elements=UNIFORM):
    """The array as rtloc is told of it."""
    return Array(np.c_[elements, 0 * elements], range_m=RANGES, theta_deg=(-SPAN_DEG, SPAN_DEG))


def swept():
    """The paper's 180 scenes as we read it: a pair 8° and 0.05 apart, moved steadily across."""
    first = np.c_[np.linspace(-90, 82, 180), np.linspace(2.1, 3.05, 180)]
    return np.stack([first, first + np.array([8, 0.05])], axis=1)


def drawn(rng, scenes, count):
    """Independent scenes, uniform within the limits, by rising angle."""
    slack = 2 * SPAN_DEG - APART_DEG * (count - 1)
    theta_deg = np.sort(rng.uniform(0, slack, (scenes, count))) + APART_DEG * np.arange(count)
    return np.stack([theta_deg - SPAN_DEG, rng.uniform(*RANGES, (scenes, count))], axis=-1)


def waves(scene, elements=UNIFORM, wavelengths=1.0, spreading=True):
    """Exact spherical waves (M, K), 1 at the first element; only their phase unless `spreading`."""
    theta, ranges = np.radians(scene[:, 0]), scene[:, 1]
    distances = np.hypot(ranges * np.sin(theta) - elements[:, None], ranges * np.cos(theta))
    phases = np.exp(-2j * np.pi * (distances - ranges) / wavelengths)
    return phases * ranges / distances if spreading else phases


def bound(scene, snr_db, elements=UNIFORM):
    """The Cramér-Rao variances (K, 2) for independent sources."""
    ahead, behind = (
        np.stack([waves(scene + step, elements) for step in sign * 1e-5 * np.eye(2)], axis=-1)
        for sign in (1, -1)
    )
    slopes = (ahead - behind).reshape(len(elements), -1) / 2e-5
    powers = 10 ** (snr_db / 10) * np.eye(len(scene))
    return cramer_rao(waves(scene, elements), slopes, powers, SNAPSHOTS).diagonal().reshape(-1, 2)


@dataclass(frozen=True)
class Setting:
    """The paper's own, or one in which no scene tested is related to any trained on."""

    independent: bool

    def scenes(self, rng):
        """90 to train on and 90 to test."""
        both = drawn(rng, 180, 2) if self.independent else swept()
        return both[::2], both[1::2]

    def samples(self, rng, scene, tones, snr_db):
        """Complex snapshots (M, N) of two tones in white noise."""
        tones = np.array(tones)
        starts = rng.random((2, 1)) * self.independent
        signals = np.exp(2j * np.pi * (np.outer(tones, np.arange(SNAPSHOTS)) + starts))
        heard = waves(scene, UNIFORM, TONES[0] / tones, spreading=self.independent) @ signals
        noise = rng.standard_normal((len(UNIFORM), 2 * SNAPSHOTS)).view(complex) / np.sqrt(2)
        return 10 ** (snr_db / 20) * heard + noise


def covariance(samples):
    return samples @ samples.conj().mT / samples.shape[-1]


def rms(errors):
    """Over scenes and sources: (angle, range)."""
    return np.sqrt(np.mean(np.square(errors), axis=(0, 1)))


def as_scene(sources, truth):
    """rtloc's sources, in the shape of `truth`.

    A missing source is scored as the nearest that was given, and a null range as the middle one.
    """
    middle = np.mean(RANGES)
    said = np.array([(s.theta_deg, s.range_m or middle) for s in sources] or [(0.0, middle)])
    if len(said) == len(truth):
        return said[np.argsort(said[:, 0])]
    return said[np.abs(truth[:, :1] - said[:, 0]).argmin(axis=1)]
