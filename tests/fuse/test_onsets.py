"""Onsets that coincide at several arrays."""

import math

import numpy as np
import pytest
from scipy import stats

from rtloc.fuse import onset_model, onsets
from rtloc.fuse.likelihood import TAILS
from rtloc.fuse.onsets import Onsets
from rtloc.fuse.sightings import Report
from tests.fuse.sites import (
    BOARD,
    CORNERS_M,
    LINE,
    estimate,
    fused,
    heard,
    misses_m,
    onset_of,
    site_of,
)

NEAR_M, FAR_M = (2.0, 1.6, 0.9), (3.8, 3.2, 0.9)


def odds_after(site, slots, points_m):
    """`slots` has, for each slot, the point that each array's onset comes from."""
    kept = Onsets(site)
    for slot, towards_m in enumerate(slots):
        reports = []
        for station, point_m in zip(site.stations, towards_m, strict=True):
            said = estimate(slot / 20, [], onsets=[onset_of(heard(station, point_m))])
            reports.append(Report(station, said, [said]))
        kept.update(slot / 20, reports)
    return kept.odds(np.array(points_m))[:, : len(slots)]


def test_one_onset_has_the_odds_of_students_t():
    site, off = site_of([(0, 0, 0)]), math.radians(6)
    [[odds]] = odds_after(site, [[(0, 1, 0)]], [(1e4 * math.sin(off), 1e4 * math.cos(off), 0)])
    own = onset_model.PHASE_RAD / (math.tau * 3000 / 343 * BOARD.geometry.aperture_m / 2) / 4
    std = math.hypot(own, math.radians(onset_model.ECHO_STD_DEG), math.radians(2))
    caught = onset_model.CAUGHT * 64 / (64 + onset_model.HALF_WEIGHT**2)
    ratio = math.tau * stats.t.pdf(math.sin(off), TAILS, scale=std)
    ratio *= stats.t.pdf(1, TAILS, onset_model.SHRINK, onset_model.LEVEL_STD)
    assert odds == pytest.approx(onsets.SHARE * (1 - caught + caught * ratio))


@pytest.mark.parametrize("array", [BOARD, LINE], ids=["boards", "lines"])
def test_a_slot_belongs_to_the_talker_whom_its_onsets_point_at(array):
    slots = [[NEAR_M] * 3] * 9 + [[FAR_M] * 3]
    near, far = odds_after(site_of(CORNERS_M[1:], array), slots, [NEAR_M, FAR_M])
    assert far[-1] > 1 > 10 * near[-1]
    assert near[0] > 10 * far[0]


def test_two_arrays_that_each_always_hear_another_talker_say_little_for_their_crossing():
    site, usual = site_of([(0, 0, 1), (4, 0, 1)]), [[(1, 1, 1), (3, 1, 1)]] * 39
    crossed, rare = odds_after(site, [*usual, [(2, 5, 1)] * 2], [(2, 2, 1), (2, 5, 1)])
    assert crossed.max() < onsets.SHARE / onsets.USUAL**2 < rare[-1] / 100


def test_a_floors_echo_is_hardly_a_level_talkers_onset():
    site = site_of([(0, 0, 1), (4, 0, 1)])
    [[direct, steep]] = odds_after(site, [[(2, 2, 1)] * 2, [(2, 2, 6)] * 2], [(2, 2, 1)])
    assert direct > 100 * steep


def test_a_talker_known_only_by_onsets_ends_when_they_do():
    rng = np.random.default_rng(0)

    def say(station, time_s):
        talker_m = FAR_M if round(20 * time_s) % 5 == 0 and time_s < 3 else NEAR_M
        onset = onset_of(heard(station, talker_m), rng.normal(0, 2))
        return estimate(time_s, [heard(station, NEAR_M)], onsets=[onset])

    messages = fused(site_of(CORNERS_M[1:]), 5.4, say)
    _, faint = messages[35].sources
    assert misses_m([faint], [FAR_M])[0] < 0.15
    assert (faint.active, faint.arrays) == (True, ["s0", "s1", "s2"])
    assert messages[-1].count == 1


def test_a_walker_is_not_held_back_by_an_array_that_is_sure_that_they_stand_still():
    def where_m(time_s):
        return (1.2 + 0.6 * time_s, 2.6, 1.5)

    def say(station, time_s):
        believed_s = min(time_s, 3.0) if station.name == "s0" else time_s
        std_deg = 0.5 if believed_s < time_s else 3.0
        source = heard(station, where_m(believed_s), theta_std_deg=std_deg)
        return estimate(time_s, [source], onsets=[onset_of(heard(station, where_m(time_s)))])

    last = fused(site_of(CORNERS_M[:3]), 4, say)[-1]
    assert misses_m(last.sources, [where_m(last.time_s)])[0] < 0.1


@pytest.mark.parametrize(("speed_m_s", "y_m"), [(0.7, 2.6), (0.45, 1.1)], ids=["across", "along"])
def test_a_walker_leaves_no_source_behind_and_is_not_held_back(speed_m_s, y_m):
    rng = np.random.default_rng(0)

    def where_m(time_s):
        return (4.2 - speed_m_s * abs(time_s - 3.5), y_m, 1.5)

    def say(station, time_s):
        source = heard(station, where_m(time_s))
        return estimate(time_s, [source], onsets=[onset_of(source, rng.normal(0, 3))])

    messages = fused(site_of(CORNERS_M[:3]), 6, say)[15:]
    assert {source.id for message in messages for source in message.sources} == {1}
    assert max(misses_m(m.sources, [where_m(m.time_s)])[0] for m in messages) < 0.25
