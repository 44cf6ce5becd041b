"""The wideband detectors' kernels, against plain NumPy and SciPy."""

import numpy as np
import pytest
from scipy.signal import ShortTimeFFT, get_window

from rtloc import Array
from rtloc.array.wavefront import all_paths_m, steering
from rtloc.pipeline.wideband import judges
from rtloc.train.ballots import take_all
from rtloc.wideband import tuning
from rtloc.wideband.detectors import Detectors
from rtloc.wideband.onsets import window_slots
from rtloc.wideband.peaks import PEAK, explain_away
from rtloc.wideband.refine import method_for
from rtloc.wideband.stft import Stft, reassigned
from rtloc.wideband.transients import first_arrival
from rtloc.wideband.votes import (
    FULL_VOTE,
    FULL_WEIGHT,
    UNIT,
    Cells,
    Whitener,
    cast,
    count_votes,
    prepare,
)
from tests.rooms import circle, diffuse, line, noisy, open_air, point, room, voice

METHOD = method_for("search", None)


def listened(array, samples, window_s=None):
    """The detectors after hearing `samples`."""
    detectors = Detectors(array, 16_000, None, window_s, 0.05, judges().appraiser)
    for hop in np.split(samples, len(samples) // 800):
        detectors.push(hop, METHOD)
    return detectors


def slots_of(detectors):
    first = max(detectors.frames - len(detectors.window.excess), 0)
    return window_slots(detectors.window, first, detectors.frames)


@pytest.fixture(scope="module")
def talk():
    array = Array(line(7, 0.09))
    samples = room(array.positions_m, [(-40, 1.0), (5, 1.0), (35, 1.0)], seconds=3)
    return array, samples, listened(array, samples, 1.0)


def test_a_ring_that_grows_holds_the_same_cells_as_one_that_was_always_large(talk):
    array, samples, _ = talk
    grown, large = (Detectors(array, 16_000, None, None, 0.05, take_all()) for _ in range(2))
    first_size = len(grown.window.cells.about)
    large.push(samples, METHOD)
    for hop in np.split(samples, len(samples) // 800):
        grown.push(hop, METHOD)
    assert first_size < len(grown.window.cells.about) < len(large.window.cells.about)
    for ours, theirs in zip(grown.window.cells, large.window.cells, strict=True):
        assert np.array_equal(ours[slots_of(grown)], theirs[slots_of(large)])


def test_the_transform_is_scipys_and_keeps_the_power():
    samples = noisy(np.zeros((4096, 3)))
    stft = Stft(Array(line(3, 0.1)), 16_000, 512)
    ours = np.concatenate([stft.push(piece) for piece in np.split(samples, [100, 700, 701, 3000])])
    theirs = ShortTimeFFT(get_window("hann", 512), 256, 16_000, phase_shift=None).stft(samples.T)
    theirs = theirs.transpose(2, 0, 1)[1:16]
    assert ours / np.abs(ours).max() == pytest.approx(theirs / np.abs(theirs).max(), abs=1e-5)
    assert np.sum(np.abs(ours) ** 2, axis=2).mean() == pytest.approx(samples.var(), rel=0.03)


@pytest.mark.parametrize("bins", [40.0, 40.3, 39.2])
def test_reassignment_gives_a_tones_frequency(bins):
    tone = np.cos(2 * np.pi * bins * np.arange(512) / 512 + 1) * get_window("hann", 512)
    powers = (np.abs(np.fft.rfft(tone)) ** 2).astype(np.float32)
    assert reassigned(powers, 40) == pytest.approx(bins, abs=1e-3)


@pytest.mark.parametrize("positions_m", [line(8, 0.08), circle(6, 0.05), circle(8, 0.25)])
def test_no_distant_place_is_further_from_the_grid_than_its_step(positions_m):
    array, rng = Array(positions_m), np.random.default_rng(0)
    grid = listened(array, noisy(np.zeros((800, len(array))))).grid
    places = array.geometry.place(rng.uniform(-180, 180, 200), 8.0, rng.uniform(0, 90, 200))
    exact_m = all_paths_m(grid.voters_m, places)
    misses_m = (exact_m[:, :, None] - grid.paths_m).std(axis=1).min(axis=1)
    assert grid.step_m / 2 < misses_m.max() < 1.3 * grid.step_m


def test_votes_are_the_adaptive_coherence_above_the_floor(talk):
    detectors, rng, k = talk[2], np.random.default_rng(0), 70
    grid, background = detectors.grid, detectors.background.covariance
    whitener, cells = Whitener.empty(grid), Cells.empty(1, 7, grid)
    prepare(whitener, grid, background, k)
    wavelength_m = 343 / (grid.bin_hz * (grid.first_bin + k))
    waves = steering(grid.voters_m, grid.places, wavelength_m)
    waves *= np.abs(waves).clip(None, 5) / np.abs(waves)
    x = waves[20] + 0.3 * rng.standard_normal((7, 2)) @ [1, 1j]
    cells.about["bin"], cells.values[0] = k, x
    cast(cells, 0, grid, whitener, floor := 0.3)

    apart_m = np.linalg.norm(grid.voters_m[:, None] - grid.voters_m, axis=2)
    assumed = tuning.DIFFUSE * np.sinc(2 * apart_m / wavelength_m) + tuning.LOADING * np.eye(7)
    inverse = np.linalg.inv(background[0, ..., k] + 1j * background[1, ..., k] + assumed)
    norms = np.einsum("pm,mn,pn->p", waves.conj(), inverse, waves).real
    match = np.abs(waves.conj() @ inverse @ x) ** 2 / norms / np.vdot(x, inverse @ x).real
    expected = FULL_VOTE * np.maximum(match - floor, 0) / (1 - floor)
    assert expected.max() > FULL_VOTE / 2
    assert cells.votes[0] == pytest.approx(expected, abs=2)  # the waves are rounded to bytes


def test_the_histogram_is_exactly_the_sum_of_the_windows_votes(talk):
    detectors = talk[2]
    cells, slots = detectors.window.cells, slots_of(detectors)
    weights = (cells.about["weight"][slots] * FULL_WEIGHT).astype(int)
    assert detectors.frames - cells.about["frame"][slots].min() <= 62
    assert np.array_equal(count_votes(cells, slots), weights @ cells.votes[slots])


def test_each_peak_holds_the_votes_of_the_cells_that_no_stronger_one_explains(talk):
    detectors = talk[2]
    cells, slots = detectors.window.cells, slots_of(detectors)
    peaks, owners = np.zeros(8, PEAK), np.empty(len(slots), np.int64)
    count = explain_away(detectors.grid, cells, slots, owners, peaks, 0, 8, 2.5)
    weights, about = cells.about["weight"][slots], cells.about[slots]
    for place, strength in peaks[["place", "strength"]][:count].tolist():
        votes = cells.votes[slots, place]
        cast = (weights * FULL_WEIGHT).astype(int) @ votes / UNIT
        assert strength == pytest.approx(cast - weights @ about["chance"], rel=1e-4)
        weights = weights * (votes == 0)
    found = np.sort(detectors.grid.places[peaks["place"][:3], 0])
    assert found == pytest.approx(np.sin(np.radians([-40, 5, 35])), abs=0.04)


def test_a_peaks_centres_are_the_middle_of_its_votes_above_each_level(talk):
    grid, cells, slots = talk[2].grid, talk[2].window.cells, slots_of(talk[2])
    peaks, owners = np.zeros(1, PEAK), np.empty(len(slots), np.int64)
    explain_away(grid, cells, slots, owners, peaks, 0, 1, 2.5)
    own, place = slots[owners == 0], peaks["place"][0]
    votes, about = count_votes(cells, own), cells.about[own]
    wavenumber = np.average(about["wavenumber"], weights=about["weight"])
    apart_m = (grid.paths_m - grid.paths_m[:, [place]]).std(axis=0)
    for level, centre in zip(tuning.LEVELS, peaks["centres"][0], strict=True):
        above = np.maximum(votes - level * votes[place], 0) * (wavenumber * apart_m < np.pi / 2)
        assert centre == pytest.approx(np.average(grid.cosines, axis=1, weights=above), abs=1e-4)


def test_the_background_keeps_a_fan_and_loses_the_louder_talker_over_it():
    array, hiss = Array(circle(6, 0.1)), np.random.default_rng(0).standard_normal(48_000)
    fan = open_air(array.positions_m, point(60, 2.0), hiss)
    talker = open_air(array.positions_m, point(-80, 2.0), 4 * voice(0, 3))
    detectors = listened(array, noisy(fan + talker))
    alone = listened(array, noisy(fan))
    ours, theirs = detectors.background, alone.background
    assert np.median(ours.power / theirs.power) == pytest.approx(1, abs=0.7)  # the mean is 17
    talkers = listened(array, noisy(talker)).background
    to_fan, to_talker = (np.abs(ours.covariance - b.covariance).mean() for b in (theirs, talkers))
    assert to_fan < to_talker / 2
    assert ours.variability[:100].mean() > 5 * theirs.variability[:100].mean()


def test_clean_sc_gives_each_steady_source_its_own_power():
    array, rng = Array(circle(8, 0.2)), np.random.default_rng(0)
    noises = [(-100, 1.0), (20, 0.5), (130, 0.25)]
    heard = sum(
        open_air(array.positions_m, point(theta_deg, 3.0), gain * rng.standard_normal(48_000))
        for theta_deg, gain in noises
    )
    last = listened(array, noisy(heard, 40)).steady(METHOD)
    found = sorted(
        (array.geometry.point(c["place"][:3])[0], c["power"]) for c in last.candidates[:3]
    )
    theta_deg, powers = np.transpose(found)
    assert theta_deg == pytest.approx([-100, 20, 130], abs=0.5)
    assert 10 * np.log10(powers / powers[0]) == pytest.approx([0, -6, -12], abs=2)


@pytest.mark.parametrize("positions_m", [line(2, 0.1), line(8, 0.08), circle(4, 0.04)])
def test_steady_noise_from_all_round_leaves_few_onsets(positions_m):
    detectors = listened(Array(positions_m), diffuse(positions_m, 4))
    slots = slots_of(detectors)
    assert len(slots) < 0.04 * len(detectors.window.excess) * len(detectors.grid.resolution)


@pytest.mark.parametrize("seed", range(5))
def test_the_first_arrival_is_found_to_a_few_samples(seed):
    rng = np.random.default_rng(seed)
    start, samples = rng.integers(100, 600), rng.standard_normal((4, 768))
    samples[:, start:] += (
        8 * rng.standard_normal(768 - start) * np.exp(-np.arange(768 - start) / 80)
    )
    assert abs(first_arrival(samples) - start) <= 4
