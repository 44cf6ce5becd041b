"""The steering grid: the places that cells can vote for, and the frequencies that it serves."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.array.directions import cover
from rtloc.array.wavefront import all_paths_m
from rtloc.errors import InputError
from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.stft import fast_size
from rtloc.wideband.tuning import (
    BAND_HZ,
    BINS,
    COARSEST,
    FLOOR,
    FRAME_S,
    MISS_RAD,
    MOST_VOTERS,
    MOST_WAVES,
    NEAREST_APERTURES,
    NEAREST_WAVELENGTHS,
    RESOLUTION_POWER,
)

LANES = 16  # the places are a multiple of this, so that loops over them vectorise


class Grid(NamedTuple):
    """P places, as V of the elements hear them in each of K bins."""

    axes: Reals  # the array's
    places: Reals  # (P, D + 1)
    cosines: Reals  # (3, P) their directions alone, padded with zeros
    inside: Integers  # (P,) true within the array file's sector
    voters: Integers  # (V,)
    voters_m: Reals  # (V, 3)
    elements_m: Reals  # (M, 3)
    paths_m: Reals  # (V, P) less each place's mean
    steering: Integers  # (K, V, 2, P) the conjugate wave's two parts, in bytes to stay in cache
    diffuse: Reals  # (K, V, V) the coherence of sound from all round: sinc(k d)
    resolution: Reals  # (K,) a weight, which grows with the frequency to 1
    first_bin: int
    bin_hz: float
    rad_m_per_bin: float
    radius_m: float  # the voters' RMS distance from their centre
    step_m: float  # no place is further than this, in RMS path, from the grid
    most_rho: float
    floor: float  # the match from which a vote rises, to 1 for a perfect match


def frame_size(array: Array, sample_rate_hz: float, band_hz: tuple[float, float]) -> int:
    """Samples in a frame, which must resolve the band and outlast the way across the array."""
    low_hz, high_hz = band_hz
    crossing_s = array.geometry.aperture_m / array.wave_speed_m_s(iq=False)
    frame_s = np.clip(FRAME_S, *np.divide(BINS, high_hz - low_hz))
    return fast_size(max(frame_s, 5 * crossing_s) * sample_rate_hz)


def usable_band_hz(
    band_hz: tuple[float, float] | None, sample_rate_hz: float
) -> tuple[float, float]:
    """The band, short of the roll-off of a converter's anti-aliasing filter."""
    low_hz, high_hz = band_hz or BAND_HZ
    high_hz = min(high_hz, 0.47 * sample_rate_hz)
    if high_hz <= low_hz * 1.01:
        raise InputError(
            f"a band from {low_hz:g} Hz does not fit a sample rate of {sample_rate_hz:g} Hz; "
            "give a lower `band`"
        )
    return low_hz, high_hz


