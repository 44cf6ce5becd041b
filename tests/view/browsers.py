"""Real browsers behind one small interface, since no one driver works with both of Debian's.

Playwright drives Chromium. Mozilla's Marionette drives Firefox. Both turn off telemetry, updates
and other background traffic.
"""

import os
import shutil
import time
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryDirectory
from unittest.mock import patch

import pytest

from tests.daemon import PATIENCE_S, free_address
from tests.soundcard import VirtualCard

WIDE = 1280, 800

TEXT = """(selector) => {
  const element = document.querySelector(selector);
  return element?.checkVisibility() ? element.innerText : null;
}"""

# The pixels of a canvas that have a theme's colour, as [x, y] from its centre, with y up.
INKED = """(id, name) => {
  const canvas = document.getElementById(id), { width, height } = canvas, found = [];
  const probe = new OffscreenCanvas(1, 1).getContext("2d");
  probe.fillStyle = getComputedStyle(canvas).getPropertyValue(name);
  probe.fillRect(0, 0, 1, 1);
  const wanted = probe.getImageData(0, 0, 1, 1).data;
  const { data } = canvas.getContext("2d").getImageData(0, 0, width, height);
  for (let i = 0; i < data.length; i += 4)
    if ([0, 1, 2].every((c) => Math.abs(data[i + c] - wanted[c]) < 8))
      found.push([(i / 4) % width - width / 2, height / 2 - Math.floor(i / 4 / width)]);
  return found;
}"""


class Tab:
    """A subclass gives `goto`, `run`, `press` and `resize`."""

    def open(self, url):
        self.goto(url)
        self.run(
            "() => { document.errors = []; onerror = (e) => document.errors.push(String(e)); }"
        )

    def text(self, selector):
        """What a reader sees there, with single spaces; None if it is hidden or absent."""
        text = self.run(TEXT, selector)
        return text and " ".join(text.split())

    def wait(self, read, condition=bool):
        deadline_s = time.monotonic() + PATIENCE_S / 4
        while not condition(value := read()):
            assert time.monotonic() < deadline_s, f"it stayed {value!r}"
            time.sleep(0.05)
        return value

    def sees(self, selector, words):
        """Wait until `words` show there, in any case; or for None, until nothing does."""

        def matches(text):
            return not text if words is None else words.lower() in (text or "").lower()

        return self.wait(lambda: self.text(selector), matches)

    def box(self, selector):
        return self.run(
            "(s) => document.querySelector(s).getBoundingClientRect().toJSON()", selector
        )

    def point(self, selector, across=0.5, down=0.5):
        box = self.box(selector)
        return round(box["x"] + across * box["width"]), round(box["y"] + down * box["height"])

    def click(self, selector, across=0.5, down=0.5):
        self.press(self.point(selector, across, down))

    def inked(self, canvas, colour="--source-0"):
        return self.run(INKED, canvas, colour)


class Chromium(Tab):
    def __init__(self, page):
        self.page = page

    def goto(self, url):
        self.page.goto(url)

    def run(self, function, *arguments):
        return self.page.evaluate(f"(all) => ({function})(...all)", list(arguments))

    def press(self, start, end=None):
        """Click at `start`, or drag from there to `end`."""
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*(end or start))
        self.page.mouse.up()

    def resize(self, width, height):
        self.page.set_viewport_size({"width": width, "height": height})


class Firefox(Tab):
    def __init__(self, driver):
        self.driver = driver

    def goto(self, url):
        self.driver.navigate(url)

    def run(self, function, *arguments):
        script = f"return ({function})(...arguments)"
        return self.driver.execute_script(script, arguments, sandbox=None)

    def press(self, start, end=None):
        mouse = self.driver.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        mouse.pointer_move(*start).pointer_down().pointer_move(
            *(end or start)
        ).pointer_up().perform()

    def resize(self, width, height):
        self.driver.set_window_rect(width=width, height=height)


@contextmanager
def chromium(**looks):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=_program("chromium"))
        tab = Chromium(browser.new_context(**looks).new_page())
        tab.resize(*WIDE)
        yield tab


@contextmanager
def firefox():
    """It plays into a virtual sound card, since without one it refuses to play at all."""
    marionette = pytest.importorskip("marionette_driver.marionette")
    program = _program("firefox-esr", "firefox")
    _program("pulseaudio")
    with VirtualCard(channel_count=2) as card, ExitStack() as held:
        # Not os.devnull: Marionette deletes the log that it is given, and root may delete that one.
        with patch.dict(os.environ, card.settings):
            driver = marionette.Marionette(
                bin=program,
                port=int(free_address().rpartition(":")[2]),
                headless=True,
                gecko_log=held.enter_context(TemporaryDirectory()),
                startup_timeout=PATIENCE_S,
                prefs={"network.dns.disabled": True, "toolkit.telemetry.enabled": False},
            )
        held.callback(driver.cleanup)
        driver.start_session()
        tab = Firefox(driver)
        tab.resize(*WIDE)
        yield tab


def _program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"needs {names[0]}")
