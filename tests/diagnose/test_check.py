from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError
from rtloc.diagnose.check import check
from rtloc.diagnose.excerpt import Excerpt
from tests import radio
from tests.diagnose.waves import CARRIER_HZ, open_air, room
from tools.check_rates import FAULTS, outcome

LINE, CIRCLE = Array.load("line:8x0.08"), Array.load("circle:6x0.05")
ANTENNAS = Array.load("line:8x0.345")
SCENES = {
    "line": lambda: (room("line:8x0.08", (-35, 1.2), (20, 1.6)), LINE),
    "circle": lambda: (room("circle:6x0.05", (15, 1.5), (-110, 1.2)), CIRCLE),
    "radio": lambda: (open_air(ANTENNAS, (-25, 30), (18, 8), carrier_hz=CARRIER_HZ), ANTENNAS),
}


def rewired(excerpt, order):
    return replace(excerpt, samples=excerpt.samples[:, order])


def kinds(report):
    return [(fault.kind, fault.channels) for fault in report.faults]


@pytest.mark.parametrize("fault", [f for f in FAULTS if f not in ("lag 5", "shuffle")])
@pytest.mark.parametrize("scene", SCENES)
def test_each_fault_is_named_and_no_other(scene, fault):
    assert outcome(fault, *SCENES[scene](), np.random.default_rng(1)) == "right"


@pytest.mark.parametrize("scene", ["line", "circle"])
def test_any_order_of_microphones_is_undone(scene):
    assert outcome("shuffle", *SCENES[scene](), np.random.default_rng(2)) == "right"


def test_the_mends_of_several_faults_leave_none():
    excerpt = rewired(SCENES["line"]()[0], [0, 5, 2, 3, 4, 1, 6, 7])
    excerpt.samples[:, 5] *= -1
    excerpt.samples[:, 3] = 0
    report = check(excerpt, LINE)
    assert kinds(report) == [("dead", (3,)), ("polarity", (5,)), ("order", (1, 5))]
    assert kinds(check(excerpt, replace(LINE, **report.mend))) == [("dead", (3,))]


def test_a_lag_is_measured_and_its_mend_removes_it():
    excerpt = open_air(LINE, (30, 2), errors=(0, 0, np.eye(8)[2] * 2.5 / 16_000))
    (fault,) = check(excerpt, LINE).faults
    assert "channel 2 late by 2.5 samples" in fault.text
    assert not check(excerpt, replace(LINE, **fault.mend)).faults


def test_every_receiver_may_have_its_own_lag():
    array, lags = Array.load("kraken-circle:0.24"), np.array([0, 310, -95, 740, 12])
    keys = {"carrier_hz": CARRIER_HZ, "rate_hz": 2_400_000, "errors": (0, 0, lags / 2.4e6)}
    (fault,) = check(open_air(array, (70, 1e4), **keys), array).faults
    assert np.array(fault.mend["delay_s"]) * 2.4e6 == pytest.approx(lags - 12, abs=0.01)


def test_channels_are_named_as_the_device_counts_them():
    array = Array.load("respeaker-usb-v2")
    heard = open_air(array, (20, 1.5), (-100, 1.5))
    excerpt = rewired(heard, [0, 1, 0, 2, 3, 0])
    (fault,) = check(excerpt, array, at_deg=20).faults
    assert (fault.channels, fault.mend) == ((1, 2), {"channels": [2, 1, 3, 4]})


def test_a_frame_that_starts_on_the_wrong_channel_is_found():
    array = Array.load("respeaker-6-circle")
    heard = open_air(array, (20, 1.5))
    excerpt = replace(heard, samples=np.roll(np.pad(heard.samples, ((0, 0), (0, 2))), 4, axis=1))
    assert check(excerpt, array).mend == {"channels": [4, 5, 6, 7, 0, 1]}


def test_a_mirror_image_is_admitted_to_be_invisible_until_the_bearing_is_given():
    excerpt = rewired(open_air(LINE, (40, 2)), np.arange(8)[::-1])
    report = check(excerpt, LINE)
    assert not report.faults
    assert any("mirrored or rotated" in text for text in report.unseen)
    assert check(excerpt, LINE, at_deg=38).mend == {"channels": [7, 6, 5, 4, 3, 2, 1, 0]}


@pytest.mark.parametrize(("at_deg", "mend"), [(50, {}), (80, {"heading_deg": 30})])
def test_a_turned_array_gets_its_heading(at_deg, mend):
    assert check(open_air(CIRCLE, (50, 2)), CIRCLE, at_deg).mend == mend


