"""A replay in brief: when, where and for how long each label or source was heard."""

import cmath
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from rtloc.messages import Estimate, Kind
from rtloc.service.hindsight import Heard, Hindsight

TIGHTEST = 0.01  # of the range; no interval counts as narrower


@dataclass(slots=True)
class Appearance:
    """One label, or one source without any. Values are means over its active updates.

    `id` is the first of its ids, and `id_count` is how many it had.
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
    label: str | None = None
    kind: Kind | None = None
    id_count: int = 1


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
    first: Heard
    last: Heard
    updates: int = 0
    instants: int = 0  # fewer than `updates` if two sources sound in one zone at once
    ids: set[int] = field(default_factory=set)
    kinds: Counter[Kind] = field(default_factory=Counter)
    heading: complex = 0j  # the sum of unit vectors, so that ±180° is no edge
    elevation: _Mean = field(default_factory=_Mean)
    level: _Mean = field(default_factory=_Mean)
    beyond: _Mean = field(default_factory=_Mean)
    ranges: tuple[_Mean, ...] = field(default_factory=lambda: (_Mean(), _Mean(), _Mean()))

    def add(self, heard: Heard) -> None:
        source = heard.source
        self.instants += not self.updates or heard.time_s != self.last.time_s
        self.updates += 1
        self.first = min(self.first, heard, key=lambda each: each.time_s)
        self.last = max(heard, self.last, key=lambda each: each.time_s)
        self.ids.add(source.id)
        if source.kind:
            self.kinds[source.kind] += 1
        self.heading += cmath.rect(1, math.radians(source.theta_deg))
        self.elevation.add(source.elevation_deg)
        self.level.add(source.level_db)
        self.beyond.add(source.range_low_m)
        range_m, low_m, high_m = source.range_m, source.range_low_m or 0.0, source.range_high_m
        if range_m and high_m:
            weight = max((high_m - low_m) / range_m, TIGHTEST) ** -2
            for mean, value_m in zip(self.ranges, (range_m, low_m, high_m), strict=True):
                mean.add(value_m, weight)

    def appearance(self, stream: str, run: int, step_s: float) -> Appearance:
        range_m, low_m, high_m = (mean.of(self.updates) for mean in self.ranges)
        return Appearance(
            stream=stream,
            run=run,
            id=self.first.source.id,
            start_s=self.first.time_s,
            end_s=self.last.time_s,
            active_s=round(self.instants * step_s, 6),
            theta_deg=math.degrees(cmath.phase(self.heading)),
            theta_start_deg=self.first.source.theta_deg,
            theta_end_deg=self.last.source.theta_deg,
            elevation_deg=self.elevation.of(self.updates),
            range_m=range_m,
            range_low_m=low_m if range_m else self.beyond.of(self.updates),
            range_high_m=high_m,
            level_db=self.level.of(self.updates),
            label=self.first.label,
            kind=max(self.kinds, key=self.kinds.__getitem__, default=None),
            id_count=len(self.ids),
        )


@dataclass
class _Stream:
    step_s: float
    name: str = ""
    run: int = 0
    hindsight: Hindsight = field(default_factory=Hindsight)
    tallies: dict[str | int, _Tally] = field(default_factory=dict)

    def count(self, all_heard: Iterable[Heard]) -> None:
        for heard in all_heard:
            who = heard.label or heard.source.id
            if who not in self.tallies:
                self.tallies[who] = _Tally(heard, heard)
            self.tallies[who].add(heard)

    def appearances(self) -> list[Appearance]:
        self.count(self.hindsight.rest())
        rows = (t.appearance(self.name, self.run, self.step_s) for t in self.tallies.values())
        return sorted(rows, key=lambda row: (row.start_s, row.id))


class Summary:
    """Keeps a few sums for each row, however long it lasts."""

    def __init__(self) -> None:
        self._streams: list[_Stream] = []

    def begin(self, updates_per_s: float) -> None:
        """Start on another stream, whose ids and labels are its own."""
        self._streams.append(_Stream(1 / updates_per_s))

    def add(self, estimate: Estimate) -> None:
        stream = self._streams[-1]
        stream.name, stream.run = estimate.stream, estimate.run
        stream.count(stream.hindsight.add(estimate))

    def appearances(self) -> list[Appearance]:
        return [row for stream in self._streams for row in stream.appearances()]
