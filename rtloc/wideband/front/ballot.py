"""The places that cells can vote for, and how many votes each would get from mere noise."""

from typing import NamedTuple

import numpy as np

from rtloc.array.array import Array
from rtloc.array.directions import cover
from rtloc.array.wavefront import all_paths_m
from rtloc.errors import InputError
from rtloc.jit import Integers, Reals

MOST_VOTERS = 16  # more elements sharpen a place, but hardly help to find it
MISS_RAD = 0.35  # the RMS phase between a source and the nearest place, on average
COARSEST = (0.06, 0.15, 0.2)  # steps in cosine, by dimension: small arrays resolve by their SNR
ROW_RAD = 0.16  # the RMS phase between one row of the table and the next
TABLE_BYTES = 32e6  # a wide array votes only with the frequencies whose table fits in this
MAX_TABLE_BYTES = 512e6
BANDS = 24  # of frequency, for floors and chance
FLOOR = 1.3  # the least match that earns a vote is this over √M,
HIGHEST_FLOOR = 0.8
RING_RAD = 3.0  # over √M: the RMS phase at which two rings match noise independently
LOUD = 1.6  # rising cells favour a diffuse field's strong modes: its mismatch shrinks by this power


class Ballot(NamedTuple):
    """G directions on R rings of ρ, as V of the elements hear them at each of T wavenumbers."""

    directions: Reals  # (G, D) cosines
    rings: Reals  # (R,) in 1/m
    outside: Integers  # (G,) true beyond the array file's sector
    voters: Integers  # (V,)
    spreads_m: Reals  # (3,) their standard deviation along each axis
    table: Reals  # (T, V, 2, R G): the cosine and sine of wavenumber × path
    rows_per_bin: float  # the row for a frequency of b bins is (b − first_bin) × this, rounded
    bands_per_bin: float  # likewise, rounded down
    first_bin: int
    rad_m_per_bin: float  # the wavenumber of bin 1
    floors: Reals  # (BANDS,) the match from which a vote rises, to 1 for a perfect match
    chance: Reals  # (BANDS, G) the mean vote of a cell of noise
    chance_square: Reals  # (BANDS, G) its mean square
    chance_total: Reals  # (BANDS,) the first, summed over directions


def make_ballot(array: Array, bins: range, rad_m_per_bin: float) -> tuple[Ballot, range]:
    """The ballot, and the part of `bins` that it serves."""
    voters = _spread_out(array.geometry.elements_m)
    elements_m = array.geometry.elements_m[voters]
    radius_m = float(np.linalg.norm(elements_m, axis=1).mean())
    rows_per_bin = min(rad_m_per_bin * radius_m / ROW_RAD, 1.0)
    # Start near where the table will fit, so that no huge lattice is ever laid out.
    top = min(bins[-1], max(round(100 / (radius_m * rad_m_per_bin)), 2 * bins[0]))
    while True:
        directions, rings = _lattice(array, elements_m, top * rad_m_per_bin)
        rows = round((top - bins[0]) * rows_per_bin) + 1
        size = 8 * rows * len(voters) * len(directions) * len(rings)
        if size <= TABLE_BYTES or top <= 2 * bins[0]:
            break
        top = int(0.9 * top)
    if size > MAX_TABLE_BYTES:
        raise InputError(
            "the array is too many wavelengths wide for this band; give a lower `band`"
        )

    places = np.c_[np.tile(directions, (len(rings), 1)), np.repeat(rings, len(directions))]
    paths_m = all_paths_m(elements_m, places).T
    wavenumbers = rad_m_per_bin * (bins[0] + np.arange(rows) / rows_per_bin)
    phases = np.multiply.outer(wavenumbers, paths_m, dtype=np.float32)
    table = np.ascontiguousarray(np.stack([np.cos(phases), np.sin(phases)], axis=2))

    bins = range(bins[0], top + 1)
    middles = rad_m_per_bin * (bins[0] + len(bins) * (np.arange(BANDS) + 0.5) / BANDS)
    noise = _noise_votes(elements_m, paths_m.reshape(len(voters), len(rings), -1), middles)
    far = np.c_[directions, np.zeros(len(directions))]
    outside = np.array([array.beyond_deg(array.geometry.point(place)[0]) > 5 for place in far])
    layout = directions, rings, outside, voters, elements_m.std(axis=0), table
    return Ballot(*layout, rows_per_bin, BANDS / len(bins), bins[0], rad_m_per_bin, *noise), bins


