"""The direct wave of a response, against least squares and against known echoes."""

import numpy as np
import pytest

from rtloc import Array
from rtloc.array.wavefront import paths_m
from rtloc.pipeline.wideband import judges
from rtloc.wideband.detectors import Detectors
from rtloc.wideband.direct import direct_place, innovation
from rtloc.wideband.grid import make_grid
from rtloc.wideband.peaks import PEAK
from rtloc.wideband.refine import method_for
from rtloc.wideband.tiles import tile_shares
from rtloc.wideband.tuning import FIRST_LAG, LAGS, TILE_BINS, TILE_FRAMES
from rtloc.wideband.votes import Cells
from tests.rooms import apart_deg, circle, room, voice

BOARD, SEARCH = Array(circle(6, 0.045)), method_for("search", None)
GRID = make_grid(BOARD, (300.0, 7000.0), 16_000, 512)


def bearing_deg(cosines):
    x, y, _ = cosines[:2] @ BOARD.geometry.axes[:2]
    return np.degrees(np.arctan2(x, y))


def listen(detectors, samples):
    """The strongest candidate of a look every half second."""
    found = []
    for piece in np.split(samples, len(samples) // 8000):
        detectors.push(piece, SEARCH)
        found.append(detectors.onsets(SEARCH).candidates[:1])
    return np.concatenate(found)


@pytest.fixture
def detectors():
    return Detectors(BOARD, 16_000, None, None, 0.05, judges().appraiser)


def test_the_innovation_is_what_least_squares_leaves():
    beams = np.random.default_rng(0).standard_normal((2, 2, 400), np.float32)
    waves = beams[:, 0] + 1j * beams[:, 1]
    delays = np.exp(-2j * np.pi * np.outer(FIRST_LAG + np.arange(LAGS), np.arange(400) / 400))
    past = (waves[:, None] * delays).reshape(-1, 400).T
    expected = waves[0] - past @ np.linalg.lstsq(past, waves[0])[0]
    assert np.std(expected - waves[0]) > 0.4
    assert [1, 1j] @ innovation(beams, 400) == pytest.approx(expected, abs=0.08)


@pytest.mark.parametrize("seed", range(5))
def test_the_direct_wave_is_found_though_its_echoes_are_together_the_stronger(seed):
    rng, bins = np.random.default_rng(seed), GRID.first_bin + np.arange(len(GRID.resolution))
    theta_deg, wavenumbers = rng.uniform(-150, 150), GRID.rad_m_per_bin * bins
    echoes = zip(rng.uniform(8, 20, 3), (0.9, 0.8, 0.7), rng.uniform(0.4, 1.6, 3), strict=True)
    wave = 0
    for aside_deg, gain, detour_m in [(0, 1, 0), *echoes]:
        paths = paths_m(GRID.voters_m, BOARD.geometry.place(theta_deg + aside_deg, np.inf, 20))
        wave = wave + gain * np.exp(-1j * np.outer(paths + detour_m, wavenumbers))
    wave *= rng.standard_normal((len(bins), 2)) @ [1, 1j]  # the source's own spectrum
    place = BOARD.geometry.place(theta_deg + 8, np.inf, 20)
    parts = np.array([wave.real, wave.imag], np.float32)
    assert direct_place(GRID, parts, np.ones(len(bins), np.float32), place) < 0.7
    assert apart_deg(bearing_deg(place), theta_deg) < 3


def test_in_a_room_the_direct_wave_is_nearer_the_talker_than_the_fits_are(detectors):
    misses_deg = []
    for seed, theta_deg in enumerate(range(-170, 180, 35)):
        detectors.reset()
        heard = room(BOARD.positions_m, [(theta_deg, 1.9, 10)], 4, signals=[voice(seed, 4)])
        found = listen(detectors, heard)
        fitted = found["place"][:, :3].mean(axis=0)
        places = fitted, fitted + found["direct"][-1]
        misses_deg.append([apart_deg(bearing_deg(place), theta_deg) for place in places])
    fitted_deg, direct_deg = np.mean(misses_deg, axis=0)
    assert direct_deg < 0.7 * fitted_deg


def test_a_response_is_forgotten_when_the_array_turns(detectors):
    samples = room(BOARD.positions_m, [(40, 1.5)], 3)
    before = listen(detectors, samples[:40_000])[-1]
    detectors.keep_only(0.0)
    assert listen(detectors, samples[40_000:])[-1]["learnt"] < before["learnt"] / 2


def test_a_cells_share_is_that_of_the_votes_in_its_tile():
    rng, cells, peaks = np.random.default_rng(0), Cells.empty(256, 6, GRID), np.zeros(3, PEAK)
    about, peaks["place"], peaks["strength"] = cells.about, [4, 9, 2], [30, 20, 2]
    about["frame"], about["bin"] = np.arange(256) // 20, rng.integers(100, size=256)
    about["weight"], cells.votes[:] = rng.random(256), rng.integers(127, size=cells.votes.shape)
    tiles = about["frame"] // TILE_FRAMES * 100 + about["bin"] // TILE_BINS
    votes = (tiles[:, None] == tiles) * about["weight"] @ cells.votes[:, peaks["place"]]
    rivals = np.maximum(votes[:, 1], votes[:, 2] * 3 * 2 / 30)
    shares = tile_shares(cells, np.arange(256), peaks)
    assert shares[0] == pytest.approx(votes[:, 0] / (votes[:, 0] + rivals), abs=1e-5)
