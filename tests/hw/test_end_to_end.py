"""Each kind of input, through the whole chain."""

import json
import subprocess
import time

import numpy as np
import pytest
import soundfile

import rtloc
from rtloc.hw.hints import Hints
from rtloc.hw.sim.scene import Emitter, Scene
from rtloc.hw.sim.simulator import Simulator
from tests.daemon import Daemon
from tests.daemon import rtloc as command
from tests.hw.test_gnuradio import EXAMPLE, flowgraph
from tests.hw.test_sigmf import CAPTURE, write
from tools.heimdall import Server, circle_samples, frame

RADIUS_M = 0.35 * 299_792_458 / 433e6
CIRCLE = f"kraken-circle:{RADIUS_M:.6f}"


def bearings(estimate):
    return sorted(source["theta_deg"] % 360 for source in estimate["sources"])


def test_a_kraken_circle_gives_three_far_emitters_within_a_degree():
    def frames():
        for counter in range(10**6):
            time.sleep(0.05)
            if counter % 4 == 1:  # the noise source, in phase on every channel
                yield frame(np.tile(heard[:, :1], 5), counter=counter, kind=3, noise_source=1)
            else:
                yield frame(heard, counter=counter, overload=1)

    heard = circle_samples([30, 70, 250], 1 << 18, seed=1)
    with Server(frames()) as server, Daemon("run", server.url, "--array", CIRCLE) as daemon:
        first = daemon.next("estimate", lambda estimate: estimate["count"])
        for estimate in [first, *(daemon.next("estimate") for _ in range(20))]:
            assert bearings(estimate) == pytest.approx([110, 290, 330], abs=1)
            assert [source["range_m"] for source in estimate["sources"]] == [None] * 3
            assert estimate["frequency_hz"] == 433e6
        daemon.next("status", lambda status: "overload" in (status["detail"] or ""))
        assert daemon.stop() == 0


def test_the_example_flowgraph_is_located():
    options = {"rate": 250e3, "carrier": 433.92e6, "locator": "music"}  # it needs no training
    with flowgraph(EXAMPLE) as url:
        estimate = next(e for e in rtloc.stream(url, "line:4x0.34", **options) if e.time_s > 0.3)
    assert [source.theta_deg for source in estimate.sources] == pytest.approx([25], abs=0.5)


def test_sigmf_azimuths_come_back_as_they_went_in(tmp_path):
    """The wave is built on SigMF's own axes: +y is to the left, and azimuth runs clockwise."""
    rng, azimuth = np.random.default_rng(0), np.radians(-40)
    points = np.array([[0, 0.3 * m, 0] for m in (1.5, 0.5, -0.5, -1.5)])
    steering = np.exp(2j * np.pi * points @ [np.cos(azimuth), -np.sin(azimuth), 0] / 0.69236)
    white = 0.01 * rng.standard_normal((20_000, 10)).view(complex)
    samples = (white[:, :4] + 3 * white[:, 4:] * steering).astype("c8")
    capture = CAPTURE | {"spatial:element_geometry": [{"point": p} for p in points.tolist()]}
    meta = write(tmp_path / "a", samples, [capture], core__sample_rate=40_000)
    result = command("replay", meta, "--jsonl", "--locator=music", "--annotate", tmp_path / "b")
    assert result.returncode == 0, result.stderr
    assert bearings(json.loads(result.stdout.splitlines()[-1])) == pytest.approx([320], abs=0.5)
    notes = json.loads((tmp_path / "b.sigmf-meta").read_text())["annotations"]
    assert notes[-1]["spatial:signal_bearing"]["azimuth"] == pytest.approx(-40, abs=0.5)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100, 48_000, 96_000])
def test_the_same_sources_at_any_rate(tmp_path, rate_hz):
    array = rtloc.Array.load("line:8x0.08")
    scene = Scene([Emitter(-35, 0.8), Emitter(25, 1.2)], sample_rate_hz=rate_hz)
    soundfile.write(
        tmp_path / "a.wav", Simulator(scene, Hints.of(array)).render(0, 2 * rate_hz), rate_hz
    )
    *_, last = rtloc.stream(tmp_path / "a.wav", array)
    sources = sorted(last.sources, key=lambda source: source.theta_deg)
    assert [source.theta_deg for source in sources] == pytest.approx([-35, 25], abs=1)
    assert [source.range_m for source in sources] == pytest.approx([0.8, 1.2], rel=0.1)


def test_a_stalled_pipe_is_reported_and_does_not_delay_a_stop():
    options = "--array", CIRCLE, "--format", "cf32", "--rate", 40e3, "--carrier", 433e6
    with (
        Daemon("run", "-", *options, stdin=subprocess.PIPE) as daemon,
        daemon.process.stdin as pipe,
    ):
        pipe.write(circle_samples([30], 20_000, seed=0).tobytes())
        pipe.flush()
        assert "standard input" in daemon.state("no_input")["detail"]
        assert bearings(daemon.heard["estimate"][-1]) == pytest.approx([330], abs=1)
        assert daemon.stop() == 0
