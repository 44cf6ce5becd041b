"""From a subspace to the places that explain it: the model's answer, refined, or else a search."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from rtloc.jit import Integers, Reals
from rtloc.narrowband.locate.grid import Grids
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM, Solution, refine
from rtloc.narrowband.locate.region import Region, outside_sector
from rtloc.narrowband.locate.search import Search
from rtloc.narrowband.locate.selection import misfit_limit, passes_fit_test, unconstrained
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import degrees_of_freedom

FEW_EQUATIONS = 3  # with this few spare equations a source, wrong places fit too easily


def refine_prediction(region: Region, subspace: Subspace, start: Reals) -> Solution | None:
    """The minimum near a model's answer, if it fits so well that no search is needed."""
    solution = refine(region, subspace.signal, start, unconstrained(region, len(start)))
    if not _has_few_equations(region, subspace) and passes_fit_test(region, subspace, solution):
        return solution
    far = refine(region, subspace.signal, _at_infinity(start), _far(region, len(start)))
    if far.misfit <= misfit_limit(region, subspace, min(far.misfit, solution.misfit)):
        solution = far
    return solution if passes_fit_test(region, subspace, solution) else None


def solve(
    region: Region, grids: Grids, subspace: Subspace, start: Reals | None, is_trial: bool = False
) -> Solution:
    """Stop at one that passes, and give the most plausible of those that fit about best.

    A count that `is_trial` is likely to be wrong, and then no effort would find a fit. So each
    search stops at its first answer, unless the grid is too coarse to trust that.
    """
    tried, effort = [], 1 if is_trial and not grids.whole.coarse else None
    for solution in _attempts(region, grids, subspace, start, effort):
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


def _attempts(
    region: Region, grids: Grids, subspace: Subspace, start: Reals | None, effort: int | None
) -> Iterator[Solution]:
    """Where equations are few, far sources in the array's plane are tried first."""
    free, far = unconstrained(region, len(subspace.signal)), _far(region, len(subspace.signal))
    if _has_few_equations(region, subspace):
        if start is not None:
            yield refine(region, subspace.signal, _at_infinity(start), far)
        yield from islice(Search(region, grids.far, subspace, far), effort)
    if start is not None:
        yield refine(region, subspace.signal, start, free)
    yield from islice(Search(region, grids.whole, subspace, free), effort)


def _has_few_equations(region: Region, subspace: Subspace) -> bool:
    free = unconstrained(region, len(subspace.signal))
    return degrees_of_freedom(region, subspace, free) <= FEW_EQUATIONS * len(free)


def _far(region: Region, count: int) -> Integers:
    return np.array([FIXED_RANGE if region.dims == 1 else FIXED_RANGE | ON_RIM] * count)


def _at_infinity(places: Reals) -> Reals:
    far = places.copy()
    far[:, -1] = 0.0
    return far
