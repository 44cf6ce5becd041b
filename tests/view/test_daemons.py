"""The page of a real daemon, in both browsers at once, as its input comes and goes."""

import itertools
import signal
import time

import pytest

from tests.daemon import Daemon, eventually, free_address
from tests.hw.test_end_to_end import CIRCLE
from tests.soundcard import VirtualCard, needs_sound_card
from tests.takes import ARRAY
from tools.heimdall import Server, circle_samples, frame

ONLY_BEARING = "#sources tr:only-child td:nth-child(2)"


@pytest.fixture
def http():
    return free_address().removeprefix("tcp://")


@pytest.fixture
def all_see(chromium, firefox, http):
    def all_see(selector, words, afresh=False):
        for tab in (chromium, firefox):
            if afresh:
                tab.open(f"http://{http}")
            tab.sees(selector, words)

    return all_see


def test_a_finite_scene_ends_calmly_and_its_page_stays(all_see, http, tmp_path):
    scene = tmp_path / "brief.toml"
    scene.write_text('duration_s = 1\n[[source]]\ntheta_deg = 20.5\nrange_m = 1\nsignal = "noise"')
    with Daemon("run", f"sim:{scene}", "--array", ARRAY, "--view", "--http", http) as daemon:
        daemon.state("ended")
        eventually(lambda: "until Ctrl-C" in daemon.stderr)
        time.sleep(2.5)  # a daemon that is silent for so long is otherwise gone
        all_see("#state", "Ended", afresh=True)
        all_see("#alarm", None)
        all_see(ONLY_BEARING, "20.")
        all_see("#truth-key", "truth")
        all_see("#strengths-title", "Vote peaks")
        assert daemon.stop(signal.SIGINT) == 0


@needs_sound_card
def test_a_device_is_unplugged_and_comes_back(all_see, http):
    options = "--array", ARRAY, "--rate", 48_000, "--view", "--http", http
    with VirtualCard() as card, Daemon("run", "mic:array", *options, env=card.env) as daemon:
        daemon.next("estimate")
        all_see("#count", "0", afresh=True)
        card.kill()
        all_see("#alarm", "No input")
        all_see("#count", "–")  # noqa: RUF001
        card.start()
        all_see("#state", "Live")
        all_see("#count", "0")


def test_a_radio_is_retuned(all_see, http):
    def frames():
        for counter in itertools.count():
            time.sleep(0.2)
            yield frame(heard, counter=counter, carrier_hz=carrier_hz, rate_hz=40_000)

    heard, carrier_hz = circle_samples([30.5], 8000, seed=1), 433_000_000
    options = "--array", CIRCLE, "--locator", "music", "--view", "--http", http
    with Server(frames()) as server, Daemon("run", server.url, *options) as daemon:
        daemon.next("estimate", lambda estimate: estimate["count"])
        all_see("#frequency", "433 MHz", afresh=True)
        all_see(ONLY_BEARING, "−30.")
        heard, carrier_hz = circle_samples([-60.5], 8000, seed=2), 434_000_000
        all_see("#frequency", "434 MHz")
        all_see(ONLY_BEARING, "60.")
