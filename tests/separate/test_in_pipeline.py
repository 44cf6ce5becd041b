"""Sound through the whole pipeline, steered by its own tracks."""

from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, Pipeline
from rtloc.array.zones import Zone
from tests.rooms import circle, noisy, open_air, point, voice
from tests.separate.test_separator import fidelity_db, level_db
from tests.takes import ARRAY, RATE_HZ, take

RING = Array(circle(8, 0.1))  # element 0 is the reference, since all are as near to the centre


def pieces(estimates):
    return [(s.id, s.audio_s, s.audio.tobytes()) for each in estimates for s in each.sources]


def sounds(estimates):
    """Each id's sound on the input's timeline, once its pieces are seen never to overlap."""
    heard, ends = {}, {}
    for id, start_s, data in pieces(estimates):
        start, piece = round(start_s * RATE_HZ), np.frombuffer(data, np.float32)
        assert start >= ends.get(id, 0)
        ends[id] = start + len(piece)
        whole = heard.setdefault(id, np.zeros(round(estimates[-1].time_s * RATE_HZ)))
        whole[start : ends[id]] = piece
    return heard


def image(theta_deg, signal):
    return open_air(RING.positions_m, point(theta_deg, 2.0), signal / signal.std())


def best_db(clean, estimates, span):
    heard = (sound[span] for sound in sounds(estimates).values())
    return max(fidelity_db(clean[span, 0], sound) for sound in heard if sound.any())


def test_the_sound_does_not_depend_on_the_blocks_or_on_an_earlier_stream():
    samples = take(-20, 35, signal="speech")
    pipeline = Pipeline(Array.load(ARRAY), RATE_HZ, audio=True)
    whole = pieces(pipeline.push(samples))
    assert {id for id, _, _ in whole} >= {1, 2}
    for seed in range(3):
        cuts = np.sort(np.random.default_rng(seed).integers(len(samples), size=10 ** (seed + 1)))
        pipeline.restart("")
        assert pieces(e for block in np.split(samples, cuts) for e in pipeline.push(block)) == whole


def test_the_sound_keeps_its_place_in_time_after_lost_frames_and_a_dead_channel():
    samples = take(0, seconds=6, signal="speech")
    broken = samples.copy()
    broken[3 * RATE_HZ :, 7] = 0
    pipeline, heard = Pipeline(Array.load(ARRAY), RATE_HZ, audio=True), np.zeros(len(samples))
    estimates = pipeline.push(broken[:20_000])
    pipeline.skip(1234)
    for _, start_s, data in pieces(estimates + pipeline.push(broken[21_234:])):
        piece = np.frombuffer(data, np.float32)
        heard[round(start_s * RATE_HZ) :][: len(piece)] += piece
    assert not heard[20_000:21_234].any()
    for span in (slice(0, 18_000), slice(24_000, 45_000), slice(80_000, 95_000)):
        assert fidelity_db(samples[span, 3], heard[span]) > 10


def test_a_first_syllable_and_a_clap_are_whole_beside_a_talker():
    burst = np.random.default_rng(0).standard_normal(800) * np.exp(-np.arange(800) / 160)
    late = image(70, np.pad(voice(1, 1), (16_000, 24_000)))
    clap = image(-120, np.pad(burst, (48_000, 7200)))
    estimates = Pipeline(RING, RATE_HZ, audio=True).push(
        noisy(image(0, voice(0, 3.5)) + late + clap)
    )
    assert best_db(late, estimates, slice(16_000, 20_000)) > 7
    assert best_db(clap, estimates, slice(47_000, 50_000)) > 10


@pytest.mark.parametrize("rise_s", [1, 2])
def test_a_talker_who_is_proven_late_has_sound_from_their_onset(rise_s):
    gain = np.minimum(np.arange(2 * RATE_HZ) / RATE_HZ / rise_s, 1)
    talker = image(70, np.pad(gain * voice(1, 2), (RATE_HZ, 0)))
    estimates = Pipeline(RING, RATE_HZ, audio=True).push(noisy(talker, -6))
    first = next(source for estimate in estimates for source in estimate.sources)
    assert first.audio_s == pytest.approx(first.onset_s - 0.4, abs=0.05)


def test_an_ignored_zone_has_no_sound_even_once_its_source_has_left_it():
    array = replace(RING, zones=(Zone("TV", theta_deg=(60, 110), ignore=True),))
    talker = image(-30, voice(0, 4))
    walker = image(80 + np.clip(30 * (np.arange(64_000) / RATE_HZ - 1.5), 0, 60), voice(1, 4))
    estimates = Pipeline(array, RATE_HZ, audio=True).push(noisy(talker + walker))
    assert best_db(talker, estimates, slice(8000, 32_000)) > 10
    first, second = sounds(estimates).values()
    assert first[: 2 * RATE_HZ].any()
    assert not second[: round(2.3 * RATE_HZ)].any()  # it crosses the edge at 2.5 s
    assert best_db(walker, estimates, slice(48_000, 62_000)) > 7


def test_two_talkers_stay_apart_while_the_array_turns():
    heading_deg = np.clip(60 * (np.arange(56_000) / RATE_HZ - 1), 0, 120)
    talkers = [image(t - heading_deg, voice(k, 3.5)) for k, t in enumerate([0, 100])]
    pipeline, blocks = Pipeline(RING, RATE_HZ, audio=True), np.split(noisy(sum(talkers)), 175)
    headings = zip(blocks, heading_deg[160::320], strict=True)
    estimates = [e for block, deg in headings for e in pipeline.push(block, heading_deg=deg)]
    assert min(best_db(own, estimates, slice(16_000, 54_000)) for own in talkers) > 7


@pytest.mark.parametrize("hold_s", [0, 0.1])
def test_a_short_hold_does_not_chop_a_steady_sound(hold_s):
    fan = image(40, np.random.default_rng(1).standard_normal(3 * RATE_HZ))
    estimates = Pipeline(RING, RATE_HZ, hold=hold_s, audio=True).push(noisy(fan))
    heard = sum(sounds(estimates).values())[RATE_HZ:-RATE_HZ]
    levels_db = [level_db(piece + 1e-9) for piece in np.split(heard, 100)]
    assert np.ptp(levels_db) < 8
