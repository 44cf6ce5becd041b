"""Each array's own sources, kept from one update to the next."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rtloc.angles import wrap_deg
from rtloc.fuse.station import Station
from rtloc.jit import Reals
from rtloc.messages import Estimate, Source

MOST_SOURCES = 32  # from one array, which bounds the cost
TURNING_S = 0.5  # over which a bearing's rate is smoothed: an array's glance
JUMP_DEG = 2.0  # more in one update is an echo or another talker: a walker 2 m away turns by less


class Report(NamedTuple):
    """An array's `newest` estimate, and all that are `fresh` since the last update.

    Adding `offset_s` to their times gives the site's.
    """

    station: Station
    newest: Estimate
    fresh: Sequence[Estimate] = ()
    offset_s: float = 0.0


@dataclass(eq=False)
class Sighting:
    """One source of one array, as last reported, at `seen_s`.

    `credit` is set if it gives a place by itself, and `drift_m` is how far its source has moved
    from `source_m`, where it was when this was last reported.
    """

    station: Station
    run: int
    source: Source
    onset_s: float
    seen_s: float
    frequency_hz: float | None = None
    searched_s: float = -math.inf
    credit: float | None = None
    source_m: Reals | None = None
    drift_m: float = 0.0
    turning_deg_s: float = 0.0
    walks: bool = False

    def follow(self, point_m: Reals, walks: bool, time_s: float) -> None:
        """Note where its source is thought to be, and whether it walks."""
        self.walks = walks
        if self.seen_s == time_s or self.source_m is None:
            self.source_m = point_m
        self.drift_m = math.dist(point_m[:2], self.source_m[:2])


class Sightings:
    """What one array hears."""

    def __init__(self) -> None:
        self._reported: dict[tuple[int, int], Sighting] = {}

    def update(self, time_s: float, report: Report) -> list[Sighting]:
        station, estimate = report.station, report.newest
        before, self._reported = self._reported, {}
        for source in estimate.sources[:MOST_SOURCES]:
            onset_s = time_s if source.onset_s is None else source.onset_s + report.offset_s
            key = (estimate.run, source.id)
            sighting = before.get(key) or Sighting(station, estimate.run, source, onset_s, time_s)
            turn_deg = wrap_deg(source.theta_deg - sighting.source.theta_deg)
            turn_deg = min(max(turn_deg, -JUMP_DEG), JUMP_DEG)
            kept = math.exp((sighting.seen_s - time_s) / TURNING_S)
            sighting.turning_deg_s = kept * sighting.turning_deg_s + turn_deg / TURNING_S
            sighting.station, sighting.source, sighting.seen_s = station, source, time_s
            sighting.frequency_hz = estimate.frequency_hz
            self._reported[key] = sighting
        return [*self._reported.values()]
