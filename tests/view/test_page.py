"""The live page in real browsers, fed through real sockets."""

import threading
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest

from rtloc.service.publisher import Publisher
from rtloc.view.feed import SHOWN
from rtloc.view.relay import relay
from rtloc.view.server import serve
from tests.daemon import eventually
from tests.view.browsers import Chromium
from tests.view.messages import BOARD, HEAD, MARKUP, PAIR, estimate, insight, site, source, status


class Stage:
    """Publishes as a daemon would: it repeats its `standing` messages, and says others once."""

    def __init__(self):
        self.standing = {"status": status(), "scene": PAIR}
        self.publisher = Publisher("tcp://127.0.0.1:*", topics=SHOWN)
        self.wanted, self.done, self._lock = set(), threading.Event(), threading.Lock()

    def say(self, topic, *messages):
        with self._lock:
            for message in messages:
                self.publisher.send(topic, message)

    def stand(self, **messages):
        self.standing = self.standing | messages

    def repeat(self):
        while not self.done.wait(0.2):
            with self._lock:
                self.wanted = self.publisher.wanted()
                for topic, message in self.standing.items():
                    self.publisher.send(topic, message)


@pytest.fixture
def stage():
    stage = Stage()
    thread = threading.Thread(target=stage.repeat)
    thread.start()
    with relay(stage.publisher.address) as feed, ExitStack() as stage.server:
        stage.url = stage.server.enter_context(serve(feed, "0"))
        eventually(lambda: stage.wanted >= SHOWN.keys() - {"insight"})
        yield stage
    stage.done.set()
    thread.join()
    stage.publisher.close()


def test_a_source_is_a_dot_and_without_a_range_a_ray(tab, stage):
    stage.stand(estimate=estimate(1.0, source(3, 40.0, 1.0), source(4, -40.0)))
    tab.open(stage.url)
    tab.sees("#sources", "#3 40.0° ±0.5 1.00 m 0.90–1.10 −30 dB #4 −40.0° ±0.5 ≥ 2.00 m")  # noqa: RUF001
    dot, ray = (np.array(tab.inked("plan", f"--source-{slot}"))[:, 0] for slot in (0, 1))
    assert dot.min() > 100
    assert ray.min() < -100
    assert -20 < ray.max() < 3


def test_a_new_far_source_is_inside_the_rim_at_once(chromium, stage):
    near = source(1, 0.0, 0.7)
    stage.say("estimate", *(estimate(step / 20, near) for step in range(200)))
    stage.say("estimate", estimate(10.0, near, source(2, 0.0, 2.5), source(3, 0.0, 2.0)))
    chromium.open(stage.url)
    chromium.sees("#count", "3")
    y = [np.median(np.array(chromium.inked("plan", f"--source-{n}"))[:, 1]) for n in range(3)]
    assert (y[1] - y[0]) / (y[2] - y[0]) == pytest.approx(1.8 / 1.3, abs=0.05)


def test_every_loss_is_unmistakable(chromium, stage):
    stage.say("estimate", estimate(1.0, source(3, 40.0, 1.0)))
    stage.stand(status=status(health=("ok", "dead")))
    chromium.open(stage.url)
    chromium.sees("#health", "channel 5 is dead")
    assert (chromium.text("#state"), chromium.text("#alarm")) == ("LIVE", None)
    assert chromium.text("#count") == "1"
    stage.stand(status=status("no_input", detail="the card is unplugged"))
    chromium.sees("#alarm", "No input the card is unplugged")
    stage.stand(status=status())
    chromium.sees("#state", "Live")
    assert not chromium.text("#sources")  # no estimate has come since
    stage.done.set()
    chromium.sees("#alarm", "Daemon gone")
    stage.server.close()
    chromium.sees("#alarm", "Disconnected")


def test_a_restart_shows_its_progress_and_nothing_of_the_old_run(chromium, stage):
    stage.say("estimate", estimate(1.0, source(3, 40.0, 1.0)))
    chromium.open(stage.url)
    chromium.sees("#sources", "#3")
    stage.standing = {"status": status(run=1, counter="aic")}
    chromium.sees("#counter", "aic")
    assert (chromium.text("#sources"), chromium.inked("plan"), chromium.inked("history")) == (
        "",
        [],
        [],
    )
    stage.standing = {"status": status("starting", run=2, detail="training", progress=0.4)}
    chromium.sees("#alarm", "Starting training")
    assert chromium.text("#state") == "STARTING 40%"


def test_the_spectrum_of_a_turned_line_has_its_peak_on_the_marker(chromium, stage):
    theta_deg = np.arange(90.0, 271.0)  # it wraps
    peak = np.exp(-(((theta_deg - 220) / 5) ** 2))
    stage.stand(
        scene=replace(PAIR, heading_deg=180),
        estimate=estimate(1.0, source(1, -140.0)),
        insight=insight(1.0, theta_deg=theta_deg.tolist(), spectrum=peak.tolist()),
    )
    chromium.open(stage.url)
    curve = np.array(chromium.wait(lambda: chromium.inked("spectrum", "--ink")))
    marker = np.array(chromium.inked("spectrum"))
    assert curve[curve[:, 1].argmax(), 0] == pytest.approx(marker[:, 0].mean(), abs=3)
    assert not (np.abs(curve[:, 0]) < 40).any()  # nothing is drawn behind the line


