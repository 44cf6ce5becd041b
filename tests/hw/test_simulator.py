import json
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile

from rtloc.array.array import Array
from rtloc.cli.simulate import simulate
from rtloc.errors import InputError
from rtloc.hw.hints import Hints
from rtloc.hw.open import open_live, own_array
from rtloc.hw.sim.delay import TAPS, add_delayed, sinc_table
from rtloc.hw.sim.scene import BUILT_IN, Emitter, Scene, Waypoint
from rtloc.hw.sim.simulator import Simulator
from rtloc.service.options import Options
from tests.hw.reading import joined, opened, read, take_blocks

LINE = Array.load("line:8x0.08")
EXAMPLES = Path(__file__).parents[2] / "examples"


def simulator(*emitters, array=LINE, **scene):
    return Simulator(Scene(list(emitters), **{"noise_db": -np.inf} | scene), Hints.of(array))


def point_m(theta_deg, range_m, elevation_deg=0.0):
    theta, up = np.radians(theta_deg), np.radians(elevation_deg)
    parts = np.cos(up) * np.sin(theta), np.cos(up) * np.cos(theta), np.sin(up) + 0 * theta
    return range_m * np.stack(parts, axis=-1)


def level_db(samples):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2))


def test_the_kernel_is_sinc_interpolation():
    rng = np.random.default_rng(0)
    cycles = rng.uniform(-0.25, 0.25, 5)

    def signal(at):
        return np.exp(2j * np.pi * at[..., None] * cycles).mean(axis=-1)

    at, phase, gain = rng.uniform(0, 80, (3, 3, 5)) * np.array([1, 0.1, 0.01])[:, None, None]
    out, samples = np.zeros((3, 40), np.complex64), signal(np.arange(100))
    add_delayed(out, np.array([samples.real, samples.imag], "f4"), sinc_table(), at, phase, gain)
    at, phase, gain = (
        np.array([np.interp(np.arange(40) / 10, range(5), row) for row in each])
        for each in (at, phase, gain)
    )
    assert np.abs(out - gain * np.exp(1j * phase) * signal(at + TAPS / 2 - 1)).max() < 3e-5


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("carrier_hz", [None, 433e6])
def test_a_tone_is_the_exact_spherical_wave(seed, carrier_hz):
    rng = np.random.default_rng(seed)
    array = Array(rng.uniform(-0.3, 0.3, (5, 3)) + 0.2, heading_deg=30)
    theta, range_m, up, offset_hz = rng.uniform([-180, 1, -80, 100], [180, 3, 80, 7900]).tolist()
    frequency_hz, speed = (carrier_hz or 0) + offset_hz, array.wave_speed_m_s(bool(carrier_hz))
    tone = Emitter(theta, range_m, up, signal="tone", frequency_hz=frequency_hz, level_db=0)
    heard = simulator(tone, array=array, carrier_hz=carrier_hz, sample_rate_hz=16e3).render(0, 4000)

    source_m = point_m(theta - 30, range_m, up)
    each_m = np.linalg.norm(source_m - array.positions_m, axis=1)
    central_m = np.linalg.norm(source_m - array.positions_m.mean(axis=0))
    wave = np.exp(-2j * np.pi * frequency_hz * (each_m - central_m) / speed) * central_m / each_m
    exact = np.exp(2j * np.pi * offset_hz * np.arange(4000) / 16e3)[:, None] * wave
    assert np.abs(heard - (exact if carrier_hz else 2**0.5 * exact.real)).max() < 1e-4


def test_a_moving_tone_follows_its_path_sample_by_sample():
    move = [Waypoint(1.0, 20, 1.5)]
    heard = simulator(Emitter(-20, 1, 0, signal="tone", frequency_hz=2000, level_db=0, move=move))
    times_s = np.arange(16000) / 16e3
    range_m = (1 + times_s / 2)[:, None]
    each_m = np.linalg.norm(point_m(40 * times_s - 20, range_m)[:, None] - LINE.positions_m, axis=2)
    exact = np.cos(4000 * np.pi * (times_s[:, None] - (each_m - range_m) / 343)) * range_m / each_m
    assert np.abs(heard.render(0, 16000) - 2**0.5 * exact).max() < 2e-4
    assert heard.truth(0.5) == [{"id": 1, "theta_deg": 0, "range_m": 1.25, "elevation_deg": 0}]


