"""A replay in brief: when, where and for how long each source was heard."""

import cmath
import math
from dataclasses import dataclass, field

from rtloc.messages import Estimate, Source

TIGHTEST = 0.01  # of the range; no interval counts as narrower


@dataclass(slots=True)
class Appearance:
    """One source. Values are means over the updates in which it was active.

    A value that was unknown in most of them is None. Ranges are weighted by their precision.
    `theta_start_deg` and `theta_end_deg` show whether it moved.
    """

    stream: str
    run: int
    id: int
    start_s: float
    end_s: float
    active_s: float
    theta_deg: float
    theta_start_deg: float
    theta_end_deg: float
    elevation_deg: float | None
    range_m: float | None
    range_low_m: float | None
    range_high_m: float | None
    level_db: float | None


@dataclass(slots=True)
class _Mean:
    total: float = 0.0
    weight: float = 0.0
    count: int = 0

    def add(self, value: float | None, weight: float = 1.0) -> None:
        if value is not None:
            self.total += weight * value
            self.weight += weight
            self.count += 1

    def of(self, updates: int) -> float | None:
        return self.total / self.weight if 2 * self.count > updates else None


@dataclass(slots=True)
class _Tally:
    first: Estimate
    start: Source
    step_s: float
    end_s: float = 0.0
    theta_end_deg: float = 0.0
    updates: int = 0
    heading: complex = 0j  # the sum of unit vectors, so that ±180° is no edge
    elevation: _Mean = field(default_factory=_Mean)
    level: _Mean = field(default_factory=_Mean)
    beyond: _Mean = field(default_factory=_Mean)
    ranges: tuple[_Mean, ...] = field(default_factory=lambda: (_Mean(), _Mean(), _Mean()))

    def add(self, time_s: float, source: Source) -> None:
        self.end_s, self.theta_end_deg = time_s, source.theta_deg
        self.updates += 1
        self.heading += cmath.rect(1, math.radians(source.theta_deg))
        self.elevation.add(source.elevation_deg)
        self.level.add(source.level_db)
        self.beyond.add(source.range_low_m)
        range_m, low_m, high_m = source.range_m, source.range_low_m or 0.0, source.range_high_m
        if range_m and high_m:
            weight = max((high_m - low_m) / range_m, TIGHTEST) ** -2
            for mean, value_m in zip(self.ranges, (range_m, low_m, high_m), strict=True):
                mean.add(value_m, weight)

    def appearance(self) -> Appearance:
        range_m, low_m, high_m = (mean.of(self.updates) for mean in self.ranges)
        return Appearance(
            stream=self.first.stream,
            run=self.first.run,
            id=self.start.id,
            start_s=self.first.time_s,
            end_s=self.end_s,
            active_s=round(self.updates * self.step_s, 6),
            theta_deg=math.degrees(cmath.phase(self.heading)),
            theta_start_deg=self.start.theta_deg,
            theta_end_deg=self.theta_end_deg,
            elevation_deg=self.elevation.of(self.updates),
            range_m=range_m,
            range_low_m=low_m if range_m else self.beyond.of(self.updates),
            range_high_m=high_m,
            level_db=self.level.of(self.updates),
        )


class Summary:
    """Keeps a few sums for each source, however long it lasts."""

    def __init__(self) -> None:
        self._streams: list[dict[int, _Tally]] = []

    def begin(self, updates_per_s: float) -> None:
        """Start on another stream, whose ids are its own."""
        self._streams.append({})
        self._step_s = 1 / updates_per_s

    def add(self, estimate: Estimate) -> None:
        tallies = self._streams[-1]
        for source in estimate.sources:
            if source.active:
                if source.id not in tallies:
                    tallies[source.id] = _Tally(estimate, source, self._step_s)
                tallies[source.id].add(estimate.time_s, source)

    def appearances(self) -> list[Appearance]:
        return [tally.appearance() for tallies in self._streams for tally in tallies.values()]
