"""The page in real Chromium, fed through real sockets."""

import shutil
import threading
from contextlib import ExitStack

import pytest

from rtloc.service.publisher import Publisher
from rtloc.view.server import serve_in_background
from tests.daemon import PATIENCE_S, Daemon, eventually, free_address
from tests.view.messages import HEAD, estimate, source

playwright = pytest.importorskip("playwright.sync_api")
pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
playwright.expect.set_options(timeout=1000 * PATIENCE_S)
expect = playwright.expect

# The plan's pixels that have the first source's colour, as [x, y].
INKED = """() => {
  const canvas = document.getElementById("plan"), found = [];
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  for (let i = 0; i < data.length; i += 4)
    if (data[i] < 8 && Math.abs(data[i + 1] - 0x72) < 8 && Math.abs(data[i + 2] - 0xb2) < 8)
      found.push([(i / 4) % canvas.width - canvas.width / 2, Math.floor(i / 4 / canvas.width)]);
  return found;
}"""


class Stage:
    """Repeats `messages` from a publisher, as a daemon would."""

    def __init__(self):
        self.messages = {
            "estimate": estimate(1.0, source(3, 40.0, 1.0)),
            "scene": HEAD
            | {"positions_m": [[-0.1, 0, 0], [0.1, 0, 0]], "channels": [4, 5], "heading_deg": 0},
        }
        self.say("running")
        self.publisher, self.done = Publisher("tcp://127.0.0.1:*"), threading.Event()

    def say(self, state, health="ok", **fields):
        channels = [{"level_db": -30.0, "health": each} for each in ("ok", health)]
        status = {"state": state, "load": 0.1, "frames_lost": 0, "channels": channels}
        self.messages["status"] = HEAD | status | {"counter": "areg", "locator": "msvr"} | fields

    def repeat(self):
        with self.publisher:
            while not self.done.wait(0.2):
                self.wanted = self.publisher.wanted()
                for topic, message in list(self.messages.items()):
                    self.publisher.send(topic, message)


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(color_scheme="light"), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture
def stage():
    stage = Stage()
    thread = threading.Thread(target=stage.repeat)
    thread.start()
    with ExitStack() as stage.server:
        stage.url = stage.server.enter_context(serve_in_background(stage.publisher.address, "0"))
        yield stage
    stage.done.set()
    thread.join()


def test_a_source_is_a_dot_and_without_a_range_a_ray(page, stage):
    page.goto(stage.url)
    expect(page.locator("#sources")).to_contain_text("#340.0° ±0.5–1.00 m0.90–1.10 m")  # noqa: RUF001
    across = [x for x, _ in page.evaluate(INKED)]
    assert min(across) > 100
    stage.messages["estimate"] = estimate(0.5, source(3, -40.0, None))
    expect(page.locator("#sources")).to_contain_text("≥ 2.00 m")
    across = [x for x, _ in page.evaluate(INKED)]
    assert min(across) < -100
    assert -20 < max(across) < 3


def test_every_loss_is_unmistakable(page, stage):
    page.goto(stage.url)
    expect(page.locator("#state")).to_have_text("Live")
    expect(page.get_by_role("alert")).to_be_hidden()
    stage.say("running", "dead")
    expect(page.locator("#health")).to_have_text("5 dead")
    stage.say("no_input", detail="the card is unplugged")
    expect(page.get_by_role("alert")).to_have_text("No inputthe card is unplugged")
    expect(page.locator("#sources tr")).to_have_count(0)
    stage.done.set()
    expect(page.get_by_role("alert")).to_contain_text("Daemon gone")
    stage.server.close()
    expect(page.get_by_role("alert")).to_contain_text("Disconnected")


def test_names_stay_text_and_nothing_comes_from_elsewhere(page, stage):
    name, requested = '<img src=x onerror="document.body.remove()">' * 4, []
    stage.say("fault", stream=name, detail=name)
    stage.messages["truth"] = HEAD | {"time_s": "not a number"}
    page.on("request", lambda request: requested.append(request.url))
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto(stage.url)
    expect(page.locator("#stream")).to_have_text(name)
    expect(page.get_by_role("alert")).to_contain_text(name)
    assert page.locator("img[src=x]").count() == 0
    assert all(url.startswith(stage.url) for url in requested)
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_insight_is_asked_for_only_while_a_page_is_open(page, stage):
    eventually(lambda: "estimate" in getattr(stage, "wanted", ()))
    assert "insight" not in stage.wanted
    page.goto(stage.url)
    eventually(lambda: "insight" in stage.wanted)
    page.goto("about:blank")
    eventually(lambda: "insight" not in stage.wanted)


def test_run_sim_view_shows_the_first_talker_and_the_truth(page):
    http = free_address().removeprefix("tcp://")
    with Daemon("run", "sim", "--view", "--http", http) as daemon:
        daemon.next("estimate")
        page.goto(f"http://{http}")
        expect(page.locator("#sources tr").first).to_contain_text("°")
        expect(page.locator("#truth-key")).to_be_visible()
        expect(page.locator("#strengths-title")).to_have_text("Vote peaks")
        assert daemon.stop() == 0
