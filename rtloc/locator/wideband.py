"""Locating each counted source from its own cells: focus, PCA-MSVR, refine."""

import math

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import paths_m
from rtloc.frontend.ballot import Ballot
from rtloc.frontend.cells import Cells
from rtloc.frontend.votes import Votes, VoteWindow
from rtloc.jit import Integers, Reals, kernel
from rtloc.locator.fix import Fix
from rtloc.locator.focus import Group, focus, gather, share_out
from rtloc.locator.msvr import Regressor
from rtloc.locator.steps import (
    PhaseModel,
    measured_errors_m,
    predicted_errors_m,
    solver,
    towards,
)
from rtloc.models.store import Model, obtain

RECIPE = 1  # of the model's features and training; raise it when either changes
PASSES = {"auto": (2, 1), "msvr": (2, 0), "search": (0, 3)}  # of the model, and of refinement
SLACK = 0.4  # of a cell's floor at the first pass, when the place may still be a grid step off

# Errors that no residual shows, as delays at each element. Range gets the greater allowance:
# echoes and a talker's own size bend a wave smoothly, and a wrong distance is the worse mistake.
BEARING_ERROR_S = 0.6e-6
RANGE_ERROR_S = 6e-6
SPEED_ERROR = 0.005  # 3 °C
RANGE_SCALE_ERROR = 0.04
OVERLAP = 1.5  # neighbouring cells share samples, so they scatter less than their mean errs

PLACE, STD, BIAS, HEARD = range(4)  # the rows of a result
AGE, FRESH, POWER = range(3)  # in the row HEARD


class WidebandLocator:
    """With `background`, refinement alone does the work until the model is trained."""

    def __init__(self, array: Array, window: VoteWindow, method: str, background: bool) -> None:
        self._geometry, self._window, self._method = array.geometry, window, method
        self._speed_m_s = array.wave_speed_m_s(iq=False)
        self._model = self._obtain(background) if method != "music" else None
        row, square = np.ones(1, np.float32), np.ones((1, 1), np.float32)
        self._no_model = PhaseModel(Regressor(row, square, square, square, row), np.ones((1, 1)))
        self.locate(np.zeros(1, int), 1)

    @property
    def method(self) -> str:
        return self._method if self._model or self._method == "music" else "search"

    def locate(self, directions: Integers, new_frames: int) -> list[Fix | None]:
        """A fix for each of these directions of the ballot, or None if no cell prefers it."""
        window = self._window
        if self.method == "search":
            self._model = self._obtain(background=True)
        results = _locate_all(
            self._geometry.elements_m,
            window.ballot,
            window.cells,
            window.votes,
            self._model or self._no_model,
            directions,
            (window.first, window.head),
            (window.frames - new_frames, window.frames),
            PASSES.get(self.method, (0, 0)),
            (window.rad_m_per_bin, self._speed_m_s, 2 / self._geometry.nearest_m),
        )
        size = self._geometry.dims + 1
        power = float(window.powers.sum()) / max(min(window.frames, len(window.powers)), 1)
        return [
            Fix(
                result[PLACE, :size],
                result[STD, :size],
                result[BIAS, :size],
                10 * math.log10(power * heard[POWER]),
                window.stft.lag_s + heard[AGE] * window.stft.hop_s,
                heard[FRESH],
            )
            if power * heard[POWER] > 0
            else None
            for result, heard in zip(results, results[:, HEARD].tolist(), strict=True)
        ]

    def _obtain(self, background: bool) -> PhaseModel | None:
        elements_m = self._geometry.elements_m[self._window.ballot.voters]

        def train() -> Model:
            from rtloc.train.phases import train_phase_model

            return train_phase_model(elements_m, self._geometry)

        model = obtain("wideband", {"recipe": RECIPE, "elements_m": elements_m}, train, background)
        return PhaseModel(Regressor.of(model), model["shapes"]) if model else None


