"""Near-field MUSIC over direction and range together (Huang and Barkat's form)."""

import numpy as np

from rtloc.jit import Complexes, Reals
from rtloc.narrowband.locate.grid import Grid
from rtloc.narrowband.locate.refine import MAX_COSINE
from rtloc.narrowband.locate.region import Region, outside_sector
from rtloc.narrowband.locate.response import response
from rtloc.narrowband.locate.search import peaks

STEPS = 12  # of at most a grid step each, which crosses a main lobe
SHOULDERS = 12  # further starts for each source; without them 5% of pairs have one peak


def signal_share(waves: Complexes, basis: Complexes) -> Reals:
    """|E aᴴ|² for unit steering vectors (G, M) and the signal eigenvectors (K, M).

    MUSIC's spectrum is 1 / (1 − signal_share).
    """
    return np.sum(np.abs(waves @ basis.conj().T.astype(waves.dtype)) ** 2, axis=1, dtype=float)


def music(region: Region, grid: Grid, basis: Complexes) -> Reals:
    """The spectrum's K highest peaks, each climbed off the grid; fewer if it has fewer."""
    heights = signal_share(grid.waves, basis) * grid.prior
    # Two close peaks can make one on the grid, so climb from its shoulders as well.
    shoulders = grid.places[np.argsort(-heights)[: SHOULDERS * (len(basis) - 1)]]
    places = np.vstack([peaks(grid, heights, 2 * len(basis) + 2), shoulders])
    places, depths = _climb(region, places, grid.steps, basis)
    # Of peaks that are much alike, as grating lobes are, those in the sector come first.
    places = places[np.argsort(depths + (depths + 1e-3) * outside_sector(region, places))]
    alike = np.abs((places[:, None] - places) / grid.steps).max(axis=-1) < 0.5
    return places[~np.tril(alike, -1).any(axis=1)][: len(basis)]


def _climb(region: Region, places: Reals, steps: Reals, basis: Complexes) -> tuple[Reals, Reals]:
    """Gauss-Newton on each unit wave's part in the noise subspace, by up to a grid step a time."""
    noise = np.eye(basis.shape[1]) - basis.conj().T @ basis
    limits = [*[MAX_COSINE] * region.dims, region.max_rho]
    for _ in range(STEPS):
        waves, slopes = response(region, places)
        slopes = slopes.reshape(*places.shape, -1)
        slopes = (slopes - (slopes @ waves.conj()[..., None]).real * waves[:, None]) @ noise
        misses = waves @ noise
        matrix = (slopes @ slopes.conj().mT).real + np.diag(1e-7 / steps**2)
        matrix *= 1 + 1e-6 * np.eye(len(steps))  # a wave from beside an element makes it singular
        if region.dims == 3:
            radial = places * [1, 1, 1, 0]
            matrix += 1e6 * radial[:, :, None] * radial[:, None]
        move = np.linalg.solve(matrix, -(slopes @ misses.conj()[..., None]).real)[..., 0]
        move /= np.maximum(np.abs(move / steps).max(axis=1, keepdims=True), 1)
        places = np.clip(places + move, np.negative(limits), limits)
        if region.dims == 3:
            places[:, :3] /= np.linalg.norm(places[:, :3], axis=1, keepdims=True)
    return places, np.sum(np.abs(misses) ** 2, axis=1)
