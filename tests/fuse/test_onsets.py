"""Onsets that coincide at several arrays."""

import math

import numpy as np
import pytest
from scipy import stats

from rtloc.fuse import onsets
from rtloc.fuse.likelihood import TAILS
from rtloc.fuse.onsets import Onsets
from rtloc.fuse.sightings import Report
from rtloc.messages import Onset
from tests.fuse.sites import BOARD, CORNERS_M, LINE, estimate, fused, heard, misses_m, site_of

NEAR_M, FAR_M = (2.0, 1.6, 0.9), (3.8, 3.2, 0.9)


def odds_after(site, slots, points_m):
    """`slots` has, for each slot, the point that each array's onset comes from."""
    kept = Onsets(site)
    for slot, towards_m in enumerate(slots):
        reports = []
        for station, point_m in zip(site.stations, towards_m, strict=True):
            said = estimate(slot / 20, [], onsets=[Onset(heard(station, point_m).theta_deg, 0, 8)])
            reports.append(Report(station, said, [said]))
        kept.update(slot / 20, reports)
    return kept.odds(np.array(points_m))[:, : len(slots)]


def test_one_onset_has_the_odds_of_students_t():
    site, off = site_of([(0, 0, 0)]), math.radians(6)
    [[odds]] = odds_after(site, [[(0, 1, 0)]], [(1e4 * math.sin(off), 1e4 * math.cos(off), 0)])
    own_deg2 = onsets.ONSET_STD_DEG**2 * onsets.APERTURE_M / BOARD.geometry.aperture_m / 8**2
    std = math.radians(math.sqrt(own_deg2 + onsets.ECHO_STD_DEG**2 + 2**2))
    caught = onsets.CAUGHT * 8 / (8 + onsets.HALF_WEIGHT)
    ratio = math.tau * stats.t.pdf(math.sin(off), TAILS, scale=std)
    assert odds == pytest.approx(onsets.SHARE * (1 - caught + caught * ratio))


@pytest.mark.parametrize("array", [BOARD, LINE], ids=["boards", "lines"])
def test_a_slot_belongs_to_the_talker_whom_its_onsets_point_at(array):
    slots = [[NEAR_M] * 3] * 9 + [[FAR_M] * 3]
    near, far = odds_after(site_of(CORNERS_M[1:], array), slots, [NEAR_M, FAR_M])
    assert far[-1] > 1 > 10 * near[-1]
    assert near[0] > 10 * far[0]


def test_two_arrays_that_each_always_hear_another_talker_say_nothing_for_their_crossing():
    site = site_of([(0, 0, 1), (4, 0, 1)])
    [odds] = odds_after(site, [[(1, 1, 1), (3, 1, 1)]] * 40, [(2, 2, 1)])
    assert odds.max() < 2 * onsets.SHARE


def test_a_talker_known_only_by_onsets_ends_when_they_do():
    rng = np.random.default_rng(0)

    def say(station, time_s):
        talker_m = FAR_M if round(20 * time_s) % 5 == 0 and time_s < 3 else NEAR_M
        onset = Onset(heard(station, talker_m).theta_deg + rng.normal(0, 2), None, 8)
        return estimate(time_s, [heard(station, NEAR_M)], onsets=[onset])

    messages = fused(site_of(CORNERS_M[1:]), 5.4, say)
    _, faint = messages[35].sources
    assert misses_m([faint], [FAR_M])[0] < 0.15
    assert (faint.active, faint.arrays) == (True, ["s0", "s1", "s2"])
    assert messages[-1].count == 1


@pytest.mark.parametrize(("speed_m_s", "y_m"), [(0.7, 2.6), (0.45, 1.1)], ids=["across", "along"])
def test_a_walker_leaves_no_source_behind_and_is_not_held_back(speed_m_s, y_m):
    rng = np.random.default_rng(0)

    def where_m(time_s):
        return (4.2 - speed_m_s * abs(time_s - 3.5), y_m, 1.5)

    def say(station, time_s):
        source = heard(station, where_m(time_s))
        return estimate(time_s, [source], onsets=[Onset(source.theta_deg + rng.normal(0, 3), 0, 8)])

    messages = fused(site_of(CORNERS_M[:3]), 6, say)[15:]
    assert {source.id for message in messages for source in message.sources} == {1}
    assert max(misses_m(m.sources, [where_m(m.time_s)])[0] for m in messages) < 0.25