@pytest.mark.parametrize("signal", ["speech", "noise"])
def test_a_far_broadband_source_is_a_pure_delay_at_its_level(signal):
    array = Array([[-343 / 16e3 * 1.5, 0], [343 / 16e3 * 1.5, 0]])  # three samples apart
    heard = simulator(Emitter(90, signal=signal, level_db=-20), array=array).render(0, 160_000)
    assert np.abs(heard[3:, 0] - heard[:-3, 1]).max() < 1e-4
    assert level_db(heard) == pytest.approx(-20, abs=0.5)


def test_a_band_is_kept_to():
    emitter = Emitter(0, band_hz=(433.02e6, 433.0325e6))
    heard = simulator(emitter, carrier_hz=433e6).render(0, 1 << 16)[:, 0]
    power = np.abs(np.fft.fft(heard * np.blackman(len(heard)))) ** 2
    outside = np.abs(np.fft.fftfreq(len(heard), 1 / 240e3) - 26_250) > 6400
    assert power[outside].sum() < 1e-6 * power.sum()


def test_sensor_noise_is_white_and_independent():
    heard = simulator(noise_db=-40, carrier_hz=1e8).render(0, 50_000)
    assert np.abs(heard.T @ heard.conj() / 50_000 * 1e4 - np.eye(8)).max() < 0.03


def test_sources_start_stop_and_repeat():
    sim = simulator(Emitter(0, signal="noise", start_s=0.3, stop_s=0.5), repeat_s=1)
    loud = np.abs(sim.render(0, 32000)[:, 0]).reshape(20, -1)[:, 50:-50].max(axis=1) > 0
    assert np.flatnonzero(loud).tolist() == [3, 4, 13, 14]
    assert [len(sim.truth(time_s)) for time_s in (0.2, 0.4, 0.6, 1.4)] == [0, 1, 0, 1]


def test_a_users_file_is_resampled_without_aliasing_and_starts_with_its_source(tmp_path):
    def chirp(times_s):
        return np.sin(2 * np.pi * (500 + 900 * times_s) * times_s) * np.sin(np.pi * times_s) ** 2

    times_s = np.arange(44100) / 44100
    above = np.sin(2 * np.pi * 11e3 * times_s) * np.hanning(44100)
    soundfile.write(tmp_path / "a.wav", 0.4 * (chirp(times_s) + above), 44100, "FLOAT")
    emitter = Emitter(0, file=str(tmp_path / "a.wav"), start_s=0.25)
    heard = simulator(emitter).render(4000, 16000)[:, 0]
    exact = chirp(np.arange(16000) / 16e3)
    assert np.abs(heard / heard.std() - exact / exact.std()).max() < 2e-3


def test_the_arrays_wiring_and_errors_are_simulated():
    errors = {"gain_db": (0, 6), "phase_deg": (0, 90), "delay_s": (0, 1e-5)}
    array = Array([[0, 0], [1, 0]], channels=(2, 0), input_channels=4, carrier_hz=1e8, **errors)
    heard = simulator(Emitter(0, signal="tone", frequency_hz=1e8 + 5e3), array=array).render(0, 99)
    assert not heard[:, [1, 3]].any()
    assert np.allclose(heard[:, 0] / heard[:, 2], 10**0.3 * 1j * np.exp(-0.1j * np.pi), atol=1e-3)


def test_samples_do_not_depend_on_how_or_when_they_are_asked_for():
    whole = Simulator(Scene.load(BUILT_IN), Hints.of(LINE)).render(0, 70_000)
    fresh, rng = Simulator(Scene.load(BUILT_IN), Hints.of(LINE)), np.random.default_rng(1)
    for start, frames in rng.integers([0, 1], [60_000, 10_000], (8, 2)).tolist():
        assert np.array_equal(fresh.render(start, frames), whole[start : start + frames])


def test_the_built_in_scene_is_endless_and_heard_at_once():
    sim = open_live("sim", Hints.of(Array.load(own_array("sim"))))
    assert (sim.sample_rate_hz, sim.channel_count, sim.total_frames) == (16000, 8, None)
    assert {len(sim.truth(time_s)) for time_s in np.arange(0, 100, 0.5)} == {0, 1, 2, 3}
    assert level_db(sim.render(0, 800)) > -35
    assert level_db(sim.render(16000 * 48 * 10**6, 16000)) == pytest.approx(-30, abs=3)