def test_a_board_shows_elevation_kinds_and_labels_and_an_impulse_lingers(chromium, stage):
    fan = source(1, 90.0, elevation_deg=45.0, elevation_std_deg=3.0, kind="steady", label="fan")
    clap = source(2, -90.0, elevation_deg=0.0, kind="impulse")
    stage.stand(scene=BOARD)
    stage.say("estimate", estimate(1.0, fan, clap), estimate(3.0, fan, unplaced=True))
    chromium.open(stage.url)
    chromium.sees("#sources", "fan steady 90.0° ±0.5 45° ±3 ≥ 2.00 m −30 dB #2 impulse, 2 s ago")
    assert (chromium.text("#plan-title"), chromium.text("#count")) == ("BEARINGS", "1")
    assert chromium.text("#unplaced")
    assert min(x for x, _ in chromium.inked("plan")) > 50
    assert chromium.inked("history", "--source-1")
    stage.say("estimate", estimate(6.0, replace(fan, id=3)))
    chromium.wait(lambda: chromium.text("#sources"), lambda text: "impulse" not in text)
    assert chromium.inked("plan")  # the label has kept its colour
    assert chromium.text("#unplaced") is None


def test_a_phone_shows_every_source_and_a_notice_moves_nothing(chromium, stage):
    looks = {"elevation_deg": 35.0, "elevation_std_deg": 10.0, "label": MARKUP, "kind": "varying"}
    stage.stand(estimate=estimate(1.0, *(source(n, -170.0 + n, 12.5, **looks) for n in range(9))))
    chromium.resize(320, 640)
    chromium.open(stage.url)
    chromium.sees("#count", "9")
    panel, last = (chromium.box(s) for s in ("#sources-panel", "#sources tr:last-child"))
    assert last["bottom"] < panel["bottom"]
    assert last["right"] < panel["right"] <= 320
    for width in (320, 1280):
        chromium.resize(width, 640)
        before = chromium.box("#history")
        stage.stand(status=status(detail=f"{width} {MARKUP * 4}"))
        chromium.sees("#notice", f"{width} {MARKUP}")
        assert chromium.box("#history") == before
        assert chromium.run("() => document.documentElement.scrollWidth") == width


def test_names_stay_text_and_nothing_comes_from_elsewhere(chromium, stage):
    head = HEAD | {"stream": MARKUP}
    stage.standing = {
        "status": status(**head, detail=MARKUP),
        "estimate": estimate(1.0, source(1, 0.0, label=MARKUP), **head),
        "truth": head | {"time_s": "not a number"},
    }
    chromium.open(stage.url)
    for selector in ("#stream", "#notice", "#sources"):
        chromium.sees(selector, MARKUP)
    fetched = chromium.run("() => performance.getEntriesByType('resource').map(({ name }) => name)")
    assert fetched
    assert all(url.startswith(stage.url) and not url.endswith("/x") for url in fetched)


def test_a_seventh_tab_loads_and_insight_is_asked_for_only_while_one_is_open(chromium, stage):
    assert "insight" not in stage.wanted
    chromium.open(stage.url)
    chromium.run("() => { for (let n = 0; n < 6; n++) window.open(location); }")
    pages = chromium.wait(lambda: chromium.text("h1") and chromium.page.context.pages[6:])
    Chromium(pages[0]).sees("#state", "Live")
    eventually(lambda: "insight" in stage.wanted)
    for page in chromium.page.context.pages[1:]:
        page.close()
    chromium.goto("about:blank")
    eventually(lambda: "insight" not in stage.wanted)


def test_stations_have_their_bearings_colours_in_the_spectrum(tab, stage):
    def hear(centre_hz, time_s):
        frequency_hz = centre_hz + np.linspace(-1e6, 1e6, 2048)
        power_db = np.where(np.arange(2048) == 1536, -30.0, -90.0)  # a carrier, 500 kHz up
        band = {"frequency_hz": frequency_hz.tolist(), "power_db": power_db.tolist()}
        station = source(round(centre_hz / 1e6), 30.0, centre_hz=centre_hz + 5e5, bandwidth_hz=1e3)
        stage.stand(
            estimate=estimate(time_s, station, frequency_hz=centre_hz),
            insight=insight(time_s, **band),
        )
        tab.sees("#sources", f"{centre_hz / 1e6 + 0.5} MHz 1 kHz")

    tab.open(stage.url)
    hear(433e6, 1.0)
    tab.sees("#band-panel", "waterfall")
    name, trace = (
        np.array(tab.wait(lambda c=c: tab.inked("band", c))) for c in ("--source-0", "--ink")
    )
    width = tab.box("#band")["width"]
    assert np.mean(name[:, 0]) == pytest.approx(46 + 0.75 * (width - 60) - width / 2, abs=6)
    assert trace[trace[:, 1].argmax(), 0] == pytest.approx(np.mean(name[:, 0]), abs=3)
    assert tab.inked("plan")
    hear(868e6, 2.0)
    tab.wait(lambda: tab.inked("band", "--source-1"))
    assert not tab.inked("band", "--source-0")


def test_a_site_shows_its_arrays_and_places(tab, stage):
    stage.standing = {"status": status(health=()), **site(1.0, label="Ana")}
    tab.open(stage.url)
    tab.sees("#sources", "Ana 3.00, 1.00 m ±0.20 1 desk #2 – –")  # noqa: RUF001
    assert tab.text("#arrays") == f"desk hears 1 {MARKUP} hears 1"
    x, y = np.median(tab.inked("plan"), axis=0)
    assert x > 100  # the map's lower right corner
    assert y < -100
