"""From a subspace to the places that explain it best, and most plainly.

The model's guess is refined and tested against the data. Only if that fails is there a search.
Then whatever the data cannot tell from a plainer story is replaced by it: a far source, one in a
flat array's own plane, or one at the array file's limit. This matters on a small array, where
three sources with free ranges and elevations have almost as many unknowns as there are equations.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rtloc.jit import Complexes, Integers, Reals, kernel
from rtloc.locator.grid import far_grid, whole_grid
from rtloc.locator.refine import RANGE, RIM, Linear, energy
from rtloc.locator.region import Region
from rtloc.locator.search import Solution, search, settle
from rtloc.locator.subspace import Subspace
from rtloc.locator.uncertainty import assess, redundancy, unseen_variance

CLEARLY = 3.5  # standard deviations
SCARCE = 3  # with this few spare equations a source, free places fit too easily
ROUGHNESS = 0.02  # the most of a wave's energy that a real array is expected to leave unfitted
FLUKE = 1e-6  # how rarely a wrong place may fit as well as is asked


class Answer(NamedTuple):
    """`assess` describes the last three."""

    places: Reals
    std: Reals
    bias: Reals
    powers: Reals


class Solver:
    """Lengths are in wavelengths."""

    def __init__(self, region: Region) -> None:
        self.region = region
        self.grid, self.far_grid = whole_grid(region), far_grid(region)
        self._free = RIM if region.dims == 3 else 0
        self._plain = RANGE if region.dims == 1 else RANGE | RIM

    def solve(self, subspace: Subspace, guess: Reals | None) -> tuple[Answer, float]:
        """The answer, and its misfit."""
        tried = []
        for solution in self._attempts(subspace, guess):
            if self._convinces(subspace, solution):
                break
            tried.append(solution)
        else:
            solution = self._choose(subspace, tried)

        answer = self.answer(subspace, solution.places, solution.fit)
        start, pins = solution.places.copy(), solution.pins.copy()
        if _pin(start, pins, answer.std, answer.bias, self.region.rho_limits(start)):
            plainer = settle(self.region, subspace, start, pins)
            if plainer.misfit <= solution.misfit + self._allowance(subspace, solution):
                return self.answer(subspace, plainer.places, plainer.fit), plainer.misfit
        return answer, solution.misfit

    def answer(self, subspace: Subspace, places: Reals, fit: Linear) -> Answer:
        region = self.region
        return Answer(places, *assess(subspace, places, fit, region.max_rho, region.dims == 3))

    def _attempts(self, subspace: Subspace, guess: Reals | None) -> Iterator[Solution]:
        region, count = self.region, len(subspace.signal)
        stories = [(self.grid, self._free)]
        if self._spare(subspace) <= SCARCE * count:
            stories.insert(0, (self.far_grid, self._plain))
        for grid, pin in stories:
            if guess is not None:
                start = guess * ([1] * region.dims + [0]) if pin & RANGE else guess
                yield settle(region, subspace, start, np.full(count, pin))
            yield from search(region, grid, subspace, pin)

    def _spare(self, subspace: Subspace) -> int:
        count, size = subspace.signal.shape
        return redundancy(size, count, min(self.region.dims + 1, 3), subspace.rank)

    def _convinces(self, subspace: Subspace, solution: Solution) -> bool:
        """Whether it fits to within noise, or so closely that chance could not have done it."""
        count, share = len(subspace.signal), 0.0
        if subspace.rank == count and (spare := self._spare(subspace)) > 0:
            share = min(FLUKE ** (2 * count / spare), ROUGHNESS)
        fits = _fits(subspace, solution.fit.residual, share)
        return fits and self.region.hidden(solution.places) == 0

    def _choose(self, subspace: Subspace, tried: list[Solution]) -> Solution:
        """Of those that fit about as well as the best, the most plausible."""
        best = min(tried, key=lambda solution: solution.misfit)
        limit = best.misfit + self._allowance(subspace, best)
        return min(
            (solution for solution in tried if solution.misfit <= limit),
            key=lambda one: (self.region.hidden(one.places), -one.pins[0], one.misfit),
        )

    def _allowance(self, subspace: Subspace, best: Solution) -> float:
        """How much worse than `best` the true places may fit: a χ² limit on the extra freedom."""
        count, size = subspace.signal.shape
        spare = max(self._spare(subspace), 1)
        unit = max(best.misfit / spare * (spare + 2) / spare, float(subspace.noise.mean()))
        unit += unseen_variance(self._spare(subspace), size) * float(subspace.weights.mean())
        freedom = count * min(self.region.dims, 2)
        return unit * (math.sqrt(freedom - 1) + CLEARLY) ** 2


@kernel
def _fits(subspace: Subspace, residual: Complexes, share: float) -> bool:
    """Whether noise, and `share` of its energy, account for what is left of each eigenvector."""
    count, size = residual.shape
    limit = (np.sqrt(2 * (size - count)) + 2) ** 2  # χ² passes this about once in 1,000
    for k in range(count):
        if energy(residual[k : k + 1]) > limit * subspace.noise[k] + share * subspace.weights[k]:
            return False
    return True


@kernel
def _pin(places: Reals, pins: Integers, std: Reals, bias: Reals, rho_limits: Reals) -> bool:
    """Move and pin what is not clearly otherwise, and say whether anything changed."""
    changed = False
    for k in range(len(places)):
        rho, sigma = places[k, -1], np.hypot(std[k, -1], bias[k, -1])
        least, most = rho_limits[k, 0], rho_limits[k, 1]
        plain = min(max(rho, least), most)
        if rho < CLEARLY * sigma and least < sigma and most > 2 * least:
            plain = 0.0
        if 0 < abs(rho - plain) < CLEARLY * sigma:
            places[k, -1], changed = plain, True
            pins[k] |= RANGE
        if places.shape[1] == 3 and not pins[k] & RIM:
            length, variance = np.hypot(places[k, 0], places[k, 1]), 0.0
            for d in range(2):
                variance += places[k, d] ** 2 * (std[k, d] ** 2 + bias[k, d] ** 2)
            if length > 0.5 and abs(1 - length) * length < CLEARLY * np.sqrt(variance):
                pins[k] |= RIM
                changed = True
    return changed
