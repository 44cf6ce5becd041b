"""The wideband front end's kernels, against plain NumPy and SciPy."""

import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, get_window

from rtloc import Array
from rtloc.array.wavefront import all_paths_m
from rtloc.wideband.count.peaks import LAVISH
from rtloc.wideband.count.strengths import MARGIN
from rtloc.wideband.front.cells import NEIGHBOURLY
from rtloc.wideband.front.stft import Stft
from rtloc.wideband.front.votes import FULL_VOTE, FULL_WEIGHT, VoteWindow
from tests.rooms import circle, diffuse, line, noisy, room


def slots(window):
    return np.arange(window.first, window.head) % len(window.cells.weight)


@pytest.fixture(scope="module")
def talk():
    array = Array(line(7, 0.09))
    samples = room(array.positions_m, [(-30, 1.0), (20, 0.8)], seconds=3)
    window = VoteWindow(array, 16_000, None, None, 0.05)
    for hop in np.split(samples, 60):
        window.push(hop)
    return array, samples, window


def test_the_transform_is_scipys_and_keeps_the_power():
    samples = noisy(np.zeros((4096, 3)))
    stft = Stft(Array(line(3, 0.1)), 16_000, 0.032)
    ours = np.concatenate([stft.push(piece) for piece in np.split(samples, [100, 700, 701, 3000])])
    theirs = ShortTimeFFT(get_window("hann", 512), 256, 16_000, phase_shift=None).stft(samples.T)
    theirs = theirs.transpose(2, 0, 1)[1:16]
    assert ours / np.abs(ours).max() == pytest.approx(theirs / np.abs(theirs).max(), abs=1e-5)
    assert np.sum(np.abs(ours) ** 2, axis=2).mean() == pytest.approx(samples.var(), rel=0.03)


def test_a_cell_is_a_step_towards_its_neighbourhoods_principal_vector(talk):
    array, samples, window = talk
    spectra = Stft(array, 16_000, 0.032).push(samples)
    for slot in slots(window)[::25]:
        frame = spectra[window.cells.frame[slot]].T
        k = np.abs(np.mean(np.abs(frame) ** 2, axis=1) / window.cells.power[slot] - 1).argmin()
        x = frame[k]
        vector = x + NEIGHBOURLY * sum(
            y * np.vdot(y, x) / max(np.vdot(y, y).real, np.vdot(x, x).real)
            for y in (frame[k - 1], frame[k + 1])
        )
        assert window.cells.phasors[slot] == pytest.approx(vector / np.abs(vector), abs=1e-3)


def test_votes_are_the_match_above_the_floor_on_the_best_ring(talk):
    array, _, window = talk
    ballot, cells = window.ballot, window.cells
    places = np.array([[*s, rho] for rho in ballot.rings for s in ballot.directions])
    paths = all_paths_m(array.geometry.elements_m, places)
    for slot in [slot for slot in slots(window) if not cells.tonal[slot]][::20]:
        row = max(round((cells.position[slot] - ballot.first_bin) * ballot.rows_per_bin), 0)
        row = min(row, len(ballot.table) - 1)
        wavenumber = ballot.rad_m_per_bin * (ballot.first_bin + row / ballot.rows_per_bin)
        match = np.abs(np.exp(1j * wavenumber * paths) @ cells.phasors[slot] / len(array)) ** 2
        match, floor = match.reshape(len(ballot.rings), -1), ballot.floors[window.votes.band[slot]]
        expected = FULL_VOTE * np.maximum(match.max(axis=0) - floor, 0) / (1 - floor)
        assert window.votes.cast[slot] == pytest.approx(expected, abs=0.51)
        chosen = np.take_along_axis(match, window.votes.ring[slot][None], 0)[0]
        assert chosen == pytest.approx(match.max(axis=0), abs=1e-4)


def test_the_sliding_histogram_is_exactly_the_windows_sum(talk):
    window = talk[2]
    weights = (window.cells.weight[slots(window)] * FULL_WEIGHT).astype(int)
    assert window.first > len(slots(window)) > 100
    assert np.array_equal(window.votes.histogram, weights @ window.votes.cast[slots(window)])


@pytest.mark.parametrize("positions_m", [line(2, 0.1), line(8, 0.08), circle(4, 0.04)])
def test_chance_predicts_the_votes_of_a_diffuse_field(positions_m):
    window = VoteWindow(Array(positions_m), 16_000, None, 4.0, 0.05)
    window.push(diffuse(positions_m, 4))
    weights = window.cells.weight[slots(window)]
    cast = weights @ window.votes.cast[slots(window)] / FULL_VOTE
    chance = weights @ window.ballot.chance[window.votes.band[slots(window)]]
    assert np.median(cast / chance) == pytest.approx(1, abs=0.2)
    assert np.max(cast / chance) < LAVISH[1] * (1 + MARGIN)  # what the counter allows for