def _spread_out(elements_m: Reals) -> Integers:
    """Up to MOST_VOTERS elements: the two closest, which cannot alias, then each farthest."""
    apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2).round(5)
    first = int(np.linalg.norm(elements_m, axis=1).round(5).argmin())
    chosen = [first, int(np.argsort(apart_m[first], kind="stable")[1])]
    while len(chosen) < min(len(elements_m), MOST_VOTERS):
        chosen.append(int(apart_m[chosen].min(axis=0).argmax()))
    return np.sort(chosen)


def _lattice(array: Array, elements_m: Reals, wavenumber: float) -> tuple[Reals, Reals]:
    """Directions and rings that leave no source much more than MISS_RAD from a place."""
    geometry, dims = array.geometry, array.geometry.dims
    cell_m = MISS_RAD * np.sqrt(12) / wavenumber  # the RMS path across a cell, in one coordinate
    steps = cell_m / np.sqrt(min(dims, 2)) / elements_m.std(axis=0)[:dims]
    directions = cover(dims, np.minimum(steps * (1.3 if dims == 3 else 1), COARSEST[dims - 1]))
    if len(elements_m) <= dims + 1:  # any range fits, so rings would only blur the direction
        return directions, np.zeros(1)

    nearest_m = array.nearest_m(max((0.9 if dims == 1 else 1.6) * geometry.nearest_m, 0.25))
    near, far = (np.c_[directions, np.full(len(directions), rho)] for rho in (1 / nearest_m, 0))
    bend_m = (all_paths_m(elements_m, near) - all_paths_m(elements_m, far)).std(axis=1).max()
    count = min(int(bend_m / cell_m) + 1, 255)
    rings = (np.arange(count) + 0.5) / count / nearest_m
    return directions, rings if count > 1 else rings / 4


def _noise_votes(elements_m: Reals, paths_m: Reals, wavenumbers: Reals) -> tuple[Reals, ...]:
    """Each band's floor, and the mean and mean square of the votes that noise would cast.

    A diffuse field has the coherence Γ = sinc(k d), so its mean match with a wave a is aᴴ Γ a / M²;
    sensor noise has 1 / M. The greater is taken as the mean of a beta distribution, whose variance
    is exact for sensor noise. Where all waves look alike, at low frequencies, the floor is raised.
    `paths_m` has shape (M, R, G).
    """
    size = len(elements_m)
    apart_m = np.linalg.norm(elements_m[:, None] - elements_m, axis=2)
    coherence = np.sinc(wavenumbers[:, None, None] * apart_m / np.pi)
    mismatch = np.ones((len(wavenumbers), paths_m.shape[2]))
    for ring in {0, paths_m.shape[1] - 1}:  # the farthest or the nearest matches it best
        waves = np.exp(1j * wavenumbers[:, None, None] * paths_m[:, ring])
        match = np.sum((coherence @ waves) * waves.conj(), axis=1).real / size**2
        mismatch = np.minimum(mismatch, 1 - match)
    mismatch = np.clip(mismatch / (1 - 1 / size), 0.01, 1) ** LOUD
    distinct = np.clip((1 - np.mean(coherence**2, axis=(1, 2))) / (1 - 1 / size), 1e-3, 1)
    floors = 1 - (1 - min(FLOOR / np.sqrt(size), HIGHEST_FLOOR)) * np.sqrt(distinct)

    levels = np.linspace(0.01**LOUD, 1, 64)
    misses = (size - 1) * levels[:, None] * (1 - 1 / size)  # Beta(hits, misses) is the match
    hits = size - 1 - misses
    edges = np.sin(np.linspace(0, np.pi / 2, 201)) ** 2
    matches = (edges[1:] + edges[:-1]) / 2
    # Written so that the density's poles at 0 and 1 are integrated exactly.
    mass = np.where(
        matches < 0.5,
        np.diff(edges**hits) / hits * (1 - matches) ** (misses - 1),
        -np.diff((1 - edges) ** misses) / misses * matches ** (hits - 1),
    )
    mass /= mass.sum(axis=1, keepdims=True)
    votes = np.maximum(matches - floors[:, None], 0) / (1 - floors[:, None])
    moments = [
        [
            np.interp(row, levels, mass @ vote**power)
            for row, vote in zip(mismatch, votes, strict=True)
        ]
        for power in (1, 2)
    ]
    # Noise gets another chance for each independent ring between the first and the last.
    bend_m = (paths_m[:, -1] - paths_m[:, 0]).std(axis=0)
    tries = 1 + np.outer(wavenumbers, bend_m) * np.sqrt(size) / RING_RAD
    chance, chance_square = np.minimum(tries * np.array(moments), 1).astype(np.float32)
    return floors, chance, chance_square, chance.sum(axis=1)