def test_a_source_behind_a_line_is_where_the_line_would_put_it():
    assert not check(open_air(LINE, (150, 2)), LINE, at_deg=150).faults


def test_swaps_that_a_broadside_source_hides_are_declared():
    report = check(open_air(LINE, (0, 1)), LINE)
    assert not report.faults
    assert "0↔7, 1↔6, 2↔5" in report.unseen[0]


def test_a_tone_shows_a_swap():
    excerpt = open_air(LINE, (25, 1), signal=lambda t: np.sin(2 * np.pi * 1200 * t))
    assert not check(excerpt, LINE).faults
    assert kinds(check(rewired(excerpt, [0, 1, 4, 3, 2, 5, 6, 7]), LINE)) == [("order", (2, 4))]


def test_a_tone_with_a_node_at_a_microphone_accuses_nothing():
    excerpt = open_air(LINE, (25, 1), signal=lambda t: np.sin(2 * np.pi * 1200 * t))
    swapped = rewired(excerpt, [0, 1, 4, 3, 2, 5, 6, 7])
    swapped.samples[:, 6] /= 5
    report = check(swapped, LINE)
    assert not report.faults and "only tones were heard" in report.unseen[0]


def test_no_source_is_not_a_pass():
    assert kinds(check(open_air(LINE), LINE)) == [("silence", ())]


def test_a_rooms_murmur_is_no_source():
    apart_m = np.linalg.norm(CIRCLE.positions_m[:, None] - CIRCLE.positions_m, axis=2)
    coherence = np.sinc(2 * np.fft.rfftfreq(32_000, 1 / 16_000)[:, None, None] * apart_m / 343)
    white = np.fft.rfft(np.random.default_rng(0).normal(0, 0.01, (32_000, 6, 1)), axis=0)
    murmur = np.fft.irfft(np.linalg.cholesky(coherence + 1e-3 * np.eye(6)) @ white, axis=0)
    assert kinds(check(Excerpt(murmur[..., 0], 16_000), CIRCLE)) == [("silence", ())]


def test_broken_samples_spoil_only_their_own_channel():
    excerpt = open_air(LINE, (30, 2))
    excerpt.samples[100, 1], excerpt.samples[20_000:, 6] = np.nan, 0
    assert kinds(check(excerpt, LINE)) == [("invalid", (1,)), ("dead", (6,))]


def test_a_blip_is_refused():
    excerpt = open_air(LINE, (30, 2))
    with pytest.raises(InputError, match="too short"):
        check(replace(excerpt, samples=excerpt.samples[:10]), LINE)


@pytest.mark.parametrize("seed", range(6))
def test_any_rightly_described_array_passes(seed):
    rng = np.random.default_rng(seed)
    count, dims = rng.integers(2, 13), 1 + seed % 3
    positions_m = rng.uniform(-1, 1, (count, 3)) * (np.arange(3) < dims) * rng.uniform(0.05, 0.6)
    array, theta_deg = Array(positions_m), rng.uniform(-60, 60)
    excerpt = open_air(array, (theta_deg, 3), rate_hz=(8000, 44_100)[seed % 2], seed=seed)
    assert not check(excerpt, array).faults


def emitters(rng, count):
    """A Kraken's circle among carriers, narrow signals and wide ones, all at 10 dB."""
    samples, first_deg = radio.noise(rng, 24_000), rng.uniform(0, 360)
    for k, width in enumerate(rng.permutation([1, 0, 0.05, 0.02, 0, 0.1, 0.03])[:count]):
        centre = 0.12 * (k - 3) + rng.uniform(0.01, 0.02)
        signal = radio.noise(rng, 24_000, 1, centre, width) if width else radio.tone(24_000, centre)
        samples += radio.emitter(3 * signal, first_deg + 360 * k / count + rng.uniform(-15, 15))
    return Excerpt(0.01 * samples, 240_000, radio.CARRIER_HZ)


@pytest.mark.parametrize("count", [2, 3, 4, 7])
def test_emitters_that_beat_are_no_fault(count, request):
    rng = np.random.default_rng(list(request.node.name.encode()))
    for _ in range(5):
        assert kinds(check(emitters(rng, count), Array(radio.KRAKEN_M))) == []


def test_a_lag_is_found_among_emitters_that_beat():
    excerpt = emitters(np.random.default_rng(0), 7)
    excerpt.samples[:, 2] = np.roll(excerpt.samples[:, 2], 40)
    assert kinds(check(excerpt, Array(radio.KRAKEN_M)))[0] == ("lag", (2,))
