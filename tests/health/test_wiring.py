"""The watch on the wiring, through a whole pipeline."""

import numpy as np
import pytest
from scipy.signal import lfilter

from rtloc import Array, Pipeline
from rtloc.diagnose.check import check
from rtloc.diagnose.excerpt import Excerpt
from rtloc.health.order import OrderCheck
from rtloc.track.tracker import Tracker
from tests.radio import CARRIER_HZ, KRAKEN_M, emitter, noise
from tests.rooms import circle, diffuse, line, noisy, open_air, point, room, share_right, voice

BAR, RING, TALKERS = line(8, 0.04), circle(8, 0.1), [(-30, 1.0), (35, 1.2)]


@pytest.fixture(scope="module", params=[BAR, RING], ids=["line", "circle"])
def talk(request):
    return request.param, room(request.param, TALKERS, seconds=7)


def healths(pipeline):
    return [channel.health for channel in pipeline.channels]


def marked(elements, health, size=8):
    return [health if m in elements else "ok" for m in range(size)]


@pytest.mark.parametrize("reversed_", [[], [0], [2, 3, 7]])
def test_reversed_polarity_is_mended_and_named(talk, reversed_):
    positions_m, samples = talk
    pipeline = Pipeline(Array(positions_m), 16_000)
    estimates = pipeline.push(samples * np.where(np.isin(range(8), reversed_), -1, 1))
    assert healths(pipeline) == marked(reversed_, "reversed")
    assert share_right(estimates, [-30, 35], from_s=1.5) == 1


@pytest.mark.parametrize("dead", [[5], [0, 1, 2, 3]])
@pytest.mark.parametrize("level", [1e-5, 0.02])
def test_channels_that_only_hiss_are_dropped_and_taken_back(talk, dead, level):
    positions_m, samples = talk
    pipeline, broken = Pipeline(Array(positions_m), 16_000), samples.copy()
    broken[16_000:, dead] = level * np.random.default_rng(1).standard_normal((96_000, len(dead)))
    assert (
        share_right(pipeline.push(broken), [-30, 35], 6, from_s=4) == 1
    )  # with no range, parallax
    assert healths(pipeline) == marked(dead, "dead")
    assert share_right(pipeline.push(samples), [-30, 35], from_s=11) == 1
    assert healths(pipeline) == marked([], "dead")


def test_a_hissing_channel_stays_dropped_through_pauses():
    speech = voice(0, 12) * (np.arange(192_000) % 64_000 < 32_000)
    samples = noisy(open_air(RING, point(50, 1.0), speech), 70)
    samples[:, 2] = noisy(0 * samples, 70)[:, 2]
    pipeline, seen = Pipeline(Array(RING), 16_000), set()
    pipeline.push(samples[:24_000])
    for block in np.split(samples[24_000:], 42):
        assert len(pipeline.push(block)) == 5
        seen.add(tuple(healths(pipeline)))
    assert seen == {tuple(marked([2], "dead"))}


def test_an_unplugged_antenna_is_dropped():
    rng = np.random.default_rng(0)
    samples = noise(rng, 120_000) + emitter(noise(rng, 120_000, 1), 40) * np.float32(
        [1, 1, 0, 1, 1]
    )
    pipeline = Pipeline(Array(KRAKEN_M), 40_000, carrier_hz=CARRIER_HZ)
    assert share_right(pipeline.push(samples), [40], from_s=1.5) == 1
    assert healths(pipeline) == marked([2], "dead", 5)


def test_an_order_that_cannot_be_right_is_a_fault_with_checks_advice(talk):
    positions_m = talk[0]
    samples = room(positions_m, [(45, 1.0)], seconds=6)
    pipeline = Pipeline(Array(positions_m), 16_000)
    pipeline.push(samples[:, [5, 1, 2, 3, 4, 0, 6, 7]])
    assert "channels 0 and 5 are swapped" in pipeline.fault
    assert "channels = [5, 1, 2, 3, 4, 0, 6, 7]" in pipeline.fault


