"""Locating each counted source from its own cells: focus, PCA-MSVR, refine."""

import math

import numpy as np

from rtloc.array.array import Array
from rtloc.array.wavefront import paths_m
from rtloc.fix import Fix
from rtloc.jit import Integers, Reals, kernel
from rtloc.methods.msvr import Regressor
from rtloc.models.store import Model, obtain
from rtloc.wideband.front.ballot import Ballot
from rtloc.wideband.front.cells import Cells
from rtloc.wideband.front.votes import Votes, VoteWindow
from rtloc.wideband.locate.focus import Group, gather
from rtloc.wideband.locate.settle import Method, settle
from rtloc.wideband.locate.starts import (
    best_rings,
    grid_place,
    holds_two,
    likeliest_lobe,
    nearer_to,
    only_tones,
    share_out,
    weighty,
)
from rtloc.wideband.locate.steps import PhaseModel

RECIPE = 1  # of the model's features and training; raise it when either changes
# Passes of PCA-MSVR, of MUSIC and of Newton's method.
PASSES = {"auto": (2, 0, 1), "msvr": (2, 0, 0), "music": (0, 3, 0), "search": (0, 0, 3)}

PLACE, STD, BIAS, HEARD, ORIGIN = range(5)  # the rows of a result
AGE, FRESH, POWER = range(3)  # in HEARD: in frames, as a share, and as a share of the window's
PEAK, SHARE = range(2)  # in ORIGIN: which peak, and how much of it


class WidebandLocator:
    """With `background`, Newton's method alone does the work until the model is trained."""

    def __init__(self, array: Array, window: VoteWindow, method: str, background: bool) -> None:
        self._array, self._window, self._wanted = array, window, method
        self._prepare(background)
        self.locate(np.zeros(1, int), np.ones(1), 1)  # compile now, not while samples wait

    def locate(
        self, directions: Integers, significance: Reals, new_frames: int
    ) -> list[tuple[Fix, int, float]]:
        """For these peaks of the ballot: (a fix, its peak's index, its share of that peak).

        A peak gives two fixes if it holds two sources at different ranges.
        """
        window, stft = self._window, self._window.stft
        if self.method == "search":
            self._prepare(background=True)
        results = _locate_all(
            self._method,
            window.ballot,
            window.cells,
            window.votes,
            (window.first, window.head),
            (window.frames - new_frames, window.frames),
            directions,
            significance,
        )
        size, power = self._array.geometry.dims + 1, window.power
        located = []
        for result, (heard, origin) in zip(results, results[:, HEARD:].tolist(), strict=True):
            if power * heard[POWER] > 0:
                level_db = 10 * math.log10(power * heard[POWER])
                age_s = stft.lag_s + heard[AGE] * stft.hop_s
                place, std, bias = result[PLACE, :size], result[STD, :size], result[BIAS, :size]
                fix = Fix(place, std, bias, level_db, age_s, heard[FRESH])
                located.append((fix, int(origin[PEAK]), origin[SHARE]))
        return located

    def _prepare(self, background: bool) -> None:
        geometry, voters = self._array.geometry, self._window.ballot.voters
        voters_m = geometry.elements_m[voters]

        def train() -> Model:
            from rtloc.train.phases import train_phase_model

            return train_phase_model(voters_m, geometry)

        spec = {"recipe": RECIPE, "elements_m": voters_m}
        stored = None if self._wanted == "music" else obtain("wideband", spec, train, background)
        if stored:
            model = PhaseModel(Regressor.of(stored), stored["shapes"])
        else:  # never consulted, but it gives the kernels the same types
            row, square = np.ones(1, np.float32), np.ones((1, 1), np.float32)
            model = PhaseModel(Regressor(row, square, square, square, row), np.ones((1, 1)))
        self.method = self._wanted if stored or self._wanted == "music" else "search"
        speed_m_s, most_rho = float(self._array.wave_speed_m_s(iq=False)), 2 / geometry.nearest_m
        self._method = Method(
            geometry.elements_m, voters, voters_m, speed_m_s, most_rho, model, *PASSES[self.method]
        )


@kernel
def _locate_all(
    method: Method,
    ballot: Ballot,
    cells: Cells,
    votes: Votes,
    window: tuple[int, int],
    new_frames: tuple[int, int],
    directions: Integers,
    significance: Reals,
) -> Reals:
    """A result of shape (5, 4) for each source."""
    shares, counts = share_out(votes, window[0], window[1], directions)
    total_power = 1e-300
    for cell in range(window[0], window[1]):
        total_power += cells.power[cell & (len(cells.power) - 1)]
    results, found = np.zeros((2 * len(directions), 5, 4)), 0
    for k in range(len(directions)):
        slots, direction, doubt = shares[k, : counts[k]], directions[k], 0.0
        tones = only_tones(cells, votes, slots, direction)
        if len(tones):
            slots = tones
            direction, doubt = likeliest_lobe(ballot, cells, votes, tones, direction)
        ring, rival, share = best_rings(cells, votes, slots, direction, len(ballot.rings))
        if share:
            paths = paths_m(method.elements_m, grid_place(ballot, direction, ring))
            share *= holds_two(gather(ballot, cells, votes, slots), paths, method.voters)
        for part in range(2 if share else 1):
            own = nearer_to(votes, slots, direction, ring, rival) if share else slots
            power = 0.0
            for slot in own:
                power += cells.power[slot]
            own = weighty(cells, votes, own, directions, k)
            group, place = gather(ballot, cells, votes, own), grid_place(ballot, direction, ring)
            portion = (share if part else 1) / (1 + share)
            std, bias = settle(method, group, place, portion * significance[k], len(tones) > 0)
            result = results[found]
            for d in range(len(place)):
                # Another lobe has another curvature, so doubt about it is doubt about range too.
                lobe = doubt / 2 if d < len(place) - 1 else abs(place[d]) * (doubt > 0)
                result[PLACE, d], result[STD, d] = place[d], std[d]
                result[BIAS, d] = np.hypot(bias[d], lobe)
            _hear(cells, own, group, new_frames, power / total_power, result[HEARD])
            result[ORIGIN, PEAK], result[ORIGIN, SHARE] = k, portion
            ring, rival, found = rival, ring, found + 1
    return results[:found]


@kernel
def _hear(
    cells: Cells,
    slots: Integers,
    group: Group,
    new_frames: tuple[int, int],
    power: float,
    heard: Reals,
) -> None:
    """Fill in `heard`, unless no cell matches the place."""
    total = age = fresh = 0.0
    for n, slot in enumerate(slots):
        total += group.emphasis[n]
        age += group.emphasis[n] * (new_frames[1] - 1 - cells.frame[slot])
        fresh += group.emphasis[n] * (cells.frame[slot] >= new_frames[0])
    if total > 0:
        heard[AGE], heard[FRESH], heard[POWER] = age / total, fresh / total, power
