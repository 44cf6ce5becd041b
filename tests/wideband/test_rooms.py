"""The wideband chain, with default settings, on many arrays in pyroomacoustics' rooms."""

import numpy as np
import pytest

from rtloc import Array
from tests.rooms import (
    apart_deg,
    circle,
    diffuse,
    grid,
    line,
    nearest,
    noisy,
    open_air,
    point,
    replay,
    room,
    share_right,
    voice,
)

LINE, CIRCLE, BOARD = line(8, 0.08), circle(8, 0.05), circle(4, 0.032)
CUBE = 0.08 * np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)])
TIME_S = np.arange(40_000) / 16_000
# Each array, its talkers (theta_deg, range_m, elevation_deg), and whether it can tell range.
GEOMETRIES = {
    "two elements": (line(2, 0.15), [(35, 0.8, 0)], False),
    "two elements 1 m apart": (line(2, 1.0), [(20, 2.5, 0)], False),
    "4 cm across": (circle(4, 0.02), [(-120, 0.7, 30)], False),
    "three talkers on four": (BOARD, [(-150, 0.8, 25), (-30, 0.9, 35), (80, 0.8, 20)], False),
    "four on a circle": (CIRCLE, [(t, 0.9, 30) for t in (-130, -40, 50, 180)], False),
    "four on a line": (LINE, [(t, 1.0, 0) for t in (-50, -18, 12, 45)], True),
    "uneven line": (np.outer([-0.3, -0.2, -0.16, 0, 0.07, 0.3], [1, 0, 0]), [(-25, 0.9, 0)], True),
    "line along y": (LINE[:, [1, 0, 2]], [(60, 1.0, 0), (125, 0.8, 0)], True),
    "slanted line": (np.outer(LINE[:, 0], [0.6, -0.8, 0]), [(10, 1.0, 0)], True),
    "origin off the array": (LINE + np.array([0.5, -0.3, 0]), [(-10, 0.7, 0)], True),
    "2 m line": (line(16, 2 / 15), [(-35, 1.8, 0), (20, 1.5, 0)], True),
    "1 m circle": (circle(8, 0.5), [(-100, 1.5, 20)], True),
    "upright": (grid(3, 0.15)[:, [0, 2, 1]], [(-30, 0.9, 20), (25, 1.0, -15)], True),
    "three dimensions": (CUBE, [(170, 1.0, -25), (40, 0.9, 35)], False),
    "64 elements": (grid(8, 0.05), [(-140, 1.0, 40), (15, 0.8, 25)], True),
}


@pytest.mark.parametrize("name", GEOMETRIES)
def test_any_geometry_counts_and_locates(name):
    positions_m, talkers, ranges = GEOMETRIES[name]
    estimates = replay(positions_m, room(positions_m, talkers))
    # Talkers who crowd a small board pull each other's bearings, by more than rtloc can know.
    crowded = len(talkers) > len(positions_m) / 2
    assert share_right(estimates, [talker[0] for talker in talkers], 8 if crowded else 3) >= 0.9
    *others, last = [estimate for estimate in estimates if estimate.count == len(talkers)]
    for theta_deg, range_m, elevation_deg in talkers:
        source = nearest(last, theta_deg)
        assert crowded or apart_deg(source.theta_deg, theta_deg) < 3 * source.theta_std_deg
        assert crowded or np.median([nearest(e, theta_deg).theta_std_deg for e in others]) < 4
        assert source.range_low_m <= range_m <= (source.range_high_m or np.inf)
        if ranges:
            assert source.range_m == pytest.approx(range_m, rel=0.1)
        if Array(positions_m).geometry.dims == 1:
            assert source.elevation_deg is None
        else:
            # Several talkers look like echoes, for which elevations are corrected downwards.
            miss_deg = abs(source.elevation_deg - elevation_deg)
            assert miss_deg < 3 * source.elevation_std_deg
            usual_deg = np.median([nearest(e, theta_deg).elevation_deg for e in others])
            assert usual_deg == pytest.approx(elevation_deg, abs=7 if len(talkers) < 3 else 10)


@pytest.mark.parametrize("rate_hz", [8000, 44_100, 192_000])
def test_any_rate_gives_20_estimates_a_second_of_the_same_sources(rate_hz):
    samples = room(LINE, [(-30, 1.0), (25, 1.2)], seconds=2, rate_hz=rate_hz)
    estimates = replay(LINE, samples, rate_hz)
    assert [estimate.time_s for estimate in estimates] == pytest.approx(np.arange(1, 41) / 20)
    assert share_right(estimates, [-30, 25], within_deg=1) == 1


def test_a_small_board_gives_no_range():
    estimates = replay(CIRCLE, room(CIRCLE, [(70, 1.5)]))
    assert {s.range_m for estimate in estimates for s in estimate.sources} == {None}


def test_an_array_that_is_not_as_described_gets_a_wider_range_interval():
    def last(error_m):
        built_m = LINE + error_m * np.outer((-1) ** np.arange(8), [0, 1, 0])
        return replay(LINE, room(built_m, [(10, 1.0)], 3))[-1].sources[0]

    exact, rough = last(0.0), last(0.003)
    assert rough.range_low_m < exact.range_low_m < 1 < exact.range_high_m < rough.range_high_m
    assert rough.range_high_m - rough.range_low_m > 1.5 * (exact.range_high_m - exact.range_low_m)


