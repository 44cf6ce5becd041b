"""Model selection: whether a solution fits, and the simplest that the data cannot tell from it.

Simpler means far, or in a flat array's own plane, or at the array file's limit. This matters on a
small array, where three sources with free ranges and elevations have almost as many unknowns as
there are equations.
"""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.narrowband.locate.refine import FIXED_RANGE, ON_RIM, Solution, energy, refine
from rtloc.narrowband.locate.region import Region, outside_sector, rho_limits
from rtloc.narrowband.locate.response import response
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import (
    Located,
    degrees_of_freedom,
    inflation,
    undetected_variance,
    with_errors,
)

SIGNIFICANT_STD = 3.5  # standard deviations
ARRAY_MISFIT = 0.02  # the most of a wave's energy that a real array is expected to leave unfitted
MAX_MISFIT = 0.15  # of an eigenvector's energy, however noisy it is
MERGED = 30.0  # waves this much stronger than their sum are one place and its derivative


@kernel
def unconstrained(region: Region, count: int) -> Integers:
    """No constraint, except that an array with depth senses a whole unit vector."""
    return np.full(count, ON_RIM if region.dims == 3 else 0)


@kernel
def passes_fit_test(region: Region, subspace: Subspace, solution: Solution, chance: float) -> bool:
    """Whether it fits each eigenvector to within noise, or as closely as only `chance` would.

    With n spare equations a source, a wrong place leaves a share ε with a probability of ε^(n/2).
    """
    count, size = subspace.signal.shape
    spare, share = degrees_of_freedom(region, subspace, solution.constraints), 0.0
    if subspace.rank == count and spare > 0:
        share = min(chance ** (2 * count / spare), ARRAY_MISFIT)
    limit = (np.sqrt(2 * (size - count)) + 2) ** 2  # χ² passes this about once in 1,000
    if energy(solution.fit.mixing) > MERGED * energy(subspace.signal):
        return False
    flags = outside_sector(region, solution.places)
    for k in range(count):
        allowed = limit * subspace.noise[k] + share * subspace.weights[k]
        if k < subspace.rank:  # in deep noise, a sidelobe is within the noise too
            allowed = min(allowed, MAX_MISFIT * subspace.weights[k])
        if flags[k] or energy(solution.fit.residual[k : k + 1]) > allowed:
            return False
    return True


@kernel
def misfit_limit(region: Region, subspace: Subspace, misfit: float) -> float:
    """How badly the true places may fit, if the best free ones have this `misfit`."""
    count, size = subspace.signal.shape
    spare = degrees_of_freedom(region, subspace, unconstrained(region, count))
    noise = weight = 0.0
    for k in range(count):
        noise, weight = noise + subspace.noise[k] / count, weight + subspace.weights[k] / count
    unit = max(misfit / max(spare, 1) * inflation(max(spare, 1.0)), noise)
    unit += undetected_variance(spare, size) * weight
    extra = unit * (np.sqrt(count * min(region.dims, 2) - 1) + SIGNIFICANT_STD) ** 2
    return misfit + min(extra, 2 * MAX_MISFIT * count * weight)


@kernel
def _constrain(region: Region, located: Located, places: Reals, constraints: Integers) -> bool:
    """Move and constrain whatever might be simpler than it is; return whether anything changed."""
    changed = False
    for k in range(len(places)):
        rho, sigma = places[k, -1], np.hypot(located.std[k, -1], located.bias[k, -1])
        least, most = rho_limits(region, places[k])
        simple = min(max(rho, least), most)
        if rho < SIGNIFICANT_STD * sigma and least < sigma and most > 2 * least:
            simple = 0.0
        if simple != rho and not constraints[k] & FIXED_RANGE:
            places[k, -1], changed = simple, True
            constraints[k] |= FIXED_RANGE
        if region.dims == 2 and not constraints[k] & ON_RIM:
            length, variance = np.hypot(places[k, 0], places[k, 1]), 0.0
            for d in range(2):
                variance += places[k, d] ** 2 * (located.std[k, d] ** 2 + located.bias[k, d] ** 2)
            if length > 0.5 and abs(1 - length) * length < SIGNIFICANT_STD * np.sqrt(variance):
                constraints[k] |= ON_RIM
                changed = True
    return changed


@kernel
def simplest(region: Region, subspace: Subspace, solution: Solution) -> Located:
    """The simplest form of `solution` that a likelihood-ratio test does not reject."""
    free = unconstrained(region, len(solution.places))
    located = with_errors(region, subspace, solution.places, solution.fit, free)
    limit = misfit_limit(region, subspace, solution.misfit)
    start, constraints = solution.places.copy(), solution.constraints.copy()
    while _constrain(region, located, start, constraints):  # holding one source moves the others
        simpler = refine(region, subspace.signal, start, constraints.copy())
        if simpler.misfit > limit:  # a constraint is wrong, but a doubtful range is still no range
            for k in range(len(start)):
                if start[k, -1] == 0:
                    located.bias[k, -1] = np.hypot(located.bias[k, -1], located.places[k, -1])
                    located.places[k, -1] = 0.0
            places, std, bias, powers, _ = located
            located = Located(places, std, bias, powers, response(region, places)[0])
            break
        solution, start = simpler, simpler.places.copy()
        located = with_errors(region, subspace, solution.places, solution.fit, free)
    if degrees_of_freedom(region, subspace, free) <= 0:
        # Free places could be anywhere, so the directions' errors are those of constrained ones.
        held = with_errors(region, subspace, solution.places, solution.fit, solution.constraints)
        for k in range(len(start)):
            for d in range(region.dims):
                located.std[k, d], located.bias[k, d] = held.std[k, d], held.bias[k, d]
    return located
