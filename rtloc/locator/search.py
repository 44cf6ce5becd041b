"""Finding every source with no model: place them one by one, then try moving each.

Each choice scans a grid with the other sources projected out, and is followed by refinement, so
that a coarse grid's error is never mistaken for a further source.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.locator.algebra import orthonormalise, project_out
from rtloc.locator.grid import Grid
from rtloc.locator.refine import Linear, refine, response
from rtloc.locator.region import Region
from rtloc.locator.subspace import Subspace

MAX_SWEEPS = 3
RESTARTS = 4


class Solution(NamedTuple):
    places: Reals  # (K, P)
    misfit: float
    fit: Linear
    pins: Integers  # (K,)


def settle(region: Region, subspace: Subspace, start: Reals, pins: Integers) -> Solution:
    return Solution(*refine(region.elements, subspace.signal, start, pins, region.max_rho), pins)


def search(region: Region, grid: Grid, subspace: Subspace, pin: int) -> Iterator[Solution]:
    """Solutions from ever more effort; stop at the first that is good enough."""
    count = len(subspace.signal)
    nowhere = np.empty((0, region.dims + 1))
    pins = np.full(count, pin)

    def added(places: Reals, place: Reals) -> Solution:
        return settle(region, subspace, np.vstack([places, place]), pins[: len(places) + 1])

    def best_addition(places: Reals, signal: Complexes) -> Reals:
        return grid.places[_scan(region, grid, signal, places).argmax()]

    # Unless sources are coherent, each lies in the subspace by itself: these are MUSIC's peaks.
    basis = subspace.signal[: subspace.rank] / np.sqrt(subspace.weights[: subspace.rank, None])
    heights = _scan(region, grid, basis, nowhere)
    for first in peaks(grid, heights, 1 if count == 1 else RESTARTS):
        if subspace.rank == count:
            places = first[None]
            while len(places) < count:
                places = np.vstack([places, best_addition(places, _rest(region, basis, places))])
            best = settle(region, subspace, places, pins)
        else:
            best = added(nowhere, first)
            while len(best.places) < count:
                best = added(best.places, best_addition(best.places, subspace.signal))
        yield best
        for _ in range(MAX_SWEEPS * (count > 1)):
            before = best
            for _ in range(count):
                others = best.places[1:]
                moved = added(others, best_addition(others, subspace.signal))
                if moved.misfit < 0.98 * best.misfit:
                    yield (best := moved)
                else:
                    best = best._replace(places=np.roll(best.places, -1, axis=0))
            if best.misfit == before.misfit:
                break


def peaks(grid: Grid, heights: Reals, wanted: int) -> Reals:
    """Up to `wanted` places that stand above their neighbours, highest first."""
    order = np.argpartition(-heights, min(len(heights) - 1, 2000))[:2000]
    order = order[np.argsort(-heights[order])]
    return grid.places[order[_summits(grid.places[order] / grid.steps, wanted)]]


@kernel
def _summits(points: Reals, wanted: int) -> Integers:
    """The indices of the first `wanted` points with no earlier point within 1.8."""
    found, count = np.empty(wanted, np.int64), 0
    for i in range(len(points)):
        for j in range(i - 1, -1, -1):
            apart = 0.0
            for d in range(points.shape[1]):
                apart += (points[i, d] - points[j, d]) ** 2
            if apart < 1.8**2:
                break
        else:
            found[count] = i
            count += 1
            if count == wanted:
                break
    return found[:count]


def _span(region: Region, places: Reals) -> Complexes:
    basis, _ = response(region.elements, places)
    orthonormalise(basis)
    return basis


def _rest(region: Region, basis: Complexes, places: Reals) -> Complexes:
    """An orthonormal basis of what `places` leave of the subspace (as in RAP-MUSIC)."""
    rest = basis.copy()
    project_out(rest, _span(region, places))
    return np.linalg.svd(rest, full_matrices=False).Vh[: len(basis) - len(places)]


def _scan(region: Region, grid: Grid, signal: Complexes, others: Reals) -> Reals:
    """How much of `signal` each grid point would explain beyond what `others` do, shape (G,)."""
    basis, rest = _span(region, others), signal.copy()
    project_out(rest, basis)
    products = grid.waves @ np.vstack([rest, basis]).conj().T.astype(np.complex64)
    return _gains(products, len(rest))


@kernel
def _gains(products: Complexes, count: int) -> Reals:
    """|S P⊥ a|² / |P⊥ a|², from a's products with `count` rows of S P⊥ and then with the basis."""
    gains = np.empty(len(products))
    for g in range(len(products)):
        explained, novel = 0.0, 1.0001
        for i in range(count):
            explained += products[g, i].real ** 2 + products[g, i].imag ** 2
        for i in range(count, products.shape[1]):
            novel -= products[g, i].real ** 2 + products[g, i].imag ** 2
        gains[g] = explained / novel
    return gains
