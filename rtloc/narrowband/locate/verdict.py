"""Whether a solution can be believed, and the plainest one that the data cannot tell from it.

Plainer means far, or in a flat array's own plane, or at the array file's limit. This matters on a
small array, where three sources with free ranges and elevations have almost as many unknowns as
there are equations.
"""

import numpy as np

from rtloc.jit import Integers, Reals, kernel
from rtloc.narrowband.locate.refine import RANGE, RIM, Solution, energy, refine
from rtloc.narrowband.locate.region import Region, hidden, rho_limits
from rtloc.narrowband.locate.subspace import Subspace
from rtloc.narrowband.locate.uncertainty import (
    BIAS,
    PLACE,
    STD,
    assess,
    caution,
    spare_equations,
    unseen_variance,
)

CLEARLY = 3.5  # standard deviations
ROUGHNESS = 0.02  # the most of a wave's energy that a real array is expected to leave unfitted
MOST_LEFT = 0.15  # of an eigenvector's energy, however noisy it is
MERGED = 30.0  # waves this much stronger than their sum are one place and its derivative
FLUKE = 1e-6  # how rarely a wrong place may fit as well as is asked


@kernel
def free_pins(region: Region, count: int) -> Integers:
    """No pins, except that an array with depth senses a whole unit vector."""
    return np.full(count, RIM if region.dims == 3 else 0)


@kernel
def convinces(region: Region, subspace: Subspace, solution: Solution) -> bool:
    """Whether it fits each eigenvector to within noise, or more closely than chance could."""
    count, size = subspace.signal.shape
    spare, share = spare_equations(region, subspace, free_pins(region, count)), 0.0
    if subspace.rank == count and spare > 0:
        share = min(FLUKE ** (2 * count / spare), ROUGHNESS)
    limit = (np.sqrt(2 * (size - count)) + 2) ** 2  # χ² passes this about once in 1,000
    if energy(solution.fit.mixing) > MERGED * energy(subspace.signal):
        return False
    flags = hidden(region, solution.places)
    for k in range(count):
        allowed = limit * subspace.noise[k] + share * subspace.weights[k]
        if k < subspace.rank:  # in deep noise, a sidelobe is within the noise too
            allowed = min(allowed, MOST_LEFT * subspace.weights[k])
        if flags[k] or energy(solution.fit.residual[k : k + 1]) > allowed:
            return False
    return True


@kernel
def tolerated(region: Region, subspace: Subspace, misfit: float) -> float:
    """How badly the true places may fit, if the best free ones have this `misfit`."""
    count, size = subspace.signal.shape
    spare = spare_equations(region, subspace, free_pins(region, count))
    noise = weight = 0.0
    for k in range(count):
        noise, weight = noise + subspace.noise[k] / count, weight + subspace.weights[k] / count
    unit = max(misfit / max(spare, 1) * caution(max(spare, 1.0)), noise)
    unit += unseen_variance(spare, size) * weight
    extra = unit * (np.sqrt(count * min(region.dims, 2) - 1) + CLEARLY) ** 2
    return misfit + min(extra, 2 * MOST_LEFT * count * weight)


@kernel
def _pin(region: Region, table: Reals, places: Reals, pins: Integers) -> bool:
    """Move and pin whatever might be plainer than it is, and say whether anything changed."""
    changed = False
    for k in range(len(places)):
        rho, sigma = places[k, -1], np.hypot(table[k, STD, -1], table[k, BIAS, -1])
        least, most = rho_limits(region, places[k])
        plain = min(max(rho, least), most)
        if rho < CLEARLY * sigma and least < sigma and most > 2 * least:
            plain = 0.0
        if plain != rho and not pins[k] & RANGE:
            places[k, -1], changed = plain, True
            pins[k] |= RANGE
        if region.dims == 2 and not pins[k] & RIM:
            length, variance = np.hypot(places[k, 0], places[k, 1]), 0.0
            for d in range(2):
                variance += places[k, d] ** 2 * (table[k, STD, d] ** 2 + table[k, BIAS, d] ** 2)
            if length > 0.5 and abs(1 - length) * length < CLEARLY * np.sqrt(variance):
                pins[k] |= RIM
                changed = True
    return changed


@kernel
def conclude(region: Region, subspace: Subspace, solution: Solution) -> tuple[Reals, Reals]:
    """What `assess` says of the plainest form of `solution`."""
    free = free_pins(region, len(solution.places))
    table, powers = assess(region, subspace, solution.places, solution.fit, free)
    limit = tolerated(region, subspace, solution.misfit)
    start, pins = solution.places.copy(), solution.pins.copy()
    while _pin(region, table, start, pins):  # holding one source moves the others
        plainer = refine(region, subspace.signal, start, pins.copy())
        if plainer.misfit > limit:  # some pin is wrong, but a doubtful range is still no range
            for k in range(len(table)):
                if start[k, -1] == 0:
                    table[k, BIAS, -1] = np.hypot(table[k, BIAS, -1], table[k, PLACE, -1])
                    table[k, PLACE, -1] = 0.0
            break
        solution, start = plainer, plainer.places.copy()
        table, powers = assess(region, subspace, solution.places, solution.fit, free)
    if spare_equations(region, subspace, free) <= 0:
        # Free places could be anywhere, so the directions' errors are those of the pinned ones.
        pinned, _ = assess(region, subspace, solution.places, solution.fit, solution.pins)
        for k in range(len(table)):
            for d in range(region.dims):
                table[k, STD, d], table[k, BIAS, d] = pinned[k, STD, d], pinned[k, BIAS, d]
    return table, powers
