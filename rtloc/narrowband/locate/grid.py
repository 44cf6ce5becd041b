"""Places to try, as close together as the array can tell apart."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rtloc.array.directions import cover
from rtloc.jit import Complexes, Reals
from rtloc.narrowband.locate.region import Region, outside_sector
from rtloc.narrowband.locate.response import unit_waves

FINE_RAD = 0.15  # the RMS change of the wave from one point to the next
COARSE_RAD = 0.7  # the most from which refinement reliably reaches the peak
FINE_ENTRIES = 200_000  # steering entries that a grid may hold for the sake of being fine
MAX_ENTRIES = 4_000_000  # and at all


@dataclass(frozen=True, eq=False)
class Grid:
    places: Reals  # (G, P)
    waves: Complexes  # (G, M), complex64 steering vectors of unit length
    steps: Reals  # (P,)
    coarse: bool  # whether a peak between points may score less than a sidelobe on one
    prior: Reals  # (G,), a little less outside the sector, to decide between grating lobes

    @classmethod
    def of(cls, region: Region, places: Reals, steps: Reals) -> "Grid":
        waves = np.empty((len(places), len(region.elements)), np.complex64)
        for start in range(0, len(places), 4096):
            waves[start : start + 4096] = unit_waves(region, places[start : start + 4096])
        coarse = bool(steps[0] > _steps(region, COARSE_RAD / 2)[0])
        return cls(places, waves, steps, coarse, 1 - 0.05 * outside_sector(region, places))


class Grids(NamedTuple):
    whole: Grid
    far: Grid

    @classmethod
    def of(cls, region: Region) -> "Grids":
        return cls(_whole_grid(region), _far_grid(region))


def _whole_grid(region: Region) -> Grid:
    """Every direction, on rings of ρ from 0 to the nearest."""
    change_rad = FINE_RAD
    while True:
        steps = _steps(region, change_rad)
        rings = 1 + int(region.max_rho / steps[-1])
        size = (2, np.pi, 4 * np.pi)[region.dims - 1] / np.prod(steps[: min(region.dims, 2)])
        size *= len(region.elements)
        if size * rings <= (FINE_ENTRIES if change_rad < COARSE_RAD else MAX_ENTRIES):
            break
        if change_rad >= COARSE_RAD and size <= MAX_ENTRIES:
            rings = int(MAX_ENTRIES / size)  # give up the nearest rings, not bearings
            break
        change_rad *= 1.1
    cosines = cover(region.dims, steps)
    rho = np.repeat(steps[-1] * np.arange(rings), len(cosines))
    return Grid.of(region, np.c_[np.tile(cosines, (rings, 1)), rho], steps)


def _far_grid(region: Region) -> Grid:
    """Only far places and, for a flat array, only those in its plane."""
    steps = _steps(region, FINE_RAD if region.dims == 3 else FINE_RAD / 3)
    if region.dims == 2:
        turn = np.linspace(0, 2 * np.pi, round(2 * np.pi / steps[0]), endpoint=False)
        cosines = np.c_[np.cos(turn), np.sin(turn)]
    else:
        steps = np.maximum(steps, 0.01 * (region.dims == 3))
        cosines = cover(region.dims, steps)
    return Grid.of(region, np.c_[cosines, np.zeros(len(cosines))], steps)


def _steps(region: Region, change_rad: float) -> Reals:
    """The step in each coordinate that changes the wave by about `change_rad`."""
    elements = region.elements
    spreads = elements.std(axis=0)[: region.dims]
    if region.dims == 3:
        spreads[:] = spreads[0]
    # A step in ρ bends the wave by ρ (|p|² − (u·p)²) / 2, and tilts its amplitude by ρ u·p.
    bend = max(np.std(elements[:, 0] ** 2), np.std(np.sum(elements**2, axis=1)))
    cosine_steps = np.minimum(1 / (2 * np.pi * spreads), 0.1 / FINE_RAD)
    return change_rad * np.append(cosine_steps, 1 / np.hypot(np.pi * bend, spreads[0]))
