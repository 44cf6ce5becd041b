"""What a network does: daemons that are late, restart or die, and clocks that differ."""

import math
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace

import msgspec
import pytest
import tomli_w

from rtloc.fuse.feed import Feed
from rtloc.fuse.live import Clock
from rtloc.fuse.simulate import SimulatedSite
from tests import daemon
from tests.daemon import Daemon, Process, free_address
from tests.fuse.sites import CORNERS_M, estimate, site_of

TALKER_M = [2.5, 2.0, 1.0]
# `rtloc`, on a machine whose clock is five seconds ahead.
AHEAD = "import time; t = time.time; time.time = lambda: t() + 5; import rtloc.cli as c; c.main()"


def test_a_clock_follows_the_quickest_message_and_starts_again_with_its_daemon():
    clock = Clock()
    delays_s = [0.3, 0.01, 2.0, 1.96, 0.02]
    times_s = [clock.time_s(estimate(n, []), 100 + n + s) for n, s in enumerate(delays_s)]
    assert times_s == pytest.approx([100.3, 101.01, 102.01, 103.01, 104.01])
    assert clock.time_s(estimate(0.05, [], run=1), 110) == pytest.approx(110)


def test_stale_estimates_are_named_and_not_used():
    feed = Feed(site_of(CORNERS_M).stations[0], None)
    assert feed.state(0) == "waiting"
    feed.hear(estimate(1, []), 1, 1)
    assert (feed.troubles(1.1), bool(feed.report(1.1))) == ([], True)
    feed.hear(estimate(1.05, []), 1.05, 3)
    assert (feed.troubles(3), feed.report(3)) == (["s0 is late"], None)
    assert feed.troubles(7) == ["s0 is gone"]
    feed.hear(replace(estimate(0.05, []), run=1), 8, 8)
    assert (feed.troubles(8), bool(feed.report(8))) == (["s0 has restarted"], True)


def test_fusion_survives_its_daemons(tmp_path, monkeypatch):
    places = {"a": ([1, 0, 1], 0), "b": ([5, 1, 1], -90), "c": ([3, 5, 1], 180)}
    addresses = {name: free_address() for name in places}
    (tmp_path / "line.toml").write_text('preset = "line:8x0.08"\nfacing = [0, 1, 0]\n')
    arrays = [
        {
            "name": n,
            "array": "line.toml",
            "position_m": p,
            "heading_deg": h,
            "address": addresses[n],
        }
        for n, (p, h) in places.items()
    ]
    (tmp_path / "site.toml").write_text(tomli_w.dumps({"arrays": arrays}))
    (tmp_path / "scene.toml").write_text(f'site = "site.toml"\n[[source]]\nposition_m = {TALKER_M}')
    simulated = SimulatedSite.load(tmp_path / "scene.toml")
    for station in simulated.site.stations:
        [source] = msgspec.to_builtins(simulated.scene_of(station))["source"]
        keys = {key: source[key] for key in ("theta_deg", "range_m")}
        (tmp_path / f"{station.name}.toml").write_text(tomli_w.dumps({"source": [keys]}))

    def start(name):
        words = ["run", f"sim:{tmp_path / name}.toml", "--array", tmp_path / "line.toml"]
        return held.enter_context(Process(*words, "--publish", addresses[name]))

    def named(words):
        fuse.next("status", lambda status: words in (status["detail"] or ""))

    def placed_by(*names):
        def is_so(message):
            return [source["arrays"] for source in message["sources"]] == [list(names)]

        [source] = fuse.next("positions", is_so)["sources"]
        assert math.dist((source["x_m"], source["y_m"]), TALKER_M[:2]) < 0.25

    with ExitStack() as held:
        fuse = held.enter_context(
            Daemon("fuse", tmp_path / "site.toml", topics=("positions", "status"))
        )
        _, second = start("a"), start("b")
        placed_by("a", "b")
        named("c has not been heard yet")
        with monkeypatch.context() as patch:
            patch.setattr(daemon, "RTLOC", [sys.executable, "-c", AHEAD])
            start("c")
        named("the clock of c is 5 s ahead")
        placed_by("a", "b", "c")
        second.process.send_signal(signal.SIGSTOP)
        named("b is late")
        placed_by("a", "c")
        second.process.kill()
        named("b is gone")
        start("b")
        named("b has restarted")
        placed_by("a", "b", "c")
