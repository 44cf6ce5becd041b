"""Locating a known number of sources from one covariance at one wavelength."""

from functools import cached_property

import numpy as np

from rtloc.array.array import Array
from rtloc.fix import Fix
from rtloc.jit import Complexes, Reals, kernel
from rtloc.methods.eigen import eigenpairs
from rtloc.methods.msvr import Regressor
from rtloc.narrowband.locate.model import Guesser, guess, guessers
from rtloc.narrowband.locate.music import music
from rtloc.narrowband.locate.refine import energy, linearise, refine
from rtloc.narrowband.locate.region import Region, hidden, rho_limits
from rtloc.narrowband.locate.solver import SCARCE, Solver
from rtloc.narrowband.locate.spectrum import Spectrum
from rtloc.narrowband.locate.subspace import Subspace, weigh
from rtloc.narrowband.locate.uncertainty import BIAS, PLACE, STD, assess, spare_equations
from rtloc.narrowband.locate.verdict import conclude, convinces, free_pins

LEARNT = ("auto", "msvr")
MODEL_MISFIT = 0.001  # the share of the signal that the model's answer may miss and still stand


class NarrowbandLocator:
    """`auto` refines PCA-MSVR's answer, and `msvr` does not; `search` and `music` use no model.

    The first two search where the model has no answer that fits. Making a locator compiles its
    kernels and gets its model; with `background` it searches until the model is trained. No call
    depends on an earlier one.
    """

    def __init__(
        self, array: Array, wavelength_m: float, method: str = "auto", background: bool = False
    ) -> None:
        self.max_count = len(array) - 1
        self._array, self._method = array, method
        self._region = Region.of(array, wavelength_m)
        self._solver = Solver(self._region)
        self._guessers = guessers(array, self._region, background) if method in LEARNT else {}
        self._rehearse()

    @property
    def method(self) -> str:
        """The method in use just now: "search" while the model trains."""
        return "search" if self._waiting() else self._method

    def locate(
        self,
        covariance: Complexes,
        count: int,
        snapshots: float,
        eigen: tuple[Reals, Complexes] | None = None,
    ) -> list[Fix]:
        """Up to `max_count` fixes. `eigen` saves work if `eigenpairs` has been called already.

        `covariance` is the complex128 mean of x xᴴ over this many independent `snapshots`, with
        the array's measured errors removed. `level_db` is a source's mean power at an element.
        """
        count, snapshots = min(count, self.max_count), float(snapshots)
        values, vectors = eigen or eigenpairs(np.ascontiguousarray(covariance), count)
        if count == 0 or not values[-1] > 0:
            return []
        if self._waiting():
            self._guessers = guessers(self._array, self._region, background=True)
        guesser, levels_db = self._guessers.get(count), None
        if guesser and self._method == "auto":
            table, levels_db = _usual(self._region, guesser, values, vectors, count, snapshots)
        if levels_db is None or not len(levels_db):
            table, levels_db = self._in_full(weigh(values, vectors, count, snapshots), guesser)
        return [
            Fix(table[k, PLACE], table[k, STD], table[k, BIAS], level_db)
            for k, level_db in enumerate(levels_db.tolist())
        ]

    def spectrum(self, covariance: Complexes, count: int) -> tuple[list[float], list[float]]:
        """Rising bearings, and `Spectrum`'s heights there."""
        heights = self._spectrum.heights(covariance, min(count, self.max_count))
        return self._spectrum.theta_deg.tolist(), heights.tolist()

    def _waiting(self) -> bool:
        return not self._guessers and self._method in LEARNT

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._array.geometry, self._region)

    def _in_full(self, subspace: Subspace, guesser: Guesser | None) -> tuple[Reals, Reals]:
        region = self._region
        if self._method == "music":
            places = music(region, self._solver.grid, subspace.basis())
            return self._as_they_are(subspace.leading(len(places)), places)
        start = guess(region, guesser, subspace.signal) if guesser else None
        solution = self._solver.solve(subspace, start)
        table, powers = conclude(region, subspace, solution)
        if self._method == "msvr" and start is not None and _within_limits(region, table):
            allowed = solution.misfit + 4 * start.size + MODEL_MISFIT * subspace.weights.sum()
            if energy(linearise(region.elements, subspace.signal, start).residual) <= allowed:
                return self._as_they_are(subspace, start)
        return _published(region, table, powers)

    def _as_they_are(self, subspace: Subspace, places: Reals) -> tuple[Reals, Reals]:
        region = self._region
        fit = linearise(region.elements, subspace.signal, places)
        pins = free_pins(region, len(places))
        return _published(region, *assess(region, subspace, places, fit, pins))

    def _rehearse(self) -> None:
        """Run every kernel on noise, so that none is compiled while samples wait."""
        region, size = self._region, len(self._array)
        eigen = eigenpairs(np.diag(np.arange(1, size + 1, dtype=complex)), 1)
        subspace = weigh(*eigen, 1, 1000.0)
        row, square = np.ones(4, np.float32), np.ones((4, 4), np.float32)
        stand_in = Guesser(Regressor(row[:2], square, square, square, row), np.arange(1), 0.0)
        self._in_full(subspace, stand_in)
        if self._method != "music":
            self._solver.rehearse(subspace)
        if self._method == "auto":
            _usual(region, stand_in, *eigen, 1, 1000.0)
        if self._method == "msvr":
            _within_limits(region, self._as_they_are(subspace, self._solver.grid.places[:1])[0])


def _within_limits(region: Region, table: Reals) -> bool:
    """Whether every source is where the array file allows, and so where the model was trained."""
    places = table[:, PLACE].copy()
    least, most = np.transpose([rho_limits(region, place) for place in places])
    ranged = (0.95 * least <= places[:, -1]) & (places[:, -1] <= 1.05 * most)
    return bool(ranged.all() and not hidden(region, places).any())


@kernel
def _usual(
    region: Region,
    guesser: Guesser,
    values: Reals,
    vectors: Complexes,
    count: int,
    snapshots: float,
) -> tuple[Reals, Reals]:
    """`auto` in one call, for when the refined guess convinces; otherwise nothing."""
    subspace, pins = weigh(values, vectors, count, snapshots), free_pins(region, count)
    if spare_equations(region, subspace, pins) > SCARCE * count:
        solution = refine(region, subspace.signal, guess(region, guesser, subspace.signal), pins)
        if convinces(region, subspace, solution):
            table, powers = conclude(region, subspace, solution)
            return _published(region, table, powers)
    return np.empty((0, 0, 0)), np.empty(0)


@kernel
def _published(region: Region, table: Reals, powers: Reals) -> tuple[Reals, Reals]:
    """`assess`'s results, changed in place to metres and decibels.

    Where the array file confines sources to within a factor of two in range, and noise would make
    the interval wider than that, the file is the better witness.
    """
    for k in range(len(table)):
        least, most = rho_limits(region, table[k, PLACE])
        if most < 2 * least and abs(table[k, PLACE, -1] - (least + most) / 2) < 0.6 * (
            most - least
        ):
            cap = (most - least) / 2.3  # two such errors give a 90% interval that spans the limits
            table[k, BIAS, -1] = min(max(table[k, BIAS, -1], table[k, STD, -1] - cap), cap)
            table[k, STD, -1] = min(table[k, STD, -1], cap)
        for row in range(3):
            table[k, row, -1] /= region.wavelength_m
        powers[k] = 10 * np.log10(powers[k] / len(region.elements) + 1e-300)
    return table, powers