@lru_cache(maxsize=1)
def make_grid(array: Array, band_hz: tuple[float, float], sample_rate_hz: float, size: int) -> Grid:
    """The grid for frames of `size` samples."""
    geometry, speed_m_s = array.geometry, array.wave_speed_m_s(iq=False)
    voters = choose_voters(geometry.elements_m)
    voters_m, bin_hz = geometry.elements_m[voters], sample_rate_hz / size
    radius_m = float(np.sqrt(voters_m.var(axis=0).sum()))
    rad_m_per_hz = 2 * np.pi / speed_m_s
    nearest_m = array.nearest_m(
        max(NEAREST_APERTURES * geometry.aperture_m, NEAREST_WAVELENGTHS * speed_m_s / band_hz[1])
    )
    coarsest_m = COARSEST * radius_m / math.sqrt(geometry.dims)
    wanted_m = min(MISS_RAD / (rad_m_per_hz * band_hz[1]), coarsest_m)
    places, paths_m, step_m = _spread_places(voters_m, geometry.dims, nearest_m, wanted_m)

    top_hz = min(band_hz[1], MISS_RAD / (rad_m_per_hz * step_m))
    if top_hz < min(2 * band_hz[0], band_hz[1]):
        top_hz = float(f"{0.95 * top_hz:.2g}")
        raise InputError(
            f"an array {geometry.aperture_m:.3g} m across is too wide to search above "
            f"{top_hz:g} Hz; give --band {top_hz / 8:.2g}:{top_hz:g}, or use closer elements"
        )
    first_bin = max(math.ceil(band_hz[0] / bin_hz), 2)  # clear of an offset's main lobe
    bins = np.arange(first_bin, min(int(top_hz / bin_hz), size // 2 - 2) + 1)[: 2 * BINS[1]]
    phases = np.multiply.outer(rad_m_per_hz * bin_hz * bins, paths_m, dtype=np.float32)
    spreading = 1 / (1 + places[:, -1] * all_paths_m(voters_m, places).T).clip(0.2)
    amplitudes = (np.iinfo(np.int8).max * spreading / spreading.max(axis=0)).astype(np.float32)
    waves = np.empty((len(bins), len(voters), 2, len(places)), np.int8)
    for part, wave in enumerate((np.cos, np.sin)):
        waves[:, :, part] = np.rint(amplitudes * wave(phases))
    gaps_m = np.linalg.norm(voters_m[:, None] - voters_m, axis=2)
    cosines = np.zeros((3, len(places)), np.float32)
    cosines[: geometry.dims] = places[:, :-1].T
    return Grid(
        axes=geometry.axes,
        places=places,
        cosines=cosines,
        inside=np.array([array.beyond_deg(geometry.point(place)[0]) < 0 for place in places]),
        voters=voters,
        voters_m=voters_m,
        elements_m=geometry.elements_m,
        paths_m=paths_m,
        steering=waves,
        diffuse=np.sinc(np.multiply.outer(2 * bin_hz * bins / speed_m_s, gaps_m)).astype(
            np.float32
        ),
        resolution=((bins / bins[-1]) ** RESOLUTION_POWER).astype(np.float32),
        first_bin=first_bin,
        bin_hz=bin_hz,
        rad_m_per_bin=rad_m_per_hz * bin_hz,
        radius_m=radius_m,
        step_m=step_m,
        most_rho=1.5 / nearest_m,
        floor=min(FLOOR / math.sqrt(len(voters)), 0.8),
    )


def choose_voters(elements_m: Reals) -> Integers:
    """Up to MOST_VOTERS elements: the two closest, which cannot alias, then each farthest."""
    apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2).round(5)
    first = int(np.linalg.norm(elements_m, axis=1).round(5).argmin())
    chosen = [first, int(np.argsort(apart_m[first], kind="stable")[1])]
    while len(chosen) < min(len(elements_m), MOST_VOTERS):
        chosen.append(int(apart_m[chosen].min(axis=0).argmax()))
    return np.sort(chosen)


def _spread_places(
    voters_m: Reals, dims: int, nearest_m: float, wanted_m: float
) -> tuple[Reals, Reals, float]:
    """Places whose waves differ evenly, their paths (V, P), and the step that was reached.

    They are drawn from a fine lattice by farthest-point sampling (Gonzalez, 1985). A close source
    is loud and dry, so its low frequencies find it, and the step may grow towards the array.
    """
    step, rings = {1: (0.004, 48), 2: (0.035, 12), 3: (0.065, 10)}[dims]
    directions = cover(dims, np.full(3, step))
    # With few elements any range fits, so rings would only blur the direction.
    rhos = np.arange(rings if len(voters_m) > dims + 1 else 1) / rings / nearest_m
    lattice = np.c_[np.tile(directions, (len(rhos), 1)), np.repeat(rhos, len(directions))]
    paths_m = all_paths_m(voters_m, lattice)
    paths_m = np.ascontiguousarray((paths_m - paths_m.mean(axis=1, keepdims=True)).T, np.float32)
    aperture_m = np.ptp(voters_m, axis=0).max()
    leniency = (1 + (lattice[:, -1] * aperture_m / 3) ** 2).astype(np.float32)
    chosen, step_m = _farthest_points(paths_m, leniency, wanted_m, MOST_WAVES // len(voters_m))
    lattice_m = step / 2 * np.sqrt(voters_m.var(axis=0).sum())  # what no choice from it can beat
    return lattice[chosen], np.ascontiguousarray(paths_m[:, chosen]), max(step_m, lattice_m)


@kernel
def _farthest_points(
    paths_m: Reals, leniency: Reals, wanted_m: float, most: int
) -> tuple[Integers, float]:
    voters, size = paths_m.shape
    chosen, count, latest = np.empty(most + LANES, np.int64), 0, 0
    least, square = np.full(size, np.inf, np.float32), np.empty(size, np.float32)
    ranks = least.view(np.int32)  # in the same order, and the greatest integer is found in vectors
    while True:
        chosen[count], count = latest, count + 1
        for n in range(size):
            square[n] = 0
        for v in range(voters):
            own = paths_m[v, latest]
            for n in range(size):
                square[n] += (paths_m[v, n] - own) * (paths_m[v, n] - own)
        farthest = np.int32(0)
        for n in range(size):
            least[n] = min(least[n], square[n] / (leniency[n] * leniency[n]))
        for n in range(size):
            farthest = max(farthest, ranks[n])
        latest = 0
        while ranks[latest] < farthest:
            latest += 1
        step_m = np.sqrt(least[latest] / voters)
        if count % LANES == 0 and (step_m <= wanted_m or count >= most):
            return chosen[:count], step_m


@kernel
def apart_m(grid: Grid, place: int) -> Reals:
    """The RMS difference between the paths of each place and of this one, shape (P,)."""
    voters, size = grid.paths_m.shape
    square = np.zeros(size, np.float32)
    for v in range(voters):
        own = grid.paths_m[v, place]
        for p in range(size):
            square[p] += (grid.paths_m[v, p] - own) * (grid.paths_m[v, p] - own)
    for p in range(size):
        square[p] = np.sqrt(square[p] / np.float32(voters))
    return square
