"""What every bridge hears: estimates with the array that made them, and when they have stopped."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from rtloc.messages import Audio, Estimate, Scene, Source, Status
from rtloc.service.subscriber import Subscriber

TOPICS = ("estimate", "status", "scene")
SCENE_S = 1.5  # the scene and the status each come once a second
SILENT_S = 3.0
POLL_S = 0.25


@dataclass(frozen=True)
class Update:
    estimate: Estimate
    scene: Scene | None

    @property
    def heading_deg(self) -> float:
        """All that has been added to the bearings: the array file's heading, and the pose's."""
        return (self.scene.heading_deg if self.scene else 0.0) + (self.estimate.heading_deg or 0.0)

    @property
    def active(self) -> list[Source]:
        """The sources that are heard just now, strongest first."""
        sources = [source for source in self.estimate.sources if source.active]
        return sorted(sources, key=lambda s: math.inf if s.level_db is None else -s.level_db)


def follow(subscriber: Subscriber) -> Iterator[Update | Audio | None]:
    """One daemon's messages, and None again and again while it has no estimates to give.

    A run's first messages wait for its scene, without which their heading is not known.
    """
    scene: Scene | None = None
    waiting: list[Estimate | Audio] = []
    run, began_s, heard_s, is_running = None, 0.0, -math.inf, False
    while True:
        received = subscriber.receive_from(POLL_S)
        message: Any = received and received.message
        now_s = time.monotonic()
        if message:
            heard_s = now_s
            if (message.stream, message.run) != run:
                run, began_s, scene, waiting = (message.stream, message.run), now_s, None, []
                yield None
        match message:
            case Scene():
                scene = message
            case Status():
                is_running = message.state == "running"
            case Estimate() | Audio():
                waiting.append(message)
                is_running = True
        has_stopped = not is_running or now_s - heard_s > SILENT_S
        if scene or has_stopped or now_s - began_s > SCENE_S:
            yield from (Update(m, scene) if isinstance(m, Estimate) else m for m in waiting)
            waiting = []
        if has_stopped:
            yield None


def towards(source: Source, heading_deg: float) -> tuple[float, float, float]:
    """The unit vector (right, ahead, up) to a source, from axes that are turned by a heading."""
    theta = math.radians(source.theta_deg - heading_deg)
    elevation = math.radians(source.elevation_deg or 0.0)
    level = math.cos(elevation)
    return level * math.sin(theta), level * math.cos(theta), math.sin(elevation)