def test_two_talkers_on_one_bearing_are_told_apart_by_range():
    positions_m = line(8, 0.12)
    last = replay(positions_m, room(positions_m, [(15, 0.55), (15, 1.0)], seconds=4))[-1]
    assert sorted(s.range_m for s in last.sources) == pytest.approx([0.55, 1.0], rel=0.08)


def test_a_talker_is_reported_within_300_ms_and_gone_within_1200():
    speech = np.pad(voice(0, 1.5) * np.hanning(48_000)[12_000:36_000], (48_000, 32_000))
    estimates = replay(CIRCLE, room(CIRCLE, [(100, 1.2)], seconds=6.5, signals=[speech]))
    heard_s = [estimate.time_s for estimate in estimates if estimate.count]
    assert 3.0 < heard_s[0] <= 3.3
    assert 4.5 < heard_s[-1] < 5.7
    assert {s.id for estimate in estimates for s in estimate.sources} == {1}


@pytest.mark.parametrize(("positions_m", "turn_deg_s"), [(LINE, 30), (CIRCLE, 70)])
def test_a_walker_is_followed_without_lag(positions_m, turn_deg_s):
    walk = open_air(positions_m, point(-40 + turn_deg_s * TIME_S, 1.2), voice(1, 2.5))
    estimates = replay(positions_m, noisy(walk))[20:]
    assert {source.id for estimate in estimates for source in estimate.sources} == {1}
    lags_s = [e.time_s - (e.sources[0].theta_deg + 40) / turn_deg_s for e in estimates]
    assert np.median(np.abs(lags_s)) < 0.04  # the window's middle is 0.2 s old


@pytest.mark.parametrize("positions_m", [LINE, CIRCLE])
@pytest.mark.parametrize(
    ("frequency_hz", "theta_deg"), [(440, 30), (1000, 0), (1234.5, -50), (0, 0)]
)
@pytest.mark.parametrize("snr_db", [10, 90])
def test_a_tone_or_a_hiss_is_one_source_from_the_start(
    positions_m, frequency_hz, theta_deg, snr_db
):
    hiss = np.random.default_rng(1).standard_normal(len(TIME_S))
    signal = np.sqrt(2) * np.sin(2 * np.pi * frequency_hz * TIME_S) if frequency_hz else hiss
    heard = open_air(positions_m, point(theta_deg, 1.2), signal)
    estimates = replay(positions_m, noisy(heard, snr_db))
    from_s = 0.85 if (frequency_hz, snr_db) == (440, 10) else 0.35  # the second steady look
    assert share_right(estimates, [theta_deg], 3 if snr_db > 10 else 6, from_s=from_s) == 1
    assert estimates[-1].sources[0].level_db == pytest.approx(20 * np.log10(0.02), abs=1.5)


def test_a_tone_with_grating_lobes_owns_up_to_them_unless_the_sector_rules_them_out():
    samples = noisy(open_air(LINE, point(-30, 1.2), np.sin(2 * np.pi * 5000 * TIME_S)))
    (source,) = replay(LINE, samples)[-1].sources
    assert source.range_m is None
    assert apart_deg(source.theta_deg, -30) < 2 * source.theta_std_deg
    (source,) = replay(Array(LINE, theta_deg=(-60, 0)), samples)[-1].sources
    assert (source.theta_deg, source.range_m) == pytest.approx((-30, 1.2), rel=0.03)


@pytest.mark.parametrize("positions_m", [LINE, BOARD])
@pytest.mark.parametrize(("mains_hz", "step"), [(50.04, 1), (59.97, 2)])
def test_mains_buzz_and_offsets_are_no_source_and_hide_none(positions_m, mains_hz, step):
    rng, size = np.random.default_rng(0), len(positions_m)
    orders = range(1, 45, step)
    buzz = sum(np.sin(2 * np.pi * mains_hz * n * TIME_S + rng.uniform(0, 7)) / n for n in orders)
    hum = noisy(np.outer(buzz, rng.uniform(0.7, 1.3, size)) + rng.uniform(-5, 5, size))
    assert share_right(replay(positions_m, hum), [], from_s=0) == 1
    assert share_right(replay(positions_m, hum + room(positions_m, [(0, 1.0)])), [0]) == 1


@pytest.mark.parametrize(
    "options",
    [{"counter": name} for name in ("areg", "tgane", "aic", "mdl", "sorte")]
    + [{"locator": "msvr"}, {"locator": "music"}, {"sources": 2}, {"band": (500, 4000)}]
    + [{"window": 2.0}, {"updates": 1}, {"updates": 100}],
    ids=str,
)
def test_every_method_and_setting_finds_two_talkers(options):
    estimates = replay(LINE, room(LINE, [(-30, 1.0), (25, 0.8)]), **options)
    assert share_right(estimates, [-30, 25], within_deg=1) >= 0.9
    assert nearest(estimates[-1], 25).range_m == pytest.approx(0.8, rel=0.08)


@pytest.mark.parametrize("positions_m", [line(5, 0.08), circle(6, 0.046), circle(4, 0.02)])
def test_a_minute_of_diffuse_noise_holds_no_source(positions_m):
    assert share_right(replay(positions_m, diffuse(positions_m, 60)), [], from_s=0) == 1


def test_another_sources_grating_lobes_do_not_bend_a_range():
    hiss = np.random.default_rng(1).standard_normal(len(TIME_S))
    heard = open_air(LINE, point(-45, 1.0), voice(0, 2.5)) + open_air(LINE, point(5, 1.5), hiss / 3)
    assert nearest(replay(LINE, noisy(heard))[-1], -45).range_m == pytest.approx(1.0, rel=0.04)
