"""Locating a known number of sources in one covariance."""

import math
from functools import cached_property

import numpy as np

from rtloc.array.array import Array
from rtloc.fix import Fix
from rtloc.jit import Complexes, Reals
from rtloc.methods.eigen import Eigen, decompose
from rtloc.methods.msvr import Regressor
from rtloc.narrowband.locate.aliases import choose_among_aliases, grating_lobes, has_alias
from rtloc.narrowband.locate.grid import Grids
from rtloc.narrowband.locate.model import Predictor, predict_places
from rtloc.narrowband.locate.music import music
from rtloc.narrowband.locate.refine import energy, linearise
from rtloc.narrowband.locate.region import Region, outside_sector, rho_limits
from rtloc.narrowband.locate.selection import simplest, unconstrained
from rtloc.narrowband.locate.solver import refine_prediction, solve
from rtloc.narrowband.locate.spectrum import Spectrum
from rtloc.narrowband.locate.subspace import Subspace, signal_subspace
from rtloc.narrowband.locate.uncertainty import Located, with_errors

MODELLED = ("auto", "msvr")  # the methods that use PCA-MSVR
MODEL_MISFIT = 0.001  # the share of the signal that the model's answer may miss and still stand
GRID_BAND = 0.02  # the share by which wavelengths may differ and start from the same grid


class NarrowbandLocator:
    """`auto` refines PCA-MSVR's answer, and `msvr` does not; `search` and `music` use no model.

    The first two search wherever `predictors`, which are by count, have no answer that fits.
    Making a locator compiles its kernels. No call depends on an earlier one.
    """

    def __init__(
        self, array: Array, wavelength_m: float, method: str = "auto", region: Region | None = None
    ) -> None:
        self.max_count, self.region = len(array) - 1, region or Region.of(array, wavelength_m)
        self.predictors: dict[int, Predictor] = {}
        self._array, self._method = array, method
        self._grids: dict[int, Grids] = {}
        self._lobes = grating_lobes(self.region)
        self._warm_up()

    @property
    def method(self) -> str:
        """The method in use just now: "search" while there is no model."""
        return "search" if self._method in MODELLED and not self.predictors else self._method

    def locate(self, covariance: Complexes, count: int, snapshots: float) -> list[Fix]:
        """Up to `max_count` fixes, at the locator's own wavelength.

        `covariance` is the complex128 mean of x xᴴ over this many independent `snapshots`, with
        the array's measured errors removed.
        """
        eigen = decompose(np.ascontiguousarray(covariance))
        if count == 0 or not eigen.values[-1] > 0:
            return []
        return fixes(self.fit(self.region, eigen, min(count, self.max_count), float(snapshots)))

    def fit(
        self, region: Region, eigen: Eigen, count: int, snapshots: float, is_trial: bool = False
    ) -> Located:
        """From 1 to `count` sources, with ρ in 1/m. `region` is this one's, at any wavelength.

        Less effort is spent on a count that `is_trial`.
        """
        subspace = signal_subspace(*eigen, count, snapshots)
        located = self._locate(region, subspace, self.predictors.get(count), is_trial)
        if len(self._lobes) and has_alias(self._lobes, region.wavelength_m, located.places):
            located = self._with_ambiguity(region, subspace.leading(len(located.places)), located)
        return _in_metres(region, located)

    def grids(self, region: Region) -> Grids:
        step = round(math.log(region.wavelength_m / self.region.wavelength_m) / GRID_BAND)
        if step not in self._grids:
            wavelength_m = self.region.wavelength_m * math.exp(step * GRID_BAND)
            self._grids[step] = Grids.of(self.region.at(wavelength_m))
        return self._grids[step]

    def spectrum(self, covariance: Complexes, count: int) -> tuple[Reals, Reals]:
        """Rising bearings, and `Spectrum`'s heights there."""
        heights = self._spectrum.heights(covariance, min(count, self.max_count))
        return self._spectrum.theta_deg, heights

    @cached_property
    def _spectrum(self) -> Spectrum:
        return Spectrum(self._array.geometry, self.region)

    def _locate(
        self, region: Region, subspace: Subspace, predictor: Predictor | None, is_trial: bool
    ) -> Located:
        if self._method == "music":
            places = music(region, self.grids(region).whole, subspace.basis())
            return _unrefined(region, subspace.leading(len(places)), places)
        start = solution = None
        if predictor:
            start = predict_places(region, predictor, subspace.signal)
            solution = refine_prediction(region, subspace, start)
        solution = solution or solve(region, self.grids(region), subspace, start, is_trial)
        located = simplest(region, subspace, solution)
        if self._method == "msvr" and start is not None and _within_limits(region, located.places):
            allowed = solution.misfit + 4 * start.size + MODEL_MISFIT * subspace.weights.sum()
            fit = linearise(region.elements, region.learnt, subspace.signal, start)
            if energy(fit.residual) <= allowed:
                return _unrefined(region, subspace, start)
        return located

    def _with_ambiguity(self, region: Region, subspace: Subspace, located: Located) -> Located:
        """Of bearings that fit alike, always the same one, with a bias that reaches the others."""
        moved, spans = choose_among_aliases(region, self._lobes, subspace, located.places)
        if moved is not None:
            located = simplest(region, subspace, moved)
        # Another lobe has another curvature, so the range is in doubt too.
        doubts = np.c_[spans / 2, np.abs(located.places[:, -1]) * spans.any(axis=1)]
        return located._replace(bias=np.hypot(located.bias, doubts), is_ambiguous=bool(spans.any()))

    def _warm_up(self) -> None:
        """Run every kernel on noise, so that none is compiled while samples wait."""
        eigen = decompose(np.diag(np.arange(1, len(self._array) + 1, dtype=complex)))
        subspace = signal_subspace(*eigen, 1, 1000.0)
        row = np.ones(self.region.dims + 1, np.float32)
        square = np.outer(row, row)
        stand_in = Predictor(Regressor(row[:2], square, square, square, row), np.arange(1), 1.0)
        places = self._locate(self.region, subspace, stand_in, is_trial=True).places
        if len(self._lobes):
            has_alias(self._lobes, self.region.wavelength_m, places)
            self._with_ambiguity(self.region, subspace, _unrefined(self.region, subspace, places))


