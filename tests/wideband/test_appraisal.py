"""The appraiser of cells, against plain NumPy and against what it was trained to do."""

import numpy as np
import pytest
from scipy.signal import get_window
from scipy.special import expit

from rtloc import Array
from rtloc.array.wavefront import steering
from rtloc.pipeline.wideband import judges
from rtloc.train.ballots import take_all
from rtloc.wideband import appraisal
from rtloc.wideband.appraisal import TRAITS, appraise, describe_wave
from rtloc.wideband.detectors import Detectors
from rtloc.wideband.onsets import window_slots
from rtloc.wideband.refine import method_for
from rtloc.wideband.tuning import PURE
from tests.rooms import circle, room


@pytest.mark.parametrize("seed", range(5))
def test_the_network_is_its_formula_also_beyond_its_limits(seed):
    appraiser = judges().appraiser
    traits = np.exp(np.random.default_rng(seed).normal(0, 4, len(TRAITS))).astype(np.float32)
    traits[seed], traits[-1 - seed] = np.inf, 0
    units = np.maximum(np.append(np.log(traits.clip(*appraiser.limits)), 1) @ appraiser.hidden, 0)
    weight, floor = appraiser.output @ np.append(units, 1)
    expected = (
        appraisal.MOST_WEIGHT * expit(weight),
        appraisal.MOST_FLOOR * expit(floor),
    )
    assert appraise(appraiser, traits) == pytest.approx(expected, rel=1e-3, abs=1e-6)


def traits_of(frame, before):
    spectrum = np.fft.rfft(frame * get_window("hann", 512)).astype(np.complex64)
    traits, before = np.zeros(1, TRAITS)[0], np.float32([before.real, before.imag])
    describe_wave(traits, spectrum, np.arange(len(frame)), 40, before)
    return traits


@pytest.mark.parametrize("sample", [130, 256, 380])
def test_a_click_is_one_wave_and_its_time_is_in_the_phase_between_bins(sample):
    frame = np.zeros((4, 512))
    frame[:, sample] = 1
    traits = traits_of(frame, np.array([1, -1, 1j, -1j]))
    turn = 2 * np.pi * (sample - 256) / 512
    assert (traits["centred"], traits["late"]) == pytest.approx(
        (2 + np.cos(turn), 2 + np.sin(turn)), abs=1e-4
    )
    assert (traits["unevenness"], traits["discord"]) == pytest.approx((PURE, PURE), abs=1e-5)
    assert traits["change"] == pytest.approx(1 + PURE)


def test_unrelated_channels_have_the_unevenness_of_rayleighs_distribution():
    frame = np.random.default_rng(0).standard_normal((4000, 512))
    traits = traits_of(frame, np.ones(4000, complex))
    assert traits["unevenness"] == pytest.approx(1 - np.pi / 4, abs=0.015)
    assert traits["discord"] == pytest.approx(1 - (2 / 3) ** 2, abs=0.03)  # the Hann window's own


def impurity(appraiser):
    """What the cells that it keeps in a room lack of a perfect match, by their weights."""
    array = Array(circle(8, 0.1))
    detectors = Detectors(array, 16_000, None, 3.0, 0.05, appraiser)
    detectors.push(room(array.positions_m, [(40, 2.0)], 3), method_for("search", None))
    cells, slots = detectors.window.cells, window_slots(detectors.window, 0, detectors.frames)
    place = array.geometry.place([40], 2.0)
    waves = [
        steering(array.geometry.elements_m, place, 2 * np.pi / wavenumber)[0]
        for wavenumber in cells.about["wavenumber"][slots]
    ]
    matches = np.abs(np.vecdot(waves, cells.phasors[slots]) / 8) ** 2
    return 1 - np.average(matches, weights=cells.about["weight"][slots])


def test_in_a_room_the_cells_that_it_keeps_are_the_more_direct():
    assert impurity(judges().appraiser) < 0.85 * impurity(take_all())
