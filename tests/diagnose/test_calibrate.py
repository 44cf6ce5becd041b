from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.diagnose.calibrate import Take, calibrate
from tests.diagnose.waves import CARRIER_HZ, open_air, room

LINE, KRAKEN = Array.load("line:8x0.08"), Array.load("kraken-circle:0.24")


def takes(array, *places, **keys):
    return [
        Take(f"at {place[0]}", open_air(array, place, seed=seed, **keys), *place)
        for seed, place in enumerate(places)
    ]


def errors(count, phase_deg, delay_s):
    return np.random.default_rng(0).uniform(-1, 1, (3, count)) * [[2], [phase_deg], [delay_s]]


def assert_recovered(array, truth, tolerances):
    found = np.array([array.gain_db, array.phase_deg, array.delay_s])
    assert (np.ptp(found - truth, axis=1) < tolerances).all(), np.ptp(found - truth, axis=1)


@pytest.mark.parametrize("places", [[(20, 1.0)], [(-40, 0.8), (30, 2.0)]])
def test_microphones(places):
    truth = errors(8, 10, 1 / 16_000)
    array, left_deg = calibrate(LINE, takes(LINE, *places, errors=truth))
    assert_recovered(array, truth, [0.05, 0.5, 0.005 / 16_000])
    assert max(left_deg) < 3


def test_radios_whose_channels_are_hundreds_of_samples_apart():
    truth = errors(5, 80, 400 / 2.4e6)
    keys = {"errors": truth, "carrier_hz": CARRIER_HZ, "rate_hz": 2_400_000}
    array, _ = calibrate(KRAKEN, takes(KRAKEN, (130, 50), **keys))
    assert_recovered(array, truth, [0.05, 0.3, 0.005 / 2.4e6])
    assert array.carrier_hz == CARRIER_HZ


def test_a_plain_carrier_gives_phases_and_invents_no_delay():
    truth = errors(5, 20, 0)
    keys = {"errors": truth, "carrier_hz": CARRIER_HZ, "rate_hz": 1_000_000}
    tone = takes(KRAKEN, (-70, 50), signal=lambda t: np.exp(2j * np.pi * 123_000 * t), **keys)
    assert_recovered(calibrate(KRAKEN, tone)[0], truth, [0.05, 0.3, 1e-12])


def test_a_tone_gives_microphones_their_delays():
    truth = errors(8, 0, 1 / 16_000)
    tone = takes(LINE, (20, 1), signal=lambda t: np.sin(2 * np.pi * 1234 * t), errors=truth)
    assert_recovered(calibrate(LINE, tone)[0], truth, [0.05, 1e-9, 0.015 / 16_000])


def test_a_rooms_echoes_are_not_taken_for_errors():
    places = (-35, 1.2), (25, 1.0)
    array, _ = calibrate(LINE, [Take("", room("line:8x0.08", place), *place) for place in places])
    assert_recovered(array, 0, [0.6, 1e-9, 0.06 / 16_000])


def test_an_old_calibration_is_replaced_and_the_heading_is_respected():
    old = replace(LINE, heading_deg=90, gain_db=tuple(range(8)))
    array, _ = calibrate(old, [Take("", open_air(LINE, (20, 1)), 110, 1)])
    assert_recovered(array, 0, [0.05, 0.5, 0.005 / 16_000])
    assert array.heading_deg == 90


def test_places_that_disagree_are_refused():
    first, second = takes(LINE, (-30, 1), (30, 1))
    with pytest.raises(InputError, match="check the places"):
        calibrate(LINE, [first, replace(second, theta_deg=-10)])


def test_a_dead_channel_or_no_source_is_refused():
    (take,) = takes(LINE, (30, 1))
    take.excerpt.samples[:, 2] = 0
    with pytest.raises(InputError, match="channel 2 is dead"):
        calibrate(LINE, [take])
    with pytest.raises(InputError, match="no source"):
        calibrate(LINE, [Take("quiet", open_air(LINE), 0)])
