"""A daemon's messages, made by hand, and a publisher that keeps sending them."""

import threading
import time
from contextlib import contextmanager

from rtloc.bridge.feed import Update
from rtloc.messages import TOPICS, Estimate, Scene, Source
from rtloc.service.publisher import Publisher
from tests.daemon import free_address
from tests.rooms import circle

HEAD = {"stream": "van", "run": 1}


def source(id, theta_deg, level_db=-30.0, active=True, elevation_deg=None, range_m=None, **more):
    return Source(id, active, theta_deg, 1.0, elevation_deg, range_m, None, None, level_db, **more)


def estimate(*sources, time_s=1.0, unix_s=None, frequency_hz=None, **pose):
    times = {"seq": 0, "time_s": time_s, "unix_s": unix_s, "frequency_hz": frequency_hz}
    return Estimate(count=len(sources), sources=list(sources), **HEAD, **times, **pose)


def scene(heading_deg=0.0):
    positions_m = [tuple(row) for row in circle(5, 0.2).tolist()]
    return Scene(positions_m=positions_m, channels=[*range(5)], heading_deg=heading_deg, **HEAD)


def update(*sources, mounted_deg=0.0, **fields):
    return Update(estimate(*sources, **fields), scene(mounted_deg))


@contextmanager
def speaking(messages_at, keys=None):
    """Publishes `messages_at(time_s)` twenty times a second. Yields its address."""
    stopped, topics = threading.Event(), {kind: topic for topic, kind in TOPICS.items()}

    def speak():
        step = 0
        while not stopped.wait(max(began_s + step / 20 - time.monotonic(), 0)):
            step += 1
            for message in messages_at(step / 20):
                publisher.send(topics[type(message)], message)

    with Publisher(free_address(), topics=tuple(TOPICS), keys=keys) as publisher:
        began_s = time.monotonic()
        (speaker := threading.Thread(target=speak)).start()
        try:
            yield publisher.address
        finally:
            stopped.set()
            speaker.join()
