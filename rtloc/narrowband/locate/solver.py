"""From a subspace to the places that explain it: the model's answer, refined, or else a search."""

from collections.abc import Iterator

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.narrowband.locate.grid import Grids
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM, Solution, refine
from rtloc.narrowband.locate.region import Region, outside_sector
from rtloc.narrowband.locate.search import Search
from rtloc.narrowband.locate.selection import misfit_limit, passes_fit_test, simplest, unconstrained
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import degrees_of_freedom

FEW_EQUATIONS = 3  # with this few spare equations a source, wrong places fit too easily
# How often a wrong place may pass. A search tries a hundred places where a model tries one.
MODEL_CHANCE, SEARCH_CHANCE = 1e-4, 1e-6


@kernel
def refine_prediction(region: Region, subspace: Subspace, start: Reals) -> tuple[Solution, bool]:
    """The minimum near a model's answer, and whether it fits so well that no search is needed."""
    free = unconstrained(region, len(start))
    solution = refine(region, subspace.signal, start, free)
    few = degrees_of_freedom(region, subspace, free) <= FEW_EQUATIONS * len(start)
    if few or not passes_fit_test(region, subspace, solution, MODEL_CHANCE):
        far = refine(region, subspace.signal, _at_infinity(start), _far(region, len(start)))
        if far.misfit <= misfit_limit(region, subspace, min(far.misfit, solution.misfit)):
            solution = far
    return solution, passes_fit_test(region, subspace, solution, MODEL_CHANCE)


def solve(region: Region, grids: Grids, subspace: Subspace, start: Reals | None) -> Solution:
    """Stop at one that passes, and give the most plausible of those that fit about best."""
    tried = []
    for solution in _attempts(region, grids, subspace, start):
        tried.append(solution)
        if passes_fit_test(region, subspace, solution, SEARCH_CHANCE):
            break
    if len(tried) == 1:
        return tried[0]
    limit = misfit_limit(region, subspace, min(solution.misfit for solution in tried))
    return min(
        (solution for solution in tried if solution.misfit <= limit),
        key=lambda one: (outside_sector(region, one.places).sum(), -one.constraints[0], one.misfit),
    )


def _attempts(
    region: Region, grids: Grids, subspace: Subspace, start: Reals | None
) -> Iterator[Solution]:
    """Where equations are few, far sources in the array's plane are tried first."""
    count = len(subspace.signal)
    free = unconstrained(region, count)
    if degrees_of_freedom(region, subspace, free) <= FEW_EQUATIONS * count:
        far = _far(region, count)
        if start is not None:
            yield refine(region, subspace.signal, _at_infinity(start), far)
        yield from Search(region, grids.far, subspace, far)
    if start is not None:
        yield refine(region, subspace.signal, start, free)
    yield from Search(region, grids.whole, subspace, free)


def warm_up(region: Region, grids: Grids, subspace: Subspace) -> None:
    """Run the kernels that only a hard case reaches."""
    _far(region, len(_at_infinity(grids.far.places[:1])))
    for solution in _attempts(region, grids, subspace, None):
        misfit_limit(region, subspace, solution.misfit)
    outside_sector(region, simplest(region, subspace, solve(region, grids, subspace, None)).places)


@kernel
def _far(region: Region, count: int) -> Integers:
    return np.full(count, FIXED_RANGE if region.dims == 1 else FIXED_RANGE | ON_RIM)


@kernel
def _at_infinity(places: Reals) -> Reals:
    far = places.copy()
    for k in range(len(far)):
        far[k, -1] = 0.0
    return far
