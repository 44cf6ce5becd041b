"""Leanings, against plain NumPy and against the truth in a room."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.array.wavefront import paths_m
from rtloc.pipeline.wideband import judges
from rtloc.wideband.candidates import CANDIDATE
from rtloc.wideband.classifier import forward
from rtloc.wideband.detectors import Detectors
from rtloc.wideband.focus import gather
from rtloc.wideband.leanings import lean
from rtloc.wideband.onsets import window_slots
from rtloc.wideband.peaks import PEAK
from rtloc.wideband.refine import method_for, refine
from rtloc.wideband.tuning import PURE
from rtloc.wideband.votes import FULL_VOTE
from tests.rooms import apart_deg, circle, room, voice

BOARD, SEARCH = Array(circle(6, 0.045)), method_for("search", None)


def listening_to(samples):
    detectors = Detectors(BOARD, 16_000, None, None, 0.05, judges().appraiser)
    detectors.push(samples.astype(np.float32), SEARCH)
    return detectors


def test_a_leaning_is_the_covariance_of_a_trait_with_the_cells_own_steps():
    detectors = listening_to(room(BOARD.positions_m, [(40, 1.5)], 1.4))
    cells, grid = detectors.window.cells, detectors.grid
    slots = window_slots(detectors.window, 0, detectors.frames)
    about, place = cells.about[slots], cells.votes[slots].sum(axis=0).argmax()
    group, found = gather(cells, slots, about["weight"].copy()), np.zeros(1, CANDIDATE)[0]
    fit = refine(SEARCH._replace(newton_passes=20), grid, group, grid.places[place])
    peak = np.zeros(1, PEAK)[0]
    peak["place"], peak["centres"] = place, [[0.5, 0.7, 0], [0.6, 0.6, 0]]
    found["direct"], shares = [0.03, -0.05, 0], np.random.default_rng(0).random(len(slots), "f4")
    lean(found, cells, slots, shares, peak, group, fit)

    paths, wavenumbers = paths_m(grid.elements_m, fit.place), about["wavenumber"][:, None]
    turned = cells.phasors[slots] * np.exp(1j * wavenumbers * paths)
    beams = turned.mean(axis=1, keepdims=True)
    slopes = [paths_m(grid.elements_m, fit.place + 1e-5 * axis) - paths for axis in np.eye(3)[:2]]
    slopes = (slopes - np.mean(slopes, axis=1, keepdims=True)) / 1e-5
    steps = -(turned * abs(beams) / beams).imag / wavenumbers @ np.linalg.pinv(slopes)
    weights, bins, matches = about["weight"], about["bin"], abs(beams[:, 0]) ** 2
    emphasis = weights * matches * about["wavenumber"] ** 2
    steps -= np.average(steps, axis=0, weights=emphasis)
    square, outwards = np.vecdot(steps, steps), steps @ fit.place[:2] / np.hypot(*fit.place[:2])
    ratios = [np.bincount(bins, weights)[bins], weights, about["wavenumber"], 1 + PURE - matches]
    ratios += [square + PURE**2, square - outwards**2 + PURE**2]
    others = cells.votes[slots, place] / FULL_VOTE, outwards / np.sqrt(square + PURE), shares
    traits = np.column_stack([*np.log(ratios), *others, cells.traits[slots]])
    cosines, ways = fit.place[:2], np.r_[peak["centres"][:, :2] - fit.place[:2], [[0.03, -0.05]]]
    across = ways - np.outer(ways @ cosines, cosines) / (cosines @ cosines)
    covariances = steps.T * emphasis @ traits / emphasis.sum()
    expected = np.c_[covariances, cosines, np.stack([ways, across], 1).reshape(-1, 2).T]
    assert found["leanings"][:2] == pytest.approx(expected, abs=0.002)
    assert np.abs(covariances).max() > 0.02


def test_in_a_room_the_corrected_bearings_are_the_better():
    rng, misses_deg = np.random.default_rng(0), []
    for seed, theta_deg in enumerate(rng.uniform(-180, 180, 24)):
        heard = room(BOARD.positions_m, [(theta_deg, 1.9, 10)], 1.5, signals=[voice(seed, 1.5)])
        _, candidates, features = listening_to(heard).onsets(SEARCH)
        factors = forward(judges().classifiers[0].corrections, features[:1].view("f4")[None])
        cosines = candidates["place"][0, :2]
        moved = cosines + candidates["leanings"][0, :2] @ factors[0]
        x, y, _ = (np.array([cosines, moved]) @ BOARD.geometry.axes[:2]).T
        misses_deg.append(apart_deg(np.degrees(np.arctan2(x, y)), theta_deg))
    before_deg, after_deg = np.mean(misses_deg, axis=0)
    assert after_deg < 0.9 * before_deg
