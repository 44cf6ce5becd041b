"""Model selection: whether a solution fits, and the simplest that the data cannot tell from it.

Simpler means far, or in a flat array's own plane, or at the array file's limit. This matters on a
small array, where three sources with free ranges and elevations have almost as many unknowns as
there are equations.
"""

import math

import numpy as np

from rtloc.jit import Integers, Reals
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

SIGNIFICANT_STD = 3.5  # standard deviations: a far source gets a range in 1 of 4,000 windows
ARRAY_MISFIT = 0.02  # the most of a wave's energy that a real array is expected to leave unfitted
MAX_MISFIT = 0.15  # of an eigenvector's energy, however noisy it is
FALSE_FIT = 1e-4  # how often a wrong place may pass for the right one


def unconstrained(region: Region, count: int) -> Integers:
    """No constraint, except that an array with depth senses a whole unit vector."""
    return np.array([ON_RIM if region.dims == 3 else 0] * count)


def passes_fit_test(region: Region, subspace: Subspace, solution: Solution) -> bool:
    """Whether it fits each eigenvector to within noise, or as closely as chance seldom would.

    With n spare equations a source, a wrong place leaves a share ε with a probability of ε^(n/2).
    """
    (count, size), residual = subspace.signal.shape, solution.fit.residual
    spare, share = degrees_of_freedom(region, subspace, solution.constraints), 0.0
    if subspace.rank == count and spare > 0:
        share = min(FALSE_FIT ** (2 * count / spare), ARRAY_MISFIT)
    limit = (math.sqrt(2 * (size - count)) + 2) ** 2  # χ² passes this about once in 1,000
    weights = subspace.weights.tolist()
    for k, noise in enumerate(subspace.noise.tolist()):
        allowed = limit * noise + share * weights[k]
        if k < subspace.rank:  # in deep noise, a sidelobe is within the noise too
            allowed = min(allowed, MAX_MISFIT * weights[k])
        if energy(residual[k : k + 1]) > allowed:
            return False
    return not any(outside_sector(region, solution.places).tolist())


def misfit_limit(region: Region, subspace: Subspace, misfit: float) -> float:
    """How badly the true places may fit, if the best free ones have this `misfit`."""
    count, size = subspace.signal.shape
    spare = degrees_of_freedom(region, subspace, unconstrained(region, count))
    noise, weight = sum(subspace.noise.tolist()) / count, sum(subspace.weights.tolist()) / count
    unit = max(misfit / max(spare, 1) * inflation(max(float(spare), 1.0)), noise)
    unit += undetected_variance(spare, size) * weight
    extra = unit * (math.sqrt(count * min(region.dims, 2) - 1) + SIGNIFICANT_STD) ** 2
    return misfit + min(extra, 2 * MAX_MISFIT * count * weight)


def simplest(region: Region, subspace: Subspace, solution: Solution) -> Located:
    """The simplest form of `solution` that a likelihood-ratio test does not reject."""
    free = unconstrained(region, len(solution.places))
    located = with_errors(region, subspace, solution.places, solution.fit, free)
    limit = misfit_limit(region, subspace, solution.misfit)
    start, constraints = solution.places.copy(), solution.constraints.copy()
    while _constrain(region, located, start, constraints):  # holding one source moves the others
        simpler = refine(region, subspace.signal, start, constraints.copy())
        if simpler.misfit > limit:  # a constraint is wrong, but a doubtful range is still no range
            places, bias, far = located.places, located.bias, start[:, -1] == 0
            bias[far, -1], places[far, -1] = np.hypot(bias[far, -1], places[far, -1]), 0.0
            located = located._replace(waves=response(region, places)[0])
            break
        solution, start = simpler, simpler.places.copy()
        located = with_errors(region, subspace, solution.places, solution.fit, free)
    if degrees_of_freedom(region, subspace, free) <= 0:
        # Free places could be anywhere, so the directions' errors are those of constrained ones.
        held = with_errors(region, subspace, solution.places, solution.fit, solution.constraints)
        located.std[:, :-1], located.bias[:, :-1] = held.std[:, :-1], held.bias[:, :-1]
    return located


def _constrain(region: Region, located: Located, places: Reals, constraints: Integers) -> bool:
    """Move and constrain whatever might be simpler than it is; return whether anything changed."""
    before, sigmas = constraints.tolist(), np.hypot(located.std, located.bias).tolist()
    for k, (*cosines, rho) in enumerate(places.tolist()):
        least, most = rho_limits(region, places[k])
        simple, sigma = min(max(rho, least), most), sigmas[k][-1]
        if rho < SIGNIFICANT_STD * sigma and least < sigma and most > 2 * least:
            simple = 0.0
        if simple != rho and not before[k] & FIXED_RANGE:
            places[k, -1] = simple
            constraints[k] |= FIXED_RANGE
        if region.dims == 2 and not before[k] & ON_RIM:
            length = math.hypot(*cosines)
            radial = math.hypot(cosines[0] * sigmas[k][0], cosines[1] * sigmas[k][1])
            if length > 0.5 and abs(1 - length) * length < SIGNIFICANT_STD * radial:
                constraints[k] |= ON_RIM
    return constraints.tolist() != before
