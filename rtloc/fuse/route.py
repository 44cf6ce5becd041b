"""The bearings that moving stations have taken on their way, which cross the newer ones."""

import math
from dataclasses import replace

from rtloc.angles import wrap_deg
from rtloc.fuse.likeness import radio_hz
from rtloc.fuse.sightings import Sighting

MOST_KEPT = 128
KEPT_S = 1800.0


class Route:
    """`sightings` are spread evenly along the way, and thinned as it grows."""

    def __init__(self) -> None:
        self.sightings: list[Sighting] = []
        self._stride = 5.0  # between their places, in errors of those places

    def update(self, time_s: float, current: list[Sighting]) -> None:
        self.sightings = [each for each in self.sightings if time_s - each.seen_s < KEPT_S]
        if not self.sightings:
            self._stride = 5.0
        for sighting in current:
            if sighting.source.active:
                self._keep(replace(sighting, onset_s=math.nan))
        if len(self.sightings) > MOST_KEPT:
            everything, self.sightings = self.sightings[1:], []
            self._stride *= 1.25
            for sighting in everything:
                self._keep(sighting)

    def _keep(self, new: Sighting) -> None:
        """A bearing from much the same place adds nothing, since it has the same errors."""
        if not any(self._repeats(new, old) for old in reversed(self.sightings)):
            self.sightings.append(new)

    def _repeats(self, new: Sighting, old: Sighting) -> bool:
        here, there = new.station, old.station
        if math.dist(here.position_m, there.position_m) > self._stride * here.position_std_m:
            return False
        if (here.name, new.run, new.source.id) == (there.name, old.run, old.source.id):
            return True
        turn_deg = new.source.theta_deg + here.added_deg - old.source.theta_deg - there.added_deg
        same_channel = abs(radio_hz(new) - radio_hz(old)) <= (new.source.bandwidth_hz or 0) / 2
        return same_channel and abs(wrap_deg(turn_deg)) < 3 * here.heading_std_deg
