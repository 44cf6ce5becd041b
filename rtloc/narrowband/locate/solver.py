"""From a subspace to the places that explain it: the model's answer, refined, or else a search."""

from collections.abc import Iterator

import numpy as np

from rtloc.jit import Reals
from rtloc.narrowband.locate.grid import Grids
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM, Solution, refine
from rtloc.narrowband.locate.region import Region, outside_sector
from rtloc.narrowband.locate.search import Search
from rtloc.narrowband.locate.selection import misfit_limit, passes_fit_test, unconstrained
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import degrees_of_freedom

FEW_EQUATIONS = 3  # with this few spare equations a source, wrong places fit too easily


def solve(region: Region, grids: Grids, subspace: Subspace, start: Reals | None) -> Solution:
    """Stop at one that passes, and give the most plausible of those that fit about best."""
    tried = []
    for solution in attempts(region, grids, subspace, start):
        tried.append(solution)
        if passes_fit_test(region, subspace, solution):
            break
    if len(tried) == 1:
        return tried[0]
    limit = misfit_limit(region, subspace, min(solution.misfit for solution in tried))
    return min(
        (solution for solution in tried if solution.misfit <= limit),
        key=lambda one: (outside_sector(region, one.places).sum(), -one.constraints[0], one.misfit),
    )


def attempts(
    region: Region, grids: Grids, subspace: Subspace, start: Reals | None
) -> Iterator[Solution]:
    """Where equations are few, far sources in the array's plane are tried first."""
    count = len(subspace.signal)
    free = unconstrained(region, count)
    if degrees_of_freedom(region, subspace, free) <= FEW_EQUATIONS * count:
        far = np.full(count, FIXED_RANGE if region.dims == 1 else FIXED_RANGE | ON_RIM)
        if start is not None:
            yield refine(region, subspace.signal, start * ([1] * region.dims + [0]), far)
        yield from Search(region, grids.far, subspace, far)
    if start is not None:
        yield refine(region, subspace.signal, start, free)
    yield from Search(region, grids.whole, subspace, free)
