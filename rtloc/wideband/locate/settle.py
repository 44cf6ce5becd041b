"""From a grid point to a source's place, and how wrong that may be."""

from typing import NamedTuple

import numpy as np

from rtloc.array.wavefront import paths_m
from rtloc.jit import Integers, Reals, kernel
from rtloc.wideband.locate.focus import Group, focus
from rtloc.wideband.locate.steps import (
    PhaseModel,
    measured_errors_m,
    music_errors_m,
    predicted_errors_m,
    solver,
    towards,
)

SLACK = 0.4  # of a cell's floor at the first pass, when the place may still be a grid step off

OVERLAP = 1.5  # neighbouring cells share samples, so they scatter less than their mean errs
DOUBT_RAD = 4.0  # over its significance: how far other sound pulls a faint source's phases
CAUTION = 2.0  # real errors are smooth, so they move a place more than the misfit shows
TONE_CAUTION = 6.0  # a tone's echoes make a standing wave, which no other frequency evens out
# Errors that no misfit shows, as delays at each element. Range gets the greater allowance:
# echoes and a talker's own size bend a wave smoothly, and a wrong distance is the worse mistake.
BEARING_ERROR_S, RANGE_ERROR_S = 0.3e-6, 5.5e-6
# As shares: a wrong speed or size scales every cosine, which on a line alone turns the bearing.
LINE_SCALE_ERROR, RANGE_SCALE_ERROR = 0.01, 0.04
SOURCE_ERROR_M = 0.003  # a talker is not a point


class Method(NamedTuple):
    """An array, and how many passes of each kind of step to take, in this order."""

    elements_m: Reals
    voters: Integers
    voters_m: Reals
    speed_m_s: float
    most_rho: float
    model: PhaseModel
    model_passes: int
    music_passes: int
    newton_passes: int


@kernel
def settle(
    method: Method, group: Group, place: Reals, significance: float, tonal: bool
) -> tuple[Reals, Reals]:
    """Move `place` onto the group's source, and return its random and its steady error."""
    slack, elements_m = SLACK, method.elements_m
    for turn in range(method.model_passes + method.music_passes):
        focus(group, paths_m(elements_m, place), slack)
        if turn < method.model_passes:
            errors_m = predicted_errors_m(method.model, group, method.voters)
        else:
            errors_m = music_errors_m(group, method.voters)
        jacobian, inverse = solver(method.voters_m, place, paths_m(method.voters_m, place))
        towards(place, jacobian, inverse, errors_m, method.most_rho)
        slack /= 2
    for _ in range(max(method.newton_passes, 1)):
        paths = paths_m(elements_m, place)
        focus(group, paths, slack)
        jacobian, inverse = solver(elements_m, place, paths)
        errors_m = measured_errors_m(group)
        # Without refinement, the step is worked out only for the misfit that it leaves.
        moved = place if method.newton_passes else place.copy()
        towards(moved, jacobian, inverse, errors_m, method.most_rho)
        slack /= 2

    misfit_m2 = 0.0
    for error_m in errors_m:
        misfit_m2 += error_m**2 / max(len(errors_m) - len(place) - 1, 1)
    std = _scatter(group, jacobian, inverse, misfit_m2, significance)
    steady_m2 = misfit_m2 * (TONE_CAUTION if tonal else CAUTION) ** 2
    return std, _bias(place, inverse, steady_m2, method.speed_m_s)


@kernel
def _scatter(
    group: Group, jacobian: Reals, inverse: Reals, misfit_m2: float, significance: float
) -> Reals:
    """How much the steps that single cells ask for disagree, plus what all of them share."""
    emphasis, total, moment = group.emphasis, 1e-20, 1e-20
    for n in range(len(emphasis)):
        total, moment = total + emphasis[n], moment + emphasis[n] * group.wavenumbers[n]
    shared_m2 = misfit_m2 + (DOUBT_RAD / significance * total / moment) ** 2
    std = np.empty(len(inverse))
    for d in range(len(inverse)):
        steps = np.zeros(len(emphasis), np.float32)
        for m in range(len(jacobian)):
            gain = np.float32(0)
            for j in range(len(inverse)):
                gain += np.float32(inverse[d, j] * jacobian[m, j])
            for n in range(len(steps)):
                steps[n] += gain * group.turned[1, m, n]
        square = np.float32(0)
        for n in range(len(steps)):
            pull = emphasis[n] * steps[n] / group.wavenumbers[n]
            square += pull * pull
        std[d] = np.sqrt(square * (OVERLAP / total) ** 2 + shared_m2 * inverse[d, d])
    return std


@kernel
def _bias(place: Reals, inverse: Reals, steady_m2: float, speed_m_s: float) -> Reals:
    """Path errors that no place explains tell how large those are that moved the place."""
    dims, bias = len(place) - 1, np.empty(len(place))
    for d in range(dims + 1):
        if d == dims:
            unseen_s, own = RANGE_ERROR_S, RANGE_SCALE_ERROR * place[d]
        else:
            scale = LINE_SCALE_ERROR * place[d] * (dims == 1)
            unseen_s, own = BEARING_ERROR_S, np.hypot(scale, SOURCE_ERROR_M * place[dims])
        paths_m2 = steady_m2 + (speed_m_s * unseen_s) ** 2
        bias[d] = np.sqrt(paths_m2 * inverse[d, d] + own**2)
    return bias
