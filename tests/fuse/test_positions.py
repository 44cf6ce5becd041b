"""From bearings to positions, for every kind of array."""

import math
from dataclasses import replace

import numpy as np
import pytest

from rtloc.array.array import Array
from rtloc.array.zones import Zone
from rtloc.fuse.bearings import measure
from rtloc.fuse.feed import is_possible
from rtloc.fuse.fuser import UPDATE_S
from rtloc.fuse.likelihood import residuals
from rtloc.fuse.site import Site
from rtloc.fuse.tracker import Tracker
from rtloc.messages import Onset
from tests.fuse.sites import (
    BOARD,
    CORNERS_M,
    LINE,
    estimate,
    fused,
    heard,
    hearing,
    is_inside,
    misses_m,
    onset_of,
    site_of,
)

TALKERS_M = [(2.0, 3.2, 1.5), (4.1, 2.0, 1.2), (2.2, 1.4, 1.7)]
CEILING = replace(BOARD, facing=(0, 0, -1))


def test_the_jacobian_is_the_slope_of_the_residuals():
    rng = np.random.default_rng(0)
    stations = [site_of([rng.normal(size=3)], a, [70]).stations[0] for a in (BOARD, LINE, CEILING)]
    ranged = {"range_m": 2.0, "range_low_m": 1.5, "range_high_m": 3.0}
    bearings = measure(stations, [heard(s, rng.normal(size=3), **ranged) for s in stations], False)
    bearings["blur_m"] = 0
    for points_m in 2 * rng.normal(size=(10, 3, 3)):
        steps = [residuals(bearings, points_m + 1e-7 * step)["errors"] for step in np.eye(3)]
        at = residuals(bearings, points_m)
        slopes = np.stack([(errors - at["errors"]) / 1e-7 for errors in steps], -1)
        np.testing.assert_allclose(at["slopes"], slopes, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("array", [BOARD, LINE], ids=["boards", "lines"])
def test_three_talkers_are_placed_with_no_false_crossing(array):
    site = site_of(CORNERS_M, array, [20, 170, -100, 75], height_m=(1.1, 1.8))
    last = fused(site, 1, hearing(TALKERS_M))[-1]
    assert last.count == 3
    assert max(misses_m(last.sources, TALKERS_M)) < (0.15 if array is LINE else 0.05)
    assert all(source.arrays == ["s0", "s1", "s2", "s3"] for source in last.sources)
    assert all((source.z_m is None) == (array is LINE) for source in last.sources)


def test_the_error_of_a_right_angled_crossing_is_the_closed_form():
    site = site_of([(-3, 0, 1), (0, -4, 1)], height_m=(1, 1))
    [source] = fused(site, 1, hearing([(0, 0, 1)]))[-1].sources
    variance = math.radians(1) ** 2 + math.radians(2) ** 2  # the bearing's and the heading's
    assert source.std_m == pytest.approx(math.sqrt(variance * 25 + 2 * 0.05**2), rel=0.02)
    assert source.major_deg == pytest.approx(90, abs=1)


def test_stated_errors_are_honest():
    rng, site, scores, inside = np.random.default_rng(1), site_of(CORNERS_M[:3]), [], []
    for point_m in rng.uniform([1.5, 1.5, 1.1], [4.5, 3.5, 1.8], (40, 3)):
        said = {
            s.name: [heard(s, point_m + rng.normal(0, 0.05, 3), 1, rng.normal(0, 5**0.5))]
            for s in site.stations
        }
        [source] = fused(site, 0.3, lambda station, _, said=said: said[station.name])[-1].sources
        scores.append(misses_m([source], [point_m])[0] / source.std_m)
        inside.append(is_inside(source, *point_m[:2]))
    assert 0.75 < np.sqrt(np.mean(np.square(scores))) < 1.2
    assert np.mean(inside) >= 0.9


def test_a_vague_bearing_counts_for_less():
    def say(station, _):
        vague = {"error_deg": 8, "theta_std_deg": 15.0} if station.name == "s2" else {}
        return [heard(station, TALKERS_M[0], **vague)]

    assert misses_m(fused(site_of(CORNERS_M[:3]), 1, say)[-1].sources, TALKERS_M[:1])[0] < 0.03


@pytest.mark.parametrize("point_m", [(0.2, 25, 1), (9, 0.02, 1)], ids=["far", "in line"])
def test_nearly_parallel_bearings_give_no_position(point_m):
    for message in fused(site_of([(0, 0, 1), (1, 0, 1)]), 2, hearing([point_m])):
        assert all(source.x_m is source.std_m is None for source in message.sources)


@pytest.mark.parametrize("point_m", [(3, 2, 1.45), (3.9, 1.2, 1.45)], ids=["beneath", "aside"])
def test_one_ceiling_array_gives_a_position_only_with_a_height(point_m):
    site = site_of([(3, 2, 2.8)], CEILING, height_m=(1.1, 1.8))
    assert misses_m(fused(site, 1, hearing([point_m]))[-1].sources, [point_m])[0] < 0.03
    assert not fused(replace(site, height_m=None), 1, hearing([point_m]))[-1].sources


def test_one_array_that_ranges_gives_a_position_in_the_sites_frame():
    site = site_of([(1, 2, 1)], replace(LINE, facing=(0, 1, 0)), [90])
    ranged = {"range_m": 1.0, "range_low_m": 0.95, "range_high_m": 1.055}
    [source] = fused(site, 1, lambda s, _: [heard(s, (1.8, 2.6, 1), **ranged)])[-1].sources
    assert (source.x_m, source.y_m) == pytest.approx((1.8, 2.6), abs=0.02)


def test_two_lines_on_one_wall_cannot_tell_its_sides_until_they_are_told():
    places_m, point_m = [(0, 0, 1.2), (3, 0, 1.2)], (1, 2, 1.2)
    site = site_of(places_m, LINE)
    assert not any(message.sources for message in fused(site, 3, hearing([point_m])))
    assert "`facing`" in fused(site, 3, hearing([point_m]), "status")[-1].detail
    told = site_of(places_m, replace(LINE, facing=(0, 1, 0)))
    assert misses_m(fused(told, 1, hearing([point_m]))[-1].sources, [point_m])[0] < 0.02


def test_a_board_tells_a_line_that_the_source_is_behind_it():
    board, line = site_of([(0, -3, 1), (3, 0, 1)]).stations
    site, point_m = Site((board, replace(line, array=LINE))), (2, -2, 1.3)
    assert misses_m(fused(site, 1, hearing([point_m]))[-1].sources, [point_m])[0] < 0.05


def test_an_array_whose_origin_is_not_its_centre_is_crossed_from_its_centre():
    shifted = Array(BOARD.positions_m + np.array([0.5, 0, 0]))
    site = site_of(CORNERS_M[:2], shifted, [90, 0])
    centres = site_of([(0.5, 0, 0.8), (6, 0.6, 1)], BOARD, [90, 0]).stations
    say = lambda station, _: [heard(centres[int(station.name[1])], TALKERS_M[0])]  # noqa: E731
    assert misses_m(fused(site, 1, say)[-1].sources, TALKERS_M[:1])[0] < 0.02


def test_two_walkers_keep_their_ids_while_the_arrays_change_theirs():
    def where(time_s):
        return [(1.2 + 0.7 * time_s, 1.6, 1.6), (4.8 - 0.7 * time_s, 3.3, 1.6)]

    def say(station, time_s):
        phase_s = time_s + int(station.name[1]) * 0.7
        lost = phase_s % 2 > 1.7
        sources = [heard(station, p, 2 * int(phase_s / 2) + n) for n, p in enumerate(where(time_s))]
        return sources[lost:]

    messages = fused(site_of(CORNERS_M[:3]), 5, say)[8:]
    assert len({source.id for message in messages for source in message.sources}) == 2
    assert max(max(misses_m(m.sources, where(m.time_s))) for m in messages) < 0.25


def test_a_still_source_that_only_one_array_hears_is_kept_and_grows_vaguer():
    def say(station, time_s):
        return [heard(station, TALKERS_M[0])] if time_s < 1 or station.name == "s0" else []

    messages = fused(site_of(CORNERS_M[:2]), 15, say)
    [before], [after] = messages[10].sources, messages[50].sources
    assert (after.id, after.arrays) == (before.id, ["s0"])
    assert after.std_m > 1.2 * before.std_m
    assert not messages[-1].sources


def test_a_talker_who_stops_is_not_kept_alive_by_another_on_the_same_bearing():
    near_m, far_m = (2, 1.5, 1.3), (4.25, 3, 2.05)

    def say(station, time_s):
        both = time_s < 1 and station.name != "s0"
        return [heard(station, p, id) for id, p in enumerate([near_m, far_m][: 1 + both])]

    messages = fused(site_of(CORNERS_M), 2.2, say)
    assert (messages[10].count, messages[-1].count) == (2, 1)


def test_a_talker_who_speaks_again_has_a_new_id_and_the_same_label():
    def say(station, time_s):
        return [] if 3 < time_s < 4 else [heard(station, TALKERS_M[0], int(time_s > 3))]

    messages = fused(site_of(CORNERS_M[:2]), 4.6, say)
    [first], [second] = messages[36].sources, messages[-1].sources
    assert (first.id, second.id, first.label, second.label) == (1, 2, "place-1", "place-1")


def test_a_zones_name_is_the_label():
    site = site_of(CORNERS_M[:2], replace(BOARD, zones=(Zone(name="door", theta_deg=(0, 90)),)))
    say = lambda station, _: [heard(station, TALKERS_M[0], label="door")]  # noqa: E731
    assert fused(site, 1, say)[-1].sources[0].label == "door"


def onsets_of(points_m, rng, reported):
    """Talkers take turns to begin a syllable. The arrays report only the first `reported`."""
    turns = rng.integers(2 * len(points_m), size=200)

    def say(station, time_s):
        sources = [heard(station, p, id) for id, p in enumerate(points_m)]
        begun = sources[turns[round(20 * time_s)] :][:1]
        onsets = [onset_of(s, rng.normal(0, 2), 1e3) for s in begun]
        return estimate(time_s, sources[:reported], onsets=onsets)

    return say


def test_onsets_tell_which_of_two_boards_bearings_belong_together():
    points_m, site = [(2.4, 2.2, 1), (3.4, 3.6, 1)], site_of([(0, 0, 1), (0, 5, 1)])
    last = fused(site, 3, onsets_of(points_m, np.random.default_rng(0), 2))[-1]
    assert last.count == 2
    assert max(misses_m(last.sources, points_m)) < 0.05


def test_onsets_place_a_talker_whom_no_array_reports():
    say = onsets_of(TALKERS_M[:2], np.random.default_rng(0), 1)
    last = fused(site_of(CORNERS_M[:3]), 3, say)[-1]
    assert last.count == 2
    assert max(misses_m(last.sources, TALKERS_M[:2])) < 0.2


def test_onsets_that_are_noise_give_no_source():
    rng = np.random.default_rng(0)

    def say(_, time_s):
        onset = Onset(rng.uniform(-180, 180), 20.0, 10 ** rng.uniform(-1, 0.6), 2000)
        return estimate(time_s, [], onsets=[onset])

    assert not any(message.sources for message in fused(site_of(CORNERS_M), 6, say))


def test_any_possible_numbers_give_finite_positions():
    rng = np.random.default_rng(0)
    odd = [None, 0.0, 1e-12, -3.0, 0.5, 2.0, 90.0, -90.0, 1e13, math.nan, math.inf]
    keys = ["theta_std_deg", "elevation_deg", "elevation_std_deg", "onset_s", "centre_hz"]
    keys += ["range_m", "range_low_m", "range_high_m"]

    def say(station, time_s):
        changes = [{key: odd[rng.integers(len(odd))] for key in rng.choice(keys, 2)} for _ in "ab"]
        sources = [heard(station, TALKERS_M[n], n, **each) for n, each in enumerate(changes)]
        message = estimate(time_s, sources)
        return message if is_possible(message) else None

    for array, height_m in ((BOARD, (1.5, 1.5)), (LINE, None)):
        messages = fused(site_of(CORNERS_M, array, height_m=height_m), 4, say)
        placed = [s for message in messages for s in message.sources if s.x_m is not None]
        assert placed
        assert np.isfinite([(s.x_m, s.y_m, s.std_m, s.major_m, s.minor_m) for s in placed]).all()


def test_a_settled_site_is_associated_less_often_but_at_once_when_a_bearing_comes(monkeypatch):
    times_s, associate = [], Tracker._associate

    def spy(tracker, reports, current, present):
        times_s.append((tracker._now_s, len(current)))
        associate(tracker, reports, current, present)

    def say(station, time_s):
        return hearing(TALKERS_M[: 1 + (time_s > start_s)])(station, time_s)

    monkeypatch.setattr(Tracker, "_associate", spy)
    for start_s in (2.02, 2.12):
        times_s.clear()
        messages = fused(site_of(CORNERS_M[:3]), 3, say)
        updates = sum(1 < each.time_s < 2 for each in messages)
        assert sum(1 < time_s < 2 for time_s, _ in times_s) == pytest.approx(updates / 2, abs=1)
        assert next(time_s for time_s, count in times_s if count == 6) < start_s + 0.03 + UPDATE_S
        assert messages[-1].count == 2
