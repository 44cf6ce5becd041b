"""A name for each place where a source has stood still, which it keeps for the run."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count

from rtloc.fuse.likeness import radio_hz
from rtloc.fuse.track import Track

STILL_S = 2.5
SEAT_M = 0.3  # how far a seated talker's mouth moves
MOST_PLACES = 1000


@dataclass
class Place:
    point_m: tuple[float, float]
    std_m: float
    hz: float
    since_s: float
    name: str | None = None

    def holds(self, track: Track, slack: float = 1.0) -> bool:
        """A source's errors are much the same each time, so one deviation is allowance enough."""
        hz, bandwidth_hz = _channel(track)
        reach_m = slack * max(SEAT_M, min(self.std_m, track.std_m))
        same_channel = abs(hz - self.hz) <= bandwidth_hz / 2
        return same_channel and math.dist(track.point_m[:2], self.point_m) < reach_m


class Labels:
    def __init__(self) -> None:
        self._named: list[Place] = []  # the most lately used come last
        self._standing: dict[int | None, Place] = {}
        self._numbers = count(1)

    def update(self, time_s: float, tracks: Sequence[Track]) -> dict[int | None, str | None]:
        """The label of each track, by its id."""
        before, self._standing = self._standing, {}
        for track in tracks:
            if not track.placed:
                continue
            place = before.get(track.id)
            if place is None or not place.holds(track, 2.0 if place.name else 1.0):
                x_m, y_m, _ = track.point_m.tolist()
                place = Place((x_m, y_m), track.std_m, _channel(track)[0], time_s)
            # A source that is new may be at a known place. One that walks must first stop.
            stopped = time_s - place.since_s >= STILL_S
            if not place.name and (stopped or track.id not in before):
                place = self._known(track) or place
                if stopped and not place.name:
                    place.name = f"place-{next(self._numbers)}"
                    self._named = [*self._named[-MOST_PLACES:], place]
            self._standing[track.id] = place
        return {id: place.name for id, place in self._standing.items()}

    def _known(self, track: Track) -> Place | None:
        places = (place for place in self._named if place.holds(track))
        nearest = min(places, key=lambda p: math.dist(track.point_m[:2], p.point_m), default=None)
        if nearest:
            self._named.remove(nearest)
            self._named.append(nearest)
        return nearest


def _channel(track: Track) -> tuple[float, float]:
    """Its radio frequency and bandwidth in Hz. A talker may have onsets and no bearing."""
    heard = next(iter(track.members), None)
    return (radio_hz(heard), heard.source.bandwidth_hz or 0.0) if heard else (0.0, 0.0)
