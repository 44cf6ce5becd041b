import math
import time
from contextlib import contextmanager
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
import zmq

from rtloc.angles import wrap_deg
from rtloc.hw.source import Block
from rtloc.service import pose
from rtloc.service.pose import PoseFeed
from tests.daemon import eventually

NOW_S = 1_800_000_000.0


@contextmanager
def robot():
    """A plain ZeroMQ publisher's address, and a function that sends a map once it is heard."""
    with zmq.Context() as context, context.socket(zmq.XPUB) as socket:
        socket.bind("tcp://127.0.0.1:*")
        heard = []

        def send(**fields):
            heard[:] = heard or [socket.recv()]
            socket.send_multipart([b"pose", msgpack.packb(fields)])

        yield socket.getsockopt_string(zmq.LAST_ENDPOINT), send


@pytest.fixture
def fed(monkeypatch):
    """A feed whose clock stands at `NOW_S`, and a function that gives it (age, heading) pairs."""
    monkeypatch.setattr(pose, "time", SimpleNamespace(time=lambda: NOW_S, monotonic=time.monotonic))
    with robot() as (address, send), PoseFeed(address) as feed:

        def give(*poses):
            for number, (age_s, heading_deg) in enumerate(poses, 1):
                send(heading_deg=heading_deg, unix_s=NOW_S - age_s, latitude_deg=number)
            eventually(lambda: (last := feed.at(math.inf)) and last.latitude_deg == len(poses))

        yield feed, give


def test_a_fast_turn_through_south_is_followed_between_and_just_past_its_poses(fed):
    feed, give = fed
    truth_deg = lambda age_s: wrap_deg(200 - 180 * age_s)  # noqa: E731
    give(*((age_s, truth_deg(age_s)) for age_s in np.arange(0.5, 0, -0.05).tolist()))
    block = Block(np.zeros((4000, 2), "f4"), 8000.0, unix_s=NOW_S - 0.5)
    pieces = list(feed.attach([block]))
    assert sum(len(piece.samples) for piece in pieces) == 4000
    middles_s = 0.5 - 0.025 * (np.arange(20) + 0.5)
    headings_deg = [piece.pose.heading_deg for piece in pieces]
    assert headings_deg == pytest.approx([truth_deg(age_s) for age_s in middles_s], abs=0.01)
    assert feed.at(NOW_S + 1).heading_deg == pytest.approx(truth_deg(0.05))


def test_a_pose_on_another_clock_counts_from_its_arrival(fed):
    feed, give = fed
    give((0.5, 10), (86_400, 20))
    assert feed.at(NOW_S - 0.25).heading_deg == pytest.approx(15)


def test_silence_and_nonsense_are_said_and_the_last_heading_is_kept(monkeypatch):
    with robot() as (address, send), PoseFeed(address) as feed:
        assert (feed.at(time.time()), feed.trouble) == (None, f"no pose has come from {address}")
        send(heading_deg=30)
        eventually(lambda: feed.at(time.time()))
        send(heading_deg="north")
        send(heading_deg=math.nan)
        monkeypatch.setattr(pose, "STALE_S", 0)
        assert "have stopped" in eventually(lambda: "not possible" in feed.trouble and feed.trouble)
        assert feed.at(time.time()).heading_deg == 30
