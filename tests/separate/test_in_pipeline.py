"""Sound through the whole pipeline, steered by its own tracks."""

import numpy as np

from rtloc import Array, Pipeline
from tests.separate.test_separator import fidelity_db
from tests.takes import ARRAY, RATE_HZ, take


def pieces(estimates):
    return [(s.id, s.audio_s, s.audio.tobytes()) for each in estimates for s in each.sources]


def test_the_sound_does_not_depend_on_the_blocks_or_on_an_earlier_stream():
    samples = take(-20, 35, signal="speech")
    pipeline = Pipeline(Array.load(ARRAY), RATE_HZ, audio=True)
    whole = pieces(pipeline.push(samples))
    assert len({id for id, _, _ in whole}) == 2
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
