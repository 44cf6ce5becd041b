"""A replay in brief: when, where and for how long each source was heard."""

import cmath
import math
from collections import defaultdict
from dataclasses import dataclass, field

from rtloc.messages import Estimate, Source


@dataclass(slots=True)
class Appearance:
    """One source. Places are means over the updates in which it was active.

    A value that was unknown in most of them is None. `theta_start_deg` and `theta_end_deg` show
    whether it moved.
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


_MEANS = ("elevation_deg", "range_m", "range_low_m", "range_high_m", "level_db")


@dataclass(slots=True)
class _Tally:
    start_s: float
    theta_start_deg: float
    end_s: float = 0.0
    theta_end_deg: float = 0.0
    active_s: float = 0.0
    heading: complex = 0j  # the sum of unit vectors, so that ±180° is no edge
    sums: dict[str, list[float]] = field(default_factory=lambda: defaultdict(lambda: [0.0, 0.0]))

    def add(self, time_s: float, step_s: float, source: Source) -> None:
        self.end_s, self.theta_end_deg = time_s, source.theta_deg
        self.active_s += step_s
        self.heading += cmath.rect(1, math.radians(source.theta_deg))
        for name in _MEANS:
            if (value := getattr(source, name)) is not None:
                # "At least this far" is not the low end of an interval, so it is summed apart.
                pair = self.sums[
                    "beyond_m" if name == "range_low_m" and not source.range_m else name
                ]
                pair[0] += value * step_s
                pair[1] += step_s

    def mean(self, name: str) -> float | None:
        total, known_s = self.sums[name]
        if known_s > self.active_s / 2:
            return total / known_s
        return self.mean("beyond_m") if name == "range_low_m" else None


class Summary:
    """Keeps a few sums for each source, however long it lasts."""

    def __init__(self) -> None:
        self._tallies: list[tuple[str, int, int, _Tally]] = []
        self._current: dict[int, _Tally] = {}
        self._step_s = 0.0

    def begin(self, updates_per_s: float) -> None:
        """Start on another stream, whose ids are its own."""
        self._current, self._step_s = {}, 1 / updates_per_s

    def add(self, estimate: Estimate) -> None:
        for source in estimate.sources:
            if not source.active:
                continue
            if source.id not in self._current:
                self._current[source.id] = tally = _Tally(estimate.time_s, source.theta_deg)
                self._tallies.append((estimate.stream, estimate.run, source.id, tally))
            self._current[source.id].add(estimate.time_s, self._step_s, source)

    def appearances(self) -> list[Appearance]:
        return [
            Appearance(
                stream,
                run,
                id,
                tally.start_s,
                tally.end_s,
                round(tally.active_s, 6),
                math.degrees(cmath.phase(tally.heading)),
                tally.theta_start_deg,
                tally.theta_end_deg,
                *map(tally.mean, _MEANS),
            )
            for stream, run, id, tally in self._tallies
        ]
