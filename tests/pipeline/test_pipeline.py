"""What a pipeline promises whatever it hears: seeded properties, and input that breaks."""

from dataclasses import astuple

import numpy as np
import pytest

from rtloc import Array, InputError, Pipeline
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise
from tests.rooms import circle, line, replay, room, share_right

LINE, BEARINGS_DEG = line(8, 0.08), [-30, 25]


@pytest.fixture(scope="module")
def talk():
    return room(LINE, [(-30, 1.0), (25, 0.8)], seconds=4)


@pytest.fixture(scope="module", params=["sound", "radio"])
def stream(request, talk):
    """A way to make a pipeline, and samples for it."""
    if request.param == "sound":
        return lambda: Pipeline(Array(LINE), 16_000, updates=17), talk[:32_000]
    rng = np.random.default_rng(0)
    samples = noise(rng, 32_000) + emitter(noise(rng, 32_000, 1), 40)
    return lambda: Pipeline(Array(KRAKEN_M), 40_000, carrier_hz=CARRIER_HZ), samples


@pytest.mark.parametrize("seed", range(3))
def test_blocks_may_be_cut_anywhere(stream, seed):
    make, samples = stream
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(samples), 5 * 10**seed))
    pipeline, whole = make(), make().push(samples)
    assert [e for block in np.split(samples, cuts) for e in pipeline.push(block)] == whole
    assert whole[-1].count > 0


def test_later_samples_change_nothing(stream):
    make, samples = stream
    whole = make().push(samples)
    for frames in np.random.default_rng(0).integers(8000, len(samples), 3):
        early = make().push(samples[:frames])
        assert early == whole[: len(early)]


@pytest.mark.parametrize("doublings", [-16, -5, 7])
def test_the_overall_level_changes_only_level_db(stream, doublings):
    """Any other gain rounds the samples, which may take a cell across a threshold."""
    make, samples = stream
    scaled = make().push(samples * np.float32(2.0**doublings))
    for before, after in zip(make().push(samples), scaled, strict=True):
        for source in after.sources:
            source.level_db -= 20 * np.log10(2) * doublings
        for ours, theirs in zip(after.sources, before.sources, strict=True):
            for value, expected in zip(astuple(ours), astuple(theirs), strict=True):
                assert value == expected or value == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_rounding_moves_a_bearing_by_a_small_part_of_its_error(stream):
    make, samples = stream
    scaled = make().push(samples * np.float32(10 ** (-31.3 / 20)))
    for before, after in zip(make().push(samples)[-1].sources, scaled[-1].sources, strict=True):
        assert after.theta_deg == pytest.approx(before.theta_deg, abs=before.theta_std_deg / 10)


def test_a_restart_leaves_nothing_behind(stream):
    make, samples = stream
    pipeline = make()
    pipeline.push(np.roll(samples, 2, axis=1)[:20_123])
    pipeline.restart("")
    assert pipeline.push(samples) == make().push(samples)


def test_integers_channel_maps_and_measured_errors_are_undone(talk):
    lags = np.array([0, 1, 0, 40, 3, 0, 200, 0])
    late = np.array([np.roll(channel, lag) for channel, lag in zip(talk.T, lags, strict=True)]).T
    late[:, 2] *= -1
    wired = np.round(32768 * np.c_[0 * late[:, 0], late[:, ::-1]]).astype(np.int16)
    keys = {"channels": range(8, 0, -1), "delay_s": lags / 16_000, "phase_deg": 180 * np.eye(8)[2]}
    assert share_right(replay(Array(LINE, **keys), wired), BEARINGS_DEG, within_deg=0.5) == 1


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e30, 3e3, 0.0])
def test_a_bad_stretch_leaves_no_trace_and_no_wrong_source(talk, value):
    spoilt = talk.copy()
    spoilt[16_000:17_500] = value * np.random.default_rng(0).standard_normal((1500, 8))
    estimates = replay(LINE, spoilt)
    assert share_right(estimates, BEARINGS_DEG, within_deg=1, from_s=0.8) == 1
    assert [estimate.seq for estimate in estimates] == list(range(len(estimates)))
    ranges_m = [source.range_m for source in estimates[-1].sources]
    assert ranges_m == pytest.approx([s.range_m for s in replay(LINE, talk)[-1].sources], rel=0.02)


def test_a_gap_keeps_time_true(talk):
    pipeline = Pipeline(Array(LINE), 16_000)
    pipeline.push(talk[:16_100], unix_s=1000.0)
    pipeline.skip(4000)
    first, *_, last = pipeline.push(talk[20_100:])
    assert (first.time_s, first.unix_s, last.time_s) == pytest.approx((1.3, 1001.3, 4.0))
    assert [source.id for source in last.sources] == [1, 2]


def test_it_carries_on_without_a_dead_channel_and_takes_it_back(talk):
    pipeline, dying = Pipeline(Array(LINE), 16_000), talk.copy()
    dying[8000:, 2] = 0
    assert share_right(pipeline.push(dying), BEARINGS_DEG, within_deg=1, from_s=1.5) == 1
    assert [channel.health for channel in pipeline.channels] == ["ok"] * 2 + ["dead"] + ["ok"] * 5
    assert share_right(pipeline.push(talk), BEARINGS_DEG, within_deg=1, from_s=6) == 1
    assert {channel.health for channel in pipeline.channels} == {"ok"}


def test_a_triangle_that_loses_a_corner_says_so_and_guesses_nothing():
    pipeline, samples = Pipeline(Array(circle(3, 0.05)), 16_000), room(circle(3, 0.05), [(170, 1)])
    assert pipeline.push(samples * np.float32([0, 1, 1])) == []
    assert "too few channels" in pipeline.fault
    assert share_right(pipeline.push(samples), [170], from_s=4.5) == 1


def test_insight_shows_the_peaks_and_the_gap(talk):
    pipeline = Pipeline(Array(LINE), 16_000, window=2.0)
    pipeline.push(talk)
    insight = pipeline.insight()
    heights = np.interp([-30, 0, 25], insight.theta_deg, insight.spectrum)
    assert heights[1] < 0.5 * min(heights[0], heights[2])
    assert insight.count == 2
    assert sum(insight.strengths[:2]) > 0.9


@pytest.mark.parametrize(
    ("options", "block", "cause"),
    [
        ({}, np.zeros((10, 6)), "6 channels but the array has 8"),
        ({}, np.zeros(10), "frames, channels"),
        ({}, np.zeros((10, 8), complex), "carrier_hz"),
        ({"counter": "best"}, None, "choose from"),
        ({"window": 1e9}, None, "from 0.001 to 60"),
        ({"band": (9000, 20_000)}, None, "lower `band`"),
        ({"sample_rate_hz": 0}, None, "sample rate"),
    ],
)
def test_misuse_is_refused_with_its_cause(options, block, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(Array(LINE), **{"sample_rate_hz": 16_000} | options).push(block)
