"""Random rooms, by Allen and Berkley's image method, and the noise in them."""

from typing import NamedTuple

import numpy as np

from rtloc.array.array import SOUND_M_S
from rtloc.jit import Complexes, Reals
from rtloc.train.sounds import RATE_HZ

TAPS = 4800  # 0.3 s
FINE = 16  # echoes are placed on a grid this much finer than the samples
FURNITURE = 6  # objects that scatter sound once
MOST_IMAGES = 12_000  # of those beyond the nearest, only a sample is taken


class Room(NamedTuple):
    """A shoebox about the origin. `reflections` are the low and the high wall's, for each axis."""

    low_m: Reals
    high_m: Reals
    reflections: Reals  # (2, 3)
    furniture_m: Reals  # (FURNITURE, 3)
    scattering_m: float  # an object's echo over its sound, 1 m from it

    @classmethod
    def around(cls, points_m: Reals, rng: np.random.Generator) -> "Room":
        """From a booth to a hall, with walls that differ; one in eight is the open air."""
        gaps_m = 0.3 * 10 ** np.sqrt(rng.random((2, 2)))  # to the walls
        low_m = points_m.min(axis=0) - np.append(gaps_m[0], rng.uniform(0.6, 1.4))
        high_m = points_m.max(axis=0) + np.append(gaps_m[1], rng.uniform(0.6, 1.8))
        size_m = high_m - low_m
        area_m2 = 2 * np.sum(size_m * np.roll(size_m, 1))
        absorption = 0.161 * size_m.prod() / area_m2 / rng.uniform(0.15, 0.85)  # Sabine
        shares = rng.uniform(0.6, 1.4, (2, 3)) ** rng.choice([1, 1, 3])
        absorbed = np.minimum(absorption * shares / shares.mean(), 0.98)
        if rng.random() < 0.15:  # each side is either bare or lined, which leaves distinct echoes
            bare, lined = rng.uniform(0.03, 0.2, (2, 3)), rng.uniform(0.5, 0.95, (2, 3))
            absorbed = np.where(rng.random((2, 3)) < 0.45, bare, lined)
        reflections = np.sqrt(1 - absorbed)
        scattering_m = rng.choice([0, 0.1, 0.25])
        if rng.random() < 1 / 8:
            reflections, scattering_m = 0 * reflections, 0.0
        return cls(
            low_m, high_m, reflections, rng.uniform(low_m, high_m, (FURNITURE, 3)), scattering_m
        )

    def response(self, elements_m: Reals, source_m: Reals, rng: np.random.Generator) -> Complexes:
        """The spectra (M, TAPS / 2 + 1) of the responses to a source that faces any way."""
        size_m, reach_m = self.high_m - self.low_m, SOUND_M_S * TAPS / RATE_HZ
        counts = [np.arange(-most, most + 1) for most in (reach_m / size_m).astype(int)]
        bounces = np.stack(np.meshgrid(*counts), axis=-1).reshape(-1, 3)
        kept = np.where(np.abs(bounces).sum(axis=1) > 10, min(MOST_IMAGES / len(bounces), 1), 1)
        chosen = rng.random(len(kept)) < kept
        bounces, inside_m = bounces[chosen], source_m - self.low_m
        images_m = (
            self.low_m + bounces * size_m + np.where(bounces % 2, size_m - inside_m, inside_m)
        )
        hits = np.abs([bounces // 2, -(-bounces // 2)])  # on the low wall, and on the high
        gains = np.prod(self.reflections[:, None] ** hits, axis=(0, 2)) / np.sqrt(kept[chosen])
        leaving = np.where(bounces % 2, images_m, -images_m)

        to_furniture_m = np.linalg.norm(self.furniture_m - source_m, axis=1) + 0.3
        images_m, leaving = (
            np.r_[images_m, self.furniture_m],
            np.r_[leaving, self.furniture_m - source_m],
        )
        detours_m = np.r_[0 * gains, to_furniture_m]
        gains = np.r_[gains, self.scattering_m / to_furniture_m]
        facing = rng.normal(0, rng.choice([0.3, 1.0]), 3) * [1, 1, 0.3] - source_m / np.linalg.norm(
            source_m
        )
        ahead = leaving @ facing / np.linalg.norm(leaving, axis=1) / np.linalg.norm(facing)
        gains *= 1 - rng.choice([0, 0, 0.2, 0.35]) * (1 - ahead)

        fine = np.zeros((len(elements_m), FINE * TAPS), np.float32)
        for row, element_m in zip(fine, elements_m, strict=True):
            distances_m = np.sqrt(np.einsum("nd,nd->n", images_m - element_m, images_m - element_m))
            arrivals = ((distances_m + detours_m) * (RATE_HZ * FINE / SOUND_M_S)).astype(int)
            row[:] = np.bincount(arrivals, gains / (distances_m + detours_m / 9), len(row))[
                : len(row)
            ]
        spectra = np.fft.rfft(fine)[:, : TAPS // 2 + 1]
        spectra[:, : round(80 * TAPS / RATE_HZ)] = 0  # every image has one sign, which makes a hum
        return spectra


def diffuse_noise(elements_m: Reals, frames: int, rng: np.random.Generator) -> Complexes:
    """The spectra (M, frames / 2 + 1) of white noise whose coherence is sinc(k d)."""
    size, bands = len(elements_m), 256
    apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2)
    frequencies_hz = (np.arange(bands) + 0.5) * RATE_HZ / 2 / bands
    coherence = np.sinc(2 * frequencies_hz[:, None, None] * apart_m / SOUND_M_S)
    roots = np.linalg.cholesky(coherence + 1e-5 * np.eye(size)).astype(np.float32)
    white = rng.standard_normal((bands, size, frames // bands), np.float32)
    spectra = (roots @ white).view(np.complex64).transpose(1, 0, 2).reshape(size, -1)
    return np.pad(spectra, ((0, 0), (0, frames // 2 + 1 - spectra.shape[1])))
