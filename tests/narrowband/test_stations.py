"""Every station in a capture, through the whole pipeline."""

from dataclasses import replace

import numpy as np
import pytest

from rtloc import Array, InputError, Pipeline
from tests.radio import CARRIER_HZ, KRAKEN_M, channel, emitter, noise, tone, tuner_noise

RATE_HZ = 192_000
FRAMES = 57_600
TIME_S = np.arange(FRAMES)[:, None] / RATE_HZ


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def signal(rng, centre_khz, width_khz, snr_db):
    """Noise that is so far above the receiver's within its own band, or a carrier within 1 kHz."""
    centre, width = 1e3 * centre_khz / RATE_HZ, 1e3 * width_khz / RATE_HZ
    unit = noise(rng, FRAMES, 1, centre, width) if width else tone(FRAMES, centre)
    return unit * np.sqrt(width or 1e3 / RATE_HZ) * 10 ** (snr_db / 20)


def stations(rng, *rows):
    """Of (theta_deg, centre_khz, width_khz, snr_db), with the receiver's noise."""
    return noise(rng, FRAMES) + sum(emitter(signal(rng, *row[1:]), row[0]) for row in rows)


def kraken(errors=None, **options):
    return Pipeline(Array(KRAKEN_M, **errors or {}), RATE_HZ, carrier_hz=CARRIER_HZ, **options)


def assert_finds(estimates, *rows, within_deg=2, within_khz=1):
    """Just these (theta_deg, centre_khz, ...), with the same ids throughout."""
    found = [(s.theta_deg, (s.centre_hz - CARRIER_HZ) / 1e3) for s in estimates[-1].sources]
    assert len(found) == len(rows), found
    for row in rows:
        assert (np.abs(np.subtract(found, row[:2])) < [within_deg, within_khz]).all(axis=1).any()
    assert len({source.id for estimate in estimates for source in estimate.sources}) == len(rows)


SCENES = {
    "more than the antennas": [
        (40 * k - 140, 20 * k - 75, k % 3 * 4, 30 - 3 * k) for k in range(8)
    ],
    "two on one channel": [(-30, 20, 10, 25), (70, 20, 10, 20)],
    "two on one bearing": [(50, 20, 6, 30), (50, 35, 6, 15)],
    "with no gaps": [(60 * k - 150, 12 * k - 30, 12, 20) for k in range(6)],
    "narrow ones on a wide one": [(-100, 0, 160, 10), (20, -14, 12, 23), (140, 50, 0, 33)],
    "far apart in power": [(10, -40, 10, 70), (-80, -25, 5, 5)],
}


@pytest.mark.parametrize("scene", SCENES)
def test_each_station_is_found_in_its_own_band(rng, scene):
    estimates = kraken().push(stations(rng, *SCENES[scene]))
    assert_finds(estimates, *SCENES[scene], within_khz=3 if "wide" in scene else 1)


@pytest.mark.parametrize("band", [None, channel(30e3, 40e3)])
def test_width_and_level(rng, band):
    (source,) = kraken(band=band).push(stations(rng, (40, 33, 12, 20)))[-1].sources
    assert source.centre_hz == pytest.approx(CARRIER_HZ + 33e3, abs=800)
    assert source.bandwidth_hz == pytest.approx(12e3, rel=0.1)
    assert source.level_db == pytest.approx(20 + 10 * np.log10(12 / 192), abs=0.3)


def test_a_wide_signal_far_below_the_noise_is_one_station(rng):
    estimates = kraken().push(stations(rng, (40, 10, 150, -16)))
    assert_finds(estimates, (40, 10), within_deg=5, within_khz=30)


@pytest.mark.parametrize("tone_hz", [400, 1000])
def test_wide_fm_is_one_station(rng, tone_hz):
    fm = np.exp(1j * 50e3 / tone_hz * np.sin(2 * np.pi * tone_hz * TIME_S)) * tone(FRAMES, 0.05)
    assert_finds(kraken().push(noise(rng, FRAMES) + emitter(10 * fm, 40)), (40, 9.6), within_khz=2)


def test_a_strong_neighbours_skirts_are_no_station_and_hide_none(rng):
    wandering = np.exp(1j * np.cumsum(0.05 * rng.standard_normal((FRAMES, 1)), axis=0))
    samples = stations(rng, (-80, 45, 8, 25), (130, -10, 4, 20))
    samples += emitter(60 * wandering * tone(FRAMES, 20 / 192), 40)
    assert_finds(kraken().push(samples), (40, 20), (-80, 45), (130, -10))


def test_a_tuners_noise_is_no_station(rng):
    estimates = kraken().push(tuner_noise(rng, 8 * FRAMES, RATE_HZ))
    assert not any(estimate.count or estimate.unplaced for estimate in estimates)


