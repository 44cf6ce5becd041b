"""Sounds besides steady talk, arrays that are unusual, and arrays that turn."""

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from rtloc import Array, InputError, Pipeline
from tests.rooms import (
    apart_deg,
    circle,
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

BOARD, RING, BAR = circle(4, 0.032), circle(8, 0.1), line(8, 0.04)


def hiss(seed, seconds, rate_hz=16_000):
    return np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))


def ids(estimates):
    return {source.id for estimate in estimates for source in estimate.sources}


@pytest.mark.parametrize("positions_m", [BOARD, RING, BAR])
@pytest.mark.parametrize("decay_s", [0.0005, 0.01])
def test_a_clap_is_one_impulse_timed_to_2_ms(positions_m, decay_s):
    clap = np.pad(hiss(1, 0.06) * np.exp(-np.arange(960) / 16_000 / decay_s), (16_123, 22_917))
    estimates = replay(positions_m, room(positions_m, [(40, 1.5, 10)], signals=[clap], snr_db=15))
    heard = [estimate for estimate in estimates if estimate.count]
    arrival_s = (16_123 + 40) / 16_000 + 1.5 / 343  # pyroomacoustics' filters add 40 samples
    assert ids(estimates) == {1}
    assert heard[0].time_s - arrival_s < 0.1
    assert heard[-1].time_s - arrival_s < 1.2
    (source,) = heard[-1].sources
    assert (source.kind, source.onset_s) == ("impulse", pytest.approx(arrival_s, abs=0.002))
    assert source.theta_deg == pytest.approx(40, abs=3)


@pytest.mark.parametrize("positions_m", [RING, BAR])
def test_a_word_over_a_fan_is_a_second_source_of_another_kind(positions_m):
    word = np.pad(voice(2, 0.4), (32_000, 9600))
    fan = room(positions_m, [(-35, 1.0)], 3, signals=[hiss(1, 3)])
    estimates = replay(
        positions_m, fan + room(positions_m, [(30, 1.4)], 3, signals=[word], snr_db=60)
    )
    assert share_right(estimates[:40], [-35]) == 1
    assert [(s.id, s.kind) for s in estimates[50].sources] == [(1, "steady"), (2, "varying")]
    assert nearest(estimates[50], 30).onset_s == pytest.approx(2.05, abs=0.1)


def test_a_fan_keeps_one_id_and_goes_when_it_stops():
    fan = np.pad(sosfilt(butter(1, 500, fs=16_000, output="sos"), hiss(1, 30)), (32_000, 48_000))
    estimates = replay(BOARD, room(BOARD, [(110, 1.5, 15)], 35, signals=[fan]))
    assert ids(estimates) == {1}
    assert {e.count for e in estimates if 2.4 < e.time_s < 32} == {1}
    assert {e.count for e in estimates if e.time_s > 33.5} == {0}
    assert estimates[400].sources[0].kind == "steady"


def test_a_fan_that_stops_under_a_talker_goes_too():
    fan = open_air(BAR, point(5, 1.5), np.pad(hiss(1, 4), (0, 64_000)))
    estimates = replay(BAR, noisy(fan / 2 + open_air(BAR, point(-45, 1.0), voice(0, 8))))
    assert share_right(estimates[:80], [5, -45]) == 1
    assert share_right(estimates, [-45], from_s=6.1) == 1


@pytest.mark.parametrize("positions_m", [RING, BOARD])
@pytest.mark.parametrize("turn_deg_s", [5, 15, 40])
@pytest.mark.parametrize(("snr_db", "share"), [(15, 0.9), (35, 0.5)])
def test_a_steady_source_that_moves_is_followed_without_lag(positions_m, turn_deg_s, snr_db, share):
    theta_deg = -60 + turn_deg_s * np.arange(96_000) / 16_000
    drone = open_air(positions_m, point(theta_deg, 3.0), hiss(2, 6))
    estimates = replay(positions_m, noisy(drone, snr_db))[30:]
    assert ids(estimates) == {1}
    misses_deg = [apart_deg(e.sources[0].theta_deg, -60 + turn_deg_s * e.time_s) for e in estimates]
    assert np.quantile(misses_deg, share) < 5


@pytest.mark.parametrize("fundamental_hz", [100, 113, 120])
def test_a_machine_is_a_source_even_at_the_mains_frequency(fundamental_hz):
    turns = fundamental_hz * np.arange(40_000) / 16_000
    machine = sum(np.sin(2 * np.pi * (n * turns + n * n / 7)) / n**0.5 for n in range(1, 13))
    estimates = replay(RING, noisy(open_air(RING, point(-50, 3.0), machine)))
    assert share_right(estimates, [-50], within_deg=1) == 1
    (source,) = estimates[-1].sources
    assert source.kind == "steady"
    assert 300 < source.centre_hz - source.bandwidth_hz / 4 < source.centre_hz < 1000


