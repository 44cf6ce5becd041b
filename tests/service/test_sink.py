import threading
import time
from types import SimpleNamespace

import pytest

from rtloc.errors import InputError
from rtloc.messages import Status
from rtloc.service import sink
from rtloc.service.sink import Background, Sink, Sinks
from tests.daemon import eventually

STATUS = Status(
    stream="desk",
    run=0,
    state="running",
    load=0.1,
    frames_lost=0,
    counter="auto",
    locator="auto",
    channels=[],
)


class Kept(Sink):
    """Keeps each message, once `before` has returned."""

    def __init__(self, topic, before=lambda: None):
        self.topics, self.messages, self._before = (topic,), [], before

    def send(self, topic, message):
        self._before()
        self.messages.append(message)


def test_a_stuck_sink_holds_nothing_up_and_the_status_says_so_until_it_recovers(monkeypatch):
    monkeypatch.setattr(sink, "MAX_BACKLOG", 10)
    unstuck = threading.Event()
    stuck = Kept("estimate", unstuck.wait)
    with Sinks() as sinks:
        sinks.add(Background(stuck, "the log"))
        statuses = sinks.add(Kept("status")).messages
        for number in range(100):
            sinks.send("estimate", number)
        sinks.send("status", STATUS)
        unstuck.set()
        eventually(lambda: len(stuck.messages) >= 10)
        sinks.send("estimate", 100)
        sinks.send("status", STATUS)
        sinks.finish()
    assert stuck.messages[:10] == list(range(10))
    assert stuck.messages[-1] == 100
    assert [status.detail for status in statuses] == [
        "the log is too slow, and is missing messages",
        None,
    ]


def test_input_that_is_ahead_of_the_clock_waits_for_a_slow_sink(monkeypatch):
    monkeypatch.setattr(sink, "MAX_BACKLOG", 2)
    monkeypatch.setattr(sink, "LONGEST_WAIT_S", 60)
    background = Background(slow := Kept("estimate", lambda: time.sleep(0.002)), "the log")
    for minute in range(50):
        background.send("estimate", SimpleNamespace(time_s=60 * minute))
    background.finish()
    assert len(slow.messages) == 50


@pytest.mark.parametrize("error", [InputError("the disk is full"), BrokenPipeError()])
def test_a_full_disk_stops_a_sink_and_a_reader_that_left_stops_the_command(error):
    def fail():
        raise error

    background = Background(Kept("estimate", fail), "the log")
    background.send("estimate", 0)
    if isinstance(error, InputError):
        background.finish()
        assert background.trouble == "the log has stopped: the disk is full"
    else:
        with pytest.raises(BrokenPipeError):
            background.finish()