def fixes(located: Located) -> list[Fix]:
    """`level_db` is a source's mean power at an element."""
    size = located.waves.shape[1]
    return [
        Fix(
            located.places[k],
            located.std[k],
            located.bias[k],
            10 * math.log10(power / size + 1e-300),
        )
        for k, power in enumerate(located.powers.tolist())
    ]


def _unrefined(region: Region, subspace: Subspace, places: Reals) -> Located:
    fit = linearise(region.elements, region.learnt, subspace.signal, places)
    return with_errors(region, subspace, places, fit, unconstrained(region, len(places)))


def _within_limits(region: Region, places: Reals) -> bool:
    """Whether every source is where the array file allows, and so where the model was trained."""
    least, most = np.transpose([rho_limits(region, place) for place in places])
    ranged = (0.95 * least <= places[:, -1]) & (places[:, -1] <= 1.05 * most)
    return bool(ranged.all() and not outside_sector(region, places).any())


def _in_metres(region: Region, located: Located) -> Located:
    """`located`, changed in place from wavelengths.

    Where the array file confines sources to within a factor of two in range, and noise would make
    the interval wider than that, the file's limits are the interval.
    """
    places, std, bias = located.places, located.std, located.bias
    for k in range(len(places)):
        least, most = rho_limits(region, places[k])
        if most < 2 * least and abs(places[k, -1] - (least + most) / 2) < 0.6 * (most - least):
            cap = (most - least) / 2.3  # two such errors give a 90% interval that spans the limits
            bias[k, -1] = min(max(bias[k, -1], std[k, -1] - cap), cap)
            std[k, -1] = min(std[k, -1], cap)
        places[k, -1] /= region.wavelength_m
        std[k, -1] /= region.wavelength_m
        bias[k, -1] /= region.wavelength_m
    return located
