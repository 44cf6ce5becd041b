"""A machine's echoes are always there. They must neither move it nor start a second."""

import numpy as np
import pytest

from rtloc.fix import Fix
from rtloc.track.tracker import Tracker
from tests.track.test_tracker import LINE, judged

STD, BIAS = np.full(2, 0.02), np.full(2, 0.06)


def steady(theta_deg, probability, maskable=True):
    place = LINE.geometry.place(theta_deg, 1)
    more = {"kind": "steady", "maskable": maskable, "detector": 2 * maskable, "next_s": 0.5}
    return Fix(place, STD, BIAS, -40.0, **more, **judged(probability))


def sources_after(fixes):
    """At each of `fixes`, which come twice a second, once a fan at 20° has been heard for 4 s."""
    tracker, looks = Tracker(), [[steady(20, 0.99)]] * 8 + fixes
    return [tracker.update(LINE, n / 2, look, 1.1, None) for n, look in enumerate(looks, 1)][8:]


@pytest.mark.parametrize("maskable", [True, False], ids=["background", "onsets"])
def test_unproven_fixes_between_a_fan_and_its_echo_hardly_move_it(maskable):
    said = sources_after([[steady(32, 0.7, maskable)]] * 3)
    assert [source.theta_deg for (source,) in said] == pytest.approx([20] * 3, abs=2)


@pytest.mark.parametrize(("probability", "count"), [(0.97, 1), (0.999, 2)])
def test_a_second_steady_sounds_onsets_need_twice_the_proof(probability, count):
    onsets = steady(-40, probability, maskable=False)
    assert len(sources_after([[onsets, steady(20, 0.99)]])[0]) == count
    assert Tracker().update(LINE, 1.0, [onsets], 1.1, None)


def test_a_tone_that_later_looks_doubt_takes_on_their_error():
    doubted = steady(20, 0.96)._replace(std=STD / 10, bias=np.ones(2))
    (source,) = sources_after([[doubted]] * 4)[-1]
    assert source.theta_std_deg > 45