@kernel
def _locate_all(
    elements_m: Reals,
    ballot: Ballot,
    cells: Cells,
    votes: Votes,
    model: PhaseModel,
    directions: Integers,
    window: tuple[int, int],
    new_frames: tuple[int, int],
    passes: tuple[int, int],
    scales: tuple[float, float, float],
) -> Reals:
    """A result, shape (4, 4), for each direction. Its POWER is a share of the window's."""
    shares, counts = share_out(votes, window[0], window[1], directions)
    total_power = 1e-300
    for cell in range(window[0], window[1]):
        total_power += cells.power[cell & (len(cells.power) - 1)]
    results = np.zeros((len(directions), 4, 4))
    for k, direction in enumerate(directions):
        slots, result = shares[k, : counts[k]], results[k]
        place = result[PLACE, : ballot.directions.shape[1] + 1]
        for d in range(len(place) - 1):
            place[d] = ballot.directions[direction, d]
        place[-1] = ballot.rings[_best_ring(cells, votes, slots, direction, len(ballot.rings))]
        group = gather(cells, votes, ballot.floors, slots, scales[0])
        _settle(elements_m, ballot.voters, model, group, passes, scales, place, result)
        if _hear(cells, slots, group.emphasis, new_frames, result[HEARD]):
            result[HEARD, POWER] /= total_power
    return results


@kernel
def _best_ring(cells: Cells, votes: Votes, slots: Integers, direction: int, rings: int) -> int:
    totals, best = np.zeros(rings), 0
    for slot in slots[: len(slots) if rings > 1 else 0]:
        ring, weight = votes.ring[slot, direction], cells.weight[slot] * cells.position[slot] ** 2
        totals[ring] += weight * votes.cast[slot, direction]
        best = ring if totals[ring] > totals[best] else best
    return best


@kernel
def _settle(
    elements_m: Reals,
    voters: Integers,
    model: PhaseModel,
    group: Group,
    passes: tuple[int, int],
    scales: tuple[float, float, float],
    place: Reals,
    result: Reals,
) -> None:
    """Move `place` onto the source, and fill the result's STD and BIAS."""
    voters_m = np.empty((len(voters), 3))
    for v, m in enumerate(voters):
        for axis in range(3):
            voters_m[v, axis] = elements_m[m, axis]
    _, speed_m_s, most_rho = scales
    slack = SLACK
    for _ in range(passes[0]):
        focus(group, paths_m(elements_m, place), slack)
        jacobian, inverse = solver(voters_m, place, paths_m(voters_m, place))
        towards(place, jacobian, inverse, predicted_errors_m(model, group, voters), most_rho)
        slack /= 2
    for _ in range(max(passes[1], 1)):
        paths = paths_m(elements_m, place)
        focus(group, paths, slack)
        jacobian, inverse = solver(elements_m, place, paths)
        errors_m = measured_errors_m(group)
        # Without refinement, the step is worked out only for the errors that it leaves.
        towards(place if passes[1] else place.copy(), jacobian, inverse, errors_m, most_rho)
        slack /= 2
    _scatter(group, jacobian, inverse, result[STD])
    _bias(place, inverse, errors_m, speed_m_s, result[BIAS])


@kernel
def _scatter(group: Group, jacobian: Reals, inverse: Reals, std: Reals) -> None:
    """The random error, from how much the steps that single cells ask for disagree."""
    emphasis, total = group.emphasis, 1e-20
    for weight in emphasis:
        total += weight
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
        std[d] = OVERLAP * np.sqrt(square) / total


@kernel
def _bias(place: Reals, inverse: Reals, left_m: Reals, speed_m_s: float, bias: Reals) -> None:
    """The steady error. Path errors are as likely to move a place as to be `left_m` over."""
    variance_m2 = 0.0
    for error_m in left_m:
        variance_m2 += error_m**2 / max(len(left_m) - len(place) - 1, 1)
    for d in range(len(place)):
        is_rho = d == len(place) - 1
        unseen_m = speed_m_s * (RANGE_ERROR_S if is_rho else BEARING_ERROR_S)
        scale = place[d] * (RANGE_SCALE_ERROR if is_rho else SPEED_ERROR)
        bias[d] = np.sqrt((variance_m2 + unseen_m**2) * inverse[d, d] + scale**2)


@kernel
def _hear(
    cells: Cells, slots: Integers, emphasis: Reals, new_frames: tuple[int, int], heard: Reals
) -> bool:
    """Fill in the evidence's mean AGE in frames, its FRESH share and its POWER, if there is any."""
    total = age = fresh = power = 0.0
    for n, slot in enumerate(slots):
        total += emphasis[n]
        age += emphasis[n] * (new_frames[1] - 1 - cells.frame[slot])
        fresh += emphasis[n] * (cells.frame[slot] >= new_frames[0])
        power += cells.power[slot]
    if total > 0:
        heard[AGE], heard[FRESH], heard[POWER] = age / total, fresh / total, power
    return total > 0