def test_a_tone_alone_stops_no_stream_since_its_echoes_can_mimic_any_order(talk):
    array, tone = Array(talk[0]), np.sin(2 * np.pi * 1200 * np.arange(32_000) / 16_000)
    samples = noisy(open_air(talk[0], point(25, 1.0), tone))[:, [0, 1, 4, 3, 2, 5, 6, 7]]
    assert [fault.kind for fault in check(Excerpt(samples, 16_000), array).faults] == ["order"]
    order = OrderCheck(array, 16_000, live=False)
    order.take(samples, 2.0)
    assert order.fault is None


@pytest.mark.parametrize("hz", [430, 560, 690, 820])
def test_a_loud_tone_over_a_rooms_murmur_is_known_for_a_tone(hz):
    ring, tone = circle(8, 0.1), np.sin(2 * np.pi * hz * np.arange(48_000) / 16_000)
    heard = room(ring, [(50, 1.9)], 3, rt60_s=0.45, snr_db=60, signals=[tone])[16_000:]
    murmur = lfilter([1], [1, -0.9], diffuse(ring, 2), axis=0)
    samples = heard + murmur * heard.std() / murmur.std() / 18
    report = check(Excerpt(samples, 16_000), Array(ring))
    assert report.is_tonal and not report.faults


@pytest.mark.parametrize("seed", range(6))
def test_correct_wiring_is_never_accused(seed):
    rng = np.random.default_rng(seed)
    positions_m = np.c_[rng.uniform(-1, 1, (6, 2)) * 10 ** rng.uniform(-1.4, -0.3), np.zeros(6)]
    tone = np.sin(2 * np.pi * rng.uniform(100, 900) * np.arange(32_000) / 16_000)
    pipeline = Pipeline(Array(positions_m), 16_000)
    for samples in (
        room(
            positions_m, [(rng.uniform(-180, 180), 1.5)], 2, rt60_s=0.8, signals=[tone], snr_db=50
        ),
        diffuse(positions_m, 2) / 50,
        noisy(np.zeros((32_000, 6))),
    ):
        pipeline.restart("")
        assert len(pipeline.push(samples)) == 40
        assert healths(pipeline) == ["ok"] * 6


@pytest.mark.parametrize(
    ("sound_hz", "band", "cause"),
    [((7500, 9000), None, "give --band 6"), ((500, 4000), (0.3, 7), "in Hz, not kHz")],
)
def test_sound_outside_the_band_is_unplaced_with_its_cause(sound_hz, band, cause):
    spectrum = np.fft.rfft(np.random.default_rng(1).standard_normal(96_000))
    spectrum[: 2 * sound_hz[0]] = spectrum[2 * sound_hz[1] :] = 0
    sound = np.fft.irfft(spectrum)
    pipeline = Pipeline(Array(RING), 48_000, band=band)
    last = pipeline.push(noisy(open_air(RING, point(50, 2.0), sound / sound.std(), 48_000)))[-1]
    assert (last.count, last.unplaced) == (0, True)
    assert cause in pipeline.notice
    assert not pipeline.push(noisy(np.zeros((96_000, 8))))[-1].unplaced
    assert pipeline.notice is None


def test_a_band_in_khz_is_named_on_a_small_board_among_echoes():
    board, hiss = circle(4, 0.032), np.random.default_rng(1).standard_normal(48_000)
    pipeline = Pipeline(Array(board), 16_000, band=(0.3, 7))
    assert pipeline.push(room(board, [(70, 1.8, 15)], 3, rt60_s=0.5, signals=[hiss]))[-1].unplaced
    assert "in Hz, not kHz" in pipeline.notice


def test_talk_and_its_pauses_are_never_unplaced(talk):
    positions_m, samples = talk
    paused = np.concatenate([samples[:40_000], noisy(np.zeros((64_000, 8))), samples[:40_000]])
    assert not any(e.unplaced for e in Pipeline(Array(positions_m), 16_000).push(paused))


def test_a_fan_that_is_plausible_but_never_proven_is_unplaced(monkeypatch):
    monkeypatch.setattr(Tracker, "update", lambda *_: [])
    board, hiss = circle(4, 0.032), np.random.default_rng(1).standard_normal(72_000)
    samples = room(board, [(70, 1.8, 15)], 4.5, rt60_s=0.6, signals=[hiss])
    estimates = Pipeline(Array(board), 16_000).push(samples)
    assert (estimates[40].unplaced, estimates[-1].unplaced, estimates[-1].count) == (False, True, 0)