@pytest.mark.parametrize(("offset_hz", "amplitude"), [(0, 0.3), (100, 0.05)])
def test_a_carrier_stands_out_of_the_flicker(rng, offset_hz, amplitude):
    carrier = emitter(amplitude * tone(FRAMES, offset_hz / RATE_HZ), 40)
    estimates = kraken().push(tuner_noise(rng, FRAMES, RATE_HZ) + carrier)
    assert_finds(estimates[-2:], (40, 0), within_deg=4)


def test_offsets_that_step_together_are_no_station(rng):
    pipeline = Pipeline(Array(KRAKEN_M), 75e3, carrier_hz=CARRIER_HZ)
    estimates = pipeline.push(np.concatenate([tuner_noise(rng, 8192, 75e3) for _ in range(15)]))
    assert not any(estimate.count for estimate in estimates)


@pytest.mark.parametrize("band", [None, channel(0, 12.5e3)])
def test_a_carrier_on_the_centre_is_told_from_offsets(rng, band):
    pipeline, samples = kraken(band=band), noise(rng, FRAMES)
    carrier = emitter(np.ones((1, 1)), 40)
    assert_finds(pipeline.push(samples + carrier + 0.02 * noise(rng, 1)), (40, 0))
    for offsets in (1 + 1j, *noise(rng, 3)):
        pipeline.restart("")
        assert_finds(pipeline.push(samples + offsets))


@pytest.mark.parametrize("band", [None, channel(20e3, 12.5e3)])
def test_an_overfull_channel_is_named(rng, band):
    samples = stations(
        rng, *((60 * k + 7 * k**2 % 20, 20, 10, 20) for k in range(6)), (0, -50, 5, 20)
    )
    pipeline = kraken(band=band)
    estimates = pipeline.push(samples)
    assert estimates[-1].unplaced
    assert "433.94" in pipeline.notice
    assert "more emitters than" in pipeline.notice
    if not band:
        assert_finds(estimates, (0, -50))


def test_several_bands_give_their_stations_and_no_others(rng):
    rows = (-30, -50, 5, 20), (70, 0.5, 5, 20), (150, 60, 5, 20)
    pipeline = kraken(band=[channel(60e3, 12e3), channel(-50e3, 12e3)])
    assert_finds(pipeline.push(stations(rng, *rows)), rows[0], rows[2])
    steps_hz = np.diff(pipeline.insight().frequency_hz)
    assert steps_hz == pytest.approx(steps_hz[0])
    with pytest.raises(InputError, match="overlap"):
        kraken(band=[channel(0, 12e3), channel(10e3, 12e3)])


def test_the_spectrum_shows_each_power(rng):
    pipeline = kraken()
    pipeline.push(stations(rng, (40, 30, 0, 40)))
    insight = pipeline.insight()
    assert insight.frequency_hz[np.argmax(insight.power_db)] == pytest.approx(CARRIER_HZ + 30e3)
    assert max(insight.power_db) == pytest.approx(40 - 10 * np.log10(192), abs=0.1)
    assert np.median(insight.power_db) == pytest.approx(-10 * np.log10(128), abs=0.2)


def test_delays_with_fractions_are_removed(rng):
    late = np.array([0, 31.3, -17.5, 2.2, 0.4])
    rows = (-30, -70, 20, 20), (70, 60, 5, 20)
    lags = np.exp(-2j * np.pi * np.outer(np.fft.fftfreq(FRAMES), late))
    samples = np.fft.ifft(np.fft.fft(stations(rng, *rows), axis=0) * lags, axis=0)
    assert_finds(kraken({"delay_s": late / RATE_HZ}).push(samples), *rows, within_deg=0.5)


@pytest.mark.parametrize("options", [{"updates": 4, "window": 0.1}, {"updates": 200}])
def test_any_pace_of_updates(rng, options):
    rows = SCENES["more than the antennas"][:6]
    assert_finds(kraken(**options).push(stations(rng, *rows))[-1:], *rows)


def test_stations_far_from_the_carrier_are_at_their_own_wavelengths(rng):
    """On short waves, a capture is a fifth of its carrier wide."""
    array, samples = replace(Array.load("line:5x135"), large=True), noise(rng, FRAMES)
    for theta_deg, centre_khz in ((-50, -80), (45, 80)):
        positions_m = array.positions_m[:, :2] * (1e6 + 1e3 * centre_khz) / CARRIER_HZ
        samples += emitter(signal(rng, centre_khz, 3, 25), theta_deg, positions_m)
    estimates = Pipeline(array, RATE_HZ, carrier_hz=1e6, locator="music").push(samples)
    assert sorted(s.theta_deg for s in estimates[-1].sources) == pytest.approx([-50, 45], abs=0.3)
