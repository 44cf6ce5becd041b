"""From a subspace to the places that explain it: the model's guess, refined, or else a search."""

from collections.abc import Iterator

import numpy as np

from rtloc.jit import Reals
from rtloc.narrowband.locate.grid import far_grid, whole_grid
from rtloc.narrowband.locate.refine import RANGE, RIM, Solution, refine
from rtloc.narrowband.locate.region import Region, hidden
from rtloc.narrowband.locate.search import Search
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import spare_equations
from rtloc.narrowband.locate.verdict import convinces, free_pins, tolerated

SCARCE = 3  # with this few spare equations a source, wrong places fit too easily


class Solver:
    def __init__(self, region: Region) -> None:
        self._region = region
        self.grid, self._far_grid = whole_grid(region), far_grid(region)

    def solve(self, subspace: Subspace, guess: Reals | None) -> Solution:
        """Stop at one that convinces, and give the most plausible of those that fit about best."""
        region, tried = self._region, []
        for solution in self._attempts(subspace, guess):
            tried.append(solution)
            if convinces(region, subspace, solution):
                break
        if len(tried) == 1:
            return tried[0]
        limit = tolerated(region, subspace, min(solution.misfit for solution in tried))
        return min(
            (solution for solution in tried if solution.misfit <= limit),
            key=lambda one: (hidden(region, one.places).sum(), -one.pins[0], one.misfit),
        )

    def rehearse(self, subspace: Subspace) -> None:
        """Run the kernels that only a hard case reaches."""
        for solution in self._attempts(subspace, None):
            tolerated(self._region, subspace, solution.misfit)

    def _attempts(self, subspace: Subspace, guess: Reals | None) -> Iterator[Solution]:
        """Where equations are scarce, far sources in the array's plane are tried first."""
        region, count = self._region, len(subspace.signal)
        free = free_pins(region, count)
        if spare_equations(region, subspace, free) <= SCARCE * count:
            plain = np.full(count, RANGE if region.dims == 1 else RANGE | RIM)
            if guess is not None:
                yield refine(region, subspace.signal, guess * ([1] * region.dims + [0]), plain)
            yield from Search(region, self._far_grid, subspace, plain)
        if guess is not None:
            yield refine(region, subspace.signal, guess, free)
        yield from Search(region, self.grid, subspace, free)
