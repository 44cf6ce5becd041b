"""The stage, told where the sources are."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from rtloc import Array
from rtloc.separate import beams, dereverb, hermitian, mixture
from rtloc.separate.frames import Analyser, Framing
from rtloc.separate.separator import MOST_ELEMENTS, Separator, spread_out
from rtloc.separate.sound import Target
from tests.rooms import circle, grid, line, noisy, open_air, point, room, voice

RATE = 16_000
PUCK = Array(np.vstack([np.zeros(3), circle(6, 0.043)]))


def target(id, theta_deg, range_m=1.5, array=PUCK, **more):
    return Target(id, array.geometry.place(theta_deg, range_m), **more)


def separate(samples, targets_at, array=PUCK, rate_hz=RATE, updates=20):
    """Each id's sound on the input's timeline, once its pieces are seen to join and be on time."""
    separator, sounds, ends = Separator(array, rate_hz), {}, {}
    edges = np.arange(0, len(samples) + 1, rate_hz / updates).round().astype(int)
    for first, end in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        pieces = separator.process(samples[first:end], end / rate_hz, targets_at(end / rate_hz))
        for id, (start_s, piece) in pieces.items():
            start = round(start_s * rate_hz)
            if id in ends:
                assert start == ends[id]
                assert end - start <= max(0.1 * rate_hz, 50)
            ends[id] = start + len(piece)
            sounds.setdefault(id, np.zeros(len(samples)))[start : ends[id]] = piece
    return sounds


def fidelity_db(clean, heard):
    """What a gain alone explains, over the rest. A delay of one sample would spoil it."""
    part = clean * (clean @ heard) / (clean @ clean)
    return 10 * np.log10(np.sum(part**2) / np.sum((heard - part) ** 2) + 1e-30)


def level_db(samples):
    return 10 * np.log10(np.mean(samples**2))


@cache
def two_talkers():
    images = [open_air(PUCK.positions_m, point(t, 1.5), voice(k, 3)) for k, t in enumerate([0, 70])]
    images = [image / image.std() for image in images]
    return noisy(sum(images), 30), [0.02 * image[:, 0] for image in images]


@pytest.mark.parametrize("rate_hz", [100, 8000, 11_025, 44_100, 48_000])
def test_analysis_and_synthesis_give_back_the_input(rate_hz):
    framing = Framing(rate_hz, 0.0)
    analyser, tails = Analyser(framing, PUCK, [3], rate_hz), np.zeros((1, framing.hop), "f4")
    samples = np.random.default_rng(0).standard_normal((5000, 7), np.float32)
    spectra = (analyser.push(block).swapaxes(0, 1) for block in np.split(samples, [1, 700, 703]))
    back = np.hstack([framing.synthesise(each, tails) for each in spectra])[0, framing.hop :]
    assert len(back) > 5000 - 2 * framing.hop
    assert back == pytest.approx(samples[: len(back), 3], abs=1e-4)


def test_two_talkers_come_out_apart_aligned_and_at_their_own_level():
    samples, clean = two_talkers()
    sounds = separate(samples, lambda _: [target(1, 2), target(2, 68)])
    for id, own in enumerate(clean, 1):
        assert fidelity_db(own, sounds[id]) > fidelity_db(own, samples[:, 0]) + 10
        assert level_db(sounds[id]) == pytest.approx(level_db(own), abs=2)


def test_an_unwanted_source_is_kept_out_and_has_no_sound():
    samples, clean = two_talkers()
    sounds = separate(samples, lambda _: [target(1, 0), target(-1, 70, wanted=False)])
    assert set(sounds) == {1}
    assert fidelity_db(clean[0], sounds[1]) > 10


def test_a_source_in_a_pause_does_not_pass_on_its_neighbours_words():
    signals = [np.r_[voice(0, 1), np.zeros(2 * RATE)], voice(1, 3)]
    samples = room(PUCK.positions_m, [(0, 1.5), (30, 1.5)], 3, signals=signals)
    sounds = separate(samples, lambda _: [target(1, 0), target(2, 30)])
    assert level_db(sounds[1][-RATE:]) < level_db(sounds[2][-RATE:]) - 26


def test_a_faint_whine_is_not_gated_by_the_noise():
    whine = 0.2 * np.sin(2 * np.pi * 2000 * np.arange(2 * RATE) / RATE)
    samples = noisy(open_air(PUCK.positions_m, point(0, 1.5), whine), 0)
    sound = separate(samples, lambda _: [target(1, 0)])[1]
    assert level_db(sound[RATE:]) == pytest.approx(level_db(0.02 * whine), abs=6)


def test_a_late_track_still_has_its_first_syllable():
    other = open_air(PUCK.positions_m, point(0, 1.5), voice(0, 3))
    late = open_air(PUCK.positions_m, point(70, 1.5), np.r_[np.zeros(24_000), voice(1, 1.5)])
    samples = noisy((other + late) / other.std())
    both = [target(1, 0), target(2, 70, onset_s=1.5)]
    sounds = separate(samples, lambda time_s: both[: 1 + (time_s > 2.3)])
    assert fidelity_db(late[24_000:32_000, 0], sounds[2][24_000:32_000]) > 7


def test_range_separates_two_talkers_on_one_bearing():
    array = Array(line(7, 0.15))
    images = [open_air(array.positions_m, point(10, m), voice(int(m), 3)) for m in (0.6, 3)]
    samples = noisy(sum(image / image.std() for image in images))
    sounds = separate(
        samples, lambda _: [target(1, 10, 0.6, array), target(2, 10, 3, array)], array
    )
    assert min(fidelity_db(images[id - 1][:, 3], sounds[id]) for id in (1, 2)) > 8


def test_a_walker_is_followed():
    path_m = point(70 + 40 * np.arange(3 * RATE) / RATE, 1.5)
    walker = open_air(PUCK.positions_m, path_m, voice(1, 3))
    still = open_air(PUCK.positions_m, point(0, 1.5), voice(0, 3))
    samples = noisy(walker / walker.std() + still / still.std())
    sounds = separate(samples, lambda time_s: [target(1, 0), target(2, 70 + 40 * time_s)])
    assert fidelity_db(walker[-RATE:, 0], sounds[2][-RATE:]) > 9


def test_a_hum_is_not_taken_for_an_echo_and_tracks_come_and_go_without_clicks():
    hums = np.sin(2 * np.pi * np.outer([440, 700], np.arange(4 * RATE) / RATE))
    images = [open_air(PUCK.positions_m, point(70 * k, 1.5), hum) for k, hum in enumerate(hums)]
    samples, hum_db = noisy(sum(images), 80), level_db(0.02 * hums)

    def targets_at(time_s):
        visitor = [target(2, 70, ending=time_s > 2.98)] * bool(2 < time_s < 3.02)
        return [target(1, 0, ending=time_s > 3.98), *visitor]

    sounds = separate(samples, targets_at)
    assert level_db(sounds[1][RATE : 2 * RATE]) == pytest.approx(hum_db, abs=3)
    assert level_db(sounds[2][2 * RATE : 3 * RATE]) == pytest.approx(hum_db, abs=3)
    for sound in sounds.values():  # a step of the hum's height would leave a quarter of it
        clicks = sosfilt(butter(6, 3000, "high", fs=RATE, output="sos"), sound)[RATE:]
        assert abs(clicks).max() < 0.002 * abs(sound).max()


def test_the_sound_does_not_depend_on_the_update_rate_or_the_level():
    samples, both = two_talkers()[0][:RATE], [target(1, 0), target(2, 70)]
    usual = separate(samples, lambda _: both)[1]
    quick = separate(samples, lambda _: both, updates=125)[1]
    assert fidelity_db(usual[1000:-1000], quick[1000:-1000]) > 80
    for gain in (1e-4, 1e6):
        assert fidelity_db(usual, separate(np.float32(gain) * samples, lambda _: both)[1]) > 40


def test_nothing_is_left_to_compile_once_samples_come():
    def compiled():
        parts = (vars(module).values() for module in (beams, dereverb, hermitian, mixture))
        return [len(getattr(each, "signatures", ())) for part in parts for each in part]

    Separator(PUCK, RATE)
    before = compiled()
    separate(two_talkers()[0][:RATE], lambda _: [target(1, 0), target(2, 70)])
    assert compiled() == before


def test_measured_errors_are_undone():
    samples, clean = two_talkers()
    late = np.arange(7) * 30
    wired = np.stack([np.roll(x, n) for x, n in zip(samples.T, late, strict=True)], axis=1)
    wired[:, 2] *= -2
    errors = {"gain_db": 6.02 * np.eye(7)[2], "phase_deg": 180 * np.eye(7)[2]}
    array, sounds = replace(PUCK, delay_s=late / RATE, **errors), []
    separator = Separator(array, RATE)
    for n, hop in enumerate(np.split(wired, 60), 1):
        sounds.append(separator.process(hop, n / 20, [target(1, 0), target(2, 70)])[1])
    heard = np.concatenate([sound.samples for sound in sounds])
    assert sounds[0].start_s == 0
    assert fidelity_db(clean[0][: len(heard)], heard) > 10


def test_silence_stays_silent_and_sound_resumes_after_a_gap():
    separator, (samples, _) = Separator(PUCK, RATE), two_talkers()
    silent = separator.process(np.zeros((RATE, 7), np.float32), 1.0, [target(1, 0)])[1]
    assert not silent.samples.any()
    after = separator.process(samples[:RATE], 2.0, [target(1, 0)])[1]
    later = separator.process(samples[:RATE], 6.0, [target(1, 0)])[1]
    assert later.start_s == 5.0
    assert level_db(after.samples) == pytest.approx(level_db(later.samples), abs=3)


def test_a_large_array_at_48_khz_keeps_its_top_octave():
    array, rng = Array(grid(8, 0.03)), np.random.default_rng(0)
    elements = spread_out(array.geometry.elements_m, MOST_ELEMENTS)
    assert len(set(elements)) == MOST_ELEMENTS
    image = open_air(array.positions_m, point(30, 2), rng.standard_normal(24_000), 48_000)
    sound = separate(noisy(image), lambda _: [target(1, 30, 2, array)], array, 48_000)[1]
    top = butter(6, 12_000, "high", fs=48_000, output="sos")
    assert fidelity_db(*sosfilt(top, [image[:20_000, elements[0]], sound[:20_000]])) > 12
