"""Finding every source with no model: alternating projection (Ziskind and Wax, 1988).

Sources are placed one by one, and then each is moved. Each choice scans a grid with the others
projected out, and is refined, so that a coarse grid's error is never taken for a further source.
"""

from collections.abc import Iterator

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.methods.algebra import orthonormalise, project_out
from rtloc.narrowband.locate.grid import Grid
from rtloc.narrowband.locate.refine import Solution, refine
from rtloc.narrowband.locate.region import Region
from rtloc.narrowband.locate.response import response
from rtloc.narrowband.locate.subspace import Subspace

RESTARTS = 4  # from the highest peaks; with fewer, coherent pairs are lost
SAME_MINIMUM = 0.01  # misfits within this share are taken for one minimum
SPLITS = (2, 4, 7)  # in grid steps; without them 3% of close coherent pairs stay merged


class Search:
    """Iterating gives solutions from ever more effort; stop at the first that is good enough."""

    def __init__(
        self, region: Region, grid: Grid, subspace: Subspace, constraints: Integers
    ) -> None:
        self._region, self._grid, self._subspace = region, grid, subspace
        self._count = len(subspace.signal)
        self._pins = constraints
        self._coherent = subspace.rank < self._count
        self._basis = subspace.basis()[: subspace.rank]

    def __iter__(self) -> Iterator[Solution]:
        heights = self._scan(self._basis, np.empty((0, self._region.dims + 1)))
        least = np.inf
        for first in peaks(self._grid, heights, RESTARTS):
            best = self._completed(first[None])
            yield best
            while self._count > 1:
                if abs(best.misfit - least) < SAME_MINIMUM * best.misfit:
                    break
                moved = min(self._moves(best.places), key=lambda solution: solution.misfit)
                if moved.misfit > (1 - SAME_MINIMUM) * best.misfit:
                    break
                yield (best := moved)
            # Reaching the same minimum twice is enough, but coherent sources set more traps.
            if abs(best.misfit - least) < SAME_MINIMUM * best.misfit and not self._coherent:
                return
            least = min(least, best.misfit)

    def _completed(self, places: Reals) -> Solution:
        """`places` and, one by one, the rest.

        Unless sources are coherent each lies in the subspace by itself, and is found as in
        RAP-MUSIC (Mosher and Leahy, 1999). Otherwise each is whatever explains most of what is
        left.
        """
        while len(places) < self._count:
            if self._coherent:
                places = self._with_best(self._refined(places).places, self._subspace.signal)
            else:
                rest = self._basis.copy()
                project_out(rest, self._span(places))
                rest = np.linalg.svd(rest, full_matrices=False).Vh[: self._count - len(places)]
                places = self._with_best(places, rest)
        return self._refined(places)

    def _moves(self, places: Reals) -> Iterator[Solution]:
        """Each source placed afresh, and then the closest two pulled apart.

        Two waves that merge can mimic any two that are close, which traps refinement.
        """
        for k in range(self._count):
            others = np.delete(places, k, axis=0)
            heights = self._scan(self._subspace.signal, others)
            for place in peaks(self._grid, heights, RESTARTS if self._grid.coarse else 1):
                yield self._refined(np.vstack([others, place]))
        if not self._coherent:
            return
        steps = self._grid.steps
        gaps = np.linalg.norm((places[:, None] - places)[..., :-1], axis=-1)
        pair = list(divmod(int(np.argmin(gaps + 9 * np.eye(self._count))), self._count))
        middle = places[pair].mean(axis=0)
        middle[-1] = max(middle[-1], 0.0)
        for step in np.diag(steps)[:-1]:
            for spread in SPLITS:
                start = places.copy()
                start[pair] = middle - spread * step, middle + spread * step
                yield self._refined(start)

    def _refined(self, start: Reals) -> Solution:
        return refine(self._region, self._subspace.signal, start, self._pins[: len(start)])

    def _with_best(self, places: Reals, signal: Complexes) -> Reals:
        return np.vstack([places, self._grid.places[self._scan(signal, places).argmax()]])

    def _span(self, places: Reals) -> Complexes:
        basis, _ = response(self._region, places)
        orthonormalise(basis)
        return basis

    def _scan(self, signal: Complexes, others: Reals) -> Reals:
        """How much of `signal` each grid point would explain beyond what `others` do, (G,)."""
        basis, rest = self._span(others), signal.copy()
        project_out(rest, basis)
        products = self._grid.waves @ np.vstack([rest, basis]).conj().T.astype(np.complex64)
        return _gains(products, len(rest)) * self._grid.prior


def peaks(grid: Grid, heights: Reals, wanted: int) -> Reals:
    """Up to `wanted` places that stand above their neighbours, highest first."""
    if wanted == 1:
        return grid.places[[heights.argmax()]]
    order = np.argpartition(-heights, min(len(heights) - 1, 2000))[:2000]
    order = order[np.argsort(-heights[order])]
    return grid.places[order[_local_maxima(grid.places[order] / grid.steps, wanted)]]


@kernel
def _local_maxima(points: Reals, wanted: int) -> Integers:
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