def test_a_steady_source_under_two_louder_ones_is_found():
    positions_m, levels_db = grid(8, 0.04), {-60: 0, 20: -3, 140: -6}
    heard = sum(
        open_air(positions_m, point(theta_deg, 2.0, 20), hiss(seed, 2) * 10 ** (level_db / 20))
        for seed, (theta_deg, level_db) in enumerate(levels_db.items(), 1)
    )
    estimates = replay(positions_m, noisy(heard))
    assert share_right(estimates, list(levels_db), within_deg=1) == 1
    said_db = [nearest(estimates[-1], theta_deg).level_db for theta_deg in levels_db]
    assert np.diff(said_db) == pytest.approx([-3, -3], abs=1.5)


def test_a_talker_25_cm_from_a_90_cm_line_is_one_source():
    positions_m = line(10, 0.1)
    estimates = replay(positions_m, room(positions_m, [(20, 0.25)]))
    assert share_right(estimates, [20]) == 1
    assert estimates[-1].sources[0].range_m == pytest.approx(0.25, rel=0.04)


def test_an_id_does_not_wander_in_a_pause_in_a_noisy_room():
    speech = voice(0, 5) * (np.abs(np.arange(80_000) / 16_000 - 2.5) > 0.45)
    estimates = replay(
        BOARD, room(BOARD, [(70, 1.2, 15)], 5, rt60_s=0.5, snr_db=5, signals=[speech])
    )
    assert all(apart_deg(s.theta_deg, 70) < 6 for e in estimates[20:] for s in e.sources)
    assert estimates[50].count == 1


def test_infrasound_needs_no_window():
    positions_m = np.r_[circle(5, 75), [[0, 0, 0]]]
    wave = sosfilt(butter(4, (1, 5), "band", fs=100, output="sos"), hiss(1, 200, 100))
    heard = open_air(positions_m, point(130, 5000.0), wave / wave.std(), 100)[2000:]
    estimates = replay(
        Array(positions_m, large=True), noisy(heard, 10), 100, band=(1, 5), updates=1
    )
    assert share_right(estimates, [130], from_s=60) == 1
    assert ids(estimates) == {1}


def test_a_ping_in_water_is_found_in_its_narrow_band():
    positions_m, rate_hz = circle(6, 0.025), 96_000
    ping = np.hanning(125) * np.sin(2 * np.pi * 30_000 / rate_hz * np.arange(125))
    heard = open_air(
        positions_m * 343 / 1500, point(-65, 3.0), np.pad(ping, (96_000, 48_000)), rate_hz
    )
    array = Array(positions_m, speed_m_s=1500)
    estimates = replay(array, noisy(heard, 20), rate_hz, band=(29_000, 31_000))
    assert ids(estimates) == {1}
    assert share_right(estimates[:28], [-65], from_s=1.1) == 1


def test_an_array_too_sparse_for_its_band_is_refused_with_a_band_that_works():
    array = Array(circle(5, 17), large=True)
    with pytest.raises(InputError, match="too wide") as refusal:
        Pipeline(array, 8000)
    low_hz, high_hz = map(float, str(refusal.value).split("--band ")[1].split(",")[0].split(":"))
    heard = open_air(array.positions_m, point(-20, 150.0), hiss(1, 16, 8000), 8000)[8000:]
    estimates = replay(array, noisy(heard), 8000, band=(low_hz, high_hz))
    assert share_right(estimates, [-20], from_s=12) == 1


def test_a_ceiling_board_looks_down():
    array = Array(RING, tilt_deg=180)
    last = replay(array, room(array.positions_m, [(-35, 1.2, -40)]))[-1]
    (source,) = last.sources
    assert (source.theta_deg, source.elevation_deg) == pytest.approx((-35, -40), abs=3)
    assert abs(source.elevation_deg + 40) < 3 * source.elevation_std_deg < 15


@pytest.mark.parametrize(
    ("positions_m", "turn_deg"), [(RING, 450), (BOARD, -200), (BAR, 70), (BAR, 180)]
)
def test_a_talker_stays_put_while_the_array_turns_at_180_degrees_a_second(positions_m, turn_deg):
    time_s = np.arange(72_000) / 16_000
    heading_deg = np.sign(turn_deg) * np.clip(180 * (time_s - 1), 0, abs(turn_deg))
    samples = noisy(open_air(positions_m, point(40 - heading_deg, 2.0), voice(0, 4.5)))
    pipeline = Pipeline(Array(positions_m), 16_000)
    estimates = [
        estimate
        for start in range(0, len(samples), 320)
        for estimate in pipeline.push(
            samples[start : start + 320], None, heading_deg[start + 160] % 360
        )
    ]
    assert ids(estimates) == {1}
    assert share_right(estimates, [40], within_deg=3 if turn_deg != 180 else 6, from_s=0.5) >= 0.97


def test_an_ignored_loudspeaker_neither_appears_nor_hides_a_talker(tmp_path):
    (path := tmp_path / "array.toml").write_text(
        'preset = "circle:8x0.1"\n[[zones]]\nname = "TV"\ntheta_deg = [80, 120]\nignore = true\n'
    )
    samples = 2 * room(RING, [(100, 1.5)], 4, signals=[voice(3, 4)]) + room(RING, [(-30, 1.2)], 4)
    estimates = replay(Array.load(path), samples, sources=1)
    assert share_right(estimates, [-30]) == 1
    assert ids(estimates) == {1}
