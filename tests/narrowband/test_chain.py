"""IQ and narrow audio bands, through the whole pipeline."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, sosfilt

from rtloc import Array, InputError, Pipeline
from rtloc.pipeline import narrowband
from tests.radio import CARRIER_HZ, KRAKEN_M, channel, emitter, noise, tone

RATE_HZ = 48_000
FRAMES = RATE_HZ // 2
UNEVEN = np.array([1, 1.4, 0.7, 1.1, 0.8])
LATE = np.array([0, 313, -170, 520, 95])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def kraken(rate_hz=RATE_HZ, errors=None, **options):
    return Pipeline(Array(KRAKEN_M, **errors or {}), rate_hz, carrier_hz=CARRIER_HZ, **options)


def assert_finds(estimates, *theta_deg, within_deg=1.0):
    assert {estimate.count for estimate in estimates[1:]} == {len(theta_deg)}
    found_deg = sorted(source.theta_deg for source in estimates[-1].sources)
    assert found_deg == pytest.approx(sorted(theta_deg), abs=within_deg)


@pytest.mark.parametrize("counter", ["auto", "areg", "tgane", "mdl", "sorte"])
def test_every_counter_is_behind_the_presence_test(rng, counter):
    pipeline = kraken(counter=counter)
    assert_finds(pipeline.push(noise(rng, FRAMES)))
    pipeline.restart("")
    pair = sum(emitter(3 * noise(rng, FRAMES, 1), theta_deg) for theta_deg in (-120, 40))
    assert_finds(pipeline.push(noise(rng, FRAMES) + pair), -120, 40)
    assert (pipeline.counter, pipeline.insight().count) == (counter, 2)


def test_a_neighbour_30_db_stronger_does_not_leak_in(rng):
    rate_hz, frames = 2.4e6, 1 << 19
    wanted, neighbour = (noise(rng, frames, 1, hz / rate_hz, 12.5e3 / rate_hz) for hz in (2e5, 3e5))
    samples = noise(rng, frames) + emitter(wanted, 40) + emitter(32 * neighbour, -100) + 30
    estimates = kraken(rate_hz, band=channel(200e3, 12.5e3)).push(samples)
    assert_finds(estimates, 40)
    assert estimates[-1].frequency_hz == CARRIER_HZ + 200e3
    assert estimates[-1].sources[0].level_db == pytest.approx(0, abs=0.7)


@pytest.mark.parametrize("band", [None, channel(0, 12.5e3), channel(6e3, 12.5e3)])
def test_offsets_are_no_source_but_a_carrier_10_hz_away_is(rng, band):
    samples = noise(rng, FRAMES) + 100 * noise(rng, 1)
    assert_finds(kraken(band=band).push(samples))
    assert_finds(kraken(band=band).push(samples + emitter(tone(FRAMES, 10 / RATE_HZ), 40)), 40)


def test_a_carrier_that_decimation_folds_onto_0_hz_is_kept(rng):
    samples = noise(rng, FRAMES) + emitter(tone(FRAMES, 1 / 3), 40)
    assert_finds(kraken(band=channel(16e3, 12.5e3)).push(samples), 40)


@pytest.mark.parametrize(("cutoff", "coloured"), [(0.2, 5), (0.01, 5), (0.02, 2)])
def test_uneven_coloured_noise_is_no_source(rng, cutoff, coloured):
    samples = noise(rng, 4 * RATE_HZ) * UNEVEN
    samples[:, :coloured] = sosfilt(butter(4, cutoff, output="sos"), samples[:, :coloured], axis=0)
    assert_finds(kraken().push(samples))


def test_loud_bursts_of_unrelated_noise_are_no_source(rng):
    samples = noise(rng, RATE_HZ)
    samples[10_000] *= 1e5
    samples[30_000:30_020] *= 1e5
    assert_finds(kraken().push(samples))


def test_a_weak_emitter_is_found_beneath_uneven_noise(rng):
    samples = noise(rng, FRAMES) * UNEVEN + emitter(0.3 * noise(rng, FRAMES, 1), 40)
    assert_finds(kraken().push(samples), 40, within_deg=3)


@pytest.mark.parametrize("start_s", [0.2, 0.24, 0.28])
def test_a_20_ms_burst_at_0_db_is_caught_and_then_dropped(rng, start_s):
    time_s = np.arange(1.5 * RATE_HZ)[:, None] / RATE_HZ
    on = (start_s <= time_s) & (time_s < start_s + 0.02)
    burst = on * tone(len(on), 5e3 / RATE_HZ) * np.sqrt(12.5e3 / RATE_HZ)
    estimates = kraken(band=channel(5e3, 12.5e3)).push(noise(rng, len(on)) + emitter(burst, 40))
    heard = [estimate for estimate in estimates if estimate.count]
    assert start_s < heard[0].time_s < start_s + 0.1
    assert heard[-1].time_s < start_s + 1
    assert_finds(heard, 40, within_deg=5)


@pytest.mark.parametrize("echo_db", [-16, -20, -25])
def test_an_echo_is_no_source_but_an_emitter_as_faint_is(rng, echo_db):
    signal, faint = 30 * noise(rng, FRAMES, 1), 10 ** (echo_db / 20)
    samples = noise(rng, FRAMES) * UNEVEN + emitter(signal, 40)
    scattered = np.roll(signal, 1) * np.exp(2j * np.pi * rng.random(5))
    reflected = emitter(0.7 * (signal + np.roll(signal, 1)), -60)
    assert_finds(kraken().push(samples + faint * scattered), 40)
    assert_finds(kraken().push(samples + faint * reflected), 40, within_deg=2)
    other = emitter(30 * noise(rng, FRAMES, 1), -60)
    assert_finds(kraken().push(samples + faint * other), -60, 40)


@pytest.mark.parametrize("width", [1, 0.1, 0.01])
def test_channels_apart_are_a_fault_that_its_own_remedy_mends(rng, width):
    signal = 10 * noise(rng, FRAMES, 1, 0, width)
    samples = noise(rng, FRAMES) + emitter(np.hstack([np.roll(signal, n) for n in LATE]), 40)
    pipeline = kraken()
    assert not any(estimate.count for estimate in pipeline.push(samples))
    delay_s = [float(s) for s in re.search(r"delay_s = \[(.*)\]", pipeline.fault)[1].split(",")]
    assert np.multiply(delay_s, RATE_HZ) == pytest.approx(LATE, abs=0.05 / width)
    assert_finds(kraken(errors={"delay_s": delay_s}).push(samples), 40)


def test_emitters_that_beat_are_not_taken_for_delays(rng):
    pipeline = kraken()
    for _ in range(30):
        spacing, count = rng.uniform(0.001, 0.1), rng.integers(2, 5)
        width = spacing * rng.choice([0.01, 0.5, 1]) + 2 / 4800
        signals = (3 * noise(rng, 4800, 1, k * spacing, width) for k in range(count))
        pipeline.restart("")
        pipeline.push(noise(rng, 4800) + sum(emitter(s, rng.uniform(-180, 180)) for s in signals))
        assert pipeline.fault is None


def test_measured_gains_and_phases_are_removed(rng):
    errors = {"gain_db": [0, 2, -2, 1, -1], "phase_deg": [0, 50, -40, 90, 20]}
    flaws = 10 ** np.divide(errors["gain_db"], 20) * np.exp(1j * np.radians(errors["phase_deg"]))
    samples = flaws * (noise(rng, FRAMES) + emitter(3 * noise(rng, FRAMES, 1), 40))
    assert_finds(kraken(errors=errors).push(samples), 40, within_deg=0.2)


def test_neither_blocks_nor_level_matter(rng):
    samples = noise(rng, FRAMES) + emitter(noise(rng, FRAMES, 1), 40)

    def bearings(level, cuts):
        pipeline = kraken(band=channel(5e3, 12.5e3))
        blocks = np.split(samples * level, np.sort(rng.integers(0, FRAMES, cuts)))
        return [e.sources[0].theta_deg for block in blocks for e in pipeline.push(block)]

    assert bearings(1, 0) == bearings(1, 30)
    for level in (1e-9, 1e6):
        assert bearings(level, 3) == pytest.approx(bearings(1, 0), abs=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"sources": 5}, "at most 4"),
        ({"band": (1000, 2000)}, "radio frequencies"),
        ({"band": channel(20e3, 12.5e3)}, "not within"),
        ({"band": channel(0, 200), "window": 0.01}, "at least"),
    ],
)
def test_impossible_options(options, cause):
    with pytest.raises(InputError, match=cause):
        kraken(**options)


LINE_M = np.outer(np.arange(8), [343 / 2000 / 4, 0])
PAIR = (-20, 0.4), (25, 0.5)


def sound(signal, theta_deg, range_m):
    """One second of a spherical wave at 16 kHz."""
    theta = np.radians(theta_deg)
    distance_m = np.linalg.norm(LINE_M - range_m * np.array([np.sin(theta), np.cos(theta)]), axis=1)
    lags = np.exp(-2j * np.pi * np.arange(8001)[:, None] * distance_m / 343)
    return np.fft.irfft(np.fft.rfft(signal)[:, None] * lags, axis=0) * range_m / distance_m


@pytest.mark.parametrize(("tones_hz", "sources"), [((2000, 2000), 2), ((1880, 2130), None)])
def test_a_coherent_pair_and_tones_away_from_the_bands_centre(rng, tones_hz, sources):
    tones = np.sin(2 * np.pi * np.outer(tones_hz, np.arange(16_000)) / 16_000)
    samples = sum(sound(signal, *place) for signal, place in zip(tones, PAIR, strict=True))
    pipeline = Pipeline(Array(LINE_M), 16_000, band=(1800, 2200), sources=sources)
    last = pipeline.push(samples + 0.1 * rng.standard_normal(samples.shape))[-1]
    found = np.array(sorted((source.theta_deg, source.range_m) for source in last.sources))
    assert found == pytest.approx(np.array(PAIR), rel=0.03)
    assert last.frequency_hz is None


def test_a_sound_that_fills_the_band_is_one_source(rng):
    samples = sound(rng.standard_normal(16_000), 55, 0.6) + 0.01 * rng.standard_normal((16_000, 8))
    estimates = Pipeline(Array(LINE_M), 16_000, band=(1800, 2200)).push(samples)
    assert_finds(estimates[2:], 55)


@pytest.fixture
def untrained(monkeypatch):
    monkeypatch.setattr(narrowband, "_orders", lambda *_: [])


@pytest.mark.parametrize("theta_deg", [-50, 30, 38, -44, 75])
def test_an_ambiguous_bearing_is_one_source_that_says_so(rng, untrained, theta_deg):
    line = Array.load("kraken-line:0.5")
    heard = emitter(3 * noise(rng, RATE_HZ, 1), theta_deg, line.positions_m[:, :2])
    samples = noise(rng, RATE_HZ) + heard
    pipeline = Pipeline(line, RATE_HZ, carrier_hz=CARRIER_HZ)
    estimates = pipeline.push(samples)
    assert "ambiguous" in pipeline.notice
    assert {tuple(source.id for source in estimate.sources) for estimate in estimates} == {(1,)}
    for (source,) in (estimate.sources for estimate in estimates):
        assert abs(source.theta_deg - theta_deg) < 3 * source.theta_std_deg > 60
    sector = replace(line, theta_deg=(theta_deg - 15, theta_deg + 15))
    estimates = Pipeline(sector, RATE_HZ, carrier_hz=CARRIER_HZ, locator="music").push(samples)
    assert_finds(estimates, theta_deg)
    assert estimates[-1].sources[0].theta_std_deg < 1


def test_a_carrier_on_the_centre_at_broadside_is_unplaced_but_rounding_is_not(rng, untrained):
    pipeline = Pipeline(Array.load("kraken-line:0.3"), RATE_HZ, carrier_hz=CARRIER_HZ)
    samples = 0.003 * noise(rng, FRAMES)
    last = pipeline.push(samples + 0.03j)[-1]
    assert (last.count, last.unplaced, "tune a little" in pipeline.notice) == (0, True, True)
    pipeline.restart("")
    assert not pipeline.push(samples - (1 + 1j) / 256)[-1].unplaced


def test_a_bearing_with_no_alias_on_a_wide_line_is_exact(rng, untrained):
    line = Array.load("kraken-line:0.5")
    samples = noise(rng, FRAMES) + emitter(3 * noise(rng, FRAMES, 1), 10, line.positions_m[:, :2])
    (source,) = Pipeline(line, RATE_HZ, carrier_hz=CARRIER_HZ).push(samples)[-1].sources
    assert (source.theta_deg, source.theta_std_deg) == pytest.approx((10, 0), abs=0.3)
