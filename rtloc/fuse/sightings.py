"""Each array's own sources, kept from one update to the next, and those too faint to report.

A small board seldom reports a far talker while a near one speaks. But syllables begin at different
moments, and each estimate gives the bearing of whatever has just begun. Those onsets are given to
the sources that they point at, and the rest gather into faint sightings, which prove nothing
unless other arrays hear the same onsets.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np

from rtloc.angles import wrap_deg
from rtloc.fuse.station import Station
from rtloc.jit import Reals
from rtloc.messages import Estimate, Onset, Source

MOST_SOURCES = 32  # from one array
SLOT_S, SLOTS = 0.05, 120  # the steps in which onsets are remembered
LEAST_WEIGHT, FULL_WEIGHT = 0.5, 8.0  # onsets that are right a third, and nine tenths, of the time
ONSET_STD_DEG = 3.0  # of an onset of full weight
ONSET_GATE_DEG = 7.0
FAINT_S = 3.0  # how long a faint sighting waits for another onset
LEAST_MASS = 0.8  # in onsets of full weight: what a faint sighting needs before it is used
MOST_FAINT = 4  # for one array
ACTIVE_S = 0.5


def strength(onset: Onset) -> float:
    """From 0, for an onset that says nothing, to 1."""
    weight = min(max(onset.weight, LEAST_WEIGHT), FULL_WEIGHT)
    return math.log(weight / LEAST_WEIGHT, FULL_WEIGHT / LEAST_WEIGHT)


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
    """One source of one array, as last reported. A faint one has a negative id.

    `pulses` holds the strength of its onsets, from 0 to 1, up to the time `slot` × `SLOT_S`.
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
    pulses: Reals = field(default_factory=lambda: np.zeros(SLOTS))
    slot: int = 0
    mass: float = 0.0  # the sum of its pulses, at the latest of them

    @property
    def faint(self) -> bool:
        return self.source.id < 0

    def hears(self, time_s: float) -> bool:
        """Whether its array has it now, and has not lost it or left it behind."""
        return self.seen_s == time_s or (self.faint and time_s - self.seen_s < FAINT_S)

    def follow(self, point_m: Reals, time_s: float) -> None:
        """Note where its source is thought to be."""
        if self.seen_s == time_s or self.source_m is None:
            self.source_m = point_m
        self.drift_m = math.dist(point_m[:2], self.source_m[:2])

    def pulses_at(self, time_s: float) -> Reals:
        """`pulses`, moved on so that the last is at `time_s`."""
        slot = round(time_s / SLOT_S)
        if steps := min(abs(slot - self.slot), SLOTS):
            self.pulses = np.concatenate([self.pulses[steps:], np.zeros(steps)])
            self.slot = slot
        return self.pulses

    def away_deg(self, other: Source | Onset) -> float:
        """The angle to a source or an onset. Elevation is less sure, and counts for less."""
        own_deg, other_deg = self.source.elevation_deg or 0.0, other.elevation_deg or 0.0
        turn_deg = wrap_deg(other.theta_deg - self.source.theta_deg)
        return math.hypot(turn_deg * math.cos(math.radians(own_deg)), (other_deg - own_deg) / 8)


class Sightings:
    """What one array hears."""

    def __init__(self) -> None:
        self._reported: dict[tuple[int, int], Sighting] = {}
        self._faint: list[Sighting] = []
        self._ids = count(-1, -1)

    def update(self, time_s: float, report: Report) -> list[Sighting]:
        station, estimate = report.station, report.newest
        before, self._reported = self._reported, {}
        for source in estimate.sources[:MOST_SOURCES]:
            onset_s = time_s if source.onset_s is None else source.onset_s + report.offset_s
            key = (estimate.run, source.id)
            sighting = before.get(key) or Sighting(station, estimate.run, source, onset_s, time_s)
            sighting.station, sighting.source, sighting.seen_s = station, source, time_s
            sighting.frequency_hz = estimate.frequency_hz
            self._reported[key] = sighting
        for each in report.fresh:
            for onset in each.onsets:
                if onset.weight > LEAST_WEIGHT:
                    self._hear(time_s, report, each.time_s + report.offset_s, onset)
        self._merge(time_s)
        return [*self._reported.values(), *(s for s in self._faint if s.mass >= LEAST_MASS)]

    def _hear(self, time_s: float, report: Report, heard_s: float, onset: Onset) -> None:
        pulse = strength(onset)
        known = [*self._reported.values(), *self._faint]
        nearest = min(known, key=lambda each: each.away_deg(onset), default=None)
        if nearest is None or nearest.away_deg(onset) > ONSET_GATE_DEG:
            source = Source(
                next(self._ids), True, onset.theta_deg, None, onset.elevation_deg, *[None] * 4
            )
            nearest = Sighting(report.station, report.newest.run, source, math.nan, time_s)
            self._faint.append(nearest)
        pulses = nearest.pulses_at(time_s)
        pulses[np.clip(round(heard_s / SLOT_S) - nearest.slot - 1, -SLOTS, -1)] = pulse
        if nearest.faint:
            source, total = nearest.source, float(pulses.sum())
            nearest.mass = total
            source.theta_deg += pulse / total * wrap_deg(onset.theta_deg - source.theta_deg)
            if source.elevation_deg is not None and onset.elevation_deg is not None:
                source.elevation_deg += pulse / total * (onset.elevation_deg - source.elevation_deg)
            source.theta_std_deg = ONSET_STD_DEG * math.sqrt(0.25 + 1 / total)
            nearest.station, nearest.seen_s = report.station, time_s

    def _merge(self, time_s: float) -> None:
        """Keep the strongest faint sightings, less any that has met a stronger one."""
        faint = [each for each in self._faint if time_s - each.seen_s < FAINT_S]
        self._faint = []
        for sighting in sorted(faint, key=lambda each: -each.mass):
            sighting.source.active = time_s - sighting.seen_s < ACTIVE_S
            for other in (*self._reported.values(), *self._faint):
                if other.away_deg(sighting.source) < ONSET_GATE_DEG * 0.8:
                    other.pulses = np.maximum(other.pulses_at(time_s), sighting.pulses_at(time_s))
                    break
            else:
                self._faint.append(sighting)
        del self._faint[MOST_FAINT:]
