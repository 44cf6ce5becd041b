"""From a grid point to a source's place: focus its cells, PCA-MSVR, and a Gauss-Newton step."""

from typing import NamedTuple

import numpy as np

from rtloc.array.wavefront import paths_m
from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.msvr import Regressor
from rtloc.wideband.focus import Group, focus
from rtloc.wideband.grid import Grid
from rtloc.wideband.steps import (
    PhaseModel,
    linearise,
    measured_errors_m,
    music_errors_m,
    predicted_errors_m,
    take_step,
)


class Method(NamedTuple):
    """So many passes of PCA-MSVR, or else of MUSIC; then so many of Gauss-Newton."""

    model: PhaseModel
    by_music: bool | None  # None, and not False, spares compiling it
    passes: int
    newton_passes: int


PASSES = {"auto": (2, 1), "msvr": (2, 0), "music": (3, 0), "search": (0, 3)}


def method_for(locator: str, model: PhaseModel | None) -> Method:
    """The passes of a named locator. Only `music` and `search` need no model."""
    if model is None:  # never consulted, but it gives the kernels the same types
        row, square = np.ones(1, np.float32), np.ones((1, 1), np.float32)
        model = PhaseModel(Regressor(row, square, square, square, row), np.ones((1, 1)))
    return Method(model, locator == "music" or None, *PASSES[locator])


class Fit(NamedTuple):
    place: Reals  # (D + 1,)
    scatter: Reals  # (D + 1,) the standard error that the cells' disagreement implies
    dilution: Reals  # (D + 1,) the standard error for 1 m of error in each element's path
    misfit_m: float  # the RMS path error that no place explains
    steps: Reals  # (D + 1, N) where each cell alone would put it, from where they all do


@kernel
def refine(method: Method, grid: Grid, group: Group, start: Reals) -> Fit:
    """The group's source, which lies near the place `start`. Steady cells are the voters' alone."""
    place, only_voters = start.copy(), group.phasors.shape[1] == len(grid.voters)
    elements_m = grid.voters_m if only_voters else grid.elements_m
    voters = np.arange(len(grid.voters)) if only_voters else grid.voters
    for _ in range(method.passes):
        focus(group, paths_m(elements_m, place))
        errors_m = _errors_m(method.model, method.by_music, group, voters)
        jacobian, inverse = linearise(grid.voters_m, place, paths_m(grid.voters_m, place))
        take_step(place, jacobian, inverse, errors_m, grid.most_rho)
    for _ in range(max(method.newton_passes, 1)):
        paths = paths_m(elements_m, place)
        focus(group, paths)
        jacobian, inverse = linearise(elements_m, place, paths)
        errors_m = measured_errors_m(group)
        # Without refinement, the step is worked out only for the misfit that it leaves.
        moved = place if method.newton_passes else place.copy()
        take_step(moved, jacobian, inverse, errors_m, grid.most_rho)

    misfit_m2, dilution = 0.0, np.empty(len(place))
    for error_m in errors_m:
        misfit_m2 += error_m**2 / max(len(errors_m) - len(place) - 1, 1)
    for d in range(len(place)):
        dilution[d] = np.sqrt(inverse[d, d])
    steps, scatter = _own_steps(group, jacobian, inverse)
    return Fit(place, scatter, dilution, np.sqrt(misfit_m2), steps)


@kernel
def _errors_m(model: PhaseModel, by_music: bool | None, group: Group, voters: Integers) -> Reals:
    if by_music is None:
        return predicted_errors_m(model, group, voters)
    return music_errors_m(group, voters)


@kernel
def _own_steps(group: Group, jacobian: Reals, inverse: Reals) -> tuple[Reals, Reals]:
    """The `steps` of `Fit`, and its `scatter` by the sandwich estimate."""
    emphasis, total = group.emphasis, np.float32(1e-20)
    for n in range(len(emphasis)):
        total += emphasis[n]
    steps, scatter = np.zeros((len(inverse), len(emphasis)), np.float32), np.empty(len(inverse))
    for d in range(len(inverse)):
        row, mean, square = steps[d], np.float32(0), np.float32(0)
        for m in range(len(jacobian)):
            gain = np.float32(0)
            for j in range(len(inverse)):
                gain += np.float32(inverse[d, j] * jacobian[m, j])
            for n in range(len(row)):
                row[n] -= gain * group.turned[1, m, n] / group.wavenumbers[n]
        for n in range(len(row)):
            pull = emphasis[n] / total * row[n]
            mean, square = mean + pull, square + pull * pull
        for n in range(len(row)):
            row[n] -= mean
        scatter[d] = np.sqrt(square)
    return steps, scatter
