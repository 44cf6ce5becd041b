"""Detectors that run only now and then must still hear what is new, and follow what moves."""

import numpy as np
import pytest

from rtloc import Array, Pipeline
from tests.rooms import apart_deg, circle, diffuse, noisy, open_air, point, replay, room, voice

RING = circle(8, 0.1)


def first_s(estimates, theta_deg):
    return next(
        e.time_s for e in estimates if any(apart_deg(s.theta_deg, theta_deg) < 5 for s in e.sources)
    )


@pytest.mark.parametrize("start_s", [2.888, 3.0, 3.07, 3.13])
def test_a_clap_beside_a_known_talker_is_reported_at_once(start_s):
    """The first and the third come two frames after a syllable has begun."""
    clap = np.random.default_rng(1).standard_normal(960) * np.exp(-np.arange(960) / 60)
    clap = np.pad(clap, (round(16_000 * start_s), 16_000))[:64_000]
    talker = room(RING, [(-60, 1.2)], 4)
    estimates = replay(RING, talker + room(RING, [(70, 1.2)], 4, signals=[clap], snr_db=60))
    assert first_s(estimates, 70) - start_s < 0.11


@pytest.mark.parametrize("fade_s", [0.05, 4.0])
def test_a_fan_that_starts_in_a_long_quiet_room_is_found_and_keeps_its_id(fade_s):
    time_s = np.arange(16 * 16_000) / 16_000
    fan = np.random.default_rng(0).standard_normal(len(time_s)) * ((time_s - 7) / fade_s).clip(0, 1)
    heard = open_air(RING, point(40, 2.0), fan)
    estimates = replay(RING, noisy(heard / heard.std() + diffuse(RING, 16) / 2, 60) / 20)
    assert 7 < first_s(estimates, 40) < 7.5 + fade_s / 2
    assert {source.id for estimate in estimates for source in estimate.sources} == {1}
    assert estimates[-1].sources[0].kind == "steady"


def test_catching_up_between_updates_changes_no_estimate():
    fan = np.random.default_rng(0).standard_normal(80_000)
    samples = room(RING, [(-60, 1.2), (70, 1.5)], 5, signals=[voice(0, 5), fan])
    samples[:, 3] *= -1
    eager, lazy, estimates, expected = *(Pipeline(Array(RING), 16_000) for _ in "ab"), [], []
    for n, block in enumerate(np.split(samples, 100)):
        heading_deg = 20.0 * (n > 70)
        estimates += eager.push(block, heading_deg=heading_deg)
        eager.catch_up()
        eager.insight()
        expected += lazy.push(block, heading_deg=heading_deg)
    assert estimates == expected
    assert estimates[60].count == 2


@pytest.mark.parametrize("seed", range(5))
def test_a_talker_who_stands_and_then_sets_off_keeps_their_id(seed):
    def theta_deg(time_s):
        return -30 + np.clip(30 * (time_s - 2), 0, 60)

    theta = np.radians(theta_deg(np.arange(80_000) / 16_000))
    path_m = 1.5 * np.c_[np.sin(theta), np.cos(theta), 0 * theta]
    estimates = replay(RING, noisy(open_air(RING, path_m, voice(seed, 5))))[20:]
    assert {source.id for estimate in estimates for source in estimate.sources} == {1}
    misses_deg = [apart_deg(e.sources[0].theta_deg, theta_deg(e.time_s)) for e in estimates]
    assert np.quantile(misses_deg, 0.8) < 4


@pytest.mark.parametrize("pause_s", [0.8, 0.9, 1.0])
def test_a_talker_who_goes_on_after_a_pause_is_heard_at_once(pause_s):
    first, second = voice(0, 3.0), voice(1, 1.5)
    said = np.r_[first, np.zeros(round(16_000 * pause_s)), np.trim_zeros(second, "f")]
    estimates = replay(RING, room(RING, [(70, 1.2)], 4.6, signals=[said]))
    later = [e for e in estimates if e.time_s > 3.0 + pause_s]
    heard_s = next(e.time_s for e in later if any(source.active for source in e.sources))
    assert heard_s - 3.0 - pause_s < 0.16