def test_live_it_is_never_early_and_a_slow_reader_loses_frames():
    sim = open_live("sim", Hints.of(LINE))
    items, began_s = iter(sim), time.monotonic()
    blocks = take_blocks(items, 10)
    assert time.monotonic() - began_s >= 0.1
    time.sleep(0.6)
    late = next(items)
    start = sum(len(b.samples) + b.lost_frames for b in blocks) + late.lost_frames
    assert late.lost_frames > 8000
    assert np.array_equal(late.samples, sim.render(start, len(late.samples)))


def test_a_scene_reads_the_same_as_windows_saves_it(tmp_path):
    (tmp_path / "a.toml").write_text("duration_s = 2.0\n[[source]]\ntheta_deg = 10.0\n")
    (tmp_path / "b.toml").write_bytes(b"\xef\xbb\xbfduration_s = 2\r\n[[source]]\r\ntheta_deg = 10")
    assert Scene.load(tmp_path / "a.toml") == Scene.load(tmp_path / "b.toml")


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("rang_m = 1", "did you mean `range_m`"),
        ("move = [{ time = 1 }]", "did you mean `time_s`"),
        ("range_m = -1", "range_m"),
        ("range_m = nan", "range_m"),
        ("start_s = 2\nstop_s = 1", "after `start_s`"),
        ('signal = "tone"', "needs `frequency_hz`"),
        ('signal = "voice"', "speech.*noise.*tone"),
        ('signal = "tone"\nfrequency_hz = 9000', "0 to 8000 Hz"),
        ("move = [{ time_s = 1, range_m = 2 }]", "finite `range_m`"),
        ('file = "absent.wav"', "cannot read .*absent.wav"),
    ],
)
def test_a_bad_scene_is_refused_with_the_cause(tmp_path, lines, cause):
    (tmp_path / "s.toml").write_text(f"[[source]]\ntheta_deg = 0\n{lines}\n")
    with pytest.raises(InputError, match=cause):
        open_live(f"sim:{tmp_path / 's.toml'}", Hints.of(LINE))


@pytest.mark.parametrize("ending", [".wav", ".flac", ".w64", ".sigmf-meta", ".sigmf"])
def test_simulate_writes_the_samples_and_the_truth(tmp_path, ending):
    scene, out = EXAMPLES / "two-talkers.toml", tmp_path / f"take é{ending}"
    simulate.__wrapped__(Options(), str(scene), out, duration=2.5)
    expected = Simulator(Scene.load(scene), Hints.of(LINE)).render(0, 40_000)
    assert np.abs(read(out) - expected).max() < 2e-7
    truths = [json.loads(line) for line in (tmp_path / "take é.truth.jsonl").open()]
    assert (len(truths), truths[0]["count"], truths[-1]["time_s"]) == (50, 1, 2.5)
    assert [(s["theta_deg"], s["range_m"]) for s in truths[-1]["sources"]] == [
        (-35, 0.8),
        (45, 1.5),
    ]
    with pytest.raises(InputError, match="--force"):
        simulate.__wrapped__(Options(), str(scene), out, duration=1)
    assert len(read(out)) == 40_000


def test_a_radio_scene_becomes_sigmf_that_the_package_accepts(tmp_path):
    import sigmf

    simulate.__wrapped__(
        Options(), str(EXAMPLES / "three-emitters.toml"), tmp_path / "three", duration=0.1
    )
    theirs = sigmf.fromfile(tmp_path / "three.sigmf-meta")
    theirs.validate()
    assert theirs.get_captures()[0]["spatial:element_geometry"][0]["point"] == [0.242, 0, 0]
    with opened(tmp_path / "three.sigmf-meta") as ours:
        assert (ours.carrier_hz, ours.sample_rate_hz) == (433.92e6, 240e3)
        assert np.allclose(
            ours.own_array.positions_m, Array.load("kraken-circle:0.242").positions_m
        )
        assert np.array_equal(joined(ours), theirs.read_samples())


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_every_example_scene_plays(path):
    sim = open_live(f"sim:{path}", Hints.of(Array.load(own_array(f"sim:{path}"))))
    assert -40 < level_db(sim.render(0, 16000)) < -20
