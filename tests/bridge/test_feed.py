from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

from rtloc.bridge import feed
from rtloc.messages import Status
from rtloc.service.subscriber import Received
from tests.bridge.speaker import HEAD, estimate, scene


def headings(monkeypatch, messages, count):
    """What `follow` gives for messages a second apart, and then for silence."""
    clock, messages = SimpleNamespace(now_s=0), iter(messages)

    def receive_from(timeout_s):
        clock.now_s += 1
        return (message := next(messages, None)) and Received("", "", message)

    monkeypatch.setattr(feed, "time", SimpleNamespace(monotonic=lambda: clock.now_s))
    updates = islice(feed.follow(SimpleNamespace(receive_from=receive_from)), count)
    return [update and update.heading_deg for update in updates]


def test_estimates_wait_for_their_own_runs_scene_but_not_for_ever(monkeypatch):
    restarted = replace(estimate(), run=2)
    messages = [estimate(heading_deg=5), scene(30), estimate(), *[restarted] * 3]
    assert headings(monkeypatch, messages, 8) == [None, 35, 30, None, 0, 0, 0, None]


def test_a_daemon_without_input_has_stopped(monkeypatch):
    vitals = {"load": None, "frames_lost": 0, "counter": "", "locator": "", "channels": []}
    messages = [estimate(), scene(30), Status(state="no_input", **HEAD, **vitals), estimate()]
    assert headings(monkeypatch, messages, 4) == [None, 30, None, 30]
